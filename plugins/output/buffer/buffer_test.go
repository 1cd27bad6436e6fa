package buffer

import (
	"fmt"
	"slices"
	"testing"

	"github.com/runnel-log/runnel/event"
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
