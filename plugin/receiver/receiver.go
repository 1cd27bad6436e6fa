// Package receiver takes the Forward protocol from a connection, for the inputs that speak it.
package receiver

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/server"
)

const (
	// maxMessage takes a chunk of Fluentd's file buffer, the largest that any sender makes by default.
	maxMessage = 257 << 20
	// maxNoise is how many meaningless values in a row show that the peer speaks something else.
	maxNoise = 16
)

// A Receiver holds an input's settings.
type Receiver struct {
	Env   plugin.Env
	Rules forward.Rules

	AddressKey, HostnameKey *event.Key // the fields that name the sender, if any

	WarnSize        int // a larger message gets a warning; 0 for none
	DropSize        int // a larger message is discarded; 0 for none
	MaxDecompressed int
	OneMessage      bool // close the connection after a message
}

// MaxMessage returns the size beyond which a message ends its connection.
func (r *Receiver) MaxMessage() int { return max(maxMessage, r.DropSize) }

// Receive emits what arrives on conn. It returns once the sender has all its acknowledgements.
func (r *Receiver) Receive(conn *server.Conn, out plugin.Emitter) error {
	s := &session{Receiver: r, conn: conn, stream: out.Stream()}
	s.acks.init(conn)
	if r.AddressKey != nil {
		s.sender = append(s.sender, event.Field{Key: *r.AddressKey, Value: event.String(conn.Peer().Addr().String())})
	}
	if r.HostnameKey != nil {
		s.sender = append(s.sender, event.Field{Key: *r.HostnameKey, Value: event.String(conn.Peer().Hostname())})
	}
	err := s.run()
	s.stream.Wait()
	if failure := s.acks.await(0); failure != nil {
		return failure
	}
	return err
}

// A session is one connection.
type session struct {
	*Receiver
	conn    *server.Conn
	stream  plugin.Stream
	sender  []event.Field
	decoder forward.Decoder
	acks    acknowledger

	noise    int  // meaningless values since the last message
	dropping bool // the message being read is over DropSize
	received bool
}

func (s *session) run() error {
	for need := 1; !s.OneMessage || !s.received; {
		data, err := s.conn.Fill(need)
		if errors.Is(err, plugin.ErrReload) && !s.dropping {
			return err // the next configuration goes on with the pending bytes
		}
		if err != nil && (len(data) > 0 || s.dropping) {
			s.Env.CountDropped(1)
			return fmt.Errorf("the input ended within a message: %s", err.Error()) // not wrapped, so that it is logged
		}
		if err == nil {
			err = s.acks.await(maxUnanswered)
		}
		if err == nil {
			need, err = s.consume(data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// consume emits the whole messages in data, and returns how many bytes must be pending before it is worth calling again.
func (s *session) consume(data []byte) (need int, err error) {
	var m forward.Message
	load, used := newLoad(s), 0
	for err == nil && used < len(data) {
		var size int
		if size, err = s.decoder.Next(data[used:], &m); err != nil {
			need = size
			break
		}
		used += size
		switch {
		case !s.admit(&m, size):
			if s.noise > maxNoise {
				err = errors.New("the peer does not speak the Forward protocol")
			}
		case m.Compression != nil || size > 2*partSize:
			s.emit(load, true)
			load, err = newLoad(s), s.emitLarge(&m)
		default:
			if len(load.messages) == maxLoadMessages {
				s.emit(load, false)
				load = newLoad(s)
			}
			load.messages = append(load.messages, m)
		}
	}
	if errors.Is(err, event.ErrTruncated) {
		err = nil
		if need > s.MaxMessage() {
			s.Env.CountDropped(1)
			err = fmt.Errorf("%w: it has at least %d bytes, and the limit is %d", server.ErrTooLong, need, s.MaxMessage())
		} else if s.dropping || s.DropSize > 0 && need > s.DropSize {
			s.dropping = true
			used += s.decoder.Forget(data[used:])
			need = len(data) - used + 1
		}
	}
	if len(load.messages) > 0 {
		load.input = s.conn.Take(used)
	} else {
		s.conn.Discard(used)
	}
	s.emit(load, s.conn.Busy())
	return max(need, 1), err
}

// admit reports whether m holds anything to emit or acknowledge.
func (s *session) admit(m *forward.Message, size int) bool {
	switch m.Mode {
	case forward.Heartbeat:
		return false
	case forward.Noise:
		s.noise++
		s.Env.Log().Debug("skipped a value that is not a message", "peer", s.conn.RemoteAddr())
		return false
	}
	s.noise, s.dropping, s.received = 0, false, true
	switch {
	case m.Mode == forward.Forgotten || s.DropSize > 0 && size > s.DropSize:
		s.Env.CountDropped(1)
		s.Env.Log().Warn("dropped a message that is larger than chunk_size_limit", "peer", s.conn.RemoteAddr(), "limit", s.DropSize)
		return false
	case s.WarnSize > 0 && size > s.WarnSize:
		s.Env.Log().Warn("a message is larger than chunk_size_warn_limit", "peer", s.conn.RemoteAddr(), "limit", s.WarnSize, "size", size)
	}
	return true
}

// Tags implements [plugin.Tagger].
func (r *Receiver) Tags() []string { return []string{r.Rules.Prefix + cmp.Or(r.Rules.Tag, "**")} }
