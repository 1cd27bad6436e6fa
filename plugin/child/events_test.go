package child_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/child"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
	_ "github.com/runnel-log/runnel/plugins/parser/msgpack"
	_ "github.com/runnel-log/runnel/plugins/parser/tsv"
)

// recorder is a stream that keeps the records of the events that did not fail.
type recorder struct {
	plugin.Stream
	records []string
}

func (r *recorder) Emit(_ plugin.Ack, produce plugin.Producer) {
	b := event.NewBatch()
	pass := func() {
		for i := range b.Events {
			if e := plugintest.Copy(&b.Events[i]); e.Reason == "" {
				r.records = append(r.records, e.Record)
			}
		}
		b.Reset()
	}
	produce(b, pass)
	pass()
}

// cutAnywhere returns a check that output gives the same records whether it comes at once or byte by byte.
func cutAnywhere(tb testing.TB) func(*testing.T, []byte) {
	var readers []child.Events
	for _, parser := range []string{"json", "msgpack", "tsv\nkeys a,b"} {
		readers = append(readers, child.Events{Tag: "t", Parser: plugintest.MustBuild[plugin.Parser](tb, plugin.KindParser, "@type "+parser)})
	}
	return func(t *testing.T, output []byte) {
		for _, events := range readers {
			read := func(r io.Reader) []string {
				var stream recorder
				events.Emit(&stream, r)
				return stream.records
			}
			if whole, cut := read(bytes.NewReader(output)), read(iotest.OneByteReader(bytes.NewReader(output))); !slices.Equal(whole, cut) {
				t.Errorf("%q gives %q at once, but %q in pieces", output, whole, cut)
			}
		}
	}
}

func TestRecordsDoNotDependOnWhereReadsEnd(t *testing.T) {
	pieces := []string{`{"a":1}`, `{"a":`, "[", "]", "}", "\n", "\r\n", "\t", " ", "\ufeff", "12", "tru", "e", `"`, "\x81\xa1a\x0a", "\xc1", "é"}
	check, random := cutAnywhere(t), rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var output []byte
		for range random.IntN(12) {
			output = append(output, pieces[random.IntN(len(pieces))]...)
		}
		check(t, output)
	}
}

func FuzzEvents(f *testing.F) {
	f.Add([]byte("\ufeff{\"a\":\n1} x\ty\r\n\x81\xa1a\x0a"))
	f.Fuzz(cutAnywhere(f))
}
