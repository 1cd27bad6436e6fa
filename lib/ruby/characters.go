package ruby

import (
	"encoding/binary"
	"unicode/utf8"
)

// asciiPrefix returns how many bytes of s come before the first that is not ASCII.
func asciiPrefix(s []byte) (n int) {
	const highBits = 0x8080808080808080
	for n+8 <= len(s) && binary.LittleEndian.Uint64(s[n:])&highBits == 0 {
		n += 8
	}
	for n < len(s) && s[n] < utf8.RuneSelf {
		n++
	}
	return n
}

func isASCII(s []byte) bool { return asciiPrefix(s) == len(s) }

// charSize returns the size of the first character. An invalid byte is a character of its own.
func charSize(s []byte) int {
	_, size := utf8.DecodeRune(s)
	return size
}

func countChars(s []byte) int {
	n := asciiPrefix(s)
	for at := n; at < len(s); at += charSize(s[at:]) {
		n++
	}
	return n
}

// skipChars returns the offset of the nth character, or the length of s if it has fewer.
func skipChars(s []byte, n int) int {
	at := asciiPrefix(s[:min(n, len(s))])
	for n -= at; n > 0 && at < len(s); n-- {
		at += charSize(s[at:])
	}
	return at
}
