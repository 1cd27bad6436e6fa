package charset

import (
	"io"
	"strings"
	"testing"
)

func TestTextIsReadAsUTF8(t *testing.T) {
	for _, c := range []struct{ name, raw, want string }{
		{"ASCII-8BIT", "\xff", "\xff"},
		{"ISO8859-1", "\xe9\x80", "é\u0080"},
		{"CP932", "\x82\xa0", "あ"},
		{"UTF-16LE", "a\x00b", "a\ufffd"},
	} {
		var set Charset
		if err := set.UnmarshalText([]byte(c.name)); err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(set.Reader(strings.NewReader(c.raw))); string(got) != c.want {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
}

func TestUnknownAndAmbiguousNamesAreRefused(t *testing.T) {
	for _, name := range []string{"runes", "UTF-16"} {
		if new(Charset).UnmarshalText([]byte(name)) == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
