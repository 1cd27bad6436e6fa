package buffer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

const held = `
<source>
  @type feed
</source>
<match **>
  @type buffer
  @label @NEXT
  <buffer []>
    flush_interval 1h
  </buffer>
</match>
<label @NEXT>
  <match **>
    @type capture
  </match>
</label>`

func TestEventsGoOnUnchangedOnceFlushedEvenAfterARestart(t *testing.T) {
	c := plugintest.Start(t, held)
	var want []plugintest.Event
	for i, tag := range []string{"a", "b", "a"} {
		at := event.Time{Sec: int64(i + 1), Nsec: 5}
		var records []string
		for n := range 200 {
			records = append(records, fmt.Sprintf(`{"n":%d,"in":{"l":[1.5,null]}}`, n))
			want = append(want, plugintest.Event{Tag: tag, Time: at, Record: records[n]})
		}
		if err := c.Send(tag, at, records...); err != nil {
			t.Fatal(err)
		}
	}
	if early := c.Captured(); len(early) > 0 {
		t.Fatalf("%d events were not held", len(early))
	}
	c.Stop()
	c.Start(held)
	c.Flush()
	if got := c.Await(len(want)); !slices.Equal(got, want) {
		t.Errorf("got %d events, the first %+v", len(got), got[0])
	}
}

func TestARecordThatIsTooDeepFailsAlone(t *testing.T) {
	deepest := strings.Repeat(`{"a":`, event.MaxDepth) + "1" + strings.Repeat("}", event.MaxDepth)
	c := plugintest.Start(t, "<filter **>\n@type wrap\n</filter>"+held)
	if err := c.Send("a", event.Time{}, `{"n":1}`, deepest, `{"n":2}`); err != nil {
		t.Fatal(err)
	}
	c.Flush()
	c.DeadLetters(1)
	if got := plugintest.Records(c.Await(2)); !slices.Equal(got, []string{`{"in":{"n":1}}`, `{"in":{"n":2}}`}) {
		t.Errorf("got %q", got)
	}
}

// wrap is a filter that nests each record one level deeper.
type wrap struct{}

func init() {
	plugin.RegisterFilter("wrap", "", func(_ plugin.Env, w wrap) (plugin.Filter, error) { return w, nil })
}

func (wrap) Filter(_ plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		e := &b.Events[i]
		e.SetRecord(event.Record{{Key: event.NewKey("in"), Value: event.Map(e.Record())}})
	}
}
