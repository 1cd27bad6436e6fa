package server

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/lib/quickio"
)

// A socket separates waiting from reading, so that a waiting connection needs no buffer, with TLS or without.
type socket struct {
	*quickio.Conn
	raw       syscall.RawConn
	deadlines *deadlines

	// The state of await. poll is kept so that a call allocates nothing.
	poll    func(fd uintptr) bool
	attempt func() bool
	fd      uintptr
	wait    wait
	err     error
}

// errWouldBlock is temporary in the eyes of crypto/tls, which can therefore go on after it.
var errWouldBlock error = syscall.EAGAIN

func newSocket(conn net.Conn, d *deadlines) (*socket, error) {
	quick, err := quickio.Wrap(conn)
	if err != nil {
		return nil, err
	}
	raw, err := quick.SyscallConn()
	s := &socket{Conn: quick, raw: raw, deadlines: d}
	s.poll = s.try
	return s, err
}

// await calls attempt, at once and whenever there may be input, until it reports success.
// During attempt, Read does not block.
func (s *socket) await(w wait, attempt func() bool) error {
	s.wait, s.attempt, s.err = w, attempt, nil
	defer func() { s.attempt = nil }()
	for {
		err := s.raw.Read(s.poll)
		switch {
		case err == nil:
			return s.err
		case !isTimeout(err):
			return err
		}
		s.deadlines.silence()
	}
}

func (s *socket) try(fd uintptr) (done bool) {
	s.fd = fd
	if s.attempt() {
		return true
	}
	now := time.Now()
	if s.wait.since.IsZero() {
		s.wait.since = now
	}
	s.err = s.deadlines.check(s.wait, now)
	return s.err != nil
}

// Read blocks only outside await, which is how a TLS handshake calls it.
func (s *socket) Read(p []byte) (int, error) {
	if s.attempt == nil {
		return s.readBlocking(p)
	}
	for {
		switch n, err := quickio.Receive(s.fd, p); {
		case n > 0:
			return n, nil
		case err == nil:
			return 0, io.EOF
		case errors.Is(err, syscall.EAGAIN):
			return 0, errWouldBlock
		case !errors.Is(err, syscall.EINTR):
			return 0, os.NewSyscallError("read", err)
		}
	}
}

func (s *socket) readBlocking(p []byte) (n int, err error) {
	if over := s.await(wait{}, func() bool {
		n, err = s.Read(p)
		return !errors.Is(err, errWouldBlock)
	}); over != nil {
		return 0, over
	}
	return n, err
}

// closeInOrder sends a FIN and discards what still arrives. To close with input
// unread would send a reset, which can overtake the last answer.
func (s *socket) closeInOrder() {
	const pause = 250 * time.Millisecond
	if s.CloseWrite() != nil {
		return
	}
	s.deadlines.set(time.Time{})
	var rubbish Buffer
	defer rubbish.Release()
	rubbish.resize(smallRead)
	for end := time.Now().Add(graceTime); time.Now().Before(end) && s.deadlines.graceOver() == nil; {
		s.deadlines.set(time.Now().Add(pause))
		if _, err := s.Read(rubbish.room()); err != nil {
			return
		}
	}
}
