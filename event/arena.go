package event

import "sync/atomic"

// An Arena is the memory of one batch. What it hands out is valid until the
// batch is reset. The zero Arena is ready to use, and one that is never reset is
// plain garbage-collected memory. It belongs to one goroutine at a time.
type Arena struct {
	bytes  slab[byte]
	fields slab[Field]
	values slab[Value]
	events slab[Event]

	scratch      [][]byte
	valueStack   []Value // elements of the arrays being decoded
	layouts      *[8]layout
	stops        []byte // see stopMap
	lastJSONSize int    // of the value that ReadJSON read last
	locals       []local
	tags         map[string]string
}

// spareFields lets filters and outputs add a few fields without moving the record.
const spareFields = 4

// Alloc returns n bytes of unspecified content.
func (a *Arena) Alloc(n int) []byte { return a.bytes.take(n) }

// Copy returns a copy of b.
func (a *Arena) Copy(b []byte) []byte {
	kept := a.bytes.take(len(b))
	copy(kept, b)
	return kept
}

// Record returns an empty record with room for at least n fields.
func (a *Arena) Record(n int) Record { return a.fields.take(n + spareFields)[:0] }

// Values returns an empty slice with room for n values.
func (a *Arena) Values(n int) []Value { return a.values.take(n)[:0] }

// Events returns an empty slice with room for n events.
func (a *Arena) Events(n int) []Event { return a.events.take(n)[:0] }

// Scratch returns an empty buffer to append to, for text of unknown length.
// Hand it back with [Arena.Keep] or [Arena.Discard]. Several may be out at once.
func (a *Arena) Scratch() []byte {
	last := len(a.scratch) - 1
	if last < 0 {
		return make([]byte, 0, 256)
	}
	buf := a.scratch[last]
	a.scratch = a.scratch[:last]
	return buf
}

// Keep moves what was appended to a scratch buffer into the arena.
func (a *Arena) Keep(scratch []byte) []byte {
	kept := a.Copy(scratch)
	a.Discard(scratch)
	return kept
}

// Discard takes back a scratch buffer.
func (a *Arena) Discard(scratch []byte) {
	if cap(scratch) <= maxScratch {
		a.scratch = append(a.scratch, scratch[:0])
	}
}

// draft is Scratch without the copy: it lends the arena's free space, so nothing may be taken from the arena before claim.
func (a *Arena) draft() []byte { return a.bytes.block[a.bytes.used:][:0] }

// claim keeps what was appended to a draft.
func (a *Arena) claim(draft []byte) []byte {
	if outgrown := cap(draft) != cap(a.draft()); outgrown {
		return a.Copy(draft)
	}
	return a.Alloc(len(draft))
}

// Intern returns b as a string, without allocating if it was seen lately. It is meant for tags.
func (a *Arena) Intern(b []byte) string {
	if s, ok := a.tags[string(b)]; ok {
		return s
	}
	s := string(b)
	if len(s) <= maxInternedSize {
		if a.tags == nil || len(a.tags) >= maxInterned {
			a.tags = map[string]string{}
		}
		a.tags[s] = s
	}
	return s
}

// Bounds on what an arena keeps from one batch to the next.
const (
	maxScratch      = 256 << 10
	maxInterned     = 4096
	maxInternedSize = 512
	maxKeptBytes    = 1 << 20
	maxKeptItems    = 32 << 10
)

var scribble atomic.Bool

// Scribble makes every batch overwrite its memory when it is reset, so that
// a test shows up any slice that was kept too long.
func Scribble() { scribble.Store(true) }

func (a *Arena) reset() {
	if scribble.Load() {
		for i := range a.bytes.block[:a.bytes.used] {
			a.bytes.block[i] = '#'
		}
		clear(a.fields.block)
		clear(a.values.block)
		clear(a.events.block)
	}
	a.bytes.reset(maxKeptBytes)
	a.fields.reset(maxKeptItems)
	a.values.reset(maxKeptItems)
	a.events.reset(maxKeptItems)
	if cap(a.valueStack) > maxKeptItems {
		a.valueStack = nil
	}
}

// A slab hands out pieces of one block. A block that runs out is left to the
// collector, and doubling soon yields one that holds a whole batch.
type slab[T any] struct {
	block []T
	used  int
}

func (s *slab[T]) take(n int) []T {
	if len(s.block)-s.used < n {
		s.block, s.used = make([]T, max(n, 2*len(s.block), 32)), 0
	}
	s.used += n
	return s.block[s.used-n : s.used : s.used]
}

func (s *slab[T]) reset(limit int) {
	s.used = 0
	if len(s.block) > limit {
		s.block = nil
	}
}

// A Local is scratch space of type T, such as a cache of the last time parsed,
// that each arena holds a copy of. It gives a plugin that runs on many
// goroutines mutable state with no lock. The copy outlives resets but may be
// replaced by a zero T at any call, so it must not hold anything that matters.
// The zero Local is ready to use and must not be copied.
type Local[T any] struct {
	id atomic.Uint64
}

type local struct {
	owner uint64
	value any
}

// localSlots bounds an arena's table however often the configuration is reloaded.
const localSlots = 1024

var lastLocal atomic.Uint64

// In returns a's copy.
func (l *Local[T]) In(a *Arena) *T {
	id := l.id.Load()
	if slot := id % localSlots; slot < uint64(len(a.locals)) && a.locals[slot].owner == id {
		if value, ok := a.locals[slot].value.(*T); ok {
			return value
		}
	}
	return l.create(a)
}

func (l *Local[T]) create(a *Arena) *T {
	if l.id.Load() == 0 {
		l.id.CompareAndSwap(0, lastLocal.Add(1))
	}
	id, value := l.id.Load(), new(T)
	for uint64(len(a.locals)) <= id%localSlots {
		a.locals = append(a.locals, local{})
	}
	a.locals[id%localSlots] = local{id, value}
	return value
}
