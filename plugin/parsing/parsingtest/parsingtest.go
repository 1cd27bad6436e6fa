// Package parsingtest holds the checks that the tests of all parsers make.
package parsingtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// New builds a parser from the body of a <parse> section.
func New(t testing.TB, body string) plugin.Parser {
	t.Helper()
	return plugintest.MustBuild[plugin.Parser](t, plugin.KindParser, body)
}

// Show parses text and describes the result: "no match", "error: " and the cause, or a line for each event.
// An event is its record as JSON, after its time in UTC unless that is the present, or after "failed" if it is.
func Show(p plugin.Parser, text string) string {
	b := event.NewBatch()
	start := b.Now() // each later call is a nanosecond on
	if err := p.Parse(b, []byte(text)); errors.Is(err, plugin.ErrNoMatch) {
		return "no match"
	} else if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for i := range b.Events {
		e, label := &b.Events[i], ""
		switch {
		case e.Err() != nil:
			label = "failed "
		case e.Time == event.NoTime:
			label = "timeless "
		case e.Time.Std().Sub(start.Std()).Abs() > time.Millisecond:
			label = e.Time.Std().UTC().Format(time.RFC3339Nano) + " "
		}
		lines = append(lines, label+string(e.Record().AppendJSON(nil, b.Arena)))
	}
	return strings.Join(lines, "\n")
}

// Check compares what [Show] gives for each text with what is wanted. Of an error, the start is enough.
func Check(t *testing.T, p plugin.Parser, want map[string]string) {
	t.Helper()
	for text, want := range want {
		if got := Show(p, text); got != want && (!strings.HasPrefix(want, "error") || !strings.HasPrefix(got, want)) {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

// CheckSound fails if parsing text changes it, or gives a record in which a key is repeated.
func CheckSound(t *testing.T, p plugin.Parser, text []byte) {
	t.Helper()
	b, original := event.NewBatch(), string(text)
	err := p.Parse(b, slices.Clip(text))
	if string(text) != original {
		t.Fatalf("%q was changed to %q", original, text)
	}
	for i := 0; err == nil && i < len(b.Events); i++ {
		if r := b.Events[i].Record(); len(r.Clone(b.Arena).Dedupe()) != len(r) {
			t.Fatalf("%q gave a repeated key: %s", text, r.AppendJSON(nil, b.Arena))
		}
	}
}

// Fuzz runs [CheckSound] with every parser.
func Fuzz(f *testing.F, parsers []plugin.Parser, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, p := range parsers {
			CheckSound(t, p, text)
		}
	})
}

// Jumble joins up to most of the pieces, chosen at random.
func Jumble(random *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

const batchSize = 100

func parseBatch(t testing.TB, p plugin.Parser, b *event.Batch, text []byte) {
	b.Reset()
	for range batchSize {
		if err := p.Parse(b, text); err != nil {
			t.Fatal(err)
		}
	}
}

// CheckNoAllocation fails if parsing text allocates once the batch is warm.
func CheckNoAllocation(t *testing.T, p plugin.Parser, text string) {
	t.Helper()
	b, data := event.NewBatch(), []byte(text)
	for range 4 {
		parseBatch(t, p, b, data)
	}
	if n := testing.AllocsPerRun(10, func() { parseBatch(t, p, b, data) }); n > 0 {
		t.Errorf("%q: %v allocations in a batch", text, n)
	}
}

// Benchmark measures the parsing of one text.
func Benchmark(b *testing.B, p plugin.Parser, text string) {
	b.Run(fmt.Sprint(len(text), "B"), func(b *testing.B) {
		batch, data := event.NewBatch(), []byte(text)
		for i := 0; i < b.N; i += batchSize {
			parseBatch(b, p, batch, data)
		}
	})
}
