package event

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"
)

func isJSONSafe(s []byte) bool { return safePrefix(s) == len(s) }

// safePrefix counts the leading bytes of s that stand for themselves in a JSON
// string: valid UTF-8 without quotes, backslashes and control characters.
func safePrefix(s []byte) int {
	for n := 0; ; {
		n += asciiPrefix(s[n:])
		wide := widePrefix(s[n:])
		if wide == 0 {
			return n
		}
		n += wide
	}
}

// widePrefix counts the leading bytes of s that are valid UTF-8 beyond ASCII.
func widePrefix(s []byte) (n int) {
	for n < len(s) && s[n] >= utf8.RuneSelf {
		// Most Asian scripts take three bytes, and these first bytes allow any continuation.
		if s[n]-0xe1 <= 0xec-0xe1 && n+2 < len(s) && s[n+1]&0xc0 == 0x80 && s[n+2]&0xc0 == 0x80 {
			n += 3
			continue
		}
		_, size := utf8.DecodeRune(s[n:])
		if size == 1 {
			break
		}
		n += size
	}
	return n
}

// stops sets the high bit of the first of eight bytes at which asciiPrefix would stop, and of no earlier one.
func stops(w uint64) uint64 {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return (w | (w - ones*' ') | (w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones)) & highs
}

// wordAt returns eight bytes. Stating the capacity spares the compiler's guard against an empty slice.
func wordAt(s []byte, at int) uint64 { return binary.LittleEndian.Uint64(s[at : at+8 : at+8]) }

// A stopMap has a bit for each byte at the start of a text, which is set where asciiPrefix would stop.
// Making it takes one pass, after which the end of a short string is found with no loop and no call.
type stopMap []byte

// mapStops maps up to size bytes of text, in memory that the arena's next map reuses.
func (a *Arena) mapStops(text []byte, size int) stopMap {
	const margin = 8
	if a.stops == nil {
		a.stops = make([]byte, longestMap/8+margin)
	}
	done := markStops(a.stops, text[:min(len(text), size, longestMap)])
	binary.LittleEndian.PutUint64(a.stops[done/8:], math.MaxUint64)
	return a.stops[:done/8+margin]
}

const longestMap = 16 << 10

// skip returns a position from at on, with no stop before it. It is the next stop if that is near and mapped, and may lie past the text's end.
func (m stopMap) skip(at int) int {
	const reach = 56
	if i := at >> 3; i+8 <= len(m) {
		return at + bits.TrailingZeros64(wordAt(m, i)>>(at&7)|1<<reach)
	}
	return at
}

// portableASCIIPrefix is asciiPrefix for any processor. It tests eight bytes at a time.
func portableASCIIPrefix(s []byte) int {
	n := 0
	for ; n+8 <= len(s); n += 8 {
		if stop := stops(wordAt(s, n)); stop != 0 {
			return n + bits.TrailingZeros64(stop)/8
		}
	}
	for n < len(s) && s[n]-' ' < utf8.RuneSelf-' ' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}
