package regex

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// Limits on a program.
const (
	// MaxSize is the most parts that a pattern may have, once counted groups and calls are written out.
	MaxSize = 100_000
	// MaxRecursion is how deep a group may call itself. It is less if the pattern would outgrow MaxSize.
	MaxRecursion = 64
)

// A variant is one of the programs that a pattern is compiled to.
type variant uint8

const (
	withCaptures variant = iota
	withoutCaptures
	withMemo // takes a character at a time, so that every position can be remembered
)

// A compiler works from the end of the pattern to its start: each node is compiled with what follows it.
type compiler struct {
	tree      *syntax.Tree
	variant   variant
	recursion int
	prog      *program
	tables    tables
	size      int
	called    bool // the pattern has calls
	// stateful says that what follows may depend on captures, so that a failure says nothing about the next visit.
	stateful bool
	scope
}

// scope is what a node inherits from those around it.
type scope struct {
	optional bool  // a match may pass it by, or pass it more than once
	open     []int // the groups around it
	calls    int
	loopSlot int32 // where the innermost loop that may not move keeps the start of its round
	enclosed bool  // behind a barrier
	shortcut *inst // where to go from a point that is known to reach the barrier's end
}

func readsGroups(n *syntax.Node) bool { return n.Contains(syntax.OpBackref, syntax.OpIf) }

func compile(tree *syntax.Tree, v variant) (*program, error) {
	called := tree.Root.Contains(syntax.OpCall)
	for recursion := MaxRecursion; ; recursion /= 2 {
		c := compiler{tree: tree, variant: v, recursion: recursion, tables: tables{}, called: called}
		c.prog = &program{slots: 2 * len(tree.Groups)}
		if v == withoutCaptures {
			c.prog.slots = 2
		}
		c.prog.optional, c.loopSlot = c.prog.slots, noSlot
		c.optional = called || readsGroups(tree.Root)
		c.stateful = called && readsGroups(tree.Root)
		if c.optional {
			c.prog.optional = 2
		}
		c.prog.entry = c.node(tree.Root, &inst{op: opMatch})
		if c.size <= MaxSize {
			optimize(c.prog, c.tables, anchorOf(tree.Root) == atLineStart)
			return c.prog, nil
		}
		if !called || recursion <= 4 {
			return nil, fmt.Errorf("the pattern has more than %d parts once its counted groups and calls are written out", MaxSize)
		}
	}
}

// node returns the instruction that matches n and goes on to next.
func (c *compiler) node(n *syntax.Node, next *inst) *inst {
	c.size++
	if c.size > MaxSize {
		return next
	}
	defer func(outer scope) { c.scope = outer }(c.scope)
	switch n.Op {
	case syntax.OpConcat:
		for _, sub := range slices.Backward(n.Subs) {
			next = c.node(sub, next)
		}
		return next
	case syntax.OpAlternate:
		return c.either(n.Subs, func(sub *syntax.Node) *inst { return c.node(sub, next) })
	case syntax.OpChar:
		return c.char(n.Set, next)
	case syntax.OpRepeat:
		return c.repeat(n, next)
	case syntax.OpAtomic:
		return c.atomic(n.Subs[0], next)
	case syntax.OpCapture:
		return c.capture(n, next)
	case syntax.OpAssert:
		if n.Assertion == syntax.SearchStart {
			return &inst{op: opSearchStart, next: next}
		}
		return &inst{op: opAssert, assertion: n.Assertion, class: newClass(n.Set, c.tables), next: next}
	case syntax.OpAhead, syntax.OpBehind:
		return c.lookAround(n, next)
	case syntax.OpBackref:
		c.stateful = true
		return &inst{op: opBackref, groups: c.closed(n.Refs), fold: n.Fold, next: next}
	case syntax.OpIf:
		in := &inst{op: opIf, groups: c.closed(n.Refs), next: c.node(n.Subs[0], next), alt: c.node(n.Subs[1], next)}
		c.stateful = true
		return in
	case syntax.OpCall:
		c.calls++
		if c.calls > c.recursion {
			return c.tooDeep(c.tree.Groups[n.Group])
		}
		return c.node(c.tree.Groups[n.Group], next)
	case syntax.OpKeep:
		return reopen(0, next)
	}
	panic("regex: unknown kind of node")
}

// tooDeep stands for a call that is not written out. It fails where the call would at once, and else gives up.
func (c *compiler) tooDeep(group *syntax.Node) *inst {
	first := anything()
	if p := prefixOf(group); p.depth > 0 {
		first = p.sets[0]
	}
	return &inst{op: opTooDeep, ways: c.tables.of(first, byteSet{})}
}

// closed leaves out the groups that are still open, which have no text yet.
func (c *compiler) closed(groups []int) []int {
	return slices.DeleteFunc(slices.Clone(groups), func(group int) bool { return slices.Contains(c.open, group) })
}

// newSlot returns a slot for a note of the machine's own.
func (c *compiler) newSlot() int32 {
	c.prog.slots += 2
	return int32(c.prog.slots - 2)
}

// either tries the branches in order.
func (c *compiler) either(branches []*syntax.Node, compile func(*syntax.Node) *inst) *inst {
	c.optional = c.optional || len(branches) > 1
	last := len(branches) - 1
	rest := compile(branches[last])
	for _, branch := range slices.Backward(branches[:last]) {
		rest = c.choice(&inst{op: opSplit, next: compile(branch), alt: rest})
	}
	return rest
}

// choice returns the way into an instruction that has more than one outcome: where it helps, by an opMemo.
func (c *compiler) choice(in *inst) *inst {
	if !c.memoizes() {
		return in
	}
	memo := &inst{op: opMemo, row: c.prog.memoRows, slot: c.loopSlot, enclosed: c.enclosed, next: in, alt: c.shortcut}
	c.prog.memoRows++
	if c.enclosed {
		c.prog.memoRows++ // for successes
	}
	return memo
}

func (c *compiler) memoizes() bool { return c.variant == withMemo && !c.stateful }

// char joins a character to the literal or word that follows it, where it can.
func (c *compiler) char(set syntax.Set, next *inst) *inst {
	const longestLiteral = 64 // bounds the copying
	if w, ok := wordOf(set); ok {
		if next.op == opWord && next.word.size < wordSize {
			w, next = w.then(next.word), next.next
		}
		return &inst{op: opWord, word: w, class: class{set: set}, next: next}
	}
	if r, ok := set.Single(); ok && r != utf8.RuneError && utf8.ValidRune(r) {
		literal := string(r)
		if next.op == opLiteral && len(next.literal) < longestLiteral {
			literal += next.literal
			next = next.next
		}
		return &inst{op: opLiteral, literal: literal, class: class{set: set}, next: next}
	}
	return &inst{op: opChar, class: newClass(set, c.tables), next: next}
}

func (c *compiler) capture(n *syntax.Node, next *inst) *inst {
	if c.variant == withoutCaptures {
		return c.node(n.Subs[0], next)
	}
	slot := int32(2 * n.Group)
	if c.called && n.Contains(syntax.OpCall) {
		// The group may be entered again before it closes, so its start is kept apart.
		start := c.newSlot()
		end := &inst{op: opCapture, slot: start, closeSlot: slot, next: next}
		return reopen(start, c.node(n.Subs[0], end))
	}
	c.open = append(slices.Clip(c.open), n.Group)
	body := c.node(n.Subs[0], &inst{op: opClose, slot: slot + 1, next: next})
	if !c.optional {
		return &inst{op: opOpen, slot: slot, next: body}
	}
	c.prog.optional = min(c.prog.optional, int(slot))
	return reopen(slot, body)
}

// reopen is an opOpen that a failure undoes.
func reopen(slot int32, next *inst) *inst {
	return &inst{op: opSave, slot: slot, next: &inst{op: opOpen, slot: slot, next: next}}
}

func (c *compiler) atomic(body *syntax.Node, next *inst) *inst {
	if body.Op == syntax.OpRepeat && c.isSpan(body) {
		return c.span(opField, body, next)
	}
	// A point that has reached the cut before has failed beyond it, unless an outer barrier ended the attempt.
	c.shortcut = nil
	if !c.enclosed {
		c.shortcut = &inst{op: opReject}
	}
	c.enclosed = true
	return &inst{op: opAtomic, next: c.node(body, &inst{op: opCut, next: next})}
}

func (c *compiler) lookAround(n *syntax.Node, next *inst) *inst {
	if only := n.Subs[0]; len(n.Subs) == 1 && only.Op == syntax.OpChar {
		return &inst{op: opPeek, class: newClass(only.Set, c.tables), behind: n.Op == syntax.OpBehind, negated: n.Negated, next: next}
	}
	in, end := &inst{op: opLook, alt: next}, &inst{op: opRewind, next: next}
	if n.Negated {
		in.op, end, c.optional = opNotLook, &inst{op: opReject}, true
	}
	c.enclosed, c.loopSlot, c.shortcut = true, noSlot, end
	if !n.Negated && n.Contains(syntax.OpCapture, syntax.OpCall, syntax.OpKeep) {
		c.shortcut = nil // it would skip what the body stores
	}
	in.next = c.either(n.Subs, func(body *syntax.Node) *inst {
		if n.Op == syntax.OpAhead {
			return c.node(body, end)
		}
		width, _ := body.Width()
		return &inst{op: opBack, min: int32(width), next: c.node(body, end)}
	})
	return in
}
