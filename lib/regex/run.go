package regex

import (
	"bytes"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// run attempts a match at start. An instruction that succeeds continues the loop; one that fails leaves the switch.
//
//nolint:gocognit // An interpreter's loop: a call for each instruction would double its cost.
func (m *machine) run(p *program, text []byte, start int, slots []int) outcome {
	in, pos, stack := p.entry, start, m.frames[:0]
	for {
		switch in.op {
		case opMatch:
			slots[0], slots[1] = min(slots[0], pos), pos // \K in a look-ahead can pass the end
			return matched

		case opField, opSpan:
			if in.undo && len(stack) > 0 {
				stack = m.push(stack, saved(slots, in.slot))
			}
			slots[in.slot] = pos
			floor := pos + int(in.min)
			switch {
			case in.max != syntax.Unbounded:
				pos = in.class.skipAtMost(text, pos, int(in.max))
			case in.class.scan == scanTable:
				pos = in.class.members.skip(text, pos)
			case in.class.scan != scanToByte || pos+wordSize > len(text):
				pos = in.class.skip(text, pos)
			default:
				// Most fields are too short to repay a call.
				if stops := zeroBytes(load(text, pos) ^ in.class.stop); stops != 0 {
					pos += bits.TrailingZeros64(stops) / 8
				} else {
					pos = skipTo(text, pos+wordSize, byte(in.class.stop))
				}
			}
			if pos < floor {
				break
			}
			if in.op == opSpan && pos > floor {
				end := in.giveBack(text, pos, floor)
				if end < floor {
					break
				}
				if m.steps -= pos - end; end > floor {
					stack = m.push(stack, frame{in.id, int32(end), int32(floor)})
				}
				pos = end
			}
			slots[in.closeSlot] = pos
			fallthrough
		case opWord:
			// This is word.fitsAt, which is too large for the compiler to inline.
			if pos+wordSize <= len(text) {
				if !in.word.fits(load(text, pos)) {
					break
				}
			} else if in.word.size > 0 && !in.word.fitsTail(text, pos) {
				break
			}
			in, pos = in.next, pos+in.word.size
			continue

		case opLiteral:
			if end := pos + len(in.literal); end <= len(text) && string(text[pos:end]) == in.literal {
				in, pos = in.next, end
				continue
			}

		case opChar:
			if size := in.class.size(text, pos); size > 0 {
				in, pos = in.next, pos+size
				continue
			}

		case opLoop:
			pos = in.class.skip(text, pos)
			fallthrough
		case opSplit:
			switch in.ways.at(text, pos) {
			case nextWay | altWay:
				if pos+wordSize <= len(text) && !in.word.fits(load(text, pos)) {
					in = in.alt
					continue
				}
				stack = m.push(stack, frame{id: in.id, pos: int32(pos)})
				fallthrough
			case nextWay:
				in = in.next
				continue
			case altWay:
				in = in.alt
				continue
			}

		case opOpen:
			if in.undo && len(stack) > 0 {
				stack = m.push(stack, saved(slots, in.slot))
			}
			fallthrough
		case opClose:
			slots[in.slot] = pos
			in = in.next
			continue

		case opCapture:
			stack = m.push(stack, saved(slots, in.closeSlot))
			slots[in.closeSlot], slots[in.closeSlot+1] = slots[in.slot], pos
			in = in.next
			continue

		case opAssert:
			if pos == len(text) && in.assertion == syntax.LineEnd || m.holds(in, text, pos) {
				in = in.next
				continue
			}

		case opAtomic, opLook, opNotLook:
			stack = m.push(stack, frame{id: in.id, pos: int32(pos)})
			in = in.next
			continue

		case opCut, opRewind, opReject:
			if m.steps < 0 {
				return gaveUp
			}
			barrier := m.barrier(p, stack)
			if in.op == opReject {
				stack = unwind(stack, barrier, slots)
				break
			}
			if in.op == opRewind {
				m.steps -= max(pos-int(stack[barrier].pos), 0)
				pos = int(stack[barrier].pos)
			}
			in, stack = in.next, cut(stack, barrier)
			continue

		case opBack:
			m.steps -= min(int(in.min), pos)
			if before := stepBack(text, pos, int(in.min)); before >= 0 {
				in, pos = in.next, before
				continue
			}

		case opBackref:
			if end := m.repeatGroup(in, text, pos, slots); end >= 0 {
				in, pos = in.next, end
				continue
			}

		case opIf:
			in = in.branch(slices.ContainsFunc(in.groups, func(group int) bool { return slots[2*group+1] >= 0 }))
			continue

		case opIfMoved:
			in = in.branch(pos != slots[in.slot])
			continue

		case opMemo:
			// In a round of a loop that has not moved yet, what follows differs from other visits.
			if in.slot != noSlot && slots[in.slot] == pos {
				in = in.next
				continue
			}
			if m.spill.recalls(in.row+failures, pos) {
				break
			}
			if in.enclosed {
				stack = m.push(stack, frame{id: in.id, pos: int32(pos)})
			} else {
				m.spill.remember(in.row+failures, pos) // a success would end the search
			}
			in = in.branch(in.alt == nil || !m.spill.recalls(in.row+successes, pos))
			continue

		case opTooDeep:
			if in.ways.at(text, pos) != 0 {
				return gaveUp
			}
		}

		// Return to the latest choice.
		for in = nil; in == nil; {
			if m.steps -= stepsPerChoice; m.steps < 0 {
				return gaveUp
			}
			if len(stack) == 0 {
				m.steps -= max(pos-start, 0)
				return failed
			}
			f := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; f.id < 0 {
				f.restore(slots)
				continue
			}
			m.steps -= max(pos-int(f.pos), 0)
			pos = int(f.pos)
			switch left := p.insts[f.id]; left.op {
			case opSplit, opLoop, opNotLook:
				in = left.alt
			case opSpan:
				if end := left.giveBack(text, pos-1, int(f.floor)); end >= int(f.floor) {
					m.steps -= pos - end
					slots[left.closeSlot], stack = end, append(stack, frame{f.id, int32(end), f.floor})
					in, pos = left.next, end+left.word.size
				}
			case opMemo:
				m.spill.remember(left.row+failures, pos)
			}
		}
	}
}

func (in *inst) branch(toNext bool) *inst {
	if toNext {
		return in.next
	}
	return in.alt
}

// giveBack returns the last position from floor to pos at which an opSpan can go on, or some position below floor.
func (in *inst) giveBack(text []byte, pos, floor int) int {
	if in.markAt >= 0 {
		for pos = min(pos, len(text)-in.word.size); pos >= floor; pos-- {
			pos = lastIndex(text, floor+in.markAt, pos+in.markAt, in.mark) - in.markAt
			if pos < floor || in.word.fitsAt(text, pos) {
				break
			}
		}
		return pos
	}
	for pos >= floor && (in.ways.at(text, pos) == 0 || !startsChar(text, pos) || in.word.size > 0 && !in.word.fitsAt(text, pos)) {
		pos--
	}
	return pos
}

func (m *machine) holds(in *inst, text []byte, pos int) bool {
	switch in.assertion {
	case syntax.TextStart:
		return pos == 0
	case syntax.TextEnd:
		return pos == len(text)
	case syntax.LastLineEnd:
		return pos == len(text) || pos == len(text)-1 && text[pos] == '\n'
	case syntax.LineStart:
		return pos == 0 || pos < len(text) && text[pos-1] == '\n'
	case syntax.LineEnd:
		return pos == len(text) || text[pos] == '\n'
	case syntax.SearchStart:
		return pos == m.from
	}
	inWord := pos > 0 && in.class.size(text, stepBack(text, pos, 1)) > 0
	return inWord != (in.class.size(text, pos) > 0) == (in.assertion == syntax.WordEdge)
}

// stepBack returns the position that lies count characters before pos, or -1.
func stepBack(text []byte, pos, count int) int {
	for range count {
		if pos == 0 {
			return -1
		}
		_, size := utf8.DecodeLastRune(text[:pos])
		pos -= size
	}
	return pos
}

// repeatGroup matches a back-reference at pos, and returns its end or -1.
func (m *machine) repeatGroup(in *inst, text []byte, pos int, slots []int) int {
	for _, group := range slices.Backward(in.groups) {
		from, to := slots[2*group], slots[2*group+1]
		if from < 0 || to < from {
			continue
		}
		m.steps -= to - from
		if in.fold {
			if size := foldedPrefix(text[pos:], text[from:to]); size >= 0 {
				return pos + size
			}
		} else if end := pos + to - from; bytes.HasPrefix(text[pos:], text[from:to]) && startsChar(text, end) {
			return end
		}
	}
	return -1
}

// foldedPrefix returns how many bytes at the start of text spell prefix in any case, or -1.
func foldedPrefix(text, prefix []byte) (size int) {
	for len(prefix) > 0 {
		want, wantSize := utf8.DecodeRune(prefix)
		got, gotSize := utf8.DecodeRune(text[size:])
		for other := unicode.SimpleFold(want); want != got && other != want; other = unicode.SimpleFold(other) {
			if other == got {
				want = got
			}
		}
		if gotSize == 0 || got != want {
			return -1
		}
		prefix, size = prefix[wantSize:], size+gotSize
	}
	return size
}
