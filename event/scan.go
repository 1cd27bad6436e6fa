package event

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
)

func isJSONSafe(s []byte) bool { return safePrefix(s) == len(s) }

// safePrefix counts the leading bytes of s that stand for themselves in a JSON
// string: valid UTF-8 without quotes, backslashes and control characters.
func safePrefix(s []byte) int {
	n := 0
	for {
		n += asciiPrefix(s[n:])
		if n == len(s) || s[n] < utf8.RuneSelf {
			return n
		}
		for n < len(s) && s[n] >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(s[n:])
			if size == 1 {
				return n
			}
			n += size
		}
	}
}

// portableASCIIPrefix is asciiPrefix for any processor. It tests eight bytes at a time.
func portableASCIIPrefix(s []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(s); n += 8 {
		w := binary.LittleEndian.Uint64(s[n:])
		if stop := (w | (w - ones*' ') | (w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones)) & highs; stop != 0 {
			return n + bits.TrailingZeros64(stop)/8
		}
	}
	for n < len(s) && s[n]-' ' < utf8.RuneSelf-' ' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}
