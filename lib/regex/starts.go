package regex

import (
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// starts finds the positions at which a match is worth trying.
type starts struct {
	anchor anchor
	// lead is what a match at the start of a line begins with. It may be empty.
	lead word

	// The rest is for patterns without an anchor.

	// prefix, if set, finds how a match begins; needle finds text that every match contains.
	prefix, needle *sieve
	// behind is how many bytes before the match's start prefix begins.
	behind int
	// run, if set, is a class such that once the pattern has failed at one character of a run, it would at the rest.
	run *class
}

// An anchor says where all matches start. A later one is stricter.
type anchor uint8

const (
	anywhere anchor = iota
	atLineStart
	atSearchStart // which is also the only chance of a match at the start of the text
)

func findStarts(root *syntax.Node, p *program) starts {
	s := starts{anchor: anchorOf(root), lead: p.lead}
	if s.anchor != anywhere {
		return s
	}
	if set := leadingRun(root); set != nil && !readsGroups(root) {
		run := newClass(set, tables{})
		s.run = &run
	}
	const telling = 3 // so many known bytes seldom occur by chance
	s.prefix = newSieve(root)
	if s.prefix == nil || s.prefix.known < telling {
		if literal := literalBehind(root); len(literal) > 0 {
			s.prefix, s.behind = newSieve(&syntax.Node{Op: syntax.OpConcat, Subs: literal}), len(literal)
		}
	}
	if literal := longestLiteral(root); len(literal) >= telling && (s.prefix == nil || s.prefix.known < telling) {
		s.needle = newSieve(&syntax.Node{Op: syntax.OpConcat, Subs: literal})
	}
	return s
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

// leadingRun returns the set that n starts by repeating without limit, or within whose runs its \b cannot hold, if there is one.
func leadingRun(n *syntax.Node) syntax.Set {
	switch {
	case (n.Op == syntax.OpConcat || n.Op == syntax.OpCapture) && len(n.Subs) > 0:
		return leadingRun(n.Subs[0])
	case n.Op == syntax.OpRepeat && n.Max == syntax.Unbounded && n.Subs[0].Op == syntax.OpChar:
		return n.Subs[0].Set
	case n.Op == syntax.OpAssert && n.Assertion == syntax.WordEdge:
		return n.Set.Intersect(syntax.Set{{Hi: utf8.RuneSelf - 1}})
	}
	return nil
}

// literalBehind returns the ASCII text that n starts by looking behind for, as in (?<=id=), if there is one.
func literalBehind(n *syntax.Node) []*syntax.Node {
	switch {
	case (n.Op == syntax.OpConcat || n.Op == syntax.OpCapture) && len(n.Subs) > 0:
		return literalBehind(n.Subs[0])
	case n.Op != syntax.OpBehind || n.Negated || len(n.Subs) != 1 || n.Subs[0].Op != syntax.OpConcat:
		return nil
	}
	for _, char := range n.Subs[0].Subs {
		if r, ok := char.Set.Single(); char.Op != syntax.OpChar || !ok || r >= utf8.RuneSelf {
			return nil
		}
	}
	return n.Subs[0].Subs
}

// longestLiteral returns the longest row of plain characters that every match of n is seen to contain.
func longestLiteral(n *syntax.Node) (longest []*syntax.Node) {
	var current []*syntax.Node
	var walk func(n *syntax.Node)
	walk = func(n *syntax.Node) {
		_, single := n.Set.Single()
		switch {
		case n.Op == syntax.OpConcat || n.Op == syntax.OpCapture || n.Op == syntax.OpAtomic:
			for _, sub := range n.Subs {
				walk(sub)
			}
		case n.Op == syntax.OpChar && single:
			current = append(current, n)
		default:
			current = nil
		}
		if len(current) > len(longest) {
			longest = current
		}
	}
	walk(n)
	return longest
}

// first returns the first position from pos on at which a match may start, or -1.
func (s *starts) first(text []byte, pos int) int {
	switch {
	case s.anchor == atSearchStart:
		return pos
	case s.anchor == atLineStart:
		if pos == 0 && s.lead.fits(loadPadded(text, 0)) {
			return 0
		}
		return s.nextLine(text, max(pos-1, 0))
	case s.needle != nil && s.needle.next(text, pos) < 0:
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
		return s.nextLine(text, failed)
	case s.run != nil:
		return s.seek(text, max(s.run.skip(text, failed), failed+1))
	}
	return s.seek(text, failed+1)
}

// nextLine returns the start of the first promising line after the one that pos is in, or -1.
func (s *starts) nextLine(text []byte, pos int) int {
	for {
		pos = skipTo(text, pos, '\n') + 1
		if pos >= len(text) {
			return -1
		}
		if s.lead.fits(loadPadded(text, pos)) {
			return pos
		}
	}
}

func (s *starts) seek(text []byte, pos int) int {
	for ; ; pos++ {
		if s.prefix != nil {
			pos = s.prefix.next(text, max(pos-s.behind, 0))
			if pos < 0 || pos+s.behind > len(text) {
				return -1
			}
			pos += s.behind
		}
		if startsChar(text, pos) {
			return pos
		}
	}
}
