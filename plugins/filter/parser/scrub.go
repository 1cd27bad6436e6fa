package parser

import (
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
)

// scrub returns text with a question mark for each stray byte and each character that is cut short, as Ruby's scrub does.
func scrub(a *event.Arena, text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	clean := a.Alloc(len(text))[:0]
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			for size < len(text) && !utf8.FullRune(text[:size+1]) {
				size++
			}
			clean = append(clean, '?')
		} else {
			clean = append(clean, text[:size]...)
		}
		text = text[size:]
	}
	return clean
}
