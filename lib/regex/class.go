package regex

import (
	"bytes"
	"math/bits"
	"unicode"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// A class is a set of characters, with the quickest way to find the end of a run of them.
type class struct {
	scan scan
	// wide says that some members take more than a byte.
	wide bool
	// What ends a run, in each of eight bytes: stop or otherStop, or perhaps a byte under below.
	stop, otherStop, below uint64
	// members flags the bytes of a run. Those beyond ASCII are in it only if all such characters are.
	members *byteTable
	set     syntax.Set
}

type scan uint8

const (
	scanTable   scan = iota // a byte at a time
	scanToByte              // all is in but stop
	scanToStops             // all is in but stop, otherStop, and some control bytes or the blank
	scanToEnd               // all is in
	scanRunes               // characters beyond ASCII must be looked up
)

func newClass(set syntax.Set, known tables) class {
	c := class{set: set}
	members := leadBytes(set).and(byteRange(0, unicode.MaxASCII))
	var last syntax.Range
	if len(set) > 0 {
		last = set[len(set)-1]
	}
	switch c.wide = last.Hi >= utf8.RuneSelf; {
	case last.Lo <= utf8.RuneSelf && last.Hi == unicode.MaxRune:
		members = members.or(highBytes())
		c.chooseStops(members)
	case c.wide:
		c.scan = scanRunes
	}
	c.members = known.of(members, byteSet{})
	return c
}

// chooseStops picks a scan that takes many bytes at a time, if few enough end a run.
func (c *class) chooseStops(members byteSet) {
	var stops []uint64
	for b := range utf8.RuneSelf {
		if !members.has(b) {
			stops = append(stops, uint64(b))
		}
	}
	switch len(stops) {
	case 0:
		c.scan = scanToEnd
		return
	case 1:
		c.scan, c.stop = scanToByte, lowBits*stops[0]
		return
	}
	low, two := stops[:len(stops)-2], stops[len(stops)-2:]
	if len(low) > 0 {
		if low[len(low)-1] > ' ' {
			return
		}
		c.below = lowBits * (low[len(low)-1] + 1)
	}
	c.scan, c.stop, c.otherStop = scanToStops, lowBits*two[0], lowBits*two[1]
}

// size returns the length of the character at pos if it is a member, else 0.
func (c *class) size(text []byte, pos int) int {
	if pos >= len(text) {
		return 0
	}
	if b := text[pos]; b < utf8.RuneSelf {
		return int(c.members[b])
	}
	if r, size := utf8.DecodeRune(text[pos:]); c.set.Contains(r) {
		return size
	}
	return 0
}

// skip returns the end of the run of members that starts at pos.
func (c *class) skip(text []byte, pos int) int {
	switch c.scan {
	case scanToEnd:
		return len(text)
	case scanToByte:
		return skipTo(text, pos, byte(c.stop))
	case scanRunes:
		return c.skipAtMost(text, pos, len(text))
	case scanToStops:
		for pos+wordSize <= len(text) {
			w := load(text, pos)
			stops := zeroBytes(w^c.stop) | zeroBytes(w^c.otherStop) | (w-c.below)&^w&highBits
			if stops == 0 {
				pos += wordSize
				continue
			}
			if pos += bits.TrailingZeros64(stops) / 8; c.members[text[pos]] == 0 {
				return pos
			}
			pos++
		}
	}
	return c.members.skip(text, pos)
}

// skipAtMost is skip for a run of at most limit characters.
func (c *class) skipAtMost(text []byte, pos, limit int) int {
	if !c.wide {
		return c.members.skip(text[:min(pos+limit, len(text))], pos)
	}
	for range limit {
		size := c.size(text, pos)
		if size == 0 {
			break
		}
		pos += size
	}
	return pos
}

// skip passes the bytes that have a flag.
func (t *byteTable) skip(text []byte, pos int) int {
	for uint(pos) < uint(len(text)) && t[text[pos]] != 0 {
		pos++
	}
	return pos
}

// skipTo returns the position of the next stop, or the end of the text.
func skipTo(text []byte, pos int, stop byte) int {
	if i := bytes.IndexByte(text[pos:], stop); i >= 0 {
		return pos + i
	}
	return len(text)
}
