package tail

import (
	"bytes"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// steadyConsumer returns a function that parses a block of 2,000 lines, and the block's size.
func steadyConsumer(tb testing.TB, section string) (func(), int) {
	in := plugintest.MustBuild[*input](tb, plugin.KindInput, "@type tail\ntag t\npath a\npath_key file\n"+section)
	consume := newReader(in.env, &in.Config).consumer("a")
	line := bytes.Repeat([]byte("text "), 25)
	chunk := follow.Chunk{Data: bytes.Repeat([]byte("1 "+string(line)+"\n "+string(line)+"\n"), 1000)}
	b := event.NewBatch()
	pass := b.Reset
	return func() { consume(b, pass, chunk) }, len(chunk.Data)
}

func TestConsumingAllocatesNothing(t *testing.T) {
	for _, section := range []string{plain, byFirstLine} {
		consume, _ := steadyConsumer(t, section)
		if n := testing.AllocsPerRun(20, consume); n > 0 {
			t.Errorf("%v allocations with %s", n, section)
		}
	}
}

func BenchmarkConsume(b *testing.B) {
	for name, section := range map[string]string{"lines": plain, "records": byFirstLine} {
		b.Run(name, func(b *testing.B) {
			consume, size := steadyConsumer(b, section)
			b.SetBytes(int64(size))
			for b.Loop() {
				consume()
			}
		})
	}
}
