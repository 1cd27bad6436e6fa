package event

import (
	"math/bits"
	"unicode/utf8"
)

// Text is plain if it is valid UTF-8 without quotes, backslashes and ASCII's control characters up to 0x1f.
// Few formats have anything to escape in it.

// PlainPrefix counts the leading bytes of text that are plain.
func PlainPrefix(text []byte) int {
	if len(text) >= 16 { // a short run of ASCII, as most names are, ends without a call
		n := bits.TrailingZeros64(stops(wordAt(text, 0))) / 8
		if n == 8 {
			n += bits.TrailingZeros64(stops(wordAt(text, 8))) / 8
		}
		if n < 16 && text[n] < utf8.RuneSelf {
			return n
		}
	}
	return safePrefix(text)
}

// KnownPlain reports, without looking at it, that v's [Value.Text] is plain. False says nothing.
func (v Value) KnownPlain() bool {
	return v.kind < KindString || v.kind == KindString && v.form == formJSON
}

// KnownPlain reports, without looking at it, that the name is plain. False says nothing.
func (k Key) KnownPlain() bool { return k.jsonSafe }
