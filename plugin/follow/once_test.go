package follow

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// inline runs each producer at once.
type inline struct{ plugin.Emitter }

func (inline) Stream() plugin.Stream                        { return inline{} }
func (inline) Emit(_ plugin.Ack, produce plugin.Producer)   { produce(event.NewBatch(), func() {}) }
func (i inline) Go(ack plugin.Ack, produce plugin.Producer) { i.Emit(ack, produce) }
func (inline) Wait()                                        {}

// indented joins each line that starts with a blank to the one before it.
type indented struct{}

func (indented) Complete(lines []byte, seen int) int {
	for end := len(lines) - 1; end > seen-1 && end > 0; end-- {
		if lines[end-1] == '\n' && lines[end] != ' ' {
			return end
		}
	}
	return 0
}

func TestReadOnceKeepsRecordsWholeWhereverBlocksEnd(t *testing.T) {
	const maxLine = 100
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		input, want, tooLong := "\uFEFFfirst\n", "first\n", 0
		for range random.IntN(40) {
			line := strings.Repeat(" ", random.IntN(2)) + strings.Repeat("x", 1+random.IntN(60)) + "\n"
			if random.IntN(15) == 0 {
				input = input + strings.Repeat("y", 5*maxLine) + "\n"
				tooLong++
			}
			input, want = input+line, want+line
		}
		input = input[:len(input)-random.IntN(2)]

		var got []byte
		dropped := 0
		o := Options{Joiner: indented{}, MaxLine: maxLine, Log: slog.New(slog.DiscardHandler), CountDropped: func(n int) { dropped += n }, tuning: defaultTuning()}
		o.tuning.block = 8 + random.IntN(maxLine)
		o.NewConsumer = func(string) Consumer {
			return func(_ *event.Batch, _ func(), c Chunk) {
				if len(c.Data) > 0 && (c.Data[0] == ' ' || !bytes.HasSuffix(c.Data, []byte("\n"))) {
					t.Fatalf("a record of %q is torn: %q", input, c.Data)
				}
				if dropped == 0 && c.Offset != int64(len(got)+len("\uFEFF")) {
					t.Fatalf("after %d bytes of %q, the offset is %d", len(got), input, c.Offset)
				}
				got = append(got, c.Data...)
			}
		}
		if err := ReadOnce(t.Context(), o, inline{}, "a", iotest.HalfReader(strings.NewReader(input))); err != nil || string(got) != want || dropped != tooLong {
			t.Fatalf("in blocks of %d, %q gives %q, %d dropped, %v", o.tuning.block, input, got, dropped, err)
		}
	}
}
