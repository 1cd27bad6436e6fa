// Package decompress unpacks gzip, deflate and zstd from senders that are not
// trusted. A size limit applies while decoding, and decoders are reused.
package decompress

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// A Format is a kind of compression. Several gzip members or zstd frames in a row read as one stream.
type Format uint8

// The formats. Deflate is HTTP's: a zlib stream.
const (
	Gzip Format = iota
	Deflate
	Zstd
	formatCount
)

var names = [formatCount]string{Gzip: "gzip", Deflate: "deflate", Zstd: "zstd"}

// Lookup finds a format by the name that Content-Encoding and the Forward protocol give it.
func Lookup(name string) (Format, bool) {
	i := slices.Index(names[:], name)
	return Format(max(i, 0)), i >= 0
}

func (f Format) String() string { return names[f] }

// ErrTooLarge is wrapped by the error for data that unpacks to more than the limit.
var ErrTooLarge = errors.New("the decompressed data is too large")

// maxZstdWindow bounds the memory that a frame's header can claim. It serves every level but the "ultra" ones.
const maxZstdWindow = 8 << 20

// Memory returns about how much a [Reader] of this format may hold.
func (f Format) Memory() int {
	if f == Zstd {
		return maxZstdWindow
	}
	return 128 << 10
}

var idle [formatCount]sync.Pool

// A Reader yields decompressed data.
type Reader struct {
	format  Format
	source  bytes.Reader
	decoder io.Reader
	limit   int64
	total   int64
	err     error
}

// NewReader returns a reader of src that fails once it has yielded limit bytes and there are more.
// It must be closed once, also after an error.
func NewReader(format Format, src []byte, limit int64) *Reader {
	r, ok := idle[format].Get().(*Reader)
	if !ok {
		r = &Reader{format: format}
	}
	r.source.Reset(src)
	r.limit, r.total, r.err = limit, 0, io.EOF
	if len(src) > 0 {
		r.err = r.explain(r.start())
	}
	return r
}

func (r *Reader) start() error {
	switch decoder := r.decoder.(type) {
	case interface{ Reset(io.Reader) error }:
		return decoder.Reset(&r.source)
	case zlib.Resetter:
		return decoder.Reset(&r.source, nil)
	}
	decoder, err := newDecoder(r.format, &r.source)
	if err == nil {
		r.decoder = decoder
	}
	return err
}

func newDecoder(format Format, source io.Reader) (io.Reader, error) {
	switch format {
	case Gzip:
		return gzip.NewReader(source)
	case Deflate:
		return zlib.NewReader(source)
	}
	return zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
}

func (r *Reader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.decoder.Read(p)
	r.total += int64(n)
	if r.total > r.limit {
		n -= int(r.total - r.limit)
		r.err = fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, r.limit)
	} else {
		r.err = r.explain(err)
	}
	return n, r.err
}

func (r *Reader) explain(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("invalid %s data: %w", r.format, err)
}

// Close gives r back for reuse.
func (r *Reader) Close() error {
	r.source.Reset(nil)
	idle[r.format].Put(r)
	return nil
}

// Append appends src, decompressed, to dst. It adds at most limit bytes.
func Append(dst []byte, format Format, src []byte, limit int64) ([]byte, error) {
	r := NewReader(format, src, limit)
	defer r.Close()
	for {
		if len(dst) == cap(dst) {
			// Doubling keeps the copying linear. The byte past the limit lets the end of the data show.
			dst = slices.Grow(dst, int(min(int64(max(len(dst), 2*len(src), bytes.MinRead)), limit-r.total))+1)
		}
		n, err := r.Read(dst[len(dst):cap(dst)])
		dst = dst[:len(dst)+n]
		if errors.Is(err, io.EOF) {
			return dst, nil
		}
		if err != nil {
			return dst, err
		}
	}
}
