package otlp

import (
	"encoding/binary"
	"errors"
)

// Protobuf's wire types.
const (
	wireVarint  = 0
	wireFixed64 = 1
	wireBytes   = 2
	wireFixed32 = 5
)

var errMalformed = errors.New("the protobuf is malformed or cut short")

func (k kind) wireType() uint64 {
	switch k {
	case kindBool, kindInt64, kindUint32, kindSeverity:
		return wireVarint
	case kindFixed64, kindDouble:
		return wireFixed64
	case kindFixed32:
		return wireFixed32
	}
	return wireBytes
}

// An item is one field on the wire.
type item struct {
	tag    uint64 // its number and its wire type
	scalar uint64
	bytes  []byte
}

// readItem returns the size of the item that data starts with, or 0 if there is none.
func readItem(data []byte, it *item) int {
	tag, n := binary.Uvarint(data)
	if n <= 0 || tag>>3 == 0 {
		return 0
	}
	*it, data = item{tag: tag}, data[n:]
	switch wire := tag & 7; {
	case wire == wireFixed64 && len(data) >= 8:
		it.scalar = binary.LittleEndian.Uint64(data)
		return n + 8
	case wire == wireFixed32 && len(data) >= 4:
		it.scalar = uint64(binary.LittleEndian.Uint32(data))
		return n + 4
	case wire != wireVarint && wire != wireBytes:
		return 0
	}
	value, size := binary.Uvarint(data)
	switch it.scalar = value; {
	case size <= 0:
		return 0
	case tag&7 == wireVarint:
		return n + size
	case value > uint64(len(data)-size):
		return 0
	}
	it.bytes = data[size:][:value]
	return n + size + len(it.bytes)
}

// Every number in the schema is below 16, so a tag is one byte.
func appendTag(dst []byte, number int, wire byte) []byte { return append(dst, byte(number)<<3|wire) }

func appendVarint(dst []byte, number int, v uint64) []byte {
	return binary.AppendUvarint(appendTag(dst, number, wireVarint), v)
}

func appendFixed64(dst []byte, number int, v uint64) []byte {
	return binary.LittleEndian.AppendUint64(appendTag(dst, number, wireFixed64), v)
}

func appendBytes(dst []byte, number int, content []byte) []byte {
	return append(binary.AppendUvarint(appendTag(dst, number, wireBytes), uint64(len(content))), content...)
}

// begin starts a field whose length is not known yet, and returns where its content starts.
func begin(dst []byte, number int) ([]byte, int) {
	dst = append(appendTag(dst, number, wireBytes), 0)
	return dst, len(dst)
}

// end fills in the length, and moves the content if that takes more than the one byte left for it.
func end(dst []byte, start int) []byte {
	size := len(dst) - start
	if size < 0x80 {
		dst[start-1] = byte(size)
		return dst
	}
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(size))
	dst = append(dst, length[:n-1]...)
	copy(dst[start+n-1:], dst[start:start+size])
	copy(dst[start-1:], length[:n])
	return dst
}
