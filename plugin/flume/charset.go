package flume

import (
	"bytes"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
)

// Charset is a parameter for the encoding of whole texts, which may be UTF-16 or UTF-32 without a byte order.
type Charset struct {
	usual, reversed charset.Charset
}

// UnmarshalText looks the name up.
func (c *Charset) UnmarshalText(text []byte) error {
	usual, reversed := string(text), string(text)
	if strings.EqualFold(usual, "UTF-16") || strings.EqualFold(usual, "UTF-32") {
		usual, reversed = usual+"BE", usual+"LE"
	}
	if err := c.usual.UnmarshalText([]byte(usual)); err != nil {
		return err
	}
	return c.reversed.UnmarshalText([]byte(reversed))
}

// Of returns the encoding of the text that starts with head, and the size of its byte order mark.
func (c Charset) Of(head []byte) (encoding charset.Charset, mark int) {
	for _, encoding := range [...]charset.Charset{c.usual, c.reversed} {
		bom := []byte("\uFEFF")
		if !encoding.IsUTF8() {
			bom = Recode(new(event.Arena), bom, UTF8, encoding)
		}
		if len(bom) > 1 && bytes.HasPrefix(head, bom) { // a single byte is the question mark of an encoding that has none
			return encoding, len(bom)
		}
	}
	return c.usual, 0
}
