package server

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// A socket separates waiting from reading, so that a waiting connection needs no buffer, with TLS or without.
type socket struct {
	net.Conn
	raw       syscall.RawConn
	deadlines *deadlines

	// The state of await. poll is kept so that a call allocates nothing.
	poll    func(fd uintptr) bool
	attempt func() bool
	fd      int
	wait    wait
	err     error

	// The state of Write.
	writing sync.Mutex
	push    func(fd uintptr) bool
	unsent  []byte
}

// errWouldBlock is temporary in the eyes of crypto/tls, which can therefore go on after it.
var errWouldBlock error = syscall.EAGAIN

func newSocket(conn net.Conn, d *deadlines) (*socket, error) {
	withDescriptor, ok := conn.(syscall.Conn)
	if !ok {
		return nil, errors.New("the connection has no descriptor")
	}
	raw, err := withDescriptor.SyscallConn()
	s := &socket{Conn: conn, raw: raw, deadlines: d}
	s.poll, s.push = s.try, s.send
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
	s.fd = int(fd)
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
		switch n, err := readNow(s.fd, p); {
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

// Write sends all of p, waiting for room if need be.
func (s *socket) Write(p []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.unsent = p
	err := s.raw.Write(s.push)
	rest, n := s.unsent, 0
	if s.unsent = nil; err == nil && len(rest) > 0 {
		n, err = s.Conn.Write(rest)
	}
	return len(p) - len(rest) + n, err
}

// send makes one attempt. The ordinary write that follows deals with whatever kept it from finishing.
func (s *socket) send(fd uintptr) (done bool) {
	if n, err := writeNow(int(fd), s.unsent); err == nil {
		s.unsent = s.unsent[n:]
	}
	return true
}

// closeInOrder sends a FIN and discards what still arrives. To close with input
// unread would send a reset, which can overtake the last answer.
func (s *socket) closeInOrder() {
	const pause = 250 * time.Millisecond
	half, ok := s.Conn.(interface{ CloseWrite() error })
	if !ok || half.CloseWrite() != nil {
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
