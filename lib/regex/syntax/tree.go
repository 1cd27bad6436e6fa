// Package syntax turns the text of a regular expression into a tree that no
// longer depends on the dialect: flags, case folding and shorthands are resolved.
package syntax

import (
	"fmt"
	"slices"
)

// Flags are the options that a pattern starts with.
type Flags uint8

// The flags have Ruby's values.
const (
	IgnoreCase Flags = 1 << iota
	Extended
	Multiline
)

// A Tree is a parsed pattern.
type Tree struct {
	// Pattern is the text that the offsets of the nodes refer to.
	Pattern string
	Root    *Node
	// Groups holds the node of each capturing group by its number. Group 0 is the root.
	Groups []*Node
	// Names holds the name of each group, or "".
	Names []string
}

// Op is the kind of a [Node].
type Op uint8

// The kinds of node, with the fields that each uses.
const (
	OpConcat    Op = iota // each of Subs in turn; the empty string if there is none
	OpAlternate           // the first of Subs that leads to a match
	OpChar                // one character of Set
	OpRepeat              // Subs[0], from Min to Max times; as few as will do if Lazy
	OpAtomic              // the first way that Subs[0] matches, and no other
	OpCapture             // Subs[0], remembered as Group
	OpAssert              // nothing, where Assertion holds
	OpAhead               // nothing, if Subs[0] matches here (or does not, if Negated)
	OpBehind              // nothing, if one of Subs, each of a fixed [Node.Width], ends here (or none, if Negated)
	OpBackref             // the text of the last of Refs that fits, in any case if Fold
	OpIf                  // Subs[0] if one of Refs has matched, else Subs[1]
	OpCall                // the pattern of Group
	OpKeep                // nothing, but the match is reported to start here
)

// An Assertion is a fact about a position in the text.
type Assertion uint8

// The assertions. Only \n ends a line.
const (
	TextStart   Assertion = iota
	TextEnd               // the very end
	LastLineEnd           // the end, or before a newline that ends the text
	LineStart             // the start, or after a newline that does not end the text
	LineEnd
	SearchStart
	WordEdge // between a character of the node's Set and another
	NotWordEdge
)

// Unbounded is the Max of a repeat without an upper limit.
const Unbounded = -1

// A Node is a part of a pattern.
type Node struct {
	Op        Op
	Assertion Assertion
	Lazy      bool
	Negated   bool
	Fold      bool
	Subs      []*Node
	Set       Set
	Min, Max  int
	Group     int
	Refs      []int
	// Start and End are the offsets of an item of a sequence, with its quantifier. For other nodes End is 0.
	Start, End int
}

// Contains reports whether n or a node below it is of one of the given kinds.
func (n *Node) Contains(ops ...Op) bool {
	return slices.Contains(ops, n.Op) || slices.ContainsFunc(n.Subs, func(sub *Node) bool { return sub.Contains(ops...) })
}

// MayBeEmpty reports whether n might match without taking a character. In doubt it says yes.
func (n *Node) MayBeEmpty() bool {
	switch n.Op {
	case OpChar:
		return false
	case OpConcat, OpAtomic, OpCapture:
		return !slices.ContainsFunc(n.Subs, func(sub *Node) bool { return !sub.MayBeEmpty() })
	case OpAlternate, OpIf:
		return slices.ContainsFunc(n.Subs, (*Node).MayBeEmpty)
	case OpRepeat:
		return n.Min == 0 || n.Subs[0].MayBeEmpty()
	}
	return true
}

// Width returns the number of characters that n matches, if that is always the same.
func (n *Node) Width() (width int, fixed bool) {
	const widest = 1 << 24 // keeps nested counts from overflowing
	switch n.Op {
	case OpChar:
		return 1, true
	case OpBackref, OpCall:
		return 0, false
	case OpConcat, OpAtomic, OpCapture:
		for _, sub := range n.Subs {
			w, ok := sub.Width()
			if !ok {
				return 0, false
			}
			width += w
		}
	case OpAlternate, OpIf:
		for i, sub := range n.Subs {
			w, ok := sub.Width()
			if !ok || i > 0 && w != width {
				return 0, false
			}
			width = w
		}
	case OpRepeat:
		w, ok := n.Subs[0].Width()
		if !ok || n.Min != n.Max {
			return 0, false
		}
		width = w * n.Min
	}
	return width, width <= widest
}

func char(set Set) *Node             { return &Node{Op: OpChar, Set: set} }
func wrap(op Op, sub ...*Node) *Node { return &Node{Op: op, Subs: sub} }

func repeat(sub *Node, least, most int) *Node {
	return &Node{Op: OpRepeat, Subs: []*Node{sub}, Min: least, Max: most}
}

func concat(subs []*Node) *Node {
	if len(subs) == 1 {
		return subs[0]
	}
	return wrap(OpConcat, subs...)
}

// alternate joins neighbouring branches of one character each, so that (?:.|\n)* is as cheap as .* is.
func alternate(branches []*Node) *Node {
	var subs []*Node
	for _, branch := range branches {
		if last := len(subs) - 1; last >= 0 && subs[last].Op == OpChar && branch.Op == OpChar {
			subs[last] = char(union(subs[last].Set, branch.Set))
		} else {
			subs = append(subs, branch)
		}
	}
	if len(subs) == 1 {
		return subs[0]
	}
	return wrap(OpAlternate, subs...)
}

// An Error says what is wrong with a pattern, and where.
type Error struct {
	Pattern string
	Offset  int // in bytes
	Reason  string
}

func (e *Error) Error() string {
	rest := []rune(e.Pattern[e.Offset:])
	if len(rest) == 0 {
		return e.Reason + ", at the end of the pattern"
	}
	const shown = 24
	if len(rest) > shown {
		rest = append(rest[:shown], '.', '.', '.')
	}
	return fmt.Sprintf("%s, at character %d of the pattern: %s", e.Reason, len([]rune(e.Pattern[:e.Offset]))+1, string(rest))
}
