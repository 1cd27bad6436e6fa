package regex

import (
	"math/bits"
	"unicode"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// A prefix holds the bytes that can stand at each of the first depth offsets of a match.
type prefix struct {
	sets  [8]byteSet
	depth int
	work  int // nested repeats multiply it, so it is bounded
}

// offsets has a bit for each offset of a prefix at which a node may start or end.
type offsets = uint8

func prefixOf(n *syntax.Node) *prefix {
	p := new(prefix)
	p.depth = len(p.sets)
	p.stopAt(p.add(n, 1))
	return p
}

// stopAt notes that nothing is known from the earliest of the offsets on.
func (p *prefix) stopAt(at offsets) { p.depth = min(p.depth, bits.TrailingZeros8(at)) }

// add enters the bytes of n, given where it may start, and returns where it may end.
func (p *prefix) add(n *syntax.Node, at offsets) (ends offsets) {
	p.work++
	if at == 0 || p.work > MaxSize {
		p.stopAt(at)
		return 0
	}
	switch n.Op {
	case syntax.OpChar:
		return p.addChar(n.Set, at)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpAtomic:
		for _, sub := range n.Subs {
			at = p.add(sub, at)
		}
		return at
	case syntax.OpAlternate, syntax.OpIf:
		for _, sub := range n.Subs {
			ends |= p.add(sub, at)
		}
		return ends
	case syntax.OpRepeat:
		for range min(n.Min, len(p.sets)) {
			at = p.add(n.Subs[0], at)
		}
		ends = at
		for round := n.Min; round != n.Max && at != 0; round++ {
			at = p.add(n.Subs[0], at) &^ ends
			ends |= at
		}
		return ends
	case syntax.OpBackref, syntax.OpCall:
		p.stopAt(at)
		return 0
	}
	return at
}

func (p *prefix) addChar(set syntax.Set, at offsets) (ends offsets) {
	enter := func(encoding ...byteSet) {
		for i, bytes := range encoding {
			for offset := range p.sets {
				if at<<i>>offset&1 != 0 {
					p.sets[offset] = p.sets[offset].or(bytes)
				}
			}
		}
		ends |= at << len(encoding)
	}
	if set.Contains(utf8.RuneError) {
		enter(highBytes())
	}
	lo := rune(0)
	for more, hi := range [...]rune{unicode.MaxASCII, 0x7ff, 0xffff, unicode.MaxRune} {
		part := set.Intersect(syntax.Set{{Lo: lo, Hi: hi}})
		lo = hi + 1
		if len(part) == 0 {
			continue
		}
		encoding := []byteSet{leadBytes(part)}
		for i := range more {
			if r, ok := part.Single(); ok && utf8.ValidRune(r) {
				encoding = append(encoding, oneByte(int(string(r)[i+1])))
			} else {
				encoding = append(encoding, byteRange(0x80, 0xbf))
			}
		}
		enter(encoding...)
	}
	return ends
}
