package concat

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/joining"
)

type filter struct {
	Config
	env      plugin.Env
	rule     rule
	messages *joining.Table

	// Scratch space for the batch at hand.
	step step
	out  []event.Event
	buf  []byte
}

// A step is one event on its way through a rule.
type step struct {
	event   *event.Event
	piece   event.Value
	stream  []byte
	message *joining.Message // the stream's, or nil
}

var ownTags = []string{"fluent.trace", "fluent.debug", "fluent.info", "fluent.warn", "fluent.error", "fluent.fatal"}

func (f *filter) Filter(flow plugin.Flow, b *event.Batch) {
	if slices.Contains(ownTags, b.Tag) {
		return
	}
	f.messages.Enter(flow)
	defer f.messages.Leave()
	for i := range b.Events {
		f.take(&b.Events[i])
	}
	f.messages.KeepBack(flow, b.Arena, func(m *joining.Message) {
		f.addUnfinished(b, m)
		f.out = append(f.out, b.Events[len(b.Events)-1])
	})
	b.Events = append(b.Arena.Events(len(f.out)), f.out...)
	clear(f.out)
	f.out, f.step = f.out[:0], step{}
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
	f.step = step{e, piece, f.buf, f.messages.Find(f.buf)}
	if err := f.rule.take(&f.step); err != nil {
		e.Fail(err)
		f.out = append(f.out, *e)
	}
}

// add makes the event a piece of its stream's message. All but the first count as filtered.
func (f *filter) add(s *step, ordinal int64) {
	e := s.event
	text := s.piece.Text(e.Arena())
	if s.message != nil && f.messages.Overflows(s.message, text, f.Separator) {
		f.finish(s)
	}
	if s.message == nil {
		s.message = f.messages.Begin(e, s.stream, f.Key)
	} else {
		f.out = append(f.out, *e)
		f.out[len(f.out)-1].Drop()
	}
	f.messages.Append(s.message, e.Time, text, ordinal)
}

// record returns the first piece's record, with the joined text.
func (f *filter) record(a *event.Arena, m *joining.Message) event.Record {
	return m.Fields(a).Set(a, f.Key, m.Text(a, f.Separator))
}

// finish passes the stream's message on. It has the fields of the event at hand, overlaid with those of its first piece.
func (f *filter) finish(s *step) {
	m, joined := s.message, *s.event
	a := joined.Arena()
	r := f.record(a, m)
	if !m.IsOnly(&joined) {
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
		joined.Time = m.First
	}
	f.out = append(f.out, joined)
	f.messages.End(m)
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
	f.messages.End(s.message)
	s.message = nil
}

func (f *filter) Open() error  { return f.messages.Open() }
func (f *filter) Close() error { return f.messages.Close() }

// Run passes on the messages whose streams fall silent, and all of them at a stop.
func (f *filter) Run(ctx context.Context, out plugin.Emitter) {
	label := f.TimeoutLabel
	if label == "" && out.Has(plugin.ErrorLabel) {
		label = plugin.ErrorLabel
	}
	if label == "" {
		f.messages.Run(ctx, out.Onward(), f.addUnfinished)
		return
	}
	f.messages.Run(ctx, out.To(label), func(b *event.Batch, m *joining.Message) { f.addTimedOut(b, m, ctx.Err() != nil) })
}

// addUnfinished adds a message to b as if its last piece had ended it.
func (f *filter) addUnfinished(b *event.Batch, m *joining.Message) {
	t := m.Last
	if f.UseFirstTimestamp {
		t = m.First
	}
	b.Add(t, f.tidy(f.record(b.Arena, m))).Tag = m.Tag
}

// addTimedOut adds a message as the gem shows it to a label: with its marks, and at the time of the timeout.
func (f *filter) addTimedOut(b *event.Batch, m *joining.Message, stopping bool) {
	t := m.First
	if !f.UseFirstTimestamp && !stopping {
		t = b.Now()
	}
	b.Add(t, f.record(b.Arena, m)).Tag = m.Tag
}

// Rehearse implements [plugin.Rehearser].
func (f *filter) Rehearse() (func(plugin.Emitter), error) { return joining.Rehearse(f) }
