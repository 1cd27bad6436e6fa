package regex

// A frame is something to do on failure. Most name the instruction that left them and its
// position. One with a negative id holds the old content of the pair of slots at ^id.
type frame struct {
	id, pos int32
	floor   int32 // the least position that an opSpan may give back to
}

const frameSize = 12

func (m *machine) push(stack []frame, f frame) []frame {
	if len(stack) == cap(stack) {
		stack = m.grow(stack)
	}
	return append(stack, f)
}

// grow moves the stack to a larger home. At the limit it empties the stack and
// the budget instead, so that the machine gives up when it next needs a frame.
func (m *machine) grow(stack []frame) []frame {
	if len(stack) >= maxFrames {
		m.steps = -1
		return stack[:0]
	}
	s := m.borrow()
	if cap(s.frames) <= len(stack) {
		s.frames = make([]frame, min(max(2*len(stack), 1024), maxFrames))
	}
	return s.frames[:copy(s.frames, stack)]
}

// saved returns the frame that restores the pair of slots at slot.
func saved(slots []int, slot int32) frame {
	return frame{^slot, int32(slots[slot]), int32(slots[slot+1])}
}

func (f frame) restore(slots []int) {
	slots[^f.id], slots[^f.id+1] = int(f.pos), int(f.floor)
}

// barrier finds the innermost barrier, whose body has just succeeded, and notes that for each opMemo on the way.
func (m *machine) barrier(p *program, stack []frame) int {
	for i := len(stack) - 1; ; i-- {
		if f := stack[i]; f.id >= 0 {
			switch in := p.insts[f.id]; in.op {
			case opAtomic, opLook, opNotLook:
				return i
			case opMemo:
				m.spill.remember(in.row+successes, int(f.pos))
			}
		}
	}
}

// cut removes the barrier at the given index and the choices above it. What must be undone stays.
func cut(stack []frame, barrier int) []frame {
	kept := stack[:barrier]
	for _, f := range stack[barrier+1:] {
		if f.id < 0 {
			kept = append(kept, f)
		}
	}
	return kept
}

// unwind removes the barrier at the given index, and undoes all that was done since.
func unwind(stack []frame, barrier int, slots []int) []frame {
	for i := len(stack) - 1; i > barrier; i-- {
		if stack[i].id < 0 {
			stack[i].restore(slots)
		}
	}
	return stack[:barrier]
}
