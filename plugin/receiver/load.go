package receiver

import (
	"errors"
	"fmt"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/decompress"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/server"
)

const (
	maxLoadMessages = 2048
	// partSize is how much of a large message one core works on.
	partSize = 256 << 10
)

// A load is the work of one producer: the messages of a read, or a part of a large one.
type load struct {
	session  *session
	messages []forward.Message
	input    server.Buffer // what the messages refer to, unless the session waits for the load

	batch *event.Batch
	pass  func()

	// Method values, kept so that emitting allocates nothing.
	produceFunc plugin.Producer
	flushFunc   func()
}

var idleLoads sync.Pool

func newLoad(s *session) *load {
	l, ok := idleLoads.Get().(*load)
	if !ok {
		l = new(load)
		l.produceFunc, l.flushFunc = l.produce, l.flush
	}
	l.session = s
	return l
}

func (l *load) release() {
	l.input.Release()
	clear(l.messages)
	l.session = nil
	l.messages = l.messages[:0]
	l.input = server.Buffer{}
	l.batch = nil
	l.pass = nil
	idleLoads.Put(l)
}

func (l *load) produce(b *event.Batch, pass func()) {
	defer l.release()
	l.batch, l.pass = b, pass
	for i := range l.messages {
		l.session.Rules.Unpack(b, &l.messages[i], plugin.EventsPerPass, l.flushFunc)
	}
	l.flush()
}

func (l *load) flush() {
	for _, field := range l.session.sender {
		for i := range l.batch.Events {
			l.batch.Events[i].Set(field.Key, field.Value)
		}
	}
	l.pass()
}

// emit takes l over. With more set, it does not wait for the events to be buffered.
func (s *session) emit(l *load, more bool) {
	switch {
	case len(l.messages) == 0:
		l.release()
	case more:
		s.stream.Go(s.acks.expect(l.messages), l.produceFunc)
	default:
		s.stream.Emit(s.acks.expect(l.messages), l.produceFunc)
	}
}

// emitLarge decompresses m and spreads it over the cores. It returns once every load so far is finished.
func (s *session) emitLarge(m *forward.Message) error {
	plain := s.conn.NewBuffer()
	defer plain.Release()
	defer s.stream.Wait()
	if m.Compression != nil {
		if err := s.decompress(m, &plain); err != nil {
			return err
		}
	}
	for more := true; more; more = len(m.Entries) > 0 {
		l := newLoad(s)
		l.messages = append(l.messages, m.Cut(partSize))
		s.emit(l, len(m.Entries) > 0)
	}
	return nil
}

// decompress points m at its plain entries. Damaged ones become a dead letter, since sending them again cannot help.
func (s *session) decompress(m *forward.Message, plain *server.Buffer) error {
	format, ok := decompress.Lookup(string(m.Compression))
	if !ok {
		s.Env.CountDropped(1)
		return fmt.Errorf("a message is compressed with %.40q, not gzip or zstd", m.Compression)
	}
	switch err := plain.Decompress(format, m.Entries, int64(s.MaxDecompressed)); {
	case err == nil:
		m.Entries = plain.Bytes
	case errors.Is(err, decompress.ErrTooLarge), errors.Is(err, server.ErrStopped):
		s.Env.CountDropped(1)
		return err
	default:
		m.Mode, m.Fault = forward.Stray, err
	}
	return nil
}
