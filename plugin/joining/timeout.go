package joining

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
func (t *Table) Open() error {
	dir, err := t.env.StateDir()
	if err != nil {
		t.env.Log().Warn("unfinished messages are kept in memory only", "error", err)
		return nil
	}
	var saved map[uint64][]byte
	if t.journal, saved, err = openJournal(filepath.Join(dir, "unfinished"), t.env.Log()); err != nil {
		return err
	}
	for _, serial := range slices.Sorted(maps.Keys(saved)) {
		m := &Message{serial: serial, heard: time.Now()}
		t.serial = serial
		if err := m.restore(saved[serial]); err != nil {
			t.env.Log().Error("an unfinished message cannot be read back", "error", err)
			t.env.CountDropped(1)
			t.journal.forget(serial)
			continue
		}
		if ended := t.open[m.stream]; ended != nil {
			// It had been passed on but was not yet safe. It gets a stream of its own, and times out at once.
			ended.stream += string(binary.AppendUvarint([]byte{0}, ended.serial))
			ended.heard = time.Time{}
			t.open[ended.stream] = ended
		}
		t.open[m.stream] = m
	}
	for _, m := range t.open {
		t.held += m.memory()
	}
	return nil
}

// Close ends the journal, now that it knows which messages were delivered.
func (t *Table) Close() error {
	if t.journal == nil {
		return nil
	}
	return t.journal.close()
}

// Run passes on the messages whose streams fall silent, and all of them at a stop. Add makes an event of one.
func (t *Table) Run(ctx context.Context, out plugin.Emitter, add func(*event.Batch, *Message)) {
	period := time.Second
	if t.timeout > 0 {
		period = min(max(t.timeout/4, 10*time.Millisecond), period)
	}
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for stopping := false; !stopping; {
		select {
		case <-ticker.C:
		case <-t.crowded:
		case <-ctx.Done():
			stopping = true
		}
		if messages, holds := t.expire(stopping); len(messages) > 0 {
			emit(out, messages, holds, add)
		}
	}
}

// expire closes the messages that are due, and returns them in the order of their beginnings.
func (t *Table) expire(all bool) (due []*Message, holds []func(error)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = all
	take := func(m *Message) { due, holds = append(due, m), append(holds, t.close(m)...) }
	now := time.Now()
	for _, m := range t.open {
		if all || m.heard.IsZero() || t.timeout > 0 && now.Sub(m.heard) >= t.timeout {
			take(m)
		}
	}
	if t.held > MaxHeld/2 {
		t.env.Log().Warn("too many messages are unfinished, so the oldest time out early", "messages", len(t.open), "bytes", t.held)
		for _, m := range slices.SortedFunc(maps.Values(t.open), func(a, b *Message) int { return a.heard.Compare(b.heard) }) {
			take(m)
			if t.held < MaxHeld/8*3 {
				break
			}
		}
	}
	slices.SortFunc(due, func(a, b *Message) int { return cmp.Compare(a.serial, b.serial) })
	return due, holds
}

// emit passes messages on, and releases holds once they are safe.
func emit(out plugin.Emitter, messages []*Message, holds []func(error), add func(*event.Batch, *Message)) {
	const perBatch = 100
	ack := plugin.Ack{Source: plugin.Unrepeatable, Done: func(err error) { releaseAll(holds, err) }}
	out.Stream().Emit(ack, func(b *event.Batch, pass func()) {
		for _, m := range messages {
			add(b, m)
			if len(b.Events) == perBatch {
				pass()
			}
		}
	})
}

// Rehearse implements [plugin.Rehearser] for a plugin whose Run is a table's. At the end, its messages time out.
func Rehearse(owner plugin.Runner) (end func(plugin.Emitter), err error) {
	stopped, stop := context.WithCancel(context.Background())
	stop()
	return func(out plugin.Emitter) { owner.Run(stopped, out) }, nil
}
