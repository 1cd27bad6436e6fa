package regex

import (
	"math/bits"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// endOfText is the value, beyond those of bytes, of what follows the text.
const endOfText = 256

// A byteSet is a set of bytes and endOfText, for reasoning about a program.
type byteSet [5]uint64

func byteRange(lo, hi int) (s byteSet) {
	for i := range s {
		if from, to := max(lo-64*i, 0), min(hi-64*i, 63); from <= to {
			s[i] = ^uint64(0) >> (63 - to + from) << from
		}
	}
	return s
}

func oneByte(b int) byteSet { return byteRange(b, b) }
func anything() byteSet     { return byteRange(0, endOfText) }
func asciiBytes() byteSet   { return byteRange(0, utf8.RuneSelf-1) }
func highBytes() byteSet    { return byteRange(utf8.RuneSelf, 0xff) }

func (s byteSet) has(b int) bool { return s[b/64]>>(b%64)&1 != 0 }

func (s byteSet) or(other byteSet) byteSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s byteSet) and(other byteSet) byteSet {
	for i := range s {
		s[i] &= other[i]
	}
	return s
}

func (s byteSet) without(other byteSet) byteSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

// least returns the first member of a set that has one.
func (s byteSet) least() (b int) {
	for !s.has(b) {
		b++
	}
	return b
}

func (s byteSet) count() (n int) {
	for _, w := range s {
		n += bits.OnesCount64(w)
	}
	return n
}

// leadBytes returns the bytes that the characters of set can start with.
func leadBytes(set syntax.Set) (s byteSet) {
	lead := func(r rune) int {
		if 0xd800 <= r && r <= 0xdfff { // a surrogate has no encoding, but bounds a range like its neighbour
			r = 0xd7ff
		}
		return int(string(r)[0])
	}
	for _, r := range set {
		s = s.or(byteRange(lead(r.Lo), lead(r.Hi)))
	}
	if set.Contains(utf8.RuneError) {
		s = s.or(highBytes())
	}
	return s
}

// A byteTable holds flags for each byte and endOfText, for use while matching.
type byteTable [endOfText + 1]uint8

// at returns the flags of what stands at pos.
func (t *byteTable) at(text []byte, pos int) uint8 {
	if uint(pos) < uint(len(text)) {
		return t[text[pos]]
	}
	return t[endOfText]
}

// tables shares equal tables, so that they stay in the processor's cache.
type tables map[[2]byteSet]*byteTable

// of returns a table with the flag 1 for the members of first, and 2 for those of second.
func (known tables) of(first, second byteSet) *byteTable {
	key := [2]byteSet{first, second}
	if known[key] == nil {
		table := new(byteTable)
		for b := range table {
			for i, set := range key {
				if set.has(b) {
					table[b] |= 1 << i
				}
			}
		}
		known[key] = table
	}
	return known[key]
}

// startsChar reports whether pos does not lie inside a character.
func startsChar(text []byte, pos int) bool {
	return pos >= len(text) || utf8.RuneStart(text[pos]) || !continuesChar(text, pos)
}

func continuesChar(text []byte, pos int) bool {
	for start := pos - 1; start >= 0 && start > pos-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			_, size := utf8.DecodeRune(text[start:])
			return start+size > pos
		}
	}
	return false
}
