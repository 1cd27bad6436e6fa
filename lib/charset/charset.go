// Package charset finds text encodings by the names that Ruby gives them.
package charset

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// A Charset is an encoding, as a parameter. The zero Charset is UTF-8.
type Charset struct {
	Name  string
	Codec encoding.Encoding // nil for those that need no conversion

	ascii, binary bool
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
func (c *Charset) UnmarshalText(text []byte) error {
	*c = Charset{Name: string(text)}
	switch name := standardName(strings.ToLower(c.Name)); name {
	case "utf-8", "cp65001", "utf8-mac", "utf-8-mac", "locale", "external", "filesystem":
	case "ascii-8bit", "binary":
		c.binary = true
	case "us-ascii", "ascii", "ansi_x3.4-1968", "646":
		c.ascii = true
	case "utf-16", "utf-32":
		return fmt.Errorf("%[1]s needs a byte order: write %[1]sLE or %[1]sBE", c.Name)
	case "utf-32le", "ucs-4le":
		c.Codec = utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case "utf-32be", "ucs-4be":
		c.Codec = utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	default:
		// The web's list has more names, but takes ISO-8859-1 for Windows-1252, so it comes second.
		c.Codec, _ = ianaindex.IANA.Encoding(name)
		if c.Codec == nil {
			c.Codec, _ = htmlindex.Get(name)
		}
		if c.Codec == nil || c.Codec == encoding.Replacement {
			return fmt.Errorf("the encoding %q is not known", c.Name)
		}
	}
	return nil
}

// Reader returns r's text as UTF-8, with U+FFFD for what makes no sense in c.
func (c Charset) Reader(r io.Reader) io.Reader {
	if c.Codec == nil {
		return r
	}
	return transform.NewReader(r, c.Codec.NewDecoder())
}
