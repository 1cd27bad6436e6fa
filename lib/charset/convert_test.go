package charset

import (
	"errors"
	"testing"
)

func TestConversion(t *testing.T) {
	for _, c := range []struct {
		from, to, text, replaced string
		strict                   error
	}{
		{"ISO8859-1", "utf-8", "caf\xe9", "café", nil},
		{"SJIS", "EUC-JP", "\x93\xfa", "\xc6\xfc", nil},
		{"utf-8", "utf-16le", "aé", "a\x00\xe9\x00", nil},
		{"utf-8", "utf-8", "a\xe3\x81b\xff\uFFFD", "a\uFFFDb\uFFFD\uFFFD", ErrInvalid},
		{"binary", "utf-8", "é", "\uFFFD\uFFFD", ErrUndefined},
		{"utf-8", "us-ascii", "é!", "?!", ErrUndefined},
		{"utf-8", "iso-8859-1", "é日", "\xe9?", ErrUndefined},
		{"utf-8", "iso-2022-jp", "日本", "\x1b$BF|K\\\x1b(B", nil},
		{"utf-8", "iso-2022-jp", "日🚀本", "\x1b$BF|\x1b(B?\x1b$BK\\\x1b(B", ErrUndefined},
		{"utf-8", "euc-jp", "\xffa日🚀", "?a\xc6\xfc?", ErrInvalid},
		{"shift_jis", "utf-8", "a\x93", "a\uFFFD", ErrInvalid},
	} {
		var from, to Charset
		if err := errors.Join(from.UnmarshalText([]byte(c.from)), to.UnmarshalText([]byte(c.to))); err != nil {
			t.Fatal(err)
		}
		conversion := Conversion{From: from, To: to}
		if _, err := conversion.Append(nil, []byte(c.text)); !errors.Is(err, c.strict) {
			t.Errorf("%q from %s to %s: got %v, want %v", c.text, c.from, c.to, err, c.strict)
		}
		conversion.ReplaceInvalid, conversion.ReplaceUndefined = true, true
		if got, err := conversion.Append(nil, []byte(c.text)); string(got) != c.replaced || err != nil {
			t.Errorf("%q from %s to %s: got %q, %v; want %q", c.text, c.from, c.to, got, err, c.replaced)
		}
	}
}

func TestUnknownNamesAreRefused(t *testing.T) {
	for _, name := range []string{"", "utf-9", "UTF-16"} {
		if err := new(Charset).UnmarshalText([]byte(name)); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
