package regex

import "github.com/runnel-log/runnel/lib/regex/syntax"

func (c *compiler) repeat(n *syntax.Node, next *inst) *inst {
	if c.isSpan(n) {
		return c.span(opSpan, n, next)
	}
	body, required := n.Subs[0], n.Min
	c.optional = true
	if n.Max == 0 {
		c.prog.optional = 2 // the groups inside are never written
	}
	if readsGroups(body) {
		c.stateful = true // a later round follows every part of this one
	}
	if n.Max == syntax.Unbounded {
		head, round := c.loop(body, n.Lazy, next)
		next = head
		if required > 0 {
			next, required = round, required-1
		}
	} else {
		exit := next
		for i := n.Min; i < n.Max && c.size <= MaxSize; i++ {
			next = c.choice(fork(&inst{op: opSplit}, c.node(body, next), exit, n.Lazy))
		}
	}
	return c.times(required, body, next)
}

func (c *compiler) times(count int, body *syntax.Node, next *inst) *inst {
	for i := 0; i < count && c.size <= MaxSize; i++ {
		next = c.node(body, next)
	}
	return next
}

// fork makes split choose between one more round and the exit.
func fork(split, round, exit *inst, lazy bool) *inst {
	split.next, split.alt = round, exit
	if lazy {
		split.next, split.alt = exit, round
	}
	return split
}

// loop returns two ways into an endless repeat: before the choice, and at the start of a round.
func (c *compiler) loop(body *syntax.Node, lazy bool, exit *inst) (head, round *inst) {
	split := &inst{op: opLoop}
	head = c.choice(split)
	if body.MayBeEmpty() {
		// A round that takes nothing is the last.
		outer, slot := c.loopSlot, c.newSlot()
		c.loopSlot = slot
		end := &inst{op: opIfMoved, slot: slot, next: head, alt: exit}
		round = reopen(slot, c.node(body, end))
		c.loopSlot = outer
	} else {
		round = c.node(body, head)
	}
	fork(split, round, exit, lazy)
	return head, round
}

// isSpan reports whether a repeat can be one instruction.
func (c *compiler) isSpan(n *syntax.Node) bool {
	return n.Subs[0].Op == syntax.OpChar && (!n.Lazy || n.Min == n.Max) && (n.Max != syntax.Unbounded || !c.memoizes())
}

// span compiles a greedy repeat of one character as an opSpan or an opField.
func (c *compiler) span(op opcode, n *syntax.Node, next *inst) *inst {
	const longestWords = 4 * wordSize
	char := n.Subs[0]
	if _, ok := wordOf(char.Set); n.Max == 0 || n.Min == n.Max && ok && n.Min <= longestWords {
		return c.times(n.Min, char, next)
	}
	in := &inst{op: op, class: newClass(char.Set, c.tables), slot: noSlot, closeSlot: noSlot, next: next}
	// The machine counts the minimum in bytes, which for wide characters is right only up to one.
	ahead := 0
	if in.class.wide {
		ahead = max(n.Min-1, 0)
	}
	in.min, in.max = int32(n.Min-ahead), unbounded
	if n.Max != syntax.Unbounded {
		in.max = int32(n.Max - ahead)
	}
	if n.Min == n.Max {
		in.op = opField
	}
	return c.times(ahead, char, c.choice(in))
}
