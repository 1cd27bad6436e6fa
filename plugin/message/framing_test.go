package message

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const dropped, broken = "<dropped>", "<broken>"

// frames returns what a framer finds in a stream that arrives in the given pieces, asking as a reader does.
func frames(t testing.TB, delimiter string, limit int, pieces ...string) (found []string) {
	f := framer{limit: limit, tooLong: func([]byte) { found = append(found, dropped) }}
	if delimiter != "" {
		f.delimiter = []byte(delimiter)
	}
	var pending []byte
	for _, piece := range pieces {
		for pending = append(pending, piece...); len(pending) >= f.need; f.need = 0 {
			message, ok, size, err := f.next(pending)
			if err != nil {
				return append(found, broken)
			}
			if size == 0 {
				break
			}
			if ok {
				found = append(found, string(pending[message.start:message.end]))
			}
			pending = pending[size:]
		}
		if f.need <= len(pending) || f.need > f.maxPending() {
			t.Fatalf("with %d bytes pending, the framer needs %d", len(pending), f.need)
		}
	}
	if f.last(pending) && len(pending) > 0 {
		found = append(found, string(pending))
	}
	return found
}

func TestSameMessagesForEveryCut(t *testing.T) {
	for _, c := range []struct {
		delimiter, stream string
		want              []string
	}{
		{"\n", "one\n\ntwo\r\nlast", []string{"one", "", "two\r", "last"}},
		{"||", "a|||b||c|d||", []string{"a", "|b", "c|d"}},
		{"\n", "12345678\n123456789\nnext\n123456789", []string{"12345678", dropped, "next", dropped}},
		{"END", "12345678END123456789ENENDnextEND12345678E", []string{"12345678", dropped, "next", dropped}},
		{"", "3 one5 a\nb c0 1 x", []string{"one", "a\nb c", "", "x"}},
		{"", "3 one\r\n3 two\n", []string{"one", "two"}},
		{"", "8 1234567812 3 not this 14 next5 cut", []string{"12345678", dropped, "next"}},
		{"", "3 one<13>plain\n", []string{"one", broken}},
		{"", "99999999999999999999 x", []string{broken}},
	} {
		for i := range len(c.stream) + 1 {
			for j := i; j <= len(c.stream); j++ {
				pieces := []string{c.stream[:i], c.stream[i:j], c.stream[j:]}
				if got := frames(t, c.delimiter, 8, pieces...); !slices.Equal(got, c.want) {
					t.Fatalf("%q gives %q, want %q", pieces, got, c.want)
				}
			}
		}
	}
}

// checkFraming compares any cutting of a stream with the whole, and that with strings.Split.
func checkFraming(t testing.TB, stream, delimiter string, limit, pieceSize int) {
	var pieces []string
	for piece := range slices.Chunk([]byte(stream), pieceSize) {
		pieces = append(pieces, string(piece))
	}
	want := frames(t, delimiter, limit, stream)
	if got := frames(t, delimiter, limit, pieces...); !slices.Equal(got, want) {
		t.Fatalf("%q gives %q, but whole it gives %q", pieces, got, want)
	}
	if delimiter == "" {
		return
	}
	split := strings.Split(stream, delimiter)
	if split[len(split)-1] == "" {
		split = split[:len(split)-1]
	}
	for i := range split {
		if len(split[i]) > limit {
			split[i] = dropped
		}
	}
	if !slices.Equal(want, split) {
		t.Fatalf("%q cut at %q gives %q, want %q", stream, delimiter, want, split)
	}
}

func TestRandomStreams(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(n int) string {
		text := make([]byte, n)
		for i := range text {
			text[i] = "12  \n"[random.IntN(5)]
		}
		return string(text)
	}
	for range 20_000 {
		checkFraming(t, text(random.IntN(40)), text(random.IntN(4)), 1+random.IntN(15), 1+random.IntN(6))
	}
}

func FuzzFraming(f *testing.F) {
	f.Add("a|||b||c", "||", uint8(3), uint8(1))
	f.Add("3 one12 too long now\n1 x", "", uint8(8), uint8(2))
	f.Fuzz(func(t *testing.T, stream, delimiter string, limit, pieceSize uint8) {
		checkFraming(t, stream, delimiter, 1+int(limit), 1+int(pieceSize))
	})
}

func BenchmarkFraming(b *testing.B) {
	line := strings.Repeat("x", 150)
	for name, c := range map[string]struct {
		delimiter []byte
		frame     string
	}{
		"delimited": {[]byte("\n"), line + "\n"},
		"counted":   {nil, fmt.Sprint(len(line), " ", line)},
	} {
		b.Run(name, func(b *testing.B) {
			f, data := framer{delimiter: c.delimiter, limit: DefaultLimit}, bytes.Repeat([]byte(c.frame), 2)
			for b.Loop() {
				_, _, _, _ = f.next(data)
			}
		})
	}
}
