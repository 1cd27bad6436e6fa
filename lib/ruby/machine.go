package ruby

import (
	"fmt"

	"github.com/runnel-log/runnel/event"
)

// The limits of what one event, or one "#{...}", may take.
const (
	maxSteps    = 20_000_000 // a step is a call, a block's turn, an element or bytesPerStep of text
	maxMemory   = 256 << 20
	maxNesting  = 500     // of the parser's own calls, about five to a bracket
	maxIntBits  = 1 << 16 // in the operands and results of arithmetic
	maxFileSize = 16 << 20

	bytesPerStep = 16
)

// What memory is reckoned to cost, in bytes.
const (
	valueSize      = 32
	objectSize     = 128
	decodedPerByte = 8

	// An event that takes more than this gets an arena of its own, so that its garbage does not last as long as the batch.
	sharedMemory = 256 << 10
)

// A machine holds the state of one evaluation. Errors and jumps unwind it by panicking.
type machine struct {
	program *Program
	arena   *event.Arena
	event   *event.Event

	// mutating says that the program can change strings, arrays or hashes. Only then do they all need an identity.
	mutating bool

	steps, memory int
	depth         int // of calls that a value, rather than the source, can nest
	at            int // in the source, of the call being made

	slots   []Value
	places  []int   // for each record["name"] in the source, where that field was last time
	stack   []Value // arguments
	calls   []*call // the first active of them are under way
	active  int
	objects slab[object]
	values  slab[Value]
	ints    slab[int]

	fields     event.Record        // the record, while that is unchanged or the program cannot change it
	variables  [numVariables]Value // made when first used
	made       uint8               // a bit for each of those
	ownsFields bool
	lastTag    event.Value
	original   []Value // the record's items before the program ran
	match      Value   // $~
	failure    Value   // $!
	jumped     Value   // the value given to next, break or return
	decoded    []decoded
	favourite  favourite
	compiled   []compiled
}

// A slab hands out pieces of one block, and keeps a block of modest size for the next event.
type slab[T any] struct {
	block []T
	used  int
}

func (s *slab[T]) take(n int) []T {
	const largestBlock = 4096
	if n > largestBlock {
		return make([]T, n)
	}
	if len(s.block)-s.used < n {
		s.block, s.used = make([]T, max(n, min(2*len(s.block), largestBlock), 16)), 0
	}
	s.used += n
	return s.block[s.used-n : s.used : s.used]
}

// step accounts for work.
func (m *machine) step(n int) {
	m.steps += n
	if m.steps > maxSteps {
		m.raise(limitError, "the evaluation takes more than %d steps", maxSteps)
	}
}

// use accounts for n bytes, before they are allocated.
func (m *machine) use(n int) {
	m.memory += n
	if m.memory > sharedMemory {
		m.useMuch(n)
	}
}

func (m *machine) useMuch(n int) {
	m.fits(0)
	if m.memory-n <= sharedMemory {
		m.arena = new(event.Arena)
	}
}

// fits checks that n more bytes could be had.
func (m *machine) fits(n int) {
	if n > maxMemory-m.memory {
		m.raise(limitError, "the evaluation takes more than %d MiB of memory", maxMemory>>20)
	}
}

// descend guards a walk through nested values, which may hold themselves.
func (m *machine) descend(depth int) {
	m.step(1)
	if depth >= event.MaxDepth {
		m.raise(argumentError, "a value holds itself, or is nested more than %d deep", event.MaxDepth)
	}
}

// enter counts a call that can come to call itself, such as the default block of a hash.
func (m *machine) enter() {
	m.depth++
	if m.depth > event.MaxDepth {
		m.raise(limitError, "calls are nested more than %d deep", event.MaxDepth)
	}
}

func (m *machine) leave() { m.depth-- }

// raise throws an exception.
func (m *machine) raise(c *class, format string, args ...any) Value {
	return m.throw(m.exception(c, fmt.Appendf(nil, format, args...)))
}

func (m *machine) exception(c *class, message []byte) Value {
	o := &m.objects.take(1)[0] // unaccounted, since it may report that memory is used up
	*o = object{kind: kindException, opened: true, text: message, extra: c}
	return Value{obj: o}
}

func (m *machine) throw(exception Value) Value { panic(exception.obj) }

// check raises err, if there is one.
func (m *machine) check(c *class, err error) {
	if err != nil {
		m.raise(c, "%v", err)
	}
}

// attempt runs body, and returns the exception that ends it, if one does and it can be rescued.
func (m *machine) attempt(body code) (result Value, exception *object) {
	before, finished := m.height(), false
	defer func() {
		if finished {
			return
		}
		thrown := recover()
		exception, _ = thrown.(*object)
		if exception == nil || exception.extra == limitError {
			panic(thrown)
		}
		m.unwind(before)
		m.use(objectSize + len(exception.text))
	}()
	result = body(m)
	finished = true
	return result, nil
}

// A height is how much of the machine's stacks is in use.
type height struct{ arguments, calls int }

func (m *machine) height() height { return height{len(m.stack), m.active} }

// unwind drops what a panic has left on the stacks, and accounts for it.
func (m *machine) unwind(to height) {
	const stepsPerPanic = 20
	m.stack, m.active = m.stack[:to.arguments], to.calls
	m.step(stepsPerPanic)
}

// A jump is next, break or return on its way out.
type jump uint8

const (
	jumpNext jump = iota + 1
	jumpBreak
	jumpReturn
)

// landing returns body, made to end at a jump of the given kind.
func landing(kind jump, body code) code {
	return func(m *machine) (result Value) {
		defer func(before height) {
			switch thrown := recover(); thrown {
			case nil:
			case kind:
				result = m.jumped
				m.unwind(before)
			default:
				panic(thrown)
			}
		}(m.height())
		return body(m)
	}
}

// report sets err if the evaluation ended in a panic. It must be deferred.
func (m *machine) report(err *error) {
	if thrown := recover(); thrown != nil {
		*err = m.failed(thrown)
	}
}

func (m *machine) failed(thrown any) error {
	switch thrown := thrown.(type) {
	case *object:
		return &Error{Offset: m.at, Class: thrown.extra.(*class).name, Message: shorten(string(thrown.text))}
	case *Error:
		return thrown
	case loadSignal:
		return thrown.err
	}
	return &Error{Offset: m.at, Class: crashClass, Message: fmt.Sprint(thrown)}
}

// crashClass marks a bug in this package. It fails the event, not the process.
const crashClass = "InternalError"

// shorten keeps a message that quotes a field to a readable size.
func shorten(message string) string {
	const longest = 300
	if len(message) > longest {
		return message[:longest] + "..."
	}
	return message
}
