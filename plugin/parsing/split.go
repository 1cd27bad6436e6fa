package parsing

import (
	"bytes"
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
