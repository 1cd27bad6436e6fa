package plugintest

import (
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// EncodeLoop returns a function that has an output encode one event, whose record is given as JSON, and returns
// the bytes. It allocates nothing itself once it is warm, so it suits [testing.AllocsPerRun] and benchmarks.
func EncodeLoop(tb testing.TB, o plugin.BufferedOutput, tag string, t event.Time, record string) func() []byte {
	b, w, text := event.NewBatch(), &plugin.Encoder{Key: new(plugin.ChunkKey)}, []byte(record)
	b.Tag = tag
	return func() []byte {
		b.Reset()
		r, _, err := event.ParseJSONRecord(b.Arena, text)
		if err == nil {
			e := b.Add(t, r)
			w.Bytes = w.Bytes[:0]
			w.Begin(e)
			err = o.Encode(w, e)
		}
		if err != nil {
			tb.Fatal(err)
		}
		return w.Bytes
	}
}
