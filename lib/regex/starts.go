package regex

import (
	"bytes"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// starts finds the positions at which a match is worth trying.
type starts struct {
	anchor anchor
	// needle, if set, is text that every match contains.
	needle []byte
	// run, if set, is what the pattern starts by repeating. Once it has failed at one character of a run, it would at all.
	run *class

	// The first depth bytes of a match are known to come from certain sets.
	// Bit i of misfits[b] says that byte b cannot stand at offset i.
	depth   int
	misfits *[256]uint8
	// If hasRare, the byte at offset rareAt is always rare, and worth a search of its own.
	hasRare bool
	rare    byte
	rareAt  int
}

// An anchor says where all matches start. A later one is stricter.
type anchor uint8

const (
	anywhere anchor = iota
	atLineStart
	atSearchStart // which is also the only chance of a match at the start of the text
)

func findStarts(root *syntax.Node) starts {
	s := starts{anchor: anchorOf(root)}
	if s.anchor != anywhere {
		return s
	}
	if set := leadingRun(root); set != nil && !readsGroups(root) {
		run := newClass(set, tables{})
		s.run = &run
	}
	p := prefixOf(root)
	s.depth, s.misfits = p.depth, new([256]uint8)
	known := 0
	for i, set := range p.sets[:p.depth] {
		single := set.count() == 1
		if single {
			known++
		}
		for b := range s.misfits {
			switch {
			case !set.has(b):
				s.misfits[b] |= 1 << i
			case single && rarity(byte(b)) > 0 && (!s.hasRare || rarity(byte(b)) > rarity(s.rare)):
				s.hasRare, s.rare, s.rareAt = true, byte(b), i
			}
		}
	}
	if needle := longestLiteral(root); len(needle) >= 3 && known < 3 {
		s.needle = needle
	}
	return s
}

// rarity ranks a byte by how seldom logs tend to have it. It is 0 for those that fill every line.
func rarity(b byte) int {
	const commonest, common = " et0aorsin1.2", "lc:-/pd\"mu345h9876g,fb=_vywk"
	if strings.IndexByte(commonest, b) >= 0 {
		return 0
	}
	if i := strings.IndexByte(common, b); i >= 0 {
		return 1 + i
	}
	return 1 + len(common)
}

func anchorOf(n *syntax.Node) anchor {
	switch n.Op {
	case syntax.OpAssert:
		switch n.Assertion {
		case syntax.LineStart:
			return atLineStart
		case syntax.TextStart, syntax.SearchStart:
			return atSearchStart
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpAtomic:
		if len(n.Subs) > 0 {
			return anchorOf(n.Subs[0])
		}
	case syntax.OpAlternate:
		loosest := atSearchStart
		for _, sub := range n.Subs {
			loosest = min(loosest, anchorOf(sub))
		}
		return loosest
	}
	return anywhere
}

// leadingRun returns the set that n starts by repeating without limit, if there is one.
func leadingRun(n *syntax.Node) syntax.Set {
	switch {
	case (n.Op == syntax.OpConcat || n.Op == syntax.OpCapture) && len(n.Subs) > 0:
		return leadingRun(n.Subs[0])
	case n.Op == syntax.OpRepeat && n.Max == syntax.Unbounded && n.Subs[0].Op == syntax.OpChar:
		return n.Subs[0].Set
	}
	return nil
}

// longestLiteral returns the longest text that every match of n is seen to contain.
func longestLiteral(n *syntax.Node) (longest []byte) {
	var current []byte
	var walk func(n *syntax.Node)
	walk = func(n *syntax.Node) {
		if n.Op == syntax.OpConcat || n.Op == syntax.OpCapture || n.Op == syntax.OpAtomic {
			for _, sub := range n.Subs {
				walk(sub)
			}
		} else if r, ok := n.Set.Single(); !ok || n.Op != syntax.OpChar || r == utf8.RuneError {
			current = nil
		} else if current = utf8.AppendRune(current, r); len(current) > len(longest) {
			longest = current
		}
	}
	walk(n)
	return longest
}

// first returns the first position from pos on at which a match may start, or -1.
func (s *starts) first(text []byte, pos int) int {
	if s.anchor != anywhere {
		return pos
	}
	if s.needle != nil && !bytes.Contains(text[pos:], s.needle) {
		return -1
	}
	return s.seek(text, pos)
}

// after returns the next position to try once the one given has failed, or -1.
func (s *starts) after(text []byte, failed int) int {
	switch {
	case s.anchor == atSearchStart || failed == len(text):
		return -1
	case s.anchor == atLineStart:
		if next := skipTo(text, failed, '\n') + 1; next < len(text) {
			return next
		}
		return -1
	case s.run != nil:
		return s.seek(text, max(s.run.skip(text, failed), failed+1))
	}
	return s.seek(text, failed+1)
}

func (s *starts) seek(text []byte, pos int) int {
	for ; ; pos++ {
		switch {
		case s.hasRare:
			pos = s.seekRare(text, pos)
		case s.depth > 0:
			pos = s.seekPrefix(text, pos)
		}
		if pos < 0 || startsChar(text, pos) {
			return pos
		}
	}
}

func (s *starts) seekRare(text []byte, pos int) int {
	for last := len(text) - s.depth; pos <= last; pos++ {
		if pos = skipTo(text, pos+s.rareAt, s.rare) - s.rareAt; pos > last {
			break
		}
		var misfit uint8
		for i, b := range text[pos : pos+s.depth] {
			misfit |= s.misfits[b] >> (i & 7)
		}
		if misfit&1 == 0 {
			return pos
		}
	}
	return -1
}

// seekPrefix is a shift-or search: bit i of state is clear if the last i+1 bytes fit the first i+1 sets.
func (s *starts) seekPrefix(text []byte, pos int) int {
	misfits, last := s.misfits, uint(s.depth-1)&7
	state := ^uint32(0)
	for ; pos+4 <= len(text); pos += 4 {
		four := text[pos : pos+4 : pos+4]
		state = state<<4 | uint32(misfits[four[0]])<<3 | uint32(misfits[four[1]])<<2 | uint32(misfits[four[2]])<<1 | uint32(misfits[four[3]])
		if fits := ^state >> last & 0xf; fits != 0 {
			return pos + 5 - bits.Len32(fits) - s.depth
		}
	}
	for ; pos < len(text); pos++ {
		if state = state<<1 | uint32(misfits[text[pos]]); state>>last&1 == 0 {
			return pos + 1 - s.depth
		}
	}
	return -1
}
