package regex

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// optimize works out which bytes each instruction can start with, and uses
// that to settle choices early. Then it joins instructions that run in a row.
func optimize(p *program, known tables, anchored bool) {
	p.number()
	first := firstBytes(p)
	for _, in := range p.insts {
		switch in.op {
		case opSplit, opLoop:
			in.ways, in.word = known.of(first[in.next.id], first[in.alt.id]), in.next.leadingWord()
		case opSpan:
			if leadBytes(in.class.set).and(first[in.next.id]) == (byteSet{}) || in.next.pastCaptures().op == opMatch {
				in.op = opField // nothing could take what it gave back, or would ask for it
				break
			}
			in.ways = known.of(first[in.next.id], byteSet{})
		}
	}
	for _, in := range p.insts {
		switch in.op {
		case opLoop:
			if in.class = newClass(forcedChars(in), known); len(in.class.set) == 0 {
				in.op = opSplit
			}
		case opField, opSpan:
			in.absorbFollowers()
			in.mark, in.markAt = in.word.rarest()
		}
	}
	for _, in := range p.insts {
		if field := in.next; in.op == opOpen && (field.op == opField || field.op == opSpan) && field.slot == noSlot {
			slot, undo := in.slot, in.undo
			*in = *field
			in.slot, in.undo = slot, undo
		}
	}
	if p.entry.op == opAssert && p.entry.assertion == syntax.LineStart && anchored {
		p.entry = p.entry.next // it is tried nowhere else
	}
	p.number()
}

func (in *inst) pastCaptures() *inst {
	for in.op == opOpen || in.op == opClose {
		in = in.next
	}
	return in
}

// leadingWord returns the word that in is sure to start by taking, or an empty one.
func (in *inst) leadingWord() word {
	if in = in.pastCaptures(); in.op == opWord {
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
	case opOpen, opClose, opCapture, opAtomic, opMemo:
		return first[in.next.id]
	}
	// This includes the end of a barrier: to look past it would let a body try ways that it must not.
	return anything()
}

// forcedChars returns the characters at which a loop can do only one thing: take the character and come round again.
func forcedChars(loop *inst) syntax.Set {
	taker := func(b int) *inst {
		const farthest = 16
		in := loop
		for range farthest {
			switch {
			case in.op == opChar, in.op == opWord && in.word.size == 1:
				if in.next == loop {
					return in
				}
				return nil
			case in != loop && in.op != opSplit:
				return nil
			case in.ways[b] == nextWay:
				in = in.next
			case in.ways[b] == altWay:
				in = in.alt
			default:
				return nil
			}
		}
		return nil
	}
	var set syntax.Set
	add := func(lo, hi rune) {
		if last := len(set) - 1; last >= 0 && set[last].Hi+1 == lo {
			set[last].Hi = hi
		} else {
			set = append(set, syntax.Range{Lo: lo, Hi: hi})
		}
	}
	for b := range utf8.RuneSelf {
		if taker(b) != nil {
			add(rune(b), rune(b))
		}
	}
	for b := utf8.RuneSelf; b <= 0xff; b++ {
		if in := taker(b); in == nil || in.op != opChar || in.class.members[b] == 0 {
			return set
		}
	}
	add(utf8.RuneSelf, unicode.MaxRune)
	return set
}

// absorbFollowers lets an opField or an opSpan close its group and take the delimiter too.
func (in *inst) absorbFollowers() {
	if in.next.op == opClose {
		in.closeSlot, in.next = in.next.slot, in.next.next
	}
	if in.next.op == opWord {
		in.word, in.next = in.next.word, in.next.next
	}
}
