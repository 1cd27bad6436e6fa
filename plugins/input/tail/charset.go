package tail

import (
	"golang.org/x/text/transform"

	"github.com/runnel-log/runnel/lib/charset"
)

// A fileCharset is the encoding of the files.
type fileCharset struct{ charset.Charset }

// encode returns text in c, or nil if c cannot express it.
func (c fileCharset) encode(text string) []byte {
	if c.Codec == nil {
		return []byte(text)
	}
	encoded, err := c.Codec.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return nil
	}
	return encoded
}

// decode returns raw as UTF-8, with U+FFFD for what makes no sense in c. It uses buf if it has to convert.
func (c fileCharset) decode(buf *[]byte, raw []byte) []byte {
	if c.Codec == nil {
		return raw
	}
	*buf, _, _ = transform.Append(c.Codec.NewDecoder(), (*buf)[:0], raw) // decoders replace rather than fail
	return *buf
}
