// Package joining keeps the unfinished messages of a plugin that joins events, such as the lines of a stack trace.
//
// It bounds their memory, times them out, and makes them outlive a crash: a file's position
// waits for the joined event, and the pieces from any other source are saved in the state folder.
package joining

import (
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

const (
	// MaxMessage is the size at which a message is passed on, and continued in another.
	MaxMessage = 16 << 20
	// MaxHeld bounds all unfinished messages. From half of it on, those that have been silent longest time out early.
	MaxHeld = 128 << 20

	maxSpare     = 64
	maxSpareSize = 256 << 10
)

// A Table holds at most one unfinished message for each stream. The plugin passes on its Open, Run
// and Close. For each batch it calls Enter, works on the messages, and calls KeepBack and Leave.
type Table struct {
	env     plugin.Env
	timeout time.Duration
	journal *journal // nil if there is no state folder
	crowded chan struct{}

	mu      sync.Mutex
	open    map[string]*Message // by stream
	held    int                 // their sizes
	serial  uint64
	stopped bool
	spare   []*Message

	// Scratch space for the batch at hand.
	touched []*Message
	ended   []func(error) // what waits for the messages that have ended to be safe
	buf     []byte
}

// New returns a table whose messages wait so long for their next piece. 0 is for ever.
func New(env plugin.Env, timeout time.Duration) *Table {
	return &Table{env: env, timeout: timeout, open: map[string]*Message{}, crowded: make(chan struct{}, 1)}
}

// Enter waits for the batch's turn, and locks the table.
func (t *Table) Enter(flow plugin.Flow) {
	flow.InOrder()
	t.mu.Lock()
}

// Leave unlocks the table.
func (t *Table) Leave() { t.mu.Unlock() }

// Find returns the unfinished message of a stream, or nil.
func (t *Table) Find(stream []byte) *Message { return t.open[string(stream)] }

// Begin gives a stream a message with the fields of e, which joins those under key. It has no pieces yet.
func (t *Table) Begin(e *event.Event, stream []byte, key event.Key) (m *Message) {
	if last := len(t.spare) - 1; last >= 0 {
		m, t.spare = t.spare[last], t.spare[:last]
	} else {
		m = new(Message)
	}
	t.serial++
	*m = Message{
		Tag: e.Tag, First: e.Time, serial: t.serial, stream: e.Arena().Intern(stream), key: key, borrowed: e.Record(),
		packed: m.packed[:0], text: m.text[:0], pieces: m.pieces[:0],
	}
	t.open[m.stream] = m
	t.held += m.memory()
	return m
}

// Overflows reports, and logs, that m would outgrow MaxMessage with one more piece.
func (t *Table) Overflows(m *Message, text []byte, separator string) bool {
	if m.memory()+len(text)+len(m.pieces)*len(separator) <= MaxMessage {
		return false
	}
	t.env.Log().Warn("a message is too long, and goes on in another event", "tag", m.Tag, "limit", MaxMessage)
	return true
}

// Append copies a piece into m.
func (t *Table) Append(m *Message, at event.Time, text []byte, ordinal int64) {
	m.append(text, ordinal)
	m.Last = at
	t.held += len(text) + pieceOverhead
	if !m.touched {
		m.touched = true
		t.touched = append(t.touched, m)
	}
}

// End forgets a message that the plugin has discarded, or passes on with the batch at hand.
func (t *Table) End(m *Message) {
	t.ended = append(t.ended, t.close(m)...)
	m.touched, m.borrowed, m.holds = false, nil, nil
	if len(t.spare) < maxSpare && cap(m.text)+cap(m.packed)+cap(m.pieces)*pieceOverhead <= maxSpareSize {
		t.spare = append(t.spare, m)
	}
}

// close takes m from its stream, and returns what to call once it is safe elsewhere.
func (t *Table) close(m *Message) []func(error) {
	delete(t.open, m.stream)
	t.held -= m.memory()
	if m.saved == 0 {
		return m.holds
	}
	serial := m.serial
	return append(m.holds, func(err error) {
		if err == nil {
			t.journal.forget(serial)
		}
	})
}

// KeepBack makes the messages that the batch has left unfinished outlast it, and a crash.
// One that cannot be kept, for lack of room or because the plugin has stopped, is given to pass and ended.
func (t *Table) KeepBack(flow plugin.Flow, a *event.Arena, pass func(*Message)) {
	now, saved := time.Now(), false
	for _, m := range t.touched {
		switch {
		case !m.touched: // it has ended
			continue
		case t.stopped || t.held > MaxHeld:
			pass(m)
			t.End(m)
			continue
		case m.borrowed != nil:
			m.packed = m.borrowed.With(a, m.key, event.Value{}).AppendMessagePack(m.packed, a)
			m.borrowed = nil
			t.held += len(m.packed)
		}
		m.touched, m.heard = false, now
		if flow.Source() == plugin.Rereadable {
			m.holds = append(m.holds, flow.Hold())
		} else if t.journal != nil {
			t.buf, saved = m.appendUnsaved(t.buf[:0]), true
			t.journal.add(m.serial, t.buf)
		}
	}
	clear(t.touched)
	t.touched = t.touched[:0]
	if saved && flow.Source() == plugin.Waiting {
		t.journal.whenSynced(flow.Hold())
	}
	if ended := t.ended; ended != nil {
		t.ended = nil
		flow.WhenSafe(func(err error) { releaseAll(ended, err) })
	}
	if t.held > MaxHeld/2 {
		nudge(t.crowded)
	}
}

func releaseAll(holds []func(error), err error) {
	for _, release := range holds {
		release(err)
	}
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
