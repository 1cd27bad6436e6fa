// Package compress lends out gzip and zstd writers, which cost about a megabyte each to make.
package compress

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A Method is a format with its level of effort.
type Method uint8

// The methods. Gzip has the format's default level.
const (
	Gzip Method = iota
	GzipFastest
	GzipSmallest
	Zstd
	methodCount
)

// zstdWindow holds an encoder to a tenth of its usual memory. Logs repeat themselves at short range, so the output is as small.
const zstdWindow = 256 << 10

var idle [methodCount]sync.Pool

type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

// A Writer compresses what is written to it into one gzip member or zstd frame.
type Writer struct {
	method  Method
	encoder encoder
	target  target
}

// A target lets an idle encoder let go of its destination without the cost of a second Reset.
type target struct{ io.Writer }

// NewWriter returns a writer into w. It must be closed once, also after an error.
func NewWriter(method Method, w io.Writer) *Writer {
	z, ok := idle[method].Get().(*Writer)
	if !ok {
		z = &Writer{method: method, encoder: newEncoder(method)}
	}
	z.target.Writer = w
	z.encoder.Reset(&z.target)
	return z
}

func newEncoder(method Method) encoder {
	// The constructors fail only on invalid options.
	if method == Zstd {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(zstdWindow),
			zstd.WithLowerEncoderMem(true), zstd.WithEncoderConcurrency(1))
		return e
	}
	levels := [...]int{Gzip: gzip.DefaultCompression, GzipFastest: gzip.BestSpeed, GzipSmallest: gzip.BestCompression}
	e, _ := gzip.NewWriterLevel(nil, levels[method])
	return e
}

func (z *Writer) Write(p []byte) (int, error) { return z.encoder.Write(p) }

// Close ends the stream and gives z back for reuse. It leaves the destination open.
func (z *Writer) Close() error {
	err := z.encoder.Close()
	z.target.Writer = nil
	idle[z.method].Put(z)
	return err
}

// Copy writes all of r to w, compressed.
func Copy(method Method, w io.Writer, r io.Reader) error {
	z := NewWriter(method, w)
	_, err := io.Copy(z, r)
	if closeErr := z.Close(); err == nil {
		err = closeErr
	}
	return err
}

// Append appends src, compressed, to dst.
func Append(dst []byte, method Method, src []byte) []byte {
	out := appender{dst}
	z := NewWriter(method, &out)
	_, _ = z.Write(src) // appending cannot fail
	_ = z.Close()
	return out.bytes
}

type appender struct{ bytes []byte }

func (a *appender) Write(p []byte) (int, error) {
	a.bytes = append(a.bytes, p...)
	return len(p), nil
}
