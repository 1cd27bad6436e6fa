package regex

import (
	"slices"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// optimize works out which bytes each instruction can start with, and uses
// that to settle choices early. Then it joins instructions that run in a row.
func optimize(p *program, known tables, anchored bool) {
	p.number()
	first := firstBytes(p)
	for _, in := range p.insts {
		in.settleChoice(first, known)
	}
	for _, in := range p.insts {
		if in.op == opLoop {
			in.findShortcut(first, known)
		}
	}
	if p.entry.op == opAssert && p.entry.assertion == syntax.LineStart && anchored {
		p.entry = p.entry.next // it is tried nowhere else
	}
	p.lead = p.entry.leadingWord()
	joinFields(p, known)
	p.number()
	p.straight = !slices.ContainsFunc(p.insts, (*inst).needsMachine)
}

// settleChoice notes at which bytes each outcome of a choice may succeed.
func (in *inst) settleChoice(first []byteSet, known tables) {
	switch in.op {
	case opSplit, opLoop:
		in.ways, in.word = known.of(first[in.next.id], first[in.alt.id]), in.next.leadingWord()
	case opSpan:
		if leadBytes(in.class.set).and(first[in.next.id]) == (byteSet{}) || in.next.alwaysMatches() {
			in.op = opField // nothing could take what it gave back, or would ask for it
		} else {
			in.ways = known.of(first[in.next.id], byteSet{})
		}
	}
}

// joinFields makes one instruction of each row of: open a group, take a run, close a group, take a word.
// Any of the four may be missing.
func joinFields(p *program, known tables) {
	joined := make([]inst, len(p.insts))
	for i, in := range p.insts {
		joined[i] = *in
		switch in.op {
		case opOpen, opField, opSpan, opClose, opWord:
			joined[i] = fieldAt(in, known)
		}
	}
	for i, in := range p.insts {
		*in = joined[i]
	}
}

// fieldAt returns the opField or opSpan for the row that starts with in.
func fieldAt(in *inst, known tables) inst {
	slot := int32(noSlot)
	if in.op == opOpen {
		slot, in = in.slot, in.next
	}
	field := inst{op: opField, closeSlot: noSlot}
	if in.op == opField || in.op == opSpan {
		field, in = *in, in.next
	}
	if in.op == opClose {
		field.closeSlot, in = in.slot, in.next
	}
	field.slot, field.next, field.quick = slot, in, field.quickScan()
	if in.op == opWord {
		field.word, field.next = in.word, in.next
	}
	if field.op == opSpan {
		field.mark, field.markAt = field.word.rarest()
	} else if field.word.size <= 1 {
		field.addGate(in, known)
	}
	return field
}

// quickScan chooses how [advance] finds the end of a run. With scanRunes or scanToEnd, it leaves that to skipRun.
func (in *inst) quickScan() scan {
	if in.max != unbounded && (in.class.wide || in.class.scan == scanTable) {
		return scanRunes
	}
	return in.class.scan
}

// addGate lets an opField do the work of the instruction that follows it, if that is to test one byte.
func (in *inst) addGate(follower *inst, known tables) {
	passes := anything()
	isSeparator := follower.op == opField && follower.class.scan == scanTable && // such as \s+
		follower.min == 1 && follower.max == unbounded && follower.next.op != opClose
	switch {
	case follower.op == opWord:
		passes = in.word.bytesAt(0)
	case follower.op == opAssert && follower.assertion == syntax.LineEnd:
		passes, in.next = oneByte(endOfText).or(oneByte('\n')), follower.next
	case isSeparator:
		passes = leadBytes(follower.class.set)
		in.next = follower.next
		in.gap = true
	}
	in.gate = known.of(passes, byteSet{})
}

func (in *inst) pastCaptures() *inst {
	for in.op == opSave || in.op == opOpen || in.op == opClose {
		in = in.next
	}
	return in
}

// alwaysMatches reports whether in is seen to lead to a match wherever it is tried, as .*$ does.
func (in *inst) alwaysMatches() bool {
	in = in.pastCaptures()
	mayTakeNothing := (in.op == opSpan || in.op == opField) && in.min == 0
	if !mayTakeNothing {
		return in.op == opMatch
	}
	next := in.next.pastCaptures()
	c := &in.class
	toLineEnd := in.max == unbounded && (c.scan == scanToEnd || c.scan == scanToByte && byte(c.stop) == '\n')
	if toLineEnd && next.op == opAssert && next.assertion == syntax.LineEnd {
		next = next.next.pastCaptures()
	}
	return next.op == opMatch
}

// leadingWord returns the word that in is sure to start by taking, or an empty one.
func (in *inst) leadingWord() word {
	in = in.pastCaptures()
	if in.op == opWord {
		return in.word
	}
	return word{}
}

// number lists the instructions that can be reached, each after one that leads to it.
func (p *program) number() {
	p.insts = []*inst{p.entry}
	seen := map[*inst]bool{nil: true, p.entry: true}
	for id := 0; id < len(p.insts); id++ {
		in := p.insts[id]
		in.id = int32(id)
		for _, successor := range [...]*inst{in.next, in.alt} {
			if !seen[successor] {
				seen[successor], p.insts = true, append(p.insts, successor)
			}
		}
	}
}

// firstBytes returns for each instruction the bytes at which it might succeed.
func firstBytes(p *program) []byteSet {
	first := make([]byteSet, len(p.insts))
	before := make([][]*inst, len(p.insts))
	for _, in := range p.insts {
		for _, successor := range [...]*inst{in.next, in.alt} {
			if successor != nil {
				before[successor.id] = append(before[successor.id], in)
			}
		}
	}
	for work := slices.Clone(p.insts); len(work) > 0; {
		in := work[len(work)-1]
		work = work[:len(work)-1]
		if set := in.firstBytes(first); set != first[in.id] {
			first[in.id], work = set, append(work, before[in.id]...)
		}
	}
	return first
}

// firstBytes derives the first bytes of in from those known of its successors.
func (in *inst) firstBytes(first []byteSet) byteSet {
	switch in.op {
	case opWord, opLiteral, opChar:
		return leadBytes(in.class.set)
	case opSpan, opField:
		if in.min > 0 {
			return leadBytes(in.class.set)
		}
		return leadBytes(in.class.set).or(first[in.next.id])
	case opSplit, opLoop, opIf, opIfMoved:
		return first[in.next.id].or(first[in.alt.id])
	case opLook:
		return first[in.next.id].and(first[in.alt.id])
	case opNotLook:
		return first[in.alt.id]
	case opAssert:
		switch in.assertion {
		case syntax.TextEnd:
			return first[in.next.id].and(oneByte(endOfText))
		case syntax.LineEnd, syntax.LastLineEnd:
			return first[in.next.id].and(oneByte(endOfText).or(oneByte('\n')))
		}
		return first[in.next.id]
	case opPeek:
		switch {
		case in.behind:
			return first[in.next.id]
		case in.negated:
			return first[in.next.id].without(leadBytes(in.class.set).and(asciiBytes()))
		}
		return first[in.next.id].and(leadBytes(in.class.set))
	case opSave, opOpen, opClose, opCapture, opSearchStart, opAtomic, opMemo:
		return first[in.next.id]
	}
	// This includes the end of a barrier: to look past it would let a body try ways that it must not.
	return anything()
}
