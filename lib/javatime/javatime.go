// Package javatime translates the date patterns of Java's SimpleDateFormat and of Joda-Time.
package javatime

import (
	"errors"
	"fmt"
	"strings"
)

// directives holds, for each letter, the directive for one, two, three and more of it in a row. The last serves for longer runs.
var directives = map[byte][]string{
	'y': {"%Y", "%y", "%Y"}, 'Y': {"%Y", "%y", "%Y"},
	'M': {"%-m", "%m", "%b", "%B"},
	'd': {"%-d", "%d"}, 'D': {"%-j", "%2j", "%j"},
	'E': {"%a", "%a", "%a", "%A"},
	'a': {"%p"},
	'H': {"%-H", "%H"}, 'h': {"%-I", "%I"},
	'm': {"%-M", "%M"}, 's': {"%-S", "%S"}, 'S': {"%L"},
	'z': {"%Z"}, 'Z': {"%z"}, 'X': {"%:::z", "%z", "%:z"},
}

// Strptime returns the format that package timefmt reads as Java does pattern.
func Strptime(pattern string) (string, error) {
	format, err := Strftime(pattern)
	// Reading takes numbers of any width and offsets of any form, and knows no flags.
	return strings.NewReplacer("%%", "%%", "%-", "%", "%2", "%", "%:::", "%", "%:", "%").Replace(format), err
}

// Strftime returns the format that package timefmt writes as Java does pattern.
func Strftime(pattern string) (string, error) {
	var format strings.Builder
	quoted := false
	for pattern != "" {
		c, n := pattern[0], 1
		switch {
		case strings.HasPrefix(pattern, "''"):
			format.WriteByte(c)
			n = 2
		case c == '\'':
			quoted = !quoted
		case c == '%':
			format.WriteString("%%")
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
			format.WriteByte(c)
		case directives[c] == nil:
			return "", fmt.Errorf("the letter %c is not supported in a date pattern; use y, M, d, D, E, a, H, h, m, s, S, z, Z and X, and quote other text", c)
		default:
			n = len(pattern) - len(strings.TrimLeft(pattern, pattern[:1]))
			format.WriteString(directives[c][min(n, len(directives[c]))-1])
		}
		pattern = pattern[n:]
	}
	if quoted {
		return "", errors.New("the date pattern lacks a closing quote")
	}
	return format.String(), nil
}
