package concat

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

const (
	// maxMessage is the size at which a message is passed on, and continued in another.
	maxMessage = 16 << 20
	// maxHeld bounds all unfinished messages. From half of it on, those that have been silent longest time out early.
	maxHeld = 128 << 20

	maxSpare     = 64
	maxSpareSize = 256 << 10
)

type filter struct {
	Config
	env     plugin.Env
	rule    rule
	journal *journal // nil if there is no state folder
	crowded chan struct{}

	mu      sync.Mutex
	open    map[string]*message // by stream
	held    int                 // their sizes
	serial  uint64
	stopped bool
	spare   []*message

	// Scratch space for the batch at hand.
	step    step
	out     []event.Event
	touched []*message
	ended   []func(error) // what waits for the messages in out to be safe
	buf     []byte
}

// A step is one event on its way through a rule.
type step struct {
	event   *event.Event
	piece   event.Value
	stream  []byte
	message *message // the stream's, or nil
}

var ownTags = []string{"fluent.trace", "fluent.debug", "fluent.info", "fluent.warn", "fluent.error", "fluent.fatal"}

func (f *filter) Filter(flow plugin.Flow, b *event.Batch) {
	if slices.Contains(ownTags, b.Tag) {
		return
	}
	flow.InOrder()
	f.mu.Lock()
	defer f.mu.Unlock()
	for i := range b.Events {
		f.take(&b.Events[i])
	}
	f.keepBack(flow, b)
	if ended := f.ended; ended != nil {
		flow.WhenSafe(func(err error) { releaseAll(ended, err) })
	}
	b.Events = append(b.Arena.Events(len(f.out)), f.out...)
	clear(f.out)
	f.out, f.ended, f.step = f.out[:0], nil, step{}
}

func releaseAll(holds []func(error), err error) {
	for _, release := range holds {
		release(err)
	}
}

func (f *filter) take(e *event.Event) {
	r := e.Record()
	piece, found := r.Get(f.Key)
	if !found || f.rule.needs != nil && r.Index(*f.rule.needs) < 0 {
		f.out = append(f.out, *e)
		return
	}
	f.buf = append(f.buf[:0], e.Tag...)
	for _, key := range [...]*event.Key{f.StreamIdentityKey, f.rule.identity} {
		if key != nil {
			v, _ := r.Get(*key)
			name := v.Text(e.Arena())
			f.buf = binary.BigEndian.AppendUint32(append(f.buf, name...), uint32(len(name)))
		}
	}
	f.step = step{e, piece, f.buf, f.open[string(f.buf)]}
	if err := f.rule.take(&f.step); err != nil {
		e.Fail(err)
		f.out = append(f.out, *e)
	}
}

// add makes the event a piece of its stream's message. All but the first count as filtered.
func (f *filter) add(s *step, ordinal int64) {
	e := s.event
	text := s.piece.Text(e.Arena())
	if s.message != nil && s.message.size()+len(text)+len(s.message.pieces)*len(f.Separator) > maxMessage {
		f.env.Log().Warn("a message is too long, and goes on in another event", "tag", e.Tag, "limit", maxMessage)
		f.finish(s)
	}
	if s.message == nil {
		s.message = f.begin(e, s.stream)
	} else {
		f.out = append(f.out, *e)
		f.out[len(f.out)-1].Drop()
	}
	m := s.message
	m.append(text, ordinal)
	m.last = e.Time
	f.held += len(text) + pieceOverhead
	if !m.touched {
		m.touched, f.touched = true, append(f.touched, m)
	}
}

func (f *filter) begin(e *event.Event, stream []byte) (m *message) {
	if last := len(f.spare) - 1; last >= 0 {
		m, f.spare = f.spare[last], f.spare[:last]
	} else {
		m = new(message)
	}
	f.serial++
	*m = message{
		serial: f.serial, stream: e.Arena().Intern(stream), tag: e.Tag, first: e.Time, borrowed: e.Record(),
		packed: m.packed[:0], text: m.text[:0], pieces: m.pieces[:0],
	}
	f.open[m.stream] = m
	f.held += m.size()
	return m
}

// finish passes the stream's message on. It has the fields of the event at hand, overlaid with those of its first piece.
func (f *filter) finish(s *step) {
	m, joined := s.message, *s.event
	a := joined.Arena()
	r := m.record(a, f.Key, f.Separator)
	if m.borrowed == nil || len(m.pieces) > 1 || &m.borrowed[0] != &joined.Record()[0] {
		first := r
		r = joined.Record().Clone(a)
		for _, field := range first {
			if f.rule.marker == nil || !field.Key.Equal(*f.rule.marker) {
				r = r.Set(a, field.Key, field.Value)
			}
		}
	}
	joined.SetRecord(f.tidy(r))
	if f.UseFirstTimestamp {
		joined.Time = m.first
	}
	f.out = append(f.out, joined)
	f.end(m)
	s.message = nil
}

func (f *filter) tidy(r event.Record) event.Record {
	for _, key := range f.rule.removes {
		r = r.Delete(key)
	}
	return r
}

func (f *filter) discard(s *step) {
	f.env.CountDropped(1)
	f.end(s.message)
	s.message = nil
}

// end forgets a message of the batch at hand.
func (f *filter) end(m *message) {
	f.ended = append(f.ended, f.close(m)...)
	m.touched, m.borrowed, m.holds = false, nil, nil
	if len(f.spare) < maxSpare && cap(m.text)+cap(m.packed)+cap(m.pieces)*pieceOverhead <= maxSpareSize {
		f.spare = append(f.spare, m)
	}
}

// close takes m from its stream, and returns what to call once it is safe elsewhere.
func (f *filter) close(m *message) []func(error) {
	delete(f.open, m.stream)
	f.held -= m.size()
	if m.saved == 0 {
		return m.holds
	}
	serial := m.serial
	return append(m.holds, func(err error) {
		if err == nil {
			f.journal.forget(serial)
		}
	})
}

// keepBack makes the messages that the batch has left unfinished outlast it, and a crash.
func (f *filter) keepBack(flow plugin.Flow, b *event.Batch) {
	now, saved := time.Now(), false
	for _, m := range f.touched {
		switch {
		case !m.touched: // it has ended
			continue
		case f.stopped || f.held > maxHeld:
			f.addUnfinished(b, m)
			f.out = append(f.out, b.Events[len(b.Events)-1])
			f.end(m)
			continue
		case m.borrowed != nil:
			m.packed = m.borrowed.With(b.Arena, f.Key, event.Value{}).AppendMessagePack(m.packed, b.Arena)
			m.borrowed, f.held = nil, f.held+len(m.packed)
		}
		m.touched, m.heard = false, now
		if flow.Source() == plugin.Rereadable {
			m.holds = append(m.holds, flow.Hold())
		} else if f.journal != nil {
			f.buf, saved = m.appendUnsaved(f.buf[:0]), true
			f.journal.add(m.serial, f.buf)
		}
	}
	clear(f.touched)
	f.touched = f.touched[:0]
	if saved && flow.Source() == plugin.Waiting {
		f.journal.whenSynced(flow.Hold())
	}
	if f.held > maxHeld/2 {
		nudge(f.crowded)
	}
}

// addUnfinished adds a message to b as if its last piece had ended it.
func (f *filter) addUnfinished(b *event.Batch, m *message) {
	t := m.last
	if f.UseFirstTimestamp {
		t = m.first
	}
	b.Add(t, f.tidy(m.record(b.Arena, f.Key, f.Separator))).Tag = m.tag
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
