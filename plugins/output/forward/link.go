package forward

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"time"
)

// maxLinkAge makes kept connections follow changes in DNS, and spread again behind a load balancer.
const maxLinkAge = 5 * time.Minute

// A link is a connection to a server, past its handshakes.
type link struct {
	net.Conn // the socket, or TLS on top of it
	socket   *socket
	answers  *bufio.Reader
	expires  time.Time // when it is no longer reused

	woken chan error // the result of watching it while it is kept
}

// A socket bounds the time for which a write makes no progress, so that a slow line can still carry a large chunk.
type socket struct {
	net.Conn
	patience time.Duration // 0 leaves the deadline alone
}

func (s *socket) Write(p []byte) (written int, err error) {
	if s.patience <= 0 {
		return s.Conn.Write(p)
	}
	for {
		if err := s.SetWriteDeadline(time.Now().Add(s.patience)); err != nil {
			return written, err
		}
		n, err := s.Conn.Write(p[written:])
		written += n
		if n == 0 || !isTimeout(err) {
			return written, err
		}
	}
}

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }

// Close lets TLS set its own short deadline for saying goodbye.
func (l *link) Close() error {
	l.socket.patience = 0
	return l.Conn.Close()
}

// abort ends whatever is being done with l.
func (l *link) abort() { l.socket.Close() }

func (l *link) send(m *message) error {
	w := bufio.NewWriter(l.Conn) // large writes pass through it uncopied
	if err := m.writeTo(w); err != nil {
		return err
	}
	return w.Flush()
}

// await returns nil once there is an answer to read.
func (l *link) await(deadline time.Time) error {
	if err := l.SetReadDeadline(deadline); err != nil {
		return err
	}
	_, err := l.answers.Peek(1)
	return err
}

// hangUp tells the server that nothing more will come. A failure shows when its answer is read.
func (l *link) hangUp() {
	l.expires = time.Time{}
	if secure, ok := l.Conn.(*tls.Conn); ok {
		_ = secure.CloseWrite()
	}
	if half, ok := l.socket.Conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
}

// keptLinks holds a server's unused connections.
type keptLinks struct {
	mu     sync.Mutex
	links  []*link
	closed bool
}

// put keeps l until the given time, unless the server closes it or says anything before.
func (k *keptLinks) put(l *link, until time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed || l.SetReadDeadline(until) != nil {
		l.Close()
		return
	}
	k.links = append(k.links, l)
	l.woken = make(chan error, 1)
	go func() {
		_, err := l.answers.Peek(1)
		if k.remove(l) {
			l.Close()
		} else {
			l.woken <- err
		}
	}()
}

func (k *keptLinks) remove(l *link) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	before := len(k.links)
	k.links = slices.DeleteFunc(k.links, func(other *link) bool { return other == l })
	return len(k.links) < before
}

// take returns a connection that is still sound, or nil.
func (k *keptLinks) take() *link {
	for {
		l := k.pop()
		if l == nil {
			return nil
		}
		if l.SetReadDeadline(time.Now()) == nil && isTimeout(<-l.woken) {
			return l
		}
		l.abort()
	}
}

func (k *keptLinks) pop() *link {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.links) == 0 {
		return nil
	}
	l := k.links[0]
	k.links = slices.Delete(k.links, 0, 1)
	return l
}

func (k *keptLinks) close() {
	k.mu.Lock()
	k.closed = true
	k.mu.Unlock()
	for l := k.pop(); l != nil; l = k.pop() {
		l.Close()
	}
}
