package parsing

import (
	"bytes"
	"iter"
	"unicode/utf8"
)

// A Splitter cuts text at a delimiter as Ruby's String#split does: a single
// space stands for any run of blanks, and an empty delimiter gives the characters.
type Splitter struct {
	delimiter []byte
	blanks    bool
}

// NewSplitter returns the splitter for a delimiter.
func NewSplitter(delimiter string) Splitter { return Splitter{[]byte(delimiter), delimiter == " "} }

// Split yields the pieces of text, empty ones included. If limit is positive, that piece is the last and takes the rest.
func (s Splitter) Split(text []byte, limit int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		rest, more := text, len(text) > 0
		for n := 1; more; n++ {
			piece := rest
			if more = n != limit; more {
				piece, rest, more = s.Cut(rest)
			}
			if !yield(piece) {
				return
			}
		}
	}
}

// Cut returns the first piece of text and what follows its delimiter, if it has one.
func (s Splitter) Cut(text []byte) (piece, rest []byte, found bool) {
	switch {
	case s.blanks:
		const blanks = " \t\n\v\f\r"
		text = bytes.TrimLeft(text, blanks)
		if i := bytes.IndexAny(text, blanks); i >= 0 {
			return text[:i], bytes.TrimLeft(text[i:], blanks), true
		}
	case len(s.delimiter) == 1:
		if i := bytes.IndexByte(text, s.delimiter[0]); i >= 0 {
			return text[:i], text[i+1:], true
		}
	case len(s.delimiter) == 0:
		_, size := utf8.DecodeRune(text)
		return text[:size], text[size:], size > 0
	default:
		return bytes.Cut(text, s.delimiter)
	}
	return text, nil, false
}
