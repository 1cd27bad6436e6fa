package flume

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/runnel-log/runnel/internal/config"
)

const blanks = " \t\f"

// cleanText decodes a file, and makes every line end a newline. One that has no byte order
// mark and is not UTF-8 is ISO-8859-1, which is what Java takes every file for.
func cleanText(data []byte) string {
	unmarked := unicode.UTF8
	if !utf8.Valid(data) {
		unmarked = charmap.ISO8859_1
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data) // these decoders replace rather than fail
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
}

// parseProperties reads a file in the syntax of java.util.Properties. Keys may repeat.
func parseProperties(file *config.File, report *config.Report) (properties []*config.Param) {
	var pos config.Pos // of the property whose lines are being joined
	var joined strings.Builder
	number := 0
	for line := range strings.SplitSeq(file.Text+"\n", "\n") { // the extra line ends a continuation
		number++
		text := strings.TrimLeft(line, blanks)
		if joined.Len() == 0 {
			if text == "" || text[0] == '#' || text[0] == '!' {
				continue
			}
			pos = config.Pos{File: file, Line: number, Column: len(line) - len(text) + 1}
		}
		if backslashes := len(text) - len(strings.TrimRight(text, `\`)); backslashes%2 == 1 {
			joined.WriteString(text[:len(text)-1])
			continue
		}
		joined.WriteString(text)
		rawKey, rawValue := splitProperty(joined.String())
		joined.Reset()
		key, keyOK := unescape(rawKey)
		value, valueOK := unescape(rawValue)
		if keyOK && valueOK {
			properties = append(properties, &config.Param{Name: key, Value: value, Pos: pos})
		} else {
			report.Errorf(pos, `write \\ for a backslash`, `\u must be followed by four hexadecimal digits`)
		}
	}
	return properties
}

func splitProperty(line string) (key, value string) {
	end := 0
	for ; end < len(line) && strings.IndexByte("=:"+blanks, line[end]) < 0; end++ {
		if line[end] == '\\' {
			end++
		}
	}
	value = strings.TrimLeft(line[end:], blanks)
	if value != "" && (value[0] == '=' || value[0] == ':') {
		value = strings.TrimLeft(value[1:], blanks)
	}
	return line[:end], value
}

// unescape takes text in which every backslash is followed by a character.
func unescape(text string) (string, bool) {
	var units []uint16 // two escapes may make one character
	for text != "" {
		rest, escaped := strings.CutPrefix(text, `\`)
		r, size := utf8.DecodeRuneInString(rest)
		text = rest[size:]
		switch at := strings.IndexRune("tnrf", r); {
		case escaped && at >= 0:
			units = append(units, uint16("\t\n\r\f"[at]))
		case escaped && r == 'u':
			unit, err := strconv.ParseUint(text[:min(4, len(text))], 16, 16)
			if err != nil || len(text) < 4 {
				return "", false
			}
			units = append(units, uint16(unit))
			text = text[4:]
		default:
			units = utf16.AppendRune(units, r)
		}
	}
	return string(utf16.Decode(units)), true
}

// trim is Java's, which takes control characters for blanks.
func trim(text string) string { return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' }) }
