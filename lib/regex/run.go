package regex

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"
)

// run attempts a match at start. It does what [advance] leaves to it: all that needs the stack.
// An instruction that succeeds continues the loop; one that fails leaves the switch.
//
//nolint:gocognit // An interpreter's loop: a call for each instruction would double its cost.
func (m *machine) run(p *program, text []byte, start int, slots []int) outcome {
	in, pos, stack := p.entry, start, m.frames[:0]
	for {
		if in.op < opSave {
			in, pos = advance(in, text, pos, slots, len(stack) > 0)
		}
		switch in.op {
		case opMatch:
			endMatch(slots, pos)
			return matched

		case opSplit, opLoop, opAtomic, opLook, opNotLook:
			stack = m.push(stack, frame{id: in.id, pos: int32(pos)})
			in = in.next
			continue

		case opSave:
			if len(stack) > 0 {
				stack = m.push(stack, saved(slots, in.slot))
			}
			in = in.next
			continue

		case opSpan:
			from, floor := pos, pos+int(in.min)
			pos = in.skipRun(text, pos)
			end := pos
			if in.ways.at(text, pos) == 0 || !in.word.fits(loadPadded(text, pos)) {
				end = in.giveBack(text, pos-1, floor)
			}
			if end < floor {
				break
			}
			if end > floor {
				stack = m.push(stack, frame{in.id, int32(end), int32(floor)})
			}
			m.steps -= pos - end
			slots[in.slot], slots[in.closeSlot] = from, end
			in, pos = in.next, end+in.word.size
			continue

		case opCapture:
			stack = m.push(stack, saved(slots, in.closeSlot))
			slots[in.closeSlot], slots[in.closeSlot+1] = slots[in.slot], pos
			in = in.next
			continue

		case opSearchStart:
			if pos == m.from {
				in = in.next
				continue
			}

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
			m.steps -= stepsPerChoice
			if m.steps < 0 {
				return gaveUp
			}
			if len(stack) == 0 {
				m.steps -= max(pos-start, 0)
				return failed
			}
			f := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			if f.id < 0 {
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
			if pos < floor || in.word.fits(loadPadded(text, pos)) {
				break
			}
		}
		return pos
	}
	for pos >= floor && (in.ways.at(text, pos) == 0 || !startsChar(text, pos) || !in.word.fits(loadPadded(text, pos))) {
		pos--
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
		prefix = prefix[wantSize:]
		size += gotSize
	}
	return size
}
