package placeholder

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// A Guard keeps what tags and records put into a text from changing its meaning.
type Guard uint8

const (
	// Text refuses control characters. It suits headers, and names that are quoted where they are used.
	Text Guard = iota
	// Path keeps a file's name beneath the folder that precedes the first value. As in
	// Fluentd, a value may add folders. Control characters are refused.
	Path
	// URL percent-encodes values, and refuses those that would climb the URL's path.
	URL
	// Index refuses what Elasticsearch forbids in the name of an index, or reads as a pattern, a list or date math.
	Index
)

// Append appends one value, escaped if need be, or refuses it and returns dst as it was.
func (g Guard) Append(dst []byte, value string) ([]byte, error) {
	switch {
	case g == URL:
		return appendEscaped(dst, value), nil
	case strings.ContainsFunc(value, unicode.IsControl):
		return dst, fmt.Errorf("%.100q holds a control character", value)
	case g == Path && strings.HasPrefix(value, "/"):
		return dst, fmt.Errorf("%.100q is an absolute path", value)
	case g == Index && strings.ContainsAny(value, notInIndex):
		return dst, fmt.Errorf("%.100q holds a blank or one of %s, which the name of an index cannot", value, notInIndex[1:])
	}
	return append(dst, value...), nil
}

const notInIndex = ` \/*?"<>|,#:`

// checkWhole looks for harm that only shows once the values stand beside their
// neighbours. The first fixed bytes of text owe nothing to events.
func (g Guard) checkWhole(text []byte, fixed int) error {
	if g != Path && g != URL {
		return nil
	}
	escapes := g == Path && fixed == 0 && bytes.HasPrefix(text, []byte("/"))
	path := text
	if g == URL {
		path, _, _ = bytes.Cut(text, []byte("?"))
	}
	if fixed <= len(path) {
		for name := range bytes.SplitSeq(path[bytes.LastIndexByte(path[:fixed], '/')+1:], []byte("/")) {
			escapes = escapes || string(name) == ".."
		}
	}
	if !escapes {
		return nil
	}
	// The text of a URL is left out, as it may hold credentials.
	if g == URL {
		return errClimbsURL
	}
	return fmt.Errorf("placeholders would lead the path out of its folder: %.200q", string(text))
}

var errClimbsURL = errors.New(`placeholders would put ".." into the path of the URL`)

// appendEscaped leaves only bytes that are inert in a host, a path and a query alike.
func appendEscaped(dst []byte, value string) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(value) {
		c := value[i]
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~:", c) >= 0 {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&0xf])
		}
	}
	return dst
}
