package recordreformer_test

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/output/recordreformer"
)

func run(t *testing.T, settings string, records ...string) *plugintest.Collector {
	c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<match in.**>\ntype record_reformer\n"+settings+"\n</match>\n<match>\n@type capture\n</match>")
	if err := c.Send("in.web", event.Time{Sec: 1}, records...); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestRecords(t *testing.T) {
	for settings, want := range map[string]string{
		"output_tag ${tags[1]}\nbad x${missing}\nworse ${n.upcase}\ngood ${n + 1}${none}": `web {"n":1,"none":null,"bad":null,"worse":null,"good":"2"}`,
		"tag a\nenable_ruby false\nm x${missing}${tags[0]}":                               `a {"n":1,"none":null,"m":"xin"}`,
		"tag a\nrenew_record true\nkeep_keys absent,n":                                    `a {"absent":null,"n":1}`,
	} {
		if e := run(t, settings, `{"n":1,"none":null}`).Await(1)[0]; e.Tag+" "+e.Record != want {
			t.Errorf("%s: got %s %s, want %s", settings, e.Tag, e.Record, want)
		}
	}
}

func TestNilTagDropsAndFailedTagKeeps(t *testing.T) {
	c := run(t, "auto_typecast true\ntag ${to}\nadded 1", `{"to":null}`, `{"n":1}`, `{"to":"out"}`)
	if e := c.Await(1)[0]; e.Tag != "out" {
		t.Errorf("got %+v", e)
	}
	if letters := c.DeadLetters(1); len(letters) != 1 || letters[0].Record != `{"n":1}` || letters[0].Tag != "in.web" || !strings.Contains(letters[0].Reason, `"to"`) {
		t.Errorf("got %+v", letters)
	}
}

type sink struct{ plugin.Flow }

func (sink) Route(plugin.Label, []event.Event) {}

func TestNoAllocation(t *testing.T) {
	o := plugintest.MustBuild[plugin.Output](t, plugin.KindOutput, "@type record_reformer\ntag out.${tag_parts[1]}.${level}\nloud ${level.upcase}")
	b, level := event.NewBatch(), event.Field{Key: event.NewKey("level"), Value: event.String("warn")}
	b.Tag = "in.web"
	if n := testing.AllocsPerRun(100, func() {
		b.Add(event.Time{}, append(b.Arena.Record(1), level))
		o.Output(sink{}, b)
		b.Reset()
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
