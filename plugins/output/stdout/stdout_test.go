package stdout

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/msgpack"
	_ "github.com/runnel-log/runnel/plugins/format/stdout"
)

var noon = event.Time{Sec: 1700000000, Nsec: 123456789}

func TestEventsArePrintedIntoTheLogOneALine(t *testing.T) {
	c := plugintest.Start(t, `
		<source>
		  @type feed
		</source>
		<match **>
		  @type stdout
		  <format>
		    @type json
		    add_newline false
		  </format>
		</match>`)
	if err := c.Send("app", noon, `{"n":1}`, `{"n":2}`); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(c.Log(), "{\"n\":1}\n{\"n\":2}\n") {
		t.Error("the events were acknowledged before they were printed")
	}
}

func encode(t *testing.T, params, record string) *plugin.Encoder {
	out := plugintest.MustBuild[plugin.BufferedOutput](t, plugin.KindOutput, "@type stdout\n"+params)
	w, e := new(plugin.Encoder), plugintest.Add(t, event.NewBatch(), noon, record)
	w.Begin(e)
	if err := out.Encode(w, e); err != nil {
		t.Fatal(err)
	}
	return w
}

func TestTheChunkCanGiveBackTheRecordWithoutInjectedFields(t *testing.T) {
	w := encode(t, "include_tag_key true", `{"n":1}`)
	if p := w.Place(); string(w.Bytes[p.Start:p.End]) != `{"n":1,"tag":""}` || p.Added != 1 {
		t.Errorf("%+v in %q", p, w.Bytes)
	}
}

func TestABinaryRecordThatLosesItsLastByteDoesNotCountAsWhole(t *testing.T) {
	if w := encode(t, "format msgpack", `{"n":13}`); w.Place().Form != plugin.RecordAbsent {
		t.Errorf("%+v in %q", w.Place(), w.Bytes)
	}
}
