package charset

import (
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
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
	if c.From.IsUTF8() && utf8.Valid(s) {
		return c.appendSound(dst, s, encoder)
	}
	for len(s) > 0 {
		sound, flawed, flaw := c.firstFlaw(s)
		if dst, err = c.appendSound(dst, s[:sound], encoder); err != nil {
			return dst, err
		}
		if flaw != nil {
			if dst, err = c.replace(dst, flaw, encoder); err != nil {
				return dst, err
			}
		}
		s = s[sound+flawed:]
	}
	return dst, nil
}

// firstFlaw measures the sound characters that decoded text starts with and the one after them, and says what is wrong with that.
func (c *Conversion) firstFlaw(s []byte) (sound, flawed int, flaw error) {
	for sound < len(s) {
		r, size := utf8.DecodeRune(s[sound:])
		switch {
		case r < utf8.RuneSelf:
		case c.From.binary:
			return sound, 1, ErrUndefined
		case c.From.ascii:
			return sound, 1, ErrInvalid
		case r == utf8.RuneError && size == 1:
			return sound, invalidSize(s[sound:]), ErrInvalid
		case r == utf8.RuneError && c.From.Codec != nil: // a decoder's own mark
			return sound, size, ErrInvalid
		}
		sound += size
	}
	return sound, 0, nil
}

// appendSound appends valid UTF-8 in the new encoding, which may lack some of its characters.
func (c *Conversion) appendSound(dst, text []byte, encoder *encoding.Encoder) (_ []byte, err error) {
	for {
		var done int
		dst, done = c.encode(dst, text, encoder)
		if done == len(text) {
			return dst, nil
		}
		if dst, err = c.replace(dst, ErrUndefined, encoder); err != nil {
			return dst, err
		}
		_, size := utf8.DecodeRune(text[done:])
		text = text[done+size:]
	}
}

// encode appends text up to the first character that the new encoding lacks, and returns how much of it that was.
func (c *Conversion) encode(dst, text []byte, encoder *encoding.Encoder) (_ []byte, done int) {
	switch {
	case encoder != nil:
		dst, done, _ = transform.Append(encoder, dst, text) // done tells of a failure
		return dst, done
	case c.To.IsUTF8():
		return append(dst, text...), len(text)
	}
	for done < len(text) && text[done] < utf8.RuneSelf {
		done++
	}
	return append(dst, text[:done]...), done
}

// replace appends what stands for a flawed character, or returns the flaw if nothing may.
func (c *Conversion) replace(dst []byte, flaw error, encoder *encoding.Encoder) ([]byte, error) {
	allowed := c.ReplaceUndefined
	if errors.Is(flaw, ErrInvalid) {
		allowed = c.ReplaceInvalid
	}
	if !allowed {
		return dst, flaw
	}
	replacement := c.Replacement
	if replacement == nil {
		replacement = replacementCharacter
	}
	if replaced, done := c.encode(dst, replacement, encoder); done == len(replacement) {
		return replaced, nil
	}
	dst, _ = c.encode(dst, questionMark, encoder) // every encoding has one
	return dst, nil
}

var replacementCharacter, questionMark = []byte("\uFFFD"), []byte("?")
