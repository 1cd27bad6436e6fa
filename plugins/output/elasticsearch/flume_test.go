package elasticsearch

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func buildFlume(t *testing.T, settings string) *flumeSink {
	return plugintest.MustBuild[*flumeSink](t, plugin.KindOutput, "@type flume_elasticsearch\n"+strings.ReplaceAll(settings, ";", "\n"))
}

func TestFlumeActions(t *testing.T) {
	for _, test := range []struct{ settings, dialect, app, want string }{
		{"", noType, "a", `{"index":{"_index":"flume-2023-11-14"}}`},
		{"indexType %{app}", namedType, "A", `{"index":{"_index":"flume-2023-11-14","_type":"A"}}`},
		{"indexName %{app};indexNameBuilder.dateFormat yyyy.MM.dd;indexNameBuilder.timeZone Asia/Tokyo", docType, "Web", `{"index":{"_index":"web-2023.11.15"}}`},
		{"indexName logs-%{app}", noType, `x"}}`, ""},
		{"indexName logs-%{app}", noType, "../other", ""},
	} {
		s, w := buildFlume(t, "hostNames 127.0.0.1;"+test.settings), plugin.Encoder{Key: &plugin.ChunkKey{Dialect: test.dialect}}
		e := plugintest.Add(t, event.NewBatch(), eventTime, `{"message":"m","headers":{"app":`+string(event.AppendJSONString(nil, []byte(test.app)))+`}}`)
		err := s.Encode(&w, e)
		if action, _, _ := strings.Cut(string(w.Bytes), "\n"); action != test.want || (err != nil) != (test.want == "") {
			t.Errorf("%s with %s: got %s, %v", test.settings, test.app, action, err)
		}
	}
}

func TestFlumesTransportPortIsReplaced(t *testing.T) {
	if s := buildFlume(t, "hostNames 127.0.0.1:9300, 127.0.0.2, http://127.0.0.3:9300"); s.Hosts != "127.0.0.1:9200,127.0.0.2,http://127.0.0.3:9300" {
		t.Errorf("got %s", s.Hosts)
	}
}

func TestAFlumeDocumentAllocatesNothing(t *testing.T) {
	s, b := buildFlume(t, "hostNames 127.0.0.1;indexName logs-%{host}"), event.NewBatch()
	w, record := plugin.Encoder{Key: &plugin.ChunkKey{Dialect: noType}}, []byte(`{"message":"{\"a\":1}","headers":{"host":"h","timestamp":"1"}}`)
	if n := testing.AllocsPerRun(100, func() {
		r, _, _ := event.ParseJSONRecord(b.Arena, record)
		w.Bytes = w.Bytes[:0]
		_ = s.Encode(&w, b.Add(eventTime, r))
		b.Reset()
	}); n != 0 || len(w.Bytes) == 0 {
		t.Errorf("%v allocations for %s", n, w.Bytes)
	}
}
