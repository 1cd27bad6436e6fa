package concat

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// Open takes up the messages that a crash left unfinished.
func (f *filter) Open() error {
	dir, err := f.env.StateDir()
	if err != nil {
		f.env.Log().Warn("unfinished messages are kept in memory only", "error", err)
		return nil
	}
	var saved map[uint64][]byte
	if f.journal, saved, err = openJournal(filepath.Join(dir, "unfinished"), f.env.Log()); err != nil {
		return err
	}
	for _, serial := range slices.Sorted(maps.Keys(saved)) {
		m := &message{serial: serial, heard: time.Now()}
		f.serial = serial
		if err := m.restore(saved[serial]); err != nil {
			f.env.Log().Error("an unfinished message cannot be read back", "error", err)
			f.env.CountDropped(1)
			f.journal.forget(serial)
			continue
		}
		if ended := f.open[m.stream]; ended != nil {
			// It had been passed on but was not yet safe. It gets a stream of its own, and times out at once.
			ended.stream, ended.heard = ended.stream+string(binary.AppendUvarint([]byte{0}, ended.serial)), time.Time{}
			f.open[ended.stream] = ended
		}
		f.open[m.stream] = m
	}
	for _, m := range f.open {
		f.held += m.size()
	}
	return nil
}

// Close ends the journal, now that it knows which messages were delivered.
func (f *filter) Close() error {
	if f.journal == nil {
		return nil
	}
	return f.journal.close()
}

// Run passes on the messages whose streams fall silent, and all of them at a stop.
func (f *filter) Run(ctx context.Context, out plugin.Emitter) {
	period := time.Second
	if f.FlushInterval > 0 {
		period = min(max(f.FlushInterval/4, 10*time.Millisecond), period)
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for stopping := false; !stopping; {
		select {
		case <-ticker.C:
		case <-f.crowded:
		case <-ctx.Done():
			stopping = true
		}
		if messages, holds := f.expire(stopping); len(messages) > 0 {
			f.emit(out, messages, holds, stopping)
		}
	}
}

// expire closes the messages that are due, and returns them in the order of their beginnings.
func (f *filter) expire(all bool) (due []*message, holds []func(error)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopped = all
	take := func(m *message) { due, holds = append(due, m), append(holds, f.close(m)...) }
	now := time.Now()
	for _, m := range f.open {
		if all || m.heard.IsZero() || f.FlushInterval > 0 && now.Sub(m.heard) >= f.FlushInterval {
			take(m)
		}
	}
	if f.held > maxHeld/2 {
		f.env.Log().Warn("too many messages are unfinished, so the oldest time out early", "messages", len(f.open), "bytes", f.held)
		for _, m := range slices.SortedFunc(maps.Values(f.open), func(a, b *message) int { return a.heard.Compare(b.heard) }) {
			if take(m); f.held < maxHeld/8*3 {
				break
			}
		}
	}
	slices.SortFunc(due, func(a, b *message) int { return cmp.Compare(a.serial, b.serial) })
	return due, holds
}

func (f *filter) emit(out plugin.Emitter, messages []*message, holds []func(error), stopping bool) {
	const perBatch = 100
	label := f.TimeoutLabel
	if label == "" && out.Has(plugin.ErrorLabel) {
		label = plugin.ErrorLabel
	}
	if label == "" {
		out = out.Onward()
	}
	ack := plugin.Ack{Source: plugin.Unrepeatable, Done: func(err error) { releaseAll(holds, err) }}
	out.To(label).Stream().Emit(ack, func(b *event.Batch, pass func()) {
		for _, m := range messages {
			if label == "" {
				f.addUnfinished(b, m)
			} else {
				f.addTimedOut(b, m, stopping)
			}
			if len(b.Events) == perBatch {
				pass()
			}
		}
	})
}

// addTimedOut adds a message as the gem shows it to a label: with its marks, and at the time of the timeout.
func (f *filter) addTimedOut(b *event.Batch, m *message, stopping bool) {
	t := m.first
	if !f.UseFirstTimestamp && !stopping {
		t = b.Now()
	}
	b.Add(t, m.record(b.Arena, f.Key, f.Separator)).Tag = m.tag
}
