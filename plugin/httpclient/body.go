package httpclient

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"sync"
)

// A Body is the content of a request. A plugin.Chunk is one.
type Body interface {
	Size() int64
	// Reader returns the bytes from their start. If it is an [io.WriterTo], it gets a plain connection to itself.
	Reader() io.Reader
}

// Bytes is a [Body] in memory.
type Bytes []byte

// Size returns the length of b.
func (b Bytes) Size() int64 { return int64(len(b)) }

// Reader returns a reader of b.
func (b Bytes) Reader() io.Reader { return bytes.NewReader(b) }

// A loan lets the transport read a body until the loan ends. The transport writes from a
// goroutine of its own, which outlives the exchange if the server answers early.
type loan struct {
	body  Body
	mu    sync.Mutex // held while the body is being read
	ended bool
}

func (l *loan) open() (io.ReadCloser, error) { return &loanReader{loan: l}, nil }

// end waits for any read in progress, and fails all later ones.
func (l *loan) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
}

type loanReader struct {
	*loan
	reader io.Reader
}

func (r *loanReader) use(f func(io.Reader) (int64, error)) (int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return 0, http.ErrBodyReadAfterClose
	}
	if r.reader == nil {
		r.reader = r.body.Reader()
	}
	return f(r.reader)
}

func (r *loanReader) Read(p []byte) (int, error) {
	n, err := r.use(func(body io.Reader) (int64, error) {
		n, err := body.Read(p)
		return int64(n), err
	})
	return int(n), err
}

func (r *loanReader) Close() error { return nil }

// A directConn lets a body write itself to the socket, which a chunk does without a copy.
type directConn struct{ net.Conn }

// ReadFrom looks through the [io.LimitedReader] in which net/http hides the body's WriteTo.
func (c directConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if lent, ok := limited.R.(*loanReader); ok {
			n, err := lent.use(func(body io.Reader) (int64, error) { return io.Copy(c.Conn, body) })
			limited.N -= n
			return n, err
		}
	}
	return io.Copy(c.Conn, r)
}

const maxKeptBuffer = 8 << 20

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func borrowBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

func returnBuffer(b *bytes.Buffer) {
	if b.Cap() <= maxKeptBuffer {
		b.Reset()
		buffers.Put(b)
	}
}
