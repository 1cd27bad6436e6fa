// Package quickio makes the reads and writes that cannot block without telling Go's scheduler.
//
// The scheduler takes each system call for one that may block, and wakes its monitor thread to look
// after it. That costs a tenth of a small HTTP request, and a twentieth of reading and sending in bulk.
package quickio

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// ReadAt is [os.File.ReadAt]. It is quick for what the system has in its cache.
func ReadAt(file *os.File, p []byte, offset int64) (int, error) {
	cached := 0
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { cached = readCached(fd, p, offset) }) // a failure shows again below
	}
	n, err := file.ReadAt(p[cached:], offset+int64(cached))
	return cached + n, err
}

// A Conn is a connection whose reads and writes are quick.
type Conn struct {
	net.Conn
	raw     syscall.RawConn
	in, out transfer
}

// A transfer is the state of one direction. Its step is kept so that a call allocates nothing.
type transfer struct {
	mu    sync.Mutex
	step  func(fd uintptr) (done bool)
	bytes []byte
	count int
	err   error
}

// Dial is [net.Dialer.DialContext] for a [Conn].
func Dial(ctx context.Context, d *net.Dialer, network, address string) (net.Conn, error) {
	conn, err := d.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	quick, err := Wrap(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return quick, nil
}

// Wrap takes over a TCP or Unix connection.
func Wrap(conn net.Conn) (*Conn, error) {
	withDescriptor, ok := conn.(syscall.Conn)
	if !ok {
		return nil, errors.New("the connection has no descriptor")
	}
	raw, err := withDescriptor.SyscallConn()
	c := &Conn{Conn: conn, raw: raw}
	c.in.step, c.out.step = c.in.receive, c.out.send
	return c, err
}

// SyscallConn implements [syscall.Conn].
func (c *Conn) SyscallConn() (syscall.RawConn, error) { return c.raw, nil }

// CloseWrite tells the peer that nothing more will come.
func (c *Conn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *Conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.run(&c.in, "read", c.raw.Read, p)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) { return c.run(&c.out, "write", c.raw.Write, p) }

// run makes steps, with waits between them, and words a failure as package net does.
func (c *Conn) run(t *transfer, op string, repeat func(func(uintptr) bool) error, p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes, t.count, t.err = p, 0, nil
	err := repeat(t.step)
	t.bytes = nil
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		failure.Op = op
	} else if t.err != nil {
		err = &net.OpError{Op: op, Net: c.LocalAddr().Network(), Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: os.NewSyscallError(op, t.err)}
	}
	return t.count, err
}

func (t *transfer) receive(fd uintptr) (done bool) {
	n, err := Receive(fd, t.bytes)
	t.count = n
	return t.note(err)
}

func (t *transfer) send(fd uintptr) (done bool) {
	for t.count < len(t.bytes) {
		n, err := send(fd, t.bytes[t.count:])
		t.count += n
		if err != nil {
			return t.note(err)
		}
	}
	return true
}

// note keeps the outcome of a step, unless it calls for a wait.
func (t *transfer) note(err error) (done bool) {
	if errors.Is(err, syscall.EAGAIN) {
		return false
	}
	t.err = err
	return true
}
