package serializer

import (
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/flume"
)

func TestEachFormatWithoutAllocating(t *testing.T) {
	headers, body := event.Record{{Key: event.NewKey("k"), Value: event.String("v")}}, []byte("hi")
	for format, want := range map[Format]string{Text: "hi\n", HeaderAndText: "{k=v} hi\n", AvroEvent: "\x02\x02k\x02v\x00\x04hi"} {
		o, b := Options{Format: format, AppendNewline: true}, event.NewBatch()
		var got []byte
		if n := testing.AllocsPerRun(100, func() {
			got = o.Append(got[:0], flume.Add(b, body, headers))
			b.Reset()
		}); n != 0 || string(got) != want {
			t.Errorf("got %q with %v allocations, want %q", got, n, want)
		}
	}
}
