package event

import (
	"errors"
	"time"
)

// An Event is a tag, a time and a record.
type Event struct {
	Tag  string
	Time Time

	arena  *Arena
	record Record
	packed []byte // the record as MessagePack, until something changes it
	err    error
	state  recordState
}

type recordState uint8

const (
	owned     recordState = iota
	shared                // another event has the same fields: copy before changing them
	undecoded             // only packed is set
)

// Arena returns the memory that new values for e belong in.
func (e *Event) Arena() *Arena { return e.arena }

// Record returns the fields. Change them only through e's methods.
func (e *Event) Record() Record {
	if e.state == undecoded {
		e.decode()
	}
	return e.record
}

// decode stays a call, so that Record is small enough to be inlined.
//
//go:noinline
func (e *Event) decode() {
	d := packDecoder{arena: e.arena, data: e.packed}
	e.record, e.state = d.record(), owned
}

// Packed returns the record as it arrived in MessagePack, or nil if it came otherwise or has changed.
func (e *Event) Packed() []byte { return e.packed }

// Edit returns the fields for changing in place. Pass the result to [Event.SetRecord].
func (e *Event) Edit() Record {
	if e.state == shared {
		e.record = e.record.Clone(e.arena)
	}
	e.SetRecord(e.Record())
	return e.record
}

// SetRecord replaces the record with r, which now belongs to e.
func (e *Event) SetRecord(r Record) { e.record, e.packed, e.state = r, nil, owned }

// Set replaces the value of key where it stands, or adds the field at the end.
func (e *Event) Set(key Key, v Value) { e.record = e.Edit().Set(e.arena, key, v) }

// Delete removes key.
func (e *Event) Delete(key Key) { e.record = e.Edit().Delete(key) }

// Get returns the value at path. A missing field reads as nil.
func (e *Event) Get(path Path) (Value, bool) { return path.Get(e.arena, e.Record()) }

// Text returns the value at path as text. A missing field is empty.
func (e *Event) Text(path Path) []byte {
	v, _ := e.Get(path)
	return v.Text(e.arena)
}

// Share returns a copy of e. Changes to the record of either leave the other alone.
func (e *Event) Share() Event {
	if e.state == owned {
		e.state = shared
	}
	return *e
}

// ErrDropped is the fate of an event that was discarded on purpose.
var ErrDropped = errors.New("dropped")

// Drop discards e on purpose. The engine counts it as filtered.
func (e *Event) Drop() { e.err = ErrDropped }

// Fail takes e, as it is now, off its route: it goes to @ERROR or becomes a dead letter.
func (e *Event) Fail(err error) { e.err = err }

// Err returns the error given to Fail, [ErrDropped], or nil for an event that goes on.
func (e *Event) Err() error { return e.err }

// A Batch is a list of events and the memory that they use.
type Batch struct {
	Arena  *Arena
	Events []Event
	Tag    string // of the events that are added from now on

	now Time
}

// NewBatch returns an empty batch with an arena of its own.
func NewBatch() *Batch { return &Batch{Arena: new(Arena)} }

// Add appends an event that takes over r. The pointer is valid until the next Add.
func (b *Batch) Add(t Time, r Record) *Event {
	e := b.next(t)
	e.record, e.packed, e.state = r, nil, owned
	return e
}

// AddPacked appends an event whose record is a MessagePack map that [MessagePackSize]
// has checked. It is decoded only if something looks inside.
func (b *Batch) AddPacked(t Time, record []byte) *Event {
	e := b.next(t)
	e.record, e.packed, e.state = nil, record, undecoded
	return e
}

// UnparsedKey names the field that holds the text of an unparsed event.
var UnparsedKey = NewKey("unmatched_line")

// AddUnparsed appends text that could not be parsed, as a failed event, so that it is kept as a dead letter.
func (b *Batch) AddUnparsed(text []byte, err error) *Event {
	e := b.Add(NoTime, append(b.Arena.Record(1), Field{UnparsedKey, Bytes(text)}))
	e.err = err
	return e
}

func (b *Batch) next(t Time) *Event {
	n := len(b.Events)
	if n < cap(b.Events) {
		b.Events = b.Events[:n+1]
	} else {
		b.Events = append(b.Events, Event{})
	}
	e := &b.Events[n]
	e.Tag, e.Time, e.arena, e.err = b.Tag, t, b.Arena, nil
	return e
}

// Now returns the present time. The clock is read once a batch, and each
// further call is a nanosecond later, so that events sort in their order.
func (b *Batch) Now() Time {
	if b.now == (Time{}) || b.now.Nsec == 1e9-1 {
		b.now = TimeOf(time.Now())
	} else {
		b.now.Nsec++
	}
	return b.now
}

// Reset empties b and reuses its memory. The tag stays.
func (b *Batch) Reset() {
	b.Arena.reset()
	b.Events, b.now = b.Events[:0], Time{}
	if cap(b.Events) > maxKeptItems {
		b.Events = nil
	}
}
