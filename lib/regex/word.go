package regex

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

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
	return ((eight+w.atLeast)^(eight+w.beyond))&^eight&w.used == w.used
}

// limits returns the range of bytes that w allows at an offset, and the bit in which their other case differs, if that counts too.
func (w *word) limits(offset int) (lo, hi, fold byte) {
	shift := 8 * offset
	return 0x80 - byte(w.atLeast>>shift), 0x7f - byte(w.beyond>>shift), byte(w.fold >> shift)
}

// bytesAt returns the bytes that w allows at an offset.
func (w *word) bytesAt(offset int) byteSet {
	lo, hi, fold := w.limits(offset)
	return byteRange(int(lo), int(hi)).or(byteRange(int(lo-fold), int(hi-fold)))
}

// rarest returns the least common of the bytes that w has no choice about, and its offset, which is -1 if there is none.
func (w *word) rarest() (b byte, offset int) {
	offset = -1
	for i := range w.size {
		lo, hi, fold := w.limits(i)
		if lo == hi && fold == 0 && (offset < 0 || rarity(lo) > rarity(b)) {
			b, offset = lo, i
		}
	}
	return b, offset
}

// Edges find, in eight bytes at once, where a run of a set's members ends.
// The set, or else all that it lacks, is at most two ranges of ASCII.
type edges struct {
	// Each of these carries a byte into its high bit once it has reached the start of a range, or passed the end.
	// So an odd number of them do for a byte within a range.
	carries [4]uint64
	// flip has the high bits set if the ranges hold the members.
	flip uint64
}

// edgesOf returns the edges of a set that has all bytes beyond ASCII, or none.
func edgesOf(members byteSet) (e edges, ok bool) {
	outside := members.has(utf8.RuneSelf)
	if !outside {
		e.flip = highBits
	}
	found, previous := 0, outside
	for b := range utf8.RuneSelf {
		if members.has(b) == previous {
			continue
		}
		if found == len(e.carries) {
			return edges{}, false
		}
		e.carries[found] = lowBits * uint64(utf8.RuneSelf-b)
		found, previous = found+1, !previous
	}
	return e, true
}

// stops sets the high bit of each of eight bytes that is no member.
func (e *edges) stops(eight uint64) uint64 {
	low := eight &^ highBits
	within := (low + e.carries[0]) ^ (low + e.carries[1]) ^ ((low + e.carries[2]) ^ (low + e.carries[3]))
	return within&(highBits&^eight) ^ e.flip
}

func load(text []byte, pos int) uint64 {
	return binary.LittleEndian.Uint64(text[pos : pos+wordSize : pos+wordSize])
}

// loadPadded is load at any position. What lies beyond the text reads as 0xff, which fits no word.
func loadPadded(text []byte, pos int) uint64 {
	if pos+wordSize <= len(text) {
		return load(text, pos)
	}
	eight := ^uint64(0)
	for i := len(text) - 1; i >= pos; i-- {
		eight = eight<<8 | uint64(text[i])
	}
	return eight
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
