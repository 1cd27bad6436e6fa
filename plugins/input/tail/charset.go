package tail

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// A charset is an encoding under one of Ruby's names.
type charset struct {
	name  string
	codec encoding.Encoding // nil for those that need no conversion
}

// standardName translates the names that only Ruby uses.
func standardName(name string) string {
	switch name {
	case "cp932", "sjis", "pck", "windows-31j", "cswindows31j":
		return "shift_jis"
	case "eucjp", "eucjp-ms", "euc-jp-ms", "cp51932":
		return "euc-jp"
	case "euckr", "cp949":
		return "euc-kr"
	case "euccn", "euc-cn":
		return "gbk"
	case "cp950":
		return "big5"
	case "cp874":
		return "windows-874"
	case "cp878":
		return "koi8-r"
	case "macroman":
		return "macintosh"
	case "maccyrillic":
		return "x-mac-cyrillic"
	case "ucs-2be":
		return "utf-16be"
	}
	return strings.Replace(name, "iso8859", "iso-8859", 1)
}

// UnmarshalText looks the name up.
func (c *charset) UnmarshalText(text []byte) error {
	*c = charset{name: string(text)}
	switch name := standardName(strings.ToLower(c.name)); name {
	case "utf-8", "cp65001", "utf8-mac", "utf-8-mac", "ascii-8bit", "binary", "us-ascii", "ascii", "ansi_x3.4-1968", "646",
		"locale", "external", "filesystem":
	case "utf-16", "utf-32":
		return fmt.Errorf("%[1]s needs a byte order: write %[1]sLE or %[1]sBE", c.name)
	case "utf-32le", "ucs-4le":
		c.codec = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "utf-32be", "ucs-4be":
		c.codec = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	default:
		// The web's list has more names, but takes ISO-8859-1 for Windows-1252, so it comes second.
		if c.codec, _ = ianaindex.IANA.Encoding(name); c.codec == nil {
			c.codec, _ = htmlindex.Get(name)
		}
		if c.codec == nil || c.codec == encoding.Replacement {
			return fmt.Errorf("the encoding %q is not known", c.name)
		}
	}
	return nil
}

// encode returns text in c, or nil if c cannot express it.
func (c charset) encode(text string) []byte {
	if c.codec == nil {
		return []byte(text)
	}
	encoded, err := c.codec.NewEncoder().Bytes([]byte(text))
	if err != nil {
		return nil
	}
	return encoded
}

// decode returns raw as UTF-8, with U+FFFD for what makes no sense in c. It uses buf if it has to convert.
func (c charset) decode(buf *[]byte, raw []byte) []byte {
	if c.codec == nil {
		return raw
	}
	*buf, _, _ = transform.Append(c.codec.NewDecoder(), (*buf)[:0], raw) // decoders replace rather than fail
	return *buf
}
