package event

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

// The escapes of two characters, in both directions.
var (
	shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}
	escapedBytes = [256]byte{'"': '"', '\\': '\\', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}
)

// Where escapes come thick and fast, as in JSON within JSON, a call for the text between two would cost more than
// the text. So escapeDense and unescapeDense go a word at a time, for as long as it is simple and dst has room.
// They leave a stretch of this many bytes without an escape to the vector code.
const sparse = 32

// escapeDense appends a start of s, escaped, and returns how long that start is.
func escapeDense(dst, s []byte) ([]byte, int) {
	room, n, at := dst[:cap(dst)], len(dst), 0
	for last := 0; at+8 <= len(s) && n+8 <= len(room) && at-last < sparse; {
		w := wordAt(s, at)
		if letter := shortEscapes[byte(w)]; letter != 0 {
			room[n], room[n+1] = '\\', letter
			n, at, last = n+2, at+1, at
			continue
		}
		plain := putPlain(room, n, w)
		if plain == 0 {
			break
		}
		n, at = n+plain, at+plain
	}
	return room[:n], at
}

// unescapeDense appends what text[at:] starts with, unescaped, and returns where it stopped.
func unescapeDense(dst, text []byte, at int) ([]byte, int) {
	room, n := dst[:cap(dst)], len(dst)
	for last := at; at+8 <= len(text) && n+8 <= len(room) && at-last < sparse; {
		w := wordAt(text, at)
		if c := escapedBytes[byte(w>>8)]; byte(w) == '\\' && c != 0 {
			room[n] = c
			n, at, last = n+1, at+2, at
			continue
		}
		plain := putPlain(room, n, w)
		if plain == 0 {
			break
		}
		n, at = n+plain, at+plain
	}
	return room[:n], at
}

// putPlain stores eight bytes, and returns how many of them come before the first stop.
func putPlain(room []byte, at int, w uint64) int {
	binary.LittleEndian.PutUint64(room[at:at+8:at+8], w)
	return bits.TrailingZeros64(stops(w)) / 8
}

// AppendJSONString appends s in quotes, escaped as JSON requires and no further.
func AppendJSONString(dst, s []byte) []byte {
	dst = append(dst, '"')
	for {
		n := safePrefix(s)
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return append(dst, '"')
		}
		s, dst = s[n+1:], appendEscape(dst, s[n])
		dst, n = escapeDense(dst, s)
		s = s[n:]
	}
}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789abcdef"
	switch {
	case shortEscapes[c] != 0:
		return append(dst, '\\', shortEscapes[c])
	case c >= utf8.RuneSelf:
		return utf8.AppendRune(dst, utf8.RuneError)
	}
	return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
}
