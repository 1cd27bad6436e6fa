package otlp_test

import (
	"bytes"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/otlp"
)

// BenchmarkConvert takes a request of a hundred usual records each way.
func BenchmarkConvert(b *testing.B) {
	const line = `{"time":"2025-03-04T05:00:00.002Z","level":"INFO","service":"cart","request":"req_00000001","status":200,"total":48211,"count":7,` +
		`"seconds":0.421,"cached":true,"client":{"ip":"198.51.100.7","agent":"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36"}}`
	batch := event.NewBatch()
	record := otlp.LogRecord{
		Time: event.Time{Sec: 1700000000}, Body: event.String(`payment for order failed upstream, retry in queue "cart"`),
		Attributes: must(event.ParseJSON(new(event.Arena), []byte(line))).Map(nil),
	}
	records := bytes.Repeat(record.Append(nil, batch.Arena), 100)
	wire := append(otlp.AppendRequestHead(nil, nil, len(records)), records...)
	text := must(otlp.Style{}.AppendJSON(nil, otlp.Request, wire))
	var out []byte
	b.Run("to JSON", func(b *testing.B) {
		for b.Loop() {
			out = must(otlp.Style{}.AppendJSON(out[:0], otlp.Request, wire))
		}
	})
	b.Run("from JSON", func(b *testing.B) {
		for b.Loop() {
			out = must(otlp.AppendProtobuf(out[:0], batch.Arena, otlp.Request, text))
			batch.Reset()
		}
	})
}
