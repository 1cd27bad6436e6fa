package dedot

import (
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func TestNames(t *testing.T) {
	const record = `{"a_b":1,"in":{"c.d":[{"e.f":"g.h"},[{"i.j":0}]]},"a.b":2,"plain":{"k":1}}`
	for params, want := range map[string]string{
		"":                                     `{"a_b":2,"in":{"c.d":[{"e.f":"g.h"},[{"i.j":0}]]},"plain":{"k":1}}`,
		"de_dot false":                         record,
		"de_dot_nested\nde_dot_separator '--'": `{"a_b":1,"in":{"c--d":[{"e--f":"g.h"},[{"i.j":0}]]},"a--b":2,"plain":{"k":1}}`,
	} {
		f, b := plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, "@type dedot\n"+params), event.NewBatch()
		fields := plugintest.Add(t, event.NewBatch(), event.Time{}, record).Record()
		allocations := testing.AllocsPerRun(20, func() {
			b.Reset()
			b.Add(event.Time{}, fields.Clone(b.Arena))
			f.Filter(nil, b)
		})
		if got := plugintest.Copy(&b.Events[0]).Record; got != want || allocations > 0 {
			t.Errorf("%s: %s, with %v allocations", params, got, allocations)
		}
	}
}

func TestSeparatorWithADotIsRefused(t *testing.T) {
	if _, err := plugintest.Build[plugin.Filter](plugin.KindFilter, "@type dedot\nde_dot_separator _._"); err == nil {
		t.Error("accepted")
	}
}
