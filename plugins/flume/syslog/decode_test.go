package syslog

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/message"
)

var samples = []string{
	"<165>1 2024-08-24T05:14:15.003-07:00 web app 1 - [a b=\"c\"] text",
	"<34>Oct  1 22:14:15 web su[1]: text",
	"<13>1 - - text",
}

func decoders(keep Fields) []*decoder {
	return []*decoder{newDecoder(Common{Keep: keep}, newMatcher()), newDecoder(Common{Keep: keep}, newScanner(flume.UTF8))}
}

// checkWhole checks that a line is one event, which with all fields kept is that line.
func checkWhole(t *testing.T, all []*decoder, line []byte) {
	for _, d := range all {
		b := event.NewBatch()
		d.line(b, line, new(message.Sender))
		if len(b.Events) != min(len(line), 1) {
			t.Fatalf("%q gave %d events", line, len(b.Events))
		}
		if d.Keep.all && len(line) > 0 && !bytes.Equal(flume.Body(&b.Events[0]), line) {
			t.Fatalf("%q became %q", line, flume.Body(&b.Events[0]))
		}
	}
}

func FuzzLine(f *testing.F) {
	all := append(decoders(Fields{all: true}), decoders(Fields{false, true, true, true, true})...)
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(func(t *testing.T, line []byte) { checkWhole(t, all, line) })
}

func TestDamagedLinesAreKeptWhole(t *testing.T) {
	const marks = "<>1 -.:+ZT\xff"
	random, all := rand.New(rand.NewPCG(1, 2)), decoders(Fields{all: true})
	for range 5000 {
		line := []byte(samples[random.IntN(len(samples))])
		line[random.IntN(len(line))] = marks[random.IntN(len(marks))]
		checkWhole(t, all, line[:random.IntN(len(line)+1)])
	}
}

func TestAMessageAllocatesNothing(t *testing.T) {
	b, from := event.NewBatch(), new(message.Sender)
	for _, d := range decoders(Fields{hostname: true}) {
		for _, sample := range samples {
			line := []byte(sample)
			if n := testing.AllocsPerRun(100, func() { d.line(b, line, from); b.Reset() }); n != 0 {
				t.Errorf("%v allocations for %s", n, sample)
			}
		}
	}
}

func BenchmarkLine(b *testing.B) {
	batch, from, d := event.NewBatch(), new(message.Sender), decoders(Fields{})[0]
	line := append([]byte(samples[1]), bytes.Repeat([]byte(" and more text"), 10)...)
	for b.Loop() {
		d.line(batch, line, from)
		batch.Reset()
	}
}
