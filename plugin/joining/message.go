package joining

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
)

// A Message is the pieces that one stream has sent so far.
type Message struct {
	Tag         string
	First, Last event.Time // of its pieces
	// Size and State are the plugin's to use, and are saved with the pieces.
	Size, State int

	serial uint64
	stream string
	heard  time.Time // when the last piece came

	// The first piece's record is borrowed during its own batch, and packed after it, without the text under key.
	key      event.Key
	borrowed event.Record
	packed   []byte

	text   []byte
	pieces []piece

	touched bool          // by the batch at hand
	saved   int           // how many pieces are in the journal
	holds   []func(error) // on the batches that brought the others
}

type piece struct {
	start, end int
	ordinal    int64
}

// What a piece and a message are reckoned to cost, besides their bytes.
const (
	pieceOverhead   = 24
	messageOverhead = 1024
)

func (m *Message) memory() int {
	return messageOverhead + len(m.stream) + len(m.packed) + len(m.text) + len(m.pieces)*pieceOverhead
}

func (m *Message) append(text []byte, ordinal int64) {
	m.pieces = append(m.pieces, piece{len(m.text), len(m.text) + len(text), ordinal})
	m.text = append(m.text, text...)
}

// Pieces returns how many pieces m has.
func (m *Message) Pieces() int { return len(m.pieces) }

// IsOnly reports whether e is m's only piece.
func (m *Message) IsOnly(e *event.Event) bool {
	return m.borrowed != nil && len(m.pieces) == 1 && &m.borrowed[0] == &e.Record()[0]
}

// Text returns the pieces, joined in the order of their ordinals.
func (m *Message) Text(a *event.Arena, separator string) event.Value {
	slices.SortStableFunc(m.pieces, func(p, q piece) int { return cmp.Compare(p.ordinal, q.ordinal) })
	text := a.Alloc(len(m.text) + (len(m.pieces)-1)*len(separator))[:0]
	for i, p := range m.pieces {
		if i > 0 {
			text = append(text, separator...)
		}
		text = append(text, m.text[p.start:p.end]...)
	}
	return event.Bytes(text)
}

// Fields returns a copy of the first piece's record. The field that is being joined is left for the caller to set.
func (m *Message) Fields(a *event.Arena) event.Record {
	r := m.borrowed
	if r == nil {
		v, _, _ := event.ReadMessagePack(a, a.Copy(m.packed)) // it was checked, or written here
		r = v.Map(a)
	}
	return r.Clone(a)
}

// appendUnsaved appends a journal entry with the pieces that have none yet. The first entry also describes the message.
func (m *Message) appendUnsaved(dst []byte) []byte {
	if m.saved == 0 {
		dst = appendTime(msgp.AppendBytes(msgp.AppendString(msgp.AppendString(dst, m.stream), m.Tag), m.packed), m.First)
	}
	dst = msgp.AppendInt(msgp.AppendInt(appendTime(dst, m.Last), m.Size), m.State)
	dst = msgp.AppendInt(dst, len(m.pieces)-m.saved)
	for _, p := range m.pieces[m.saved:] {
		dst = msgp.AppendBytes(msgp.AppendInt64(dst, p.ordinal), m.text[p.start:p.end])
	}
	m.saved = len(m.pieces)
	return dst
}

func appendTime(dst []byte, t event.Time) []byte {
	return msgp.AppendInt64(msgp.AppendInt64(dst, t.Sec), int64(t.Nsec))
}

// restore reads a message's entries, which stand end to end.
func (m *Message) restore(entries []byte) error {
	r := entryReader{rest: entries}
	m.stream, m.Tag = read(&r, msgp.ReadStringBytes), read(&r, msgp.ReadStringBytes)
	m.packed, m.First = slices.Clone(read(&r, msgp.ReadBytesZC)), r.time()
	for len(r.rest) > 0 && r.err == nil {
		m.Last, m.Size, m.State = r.time(), read(&r, msgp.ReadIntBytes), read(&r, msgp.ReadIntBytes)
		for n := read(&r, msgp.ReadIntBytes); n > 0 && r.err == nil; n-- {
			ordinal := read(&r, msgp.ReadInt64Bytes)
			m.append(read(&r, msgp.ReadBytesZC), ordinal)
		}
	}
	m.saved = len(m.pieces)
	if r.err == nil && m.saved == 0 {
		return errors.New("the message has no pieces")
	}
	_, err := event.MessagePackSize(m.packed)
	return cmp.Or(r.err, err)
}

type entryReader struct {
	rest []byte
	err  error
}

func read[T any](r *entryReader, decode func([]byte) (T, []byte, error)) (v T) {
	if r.err == nil {
		v, r.rest, r.err = decode(r.rest)
	}
	return v
}

func (r *entryReader) time() event.Time {
	sec := read(r, msgp.ReadInt64Bytes)
	return event.Time{Sec: sec, Nsec: read(r, msgp.ReadInt32Bytes)}
}
