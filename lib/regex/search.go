package regex

import (
	"math"
	"slices"
	"sync"
)

// A step is a byte that the machine goes back over. Only going back can make a search slow, so nothing else is counted.
const (
	stepsPerChoice = 8 // what returning to a choice costs besides

	// The budget of the first try, after which the search starts over with memoisation.
	quickSteps, quickStepsPerByte = 4096, 64
	// The budget of the second. The part that grows with the text is more than a linear search can spend.
	fullSteps, fullStepsPerChoice = 1 << 25, 4 * stepsPerChoice
)

// Limits on the memory of one search.
const (
	maxFrames   = 4 << 20   // 48 MB
	maxMemoBits = 256 << 20 // 32 MB
	keptBytes   = 1 << 20   // more is not pooled
)

// An outcome is how an attempt ended.
type outcome uint8

const (
	failed outcome = iota
	matched
	gaveUp
)

// A machine is the state of one search. It lives on the goroutine's stack.
type machine struct {
	from   int
	steps  int // left to spend
	spill  *spill
	frames [16]frame
}

// A spill is the memory for a search that outgrows its machine.
type spill struct {
	frames []frame
	slots  []int
	memo   []uint64
	stride int // bits in a row of memo
}

var spills = sync.Pool{New: func() any { return new(spill) }}

func (m *machine) borrow() *spill {
	if m.spill == nil {
		m.spill = spills.Get().(*spill)
	}
	return m.spill
}

func (s *spill) release() {
	if cap(s.frames)*frameSize+cap(s.memo)*8 <= keptBytes {
		spills.Put(s)
	}
}

func (re *Regexp) search(p *program, text []byte, from int, caps []int) (bool, error) {
	if uint(from) > uint(len(text)) {
		return false, nil
	}
	if len(text) > math.MaxInt32 {
		return false, ErrBudget // a frame could not hold its positions
	}
	start := re.starts.first(text, from)
	if start < 0 {
		return false, nil
	}
	if p.straight && p.slots <= len(caps) { // one attempt cannot take long, so only the later ones need a budget
		p.beginMatch(caps, start)
		if in, end := advance(p.entry, text, start, caps, false); in.op == opMatch {
			endMatch(caps, end)
			return true, nil
		}
		start = re.starts.after(text, start)
		if start < 0 {
			return false, nil
		}
	}
	var m machine
	m.from, m.steps = from, quickSteps+quickStepsPerByte*(len(text)-from)
	result := m.search(p, &re.starts, text, start, caps)
	if result == gaveUp {
		result = m.searchWithMemo(re.linear(), &re.starts, text, start, caps)
	}
	if m.spill != nil {
		m.spill.release()
	}
	if result == gaveUp {
		return false, ErrBudget
	}
	return result == matched, nil
}

// search tries each promising position from start on.
func (m *machine) search(p *program, starts *starts, text []byte, start int, slots []int) outcome {
	if p.slots > len(slots) {
		return m.searchWithNotes(p, starts, text, start, slots)
	}
	for ; start >= 0; start = starts.after(text, start) {
		p.beginMatch(slots, start)
		if result := m.run(p, text, start, slots); result != failed {
			return result
		}
	}
	return failed
}

// beginMatch readies the slots for an attempt at start.
func (p *program) beginMatch(slots []int, start int) {
	slots[0] = start
	for i := p.optional; i < len(slots); i++ {
		slots[i] = -1
	}
}

// endMatch stores where a match ends.
func endMatch(slots []int, end int) {
	slots[0], slots[1] = min(slots[0], end), end // \K in a look-ahead can pass the end
}

// searchWithNotes is search for a program that needs more slots than the caller has given.
func (m *machine) searchWithNotes(p *program, starts *starts, text []byte, start int, caps []int) outcome {
	var few [32]int
	slots := few[:]
	if p.slots > len(few) {
		s := m.borrow()
		s.slots = slices.Grow(s.slots[:0], p.slots)
		slots = s.slots
	}
	result := m.search(p, starts, text, start, slots[:p.slots])
	copy(caps, slots[:p.slots])
	return result
}

func (m *machine) searchWithMemo(p *program, starts *starts, text []byte, start int, caps []int) outcome {
	s := m.borrow()
	s.stride = len(text) + 1
	bits := p.memoRows * s.stride
	if bits > maxMemoBits {
		return gaveUp
	}
	s.memo = slices.Grow(s.memo[:0], bits/64+1)[:bits/64+1]
	clear(s.memo)
	m.steps = fullSteps + fullStepsPerChoice*bits + quickStepsPerByte*len(text)
	return m.search(p, starts, text, start, caps)
}

// Rows of the memo, counted from an opMemo's own.
const (
	failures = iota
	successes
)

func (s *spill) remember(row, pos int) {
	bit := uint(row*s.stride + pos)
	s.memo[bit/64] |= 1 << (bit % 64)
}

func (s *spill) recalls(row, pos int) bool {
	bit := uint(row*s.stride + pos)
	return s.memo[bit/64]>>(bit%64)&1 != 0
}
