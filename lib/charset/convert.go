package charset

import (
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// IsUTF8 reports whether c is UTF-8.
func (c Charset) IsUTF8() bool { return c.Is(Charset{}) }

// Is reports whether two names mean one encoding.
func (c Charset) Is(other Charset) bool {
	return c.Codec == other.Codec && c.ascii == other.ascii && c.binary == other.binary
}

// The ways in which a conversion fails.
var (
	ErrInvalid   = errors.New("the text has bytes that are invalid in its encoding")
	ErrUndefined = errors.New("the text has a character that cannot be converted")
)

// A Conversion is Ruby's String#encode.
type Conversion struct {
	From, To Charset
	// ReplaceInvalid and ReplaceUndefined put a replacement where there would be an error.
	ReplaceInvalid, ReplaceUndefined bool
	// Replacement is UTF-8. If it is nil, it is U+FFFD where To has that, and otherwise a question mark.
	Replacement []byte
}

// Append appends s, converted.
func (c *Conversion) Append(dst, s []byte) (_ []byte, err error) {
	if c.From.Codec != nil {
		if s, err = c.From.Codec.NewDecoder().Bytes(s); err != nil {
			return dst, ErrInvalid
		}
	}
	var encoder *encoding.Encoder
	if c.To.Codec != nil {
		encoder = c.To.Codec.NewEncoder()
	}
	for len(s) > 0 {
		size, err := c.next(s)
		if err == nil {
			dst, err = c.encode(dst, s[:size], encoder)
		}
		if err != nil {
			if invalid := errors.Is(err, ErrInvalid); invalid && !c.ReplaceInvalid || !invalid && !c.ReplaceUndefined {
				return dst, err
			}
			dst = c.replace(dst, encoder)
		}
		s = s[size:]
	}
	return dst, nil
}

// next returns the size of the first character of decoded text, and what is wrong with it.
func (c *Conversion) next(s []byte) (int, error) {
	switch r, size := utf8.DecodeRune(s); {
	case r < utf8.RuneSelf:
		return 1, nil
	case c.From.binary:
		return 1, ErrUndefined
	case c.From.ascii:
		return 1, ErrInvalid
	case r != utf8.RuneError, size > 1 && c.From.Codec == nil:
		return size, nil
	case size > 1: // a decoder's own mark
		return size, ErrInvalid
	}
	return InvalidSize(s), ErrInvalid
}

// InvalidSize returns how many bytes make up the broken UTF-8 character that s starts with.
func InvalidSize(s []byte) int {
	size := 1
	for size < len(s) && !utf8.FullRune(s[:size+1]) {
		size++
	}
	return size
}

func (c *Conversion) encode(dst, text []byte, encoder *encoding.Encoder) ([]byte, error) {
	if encoder == nil {
		if len(text) > 0 && text[0] >= utf8.RuneSelf && !c.To.IsUTF8() {
			return dst, ErrUndefined
		}
		return append(dst, text...), nil
	}
	encoded, err := encoder.Bytes(text)
	if err != nil {
		return dst, ErrUndefined
	}
	return append(dst, encoded...), nil
}

func (c *Conversion) replace(dst []byte, encoder *encoding.Encoder) []byte {
	replacement := c.Replacement
	if replacement == nil {
		replacement = replacementCharacter
	}
	dst, err := c.encode(dst, replacement, encoder)
	if err != nil {
		dst, _ = c.encode(dst, questionMark, encoder) // every encoding has one
	}
	return dst
}

var replacementCharacter, questionMark = []byte("\uFFFD"), []byte("?")
