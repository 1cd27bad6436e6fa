// Package avro has the parts of Apache Avro that Flume uses: the encoding of an
// event, container files, and the RPC between two agents.
//
// Decoding borrows from its input, and takes no memory for a size that is merely claimed.
package avro

import (
	"encoding/binary"
	"errors"
)

// Errors in what is decoded.
var (
	ErrTruncated = errors.New("the Avro data is cut short")
	ErrMalformed = errors.New("the Avro data is malformed")
)

// appendLong appends an int, a long, an enum or the branch of a union. Go's varints are Avro's.
func appendLong(dst []byte, n int) []byte { return binary.AppendVarint(dst, int64(n)) }

func appendBytes[T string | []byte](dst []byte, b T) []byte {
	return append(appendLong(dst, len(b)), b...)
}

// A decoder reads values one after another. After its first error, it yields zeros.
type decoder struct {
	data []byte
	err  error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.data, d.err = nil, err
	}
}

func (d *decoder) long() int64 {
	n, size := binary.Varint(d.data)
	switch {
	case size == 0:
		d.fail(ErrTruncated)
	case size < 0:
		d.fail(ErrMalformed)
	default:
		d.data = d.data[size:]
	}
	return n
}

// choice reads an enum, or the branch of a union, that has so many alternatives.
func (d *decoder) choice(alternatives int64) int {
	n := d.long()
	if n < 0 || n >= alternatives {
		d.fail(ErrMalformed)
		return 0
	}
	return int(n)
}

func (d *decoder) fixed(size int64) (b []byte) {
	switch {
	case size < 0:
		d.fail(ErrMalformed)
	case size > int64(len(d.data)):
		d.fail(ErrTruncated)
	default:
		b, d.data = d.data[:size:size], d.data[size:]
	}
	return b
}

func (d *decoder) bytes() []byte { return d.fixed(d.long()) }

// items yields once for each item of an array or a map. The loop's body must read at least a byte.
func (d *decoder) items(yield func() bool) {
	for count := d.long(); count != 0; count = d.long() {
		if count < 0 { // the block's size follows, for readers that skip it
			count = -count
			d.long()
		}
		if count < 0 {
			d.fail(ErrMalformed)
		}
		for ; count > 0 && d.err == nil; count-- {
			if !yield() {
				return
			}
		}
	}
}

// skipMap passes over a map of strings or bytes, and returns how many entries it has.
func (d *decoder) skipMap() (entries int) {
	for range d.items {
		d.bytes()
		d.bytes()
		entries++
	}
	return entries
}
