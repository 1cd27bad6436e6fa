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
	stop uint64 // for scanToByte, in each of eight bytes
	// members flags the bytes of a run. Those beyond ASCII are in it only if all such characters are.
	members *byteTable
	edges   edges // for scanEdges
	set     syntax.Set
}

type scan uint8

const (
	scanNothing scan = iota // there is no run
	scanTable               // a byte at a time
	scanEdges               // eight bytes at a time
	scanToByte              // all is in but stop
	scanToEnd               // all is in
	scanRunes               // characters beyond ASCII must be looked up
)

func newClass(set syntax.Set, known tables) class {
	c := class{set: set, scan: scanRunes}
	members := leadBytes(set).and(asciiBytes())
	var last syntax.Range
	if len(set) > 0 {
		last = set[len(set)-1]
	}
	c.wide = last.Hi >= utf8.RuneSelf
	switch {
	case !c.wide:
		c.chooseScan(members)
	case last.Lo <= utf8.RuneSelf && last.Hi == unicode.MaxRune:
		members = members.or(highBytes())
		c.chooseScan(members)
	}
	c.members = known.of(members, byteSet{})
	return c
}

func (c *class) chooseScan(members byteSet) {
	var hasEdges bool
	c.edges, hasEdges = edgesOf(members)
	stops := byteRange(0, 0xff).without(members)
	// Runs of blanks are short and alike from line to line, so the processor foresees where they end.
	onlyBlanks := members.without(byteRange(0, ' ')) == byteSet{}
	switch {
	case stops.count() == 0:
		c.scan = scanToEnd
	case stops.count() == 1:
		c.scan, c.stop = scanToByte, lowBits*uint64(stops.least())
	case hasEdges && !onlyBlanks:
		c.scan = scanEdges
	default:
		c.scan = scanTable
	}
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

// startsAt reports whether the character at pos is a member.
func (c *class) startsAt(text []byte, pos int) bool {
	if pos < len(text) && text[pos] < utf8.RuneSelf {
		return c.members[text[pos]] != 0
	}
	return c.size(text, pos) > 0
}

// endsAt reports whether the character before pos is a member.
func (c *class) endsAt(text []byte, pos int) bool {
	if pos > 0 && text[pos-1] < utf8.RuneSelf {
		return c.members[text[pos-1]] != 0
	}
	return pos > 0 && c.size(text, stepBack(text, pos, 1)) > 0
}

// hasEdgeAt reports whether just one of the characters around pos is a member.
func (c *class) hasEdgeAt(text []byte, pos int) bool {
	if 0 < pos && pos < len(text) && text[pos-1]|text[pos] < utf8.RuneSelf {
		return c.members[text[pos-1]] != c.members[text[pos]]
	}
	return c.endsAt(text, pos) != c.startsAt(text, pos)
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
	case scanEdges:
		for ; pos+wordSize <= len(text); pos += wordSize {
			if stops := c.edges.stops(load(text, pos)); stops != 0 {
				return pos + bits.TrailingZeros64(stops)/8
			}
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
