package regex

import (
	"math/bits"
	"strings"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// A sieve finds the places where text fits the first few bytes of a pattern, much faster than the machine could.
type sieve struct {
	depth int
	known int // how many of the depth offsets allow only one byte
	// Bit i of misfits[b] says that byte b cannot stand at offset i.
	misfits [256]uint8
	// If hasRare, the byte at offset rareAt is always rare, and worth a search of its own.
	hasRare bool
	rare    byte
	rareAt  int
	// gap, if set, is all the bytes that cannot start a pattern of which only the first is known.
	gap *class
}

// newSieve returns nil for a pattern that may start with anything.
func newSieve(n *syntax.Node) *sieve {
	p := prefixOf(n)
	if p.depth == 0 {
		return nil
	}
	s := &sieve{depth: p.depth}
	for i, set := range p.sets[:p.depth] {
		single := set.count() == 1
		if single {
			s.known++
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
	if s.depth == 1 && p.sets[0].without(asciiBytes()) == (byteSet{}) {
		s.gap = gapBefore(p.sets[0])
	}
	return s
}

// gapBefore returns the class of all but some ASCII bytes.
func gapBefore(wanted byteSet) *class {
	others := byteRange(0, 0xff).without(wanted)
	gap := &class{members: tables{}.of(others, byteSet{})}
	gap.chooseScan(others)
	return gap
}

// rarity ranks a byte by how seldom logs tend to have it. It is 0 for those that fill every line.
func rarity(b byte) int {
	const commonest, common = " et0aorsin1.2lc", ":-/dup\"m345h9876g,fb=_vywk"
	if strings.IndexByte(commonest, b) >= 0 {
		return 0
	}
	if i := strings.IndexByte(common, b); i >= 0 {
		return 1 + i
	}
	return 1 + len(common)
}

// next returns the first place from pos on, or -1.
func (s *sieve) next(text []byte, pos int) int {
	switch {
	case s.hasRare:
		return s.nextByRare(text, pos)
	case s.gap != nil && pos < len(text):
		pos = s.gap.skip(text, pos)
		if pos == len(text) {
			return -1
		}
		return pos
	}
	return s.nextByShifting(text, pos)
}

func (s *sieve) nextByRare(text []byte, pos int) int {
	const patience = 4 // a byte that has misled so often is not rare in this text
	for last, tries := len(text)-s.depth, 0; pos <= last; pos, tries = pos+1, tries+1 {
		if tries == patience {
			return s.nextByShifting(text, pos)
		}
		pos = skipTo(text, pos+s.rareAt, s.rare) - s.rareAt
		if pos > last {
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

// nextByShifting is a shift-or search: bit i of state is clear if the last i+1 bytes fit the first i+1 sets.
func (s *sieve) nextByShifting(text []byte, pos int) int {
	misfits, last := &s.misfits, uint(s.depth-1)&7
	state := ^uint32(0)
	for ; pos+4 <= len(text); pos += 4 {
		four := text[pos : pos+4 : pos+4]
		state = state<<4 | uint32(misfits[four[0]])<<3 | uint32(misfits[four[1]])<<2 | uint32(misfits[four[2]])<<1 | uint32(misfits[four[3]])
		if fits := ^state >> last & 0xf; fits != 0 {
			return pos + 5 - bits.Len32(fits) - s.depth
		}
	}
	for ; pos < len(text); pos++ {
		state = state<<1 | uint32(misfits[text[pos]])
		if state>>last&1 == 0 {
			return pos + 1 - s.depth
		}
	}
	return -1
}
