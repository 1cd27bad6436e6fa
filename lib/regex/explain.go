package regex

import (
	"slices"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// A Mismatch says where a pattern stopped fitting a text. All offsets are in bytes.
type Mismatch struct {
	Pattern    string
	Start, End int // of the piece of the pattern that did not fit
	At         int // in the text: where that piece was wanted
	// Groups are those that had matched by then.
	Groups []Group
}

// A Group is a capturing group with its place in a text.
type Group struct {
	Number     int
	Name       string
	Start, End int
}

// An Explainer says why texts do not match a pattern. It holds a program for each piece of the pattern, so it is for people only.
type Explainer struct {
	whole *Regexp
	tree  *syntax.Tree
	stops []stop
}

// A stop is a piece of a pattern, with all that must match on the way to it.
type stop struct {
	piece           *syntax.Node
	before, through *Regexp
}

// mostStops bounds the work on a huge pattern, whose later pieces are never blamed.
const mostStops = 1000

// NewExplainer returns the explainer of a pattern.
func NewExplainer(re *Regexp) *Explainer {
	x := &Explainer{whole: re}
	if re.java {
		x.tree, _ = syntax.ParseJava(re.source) // it has been parsed before
	} else {
		x.tree, _ = syntax.ParseRuby(re.source, re.flags)
	}
	x.addStops(nil, x.tree.Root)
	return x
}

// addStops adds the smallest pieces of n, in the order of the pattern.
func (x *Explainer) addStops(before []*syntax.Node, n *syntax.Node) {
	before = slices.Clip(before)
	if len(x.stops) == mostStops {
		return
	}
	if !hasPieces(n) {
		if s := (stop{n, x.compile(before), x.compile(append(before, n))}); n.End > 0 && s.before != nil && s.through != nil {
			x.stops = append(x.stops, s)
		}
		return
	}
	if n.Op == syntax.OpRepeat && n.Max != 1 { // the piece lies in the round after those that fit
		rounds := *n
		rounds.Min = 0
		if n.Max != syntax.Unbounded {
			rounds.Max = max(n.Max-1, 0)
		}
		before = append(before, &syntax.Node{Op: syntax.OpAtomic, Subs: []*syntax.Node{&rounds}})
	}
	for _, sub := range n.Subs {
		x.addStops(before, sub)
		if n.Op == syntax.OpConcat {
			before = append(before, sub)
		}
	}
}

// hasPieces reports whether n holds smaller pieces that have a place in the pattern.
func hasPieces(n *syntax.Node) bool {
	switch n.Op {
	case syntax.OpConcat, syntax.OpAlternate, syntax.OpCapture, syntax.OpAtomic, syntax.OpRepeat:
		return slices.ContainsFunc(n.Subs, func(sub *syntax.Node) bool { return sub.End > 0 || hasPieces(sub) })
	}
	return false
}

func (x *Explainer) compile(pieces []*syntax.Node) *Regexp {
	part := *x.tree
	part.Root = &syntax.Node{Op: syntax.OpConcat, Subs: pieces}
	re, _ := fromTree(&part, "", 0) // a part that is too large is left out
	return re
}

// Explain finds the start of the pattern that gets furthest in text before its next piece fails.
// It reports false if the pattern matches, or if the search is given up.
func (x *Explainer) Explain(text []byte) (m Mismatch, ok bool) {
	if found, err := x.whole.Match(text); found || err != nil {
		return m, false
	}
	m = Mismatch{Pattern: x.tree.Pattern, End: len(x.tree.Pattern)}
	for _, s := range x.stops {
		caps := slices.Repeat([]int{-1}, 2*len(x.tree.Names))
		if found, _ := s.before.Find(text, 0, caps); !found || caps[1] < m.At {
			continue
		}
		if goesOn, _ := s.through.Match(text); !goesOn {
			m.Start, m.End, m.At, m.Groups = s.piece.Start, s.piece.End, caps[1], x.groups(caps)
		}
	}
	return m, true
}

func (x *Explainer) groups(caps []int) (groups []Group) {
	for i := 1; i < len(x.tree.Names); i++ {
		if start, end := caps[2*i], caps[2*i+1]; 0 <= start && start <= end {
			groups = append(groups, Group{i, x.tree.Names[i], start, end})
		}
	}
	return groups
}
