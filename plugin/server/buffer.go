package server

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/runnel-log/runnel/lib/decompress"
)

const (
	smallestBuffer = 256
	smallRead      = 8 << 10
	fullRead       = 64 << 10

	// Buffers up to this size never wait for the budget, so that large messages cannot hold up small ones.
	largestFree = fullRead
	// Once such buffers add up to this much, as when many connections are held back, reads become small.
	plentyOfFree = 4 << 20

	largestPooled = 16 << 20
)

var (
	pools     [bits.UintSize]sync.Pool // of *[]byte, by the logarithm of the size
	freeInUse atomic.Int64
)

func readSize() int {
	if freeInUse.Load() > plentyOfFree {
		return smallRead
	}
	return fullRead
}

func sizeClass(size int) int { return bits.Len(uint(max(size, smallestBuffer) - 1)) }

// A Buffer is pooled memory. Get one from [Conn.NewBuffer] or [Conn.Take], and release it once.
type Buffer struct {
	Bytes []byte

	block   *[]byte
	account *account
}

// Grow makes room for n more bytes. It waits while large buffers, across all connections, exceed [MaxBuffered].
func (b *Buffer) Grow(n int) error {
	if len(b.room()) >= n {
		return nil
	}
	size := len(b.Bytes) + n
	if err := b.account.charge(size); err != nil {
		return err
	}
	b.resize(size)
	return nil
}

// ReadAll appends what r yields, until its end or until b would hold more than limit bytes.
func (b *Buffer) ReadAll(r io.Reader, limit int) error {
	for {
		if err := b.Grow(1); err != nil {
			return err
		}
		n, err := r.Read(b.room())
		b.extend(n)
		switch {
		case len(b.Bytes) > limit:
			return fmt.Errorf("%w: the limit is %d bytes", ErrTooLong, limit)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// Decompress fills an empty b with what src unpacks to, if that is at most limit bytes.
// Large content is measured before memory is taken for it, so a bomb costs next to none.
func (b *Buffer) Decompress(format decompress.Format, src []byte, limit int64) error {
	const unmeasured = 8 << 20
	// Taking as much as the decoder holds bounds the number of decoders too.
	if err := b.Grow(format.Memory()); err != nil {
		return err
	}
	r := decompress.NewReader(format, src, limit)
	defer r.Close()
	if err := b.ReadAll(r, unmeasured-1); !errors.Is(err, ErrTooLong) {
		return err
	}
	size := len(b.Bytes)
	b.Bytes = b.Bytes[:0]
	rest, err := io.Copy(io.Discard, r)
	if err != nil {
		return err
	}
	size += int(rest)
	if err := b.Grow(size); err != nil {
		return err
	}
	again := decompress.NewReader(format, src, limit)
	defer again.Close()
	b.extend(size)
	_, err = io.ReadFull(again, b.Bytes)
	return err
}

// Release gives the memory back, and leaves b empty.
func (b *Buffer) Release() {
	if b.block != nil {
		b.account.settle(len(*b.block))
		b.recycle()
	}
}

func (b *Buffer) room() []byte { return b.Bytes[len(b.Bytes):cap(b.Bytes)] }
func (b *Buffer) extend(n int) { b.Bytes = b.Bytes[:len(b.Bytes)+n] }

// shrink gives back a block that is mostly unused.
func (b *Buffer) shrink() {
	switch size := max(2*len(b.Bytes), smallestBuffer); {
	case len(b.Bytes) == 0:
		b.Release()
	case size <= cap(b.Bytes)/2:
		b.account.overdraw(size)
		b.resize(size)
	}
}

// resize moves the content to a block of at least the given size, which the caller has charged for.
func (b *Buffer) resize(size int) {
	class := sizeClass(size)
	block, _ := pools[class].Get().(*[]byte)
	if block == nil {
		block = new(make([]byte, 1<<class))
	}
	if len(*block) <= largestFree {
		freeInUse.Add(int64(len(*block)))
	}
	content := (*block)[:copy(*block, b.Bytes)]
	if b.block != nil {
		b.account.refund(len(*b.block))
		b.recycle()
	}
	b.Bytes, b.block = content, block
}

func (b *Buffer) recycle() {
	if len(*b.block) <= largestFree {
		freeInUse.Add(-int64(len(*b.block)))
	}
	if len(*b.block) <= largestPooled {
		pools[sizeClass(len(*b.block))].Put(b.block)
	}
	b.Bytes, b.block = nil, nil
}
