package regex

import (
	"encoding/binary"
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

// Masks for working on eight bytes at once.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// A word matches up to eight ASCII bytes at once, each against a range of its own, as in \d\d:\d\d.
type word struct {
	size    int
	fold    uint64 // the case bit of each letter that may be in either case
	atLeast uint64 // what carries a byte into its high bit if it has reached its range
	beyond  uint64 // and if it has passed it
	used    uint64 // the high bit of each of the size bytes
}

const wordSize = 8

// wordOf returns the word for one character of set, if there is one.
func wordOf(set syntax.Set) (word, bool) {
	const caseBit = 'a' - 'A'
	w := word{size: 1, used: 0x80}
	if len(set) == 2 && set[0].Lo >= 'A' && set[0].Hi <= 'Z' && set[1] == (syntax.Range{Lo: set[0].Lo + caseBit, Hi: set[0].Hi + caseBit}) {
		w.fold, set = caseBit, set[1:]
	}
	if len(set) != 1 || set[0].Hi >= utf8.RuneSelf {
		return word{}, false
	}
	w.atLeast, w.beyond = uint64(0x80-set[0].Lo), uint64(0x7f-set[0].Hi)
	return w, true
}

// then returns w followed by rest.
func (w word) then(rest word) word {
	shift := 8 * w.size
	return word{w.size + rest.size, w.fold | rest.fold<<shift, w.atLeast | rest.atLeast<<shift, w.beyond | rest.beyond<<shift, w.used | rest.used<<shift}
}

// fits tests eight bytes of text, of which the first is the lowest.
func (w *word) fits(eight uint64) bool {
	eight |= w.fold
	return (eight+w.atLeast)&^(eight+w.beyond)&^eight&w.used == w.used
}

// fitsAt tests the text at pos.
func (w *word) fitsAt(text []byte, pos int) bool {
	if pos+wordSize <= len(text) {
		return w.fits(load(text, pos))
	}
	return w.fitsTail(text, pos)
}

// rarest returns the least common of the bytes that w has no choice about, and its offset, which is -1 if there is none.
func (w *word) rarest() (b byte, offset int) {
	offset = -1
	for i := range w.size {
		lo, hi := 0x80-byte(w.atLeast>>(8*i)), 0x7f-byte(w.beyond>>(8*i))
		if lo == hi && byte(w.fold>>(8*i)) == 0 && (offset < 0 || rarity(lo) > rarity(b)) {
			b, offset = lo, i
		}
	}
	return b, offset
}

// fitsTail tests text that has fewer than eight bytes after pos.
func (w *word) fitsTail(text []byte, pos int) bool {
	left := len(text) - pos
	if left < w.size {
		return false
	}
	if len(text) >= wordSize {
		return w.fits(load(text, len(text)-wordSize) >> (8 * (wordSize - left)))
	}
	var eight uint64
	for i := len(text) - 1; i >= pos; i-- {
		eight = eight<<8 | uint64(text[i])
	}
	return w.fits(eight)
}

func load(text []byte, pos int) uint64 {
	return binary.LittleEndian.Uint64(text[pos : pos+wordSize : pos+wordSize])
}

// zeroBytes sets the high bit of the lowest zero byte in w, and perhaps those of bytes above it.
func zeroBytes(w uint64) uint64 { return (w - lowBits) &^ w & highBits }

// lastIndex returns the last position of b from floor to pos, or one below floor.
func lastIndex(text []byte, floor, pos int, b byte) int {
	for ; pos-floor >= wordSize-1; pos -= wordSize {
		if found := zeroBytes(bits.ReverseBytes64(load(text, pos-wordSize+1)) ^ lowBits*uint64(b)); found != 0 {
			return pos - bits.TrailingZeros64(found)/8
		}
	}
	for pos >= floor && text[pos] != b {
		pos--
	}
	return pos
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
