package regex

import (
	"unicode"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// findShortcut works out what an opLoop can pass over without making a choice. If that is nothing, it becomes an opSplit.
func (in *inst) findShortcut(first []byteSet, known tables) {
	in.class = newClass(forcedChars(in), known)
	if len(in.class.set) == 0 {
		in.op = opSplit
		return
	}
	in.pairs = newPairTable(in, first)
}

// takesOneChar reports whether in takes a single character, and then goes on to next.
func (in *inst) takesOneChar(next *inst) bool {
	return in.next == next && (in.op == opChar || in.op == opWord && in.word.size == 1)
}

// taker returns the instruction that takes a character which starts with b, if a loop can do nothing there but that.
func taker(loop *inst, b int) *inst {
	const farthest = 16
	in := loop
	for range farthest {
		switch {
		case in.takesOneChar(loop):
			return in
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

// forcedChars returns the characters at which a loop can do only one thing: take the character and come round again.
func forcedChars(loop *inst) syntax.Set {
	var set syntax.Set
	add := func(lo, hi rune) {
		if last := len(set) - 1; last >= 0 && set[last].Hi+1 == lo {
			set[last].Hi = hi
		} else {
			set = append(set, syntax.Range{Lo: lo, Hi: hi})
		}
	}
	for b := range utf8.RuneSelf {
		if taker(loop, b) != nil {
			add(rune(b), rune(b))
		}
	}
	for b := utf8.RuneSelf; b <= 0xff; b++ {
		if in := taker(loop, b); in == nil || in.op != opChar || in.class.members[b] == 0 {
			return set
		}
	}
	add(utf8.RuneSelf, unicode.MaxRune)
	return set
}

// A pairTable lets a lazy loop whose way out may start with a blank, as in .*?\s*$, look at the byte after each blank.
// Else it would stop at every word. The loop stops where a byte's flags in here share one with the next byte's in after.
type pairTable struct{ here, after byteTable }

// The flags of a pairTable.
const (
	alwaysStop = 1 << iota
	stopAtBlank
)

// newPairTable returns nil for a loop that would not gain by one.
func newPairTable(loop *inst, first []byteSet) *pairTable {
	if !loop.alt.takesOneChar(loop) || loop.ways[' '] != nextWay|altWay {
		return nil
	}
	budget := 64
	wanted := loop.next.afterBlank(first, &budget)
	if wanted.has('e') { // the commonest of letters stands for them all
		return nil
	}
	t := new(pairTable)
	for b := range t.here {
		if loop.class.members[b] == 0 {
			t.here[b] = alwaysStop
		}
		t.after[b] = alwaysStop
		if wanted.has(b) {
			t.after[b] |= stopAtBlank
		}
	}
	t.here[' '] = stopAtBlank
	return t
}

// afterBlank returns the bytes that may come second, where in succeeds at a blank. It visits at most budget instructions.
func (in *inst) afterBlank(first []byteSet, budget *int) (second byteSet) {
	if !first[in.id].has(' ') {
		return second
	}
	*budget--
	if *budget < 0 {
		return anything()
	}
	switch in.op {
	case opWord:
		if in.word.size > 1 {
			return in.word.bytesAt(1)
		}
		return first[in.next.id]
	case opChar:
		return first[in.next.id]
	case opField, opSpan:
		if in.class.set.Contains(' ') {
			second = leadBytes(in.class.set).or(first[in.next.id])
		}
		if in.min == 0 {
			second = second.or(in.next.afterBlank(first, budget))
		}
		return second
	case opSplit, opLoop:
		return in.next.afterBlank(first, budget).or(in.alt.afterBlank(first, budget))
	case opSave, opOpen, opClose, opAssert, opPeek, opLook:
		return in.next.afterBlank(first, budget)
	}
	return anything()
}

// skip returns the first position from pos on at which the loop may have a choice.
func (t *pairTable) skip(text []byte, pos int) int {
	if pos == len(text) {
		return pos
	}
	flags := t.here[text[pos]]
	for i, b := range text[pos+1:] {
		if flags&t.after[b] != 0 {
			return pos + i
		}
		flags = t.here[b]
	}
	if flags != 0 {
		return len(text) - 1
	}
	return len(text)
}
