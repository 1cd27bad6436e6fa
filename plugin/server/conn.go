package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// stallTimeout is how long a connection that holds a large buffer may stay silent, since others may be waiting for that memory.
const stallTimeout = time.Minute

// ErrTooLong is wrapped by the errors for a message that exceeds its limit.
var ErrTooLong = errors.New("the message is too long")

var errStalled = errors.New("the peer fell silent in the middle of a large message")

// A Conn is an accepted connection, past any TLS handshake. It holds memory only while input is pending.
//
// Either Read from it, or look at the input in place: Fill, then Discard or Take.
// Those belong to the handler's goroutine. Any goroutine may Write or Close.
type Conn struct {
	net.Conn // the socket, or TLS on top of it

	// Standing is for the handler to note how far the peer has come. It outlasts a reload.
	Standing string

	options   *Options
	socket    *socket
	deadlines deadlines
	account   account
	peer      Peer
	abrupt    bool // close with a reset

	input   Buffer
	start   int // of the pending bytes in input
	busy    bool
	err     error       // ends the input
	attempt func() bool // c.readAvailable, kept so that Fill allocates nothing
}

func newConn(conn net.Conn, t *Transport) (c *Conn, err error) {
	c = &Conn{peer: peerOf(conn.RemoteAddr()), abrupt: t.LingerTimeout != nil && *t.LingerTimeout == 0}
	c.deadlines.socket = conn
	c.account = account{budget: &largeBuffers}
	c.input.account = &c.account
	c.attempt = c.readAvailable
	if c.socket, err = newSocket(conn, &c.deadlines); err != nil {
		return nil, err
	}
	c.Conn = c.socket
	if tcp, ok := conn.(*net.TCPConn); ok {
		if size := t.ReceiveBufferSize; size != nil {
			err = tcp.SetReadBuffer(int(*size))
		}
		if linger := t.LingerTimeout; linger != nil {
			err = errors.Join(err, tcp.SetLinger(*linger))
		}
	}
	return c, err
}

func (c *Conn) handshake(config *tls.Config) error {
	secure := tls.Server(c.socket, config)
	c.deadlines.set(time.Now().Add(HandshakeTimeout))
	defer c.deadlines.set(time.Time{})
	if err := secure.Handshake(); err != nil {
		return err
	}
	c.Conn = secure
	return nil
}

// Peer returns who is at the other end.
func (c *Conn) Peer() Peer { return c.peer }

// Fill waits until at least n bytes are pending, and returns all that are. They are valid
// until the next call on c. With an error, they are what was left when the input ended.
// Memory is taken as bytes arrive, so n may be a size that the peer merely claims.
func (c *Conn) Fill(n int) ([]byte, error) {
	if n > c.options.MaxPending {
		return c.pending(), fmt.Errorf("%w: it needs %d bytes, and the limit is %d", ErrTooLong, n, c.options.MaxPending)
	}
	for len(c.pending()) < n {
		if c.err != nil {
			return c.pending(), c.err
		}
		if err := c.readMore(); err != nil {
			return c.pending(), err
		}
	}
	return c.pending(), nil
}

// Buffered returns how many bytes are pending.
func (c *Conn) Buffered() int { return len(c.pending()) }

func (c *Conn) pending() []byte { return c.input.Bytes[c.start:] }

func (c *Conn) readMore() error {
	if err := c.deadlines.graceOver(); err != nil {
		return err
	}
	c.compact()
	if len(c.input.Bytes) > fullRead/2 {
		if err := c.input.Grow(smallRead); err != nil {
			return err
		}
	}
	w := wait{patience: c.options.IdleTimeout, midway: len(c.input.Bytes) > 0 || c.account.charged.Load() > 0}
	if w.patience == 0 && cap(c.input.Bytes) > largestFree {
		w.patience = stallTimeout
	}
	err := c.socket.await(w, c.attempt)
	if errors.Is(err, ErrIdle) && c.options.IdleTimeout == 0 {
		return errStalled
	}
	return err
}

func (c *Conn) compact() {
	if c.start > 0 {
		c.input.Bytes = c.input.Bytes[:copy(c.input.Bytes, c.pending())]
		c.start = 0
		if cap(c.input.Bytes) > largestFree {
			c.input.shrink()
		}
	}
}

// readAvailable reads what has arrived and reports whether that was anything.
func (c *Conn) readAvailable() bool {
	before := len(c.input.Bytes)
	if size := max(readSize(), min(2*before, fullRead)); cap(c.input.Bytes) < size {
		c.input.resize(size)
	}
	_, byRecord := c.Conn.(*tls.Conn) // TLS yields one record a call
	for more := true; more; {
		n, err := c.Conn.Read(c.input.room())
		c.input.extend(n)
		c.busy = len(c.input.room()) == 0
		more = byRecord && err == nil && !c.busy
		if err != nil && !errors.Is(err, errWouldBlock) {
			c.err = err
			return true
		}
	}
	if len(c.input.Bytes) == before {
		c.input.shrink()
		return false
	}
	return true
}

// Busy reports whether the last read filled its buffer, so that more input is probably waiting.
func (c *Conn) Busy() bool { return c.busy }

// Discard drops the first n pending bytes.
func (c *Conn) Discard(n int) {
	c.start += n
	if c.start == len(c.input.Bytes) {
		c.input.Release()
		c.start = 0
	}
}

// Take removes the first n pending bytes and hands them over, for work that goes on while
// the connection is read further. They stay where they are; the bytes after them are copied.
// Release the buffer, from any goroutine, when they are no longer needed.
func (c *Conn) Take(n int) Buffer {
	taken, rest := c.input, c.pending()[n:]
	taken.Bytes = c.pending()[:n:n]
	c.input, c.start = c.NewBuffer(), 0
	if len(rest) > 0 {
		c.account.overdraw(len(rest))
		c.input.resize(len(rest)) // no more for now, as the next read may be long in coming
		c.input.Bytes = append(c.input.Bytes, rest...)
	}
	return taken
}

// NewBuffer returns an empty buffer that counts against the memory of all connections.
func (c *Conn) NewBuffer() Buffer { return Buffer{account: &c.account} }

// Read copies pending bytes, and waits for some if there are none.
func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	data, err := c.Fill(1)
	n := copy(p, data)
	c.Discard(n)
	return n, err
}

// SetReadDeadline limits how long Read and Fill wait.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.deadlines.set(t)
	return nil
}

// SetDeadline limits how long Read, Fill and Write wait.
func (c *Conn) SetDeadline(t time.Time) error {
	c.deadlines.set(t)
	return c.SetWriteDeadline(t)
}

// Close ends any wait for input. The socket itself is closed, in order, when the handler returns.
func (c *Conn) Close() error {
	c.deadlines.stop(ErrStopped)
	return nil
}

func (c *Conn) finish() {
	c.input.Release()
	defer c.socket.Close()
	if c.abrupt {
		return
	}
	if secure, ok := c.Conn.(*tls.Conn); ok {
		_ = secure.CloseWrite() // a peer that has gone needs no notice
	}
	if !errors.Is(c.err, io.EOF) {
		c.socket.closeInOrder()
	}
}
