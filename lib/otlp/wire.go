package otlp

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"unicode/utf8"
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

// readItem returns the size of the item that data starts with, or 0 if there is none. Most have a byte each for their tag and length.
func readItem(data []byte, it *item) int {
	if len(data) >= 2 && data[0]&7 == wireBytes && data[0]>>3 > 0 && data[0]|data[1] <= maxShort && int(data[1]) <= len(data)-2 {
		it.tag = uint64(data[0])
		it.scalar = uint64(data[1])
		it.bytes = data[2 : 2+data[1]]
		return 2 + len(it.bytes)
	}
	return readAnyItem(data, it)
}

func readAnyItem(data []byte, it *item) int {
	tag, n := binary.Uvarint(data)
	if n <= 0 || tag>>3 == 0 {
		return 0
	}
	it.tag, it.bytes, data = tag, nil, data[n:]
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
	it.scalar = value
	switch {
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

// maxShort is the longest content whose length takes one byte.
const maxShort = 0x7f

// cutShort is a quick readItem for the usual case: data starts with the given field, which holds at most maxShort bytes.
func cutShort(data []byte, number int) (content, rest []byte, found bool) {
	if len(data) < 2 || data[0] != tagOf(number, wireBytes) || data[1] > maxShort || int(data[1]) > len(data)-2 {
		return nil, data, false
	}
	return data[2 : 2+data[1]], data[2+data[1]:], true
}

// Every number in the schema is below 16, so a tag is one byte.
func tagOf(number int, wire byte) byte { return byte(number)<<3 | wire }

func appendTag(dst []byte, number int, wire byte) []byte { return append(dst, tagOf(number, wire)) }

func appendVarint(dst []byte, number int, v uint64) []byte {
	return binary.AppendUvarint(appendTag(dst, number, wireVarint), v)
}

func appendFixed64(dst []byte, number int, v uint64) []byte {
	return binary.LittleEndian.AppendUint64(appendTag(dst, number, wireFixed64), v)
}

// appendHead starts a field whose content has the given size.
func appendHead(dst []byte, number, size int) []byte {
	return binary.AppendUvarint(appendTag(dst, number, wireBytes), uint64(size))
}

// headSize returns how many bytes appendHead takes.
func headSize(size int) int { return 1 + (bits.Len(uint(size|1))+6)/7 }

func appendBytes(dst []byte, number int, content []byte) []byte {
	return append(appendHead(dst, number, len(content)), content...)
}

// appendText appends a string. One that is not UTF-8 would make a server refuse the whole request.
func appendText(dst []byte, number int, text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	}
	return appendBytes(dst, number, text)
}

// appendTextPair appends the commonest attribute, whose value is a string. Both texts must be UTF-8.
func appendTextPair(dst []byte, number int, key, text []byte) []byte {
	valueSize := headSize(len(text)) + len(text)
	pairSize := headSize(len(key)) + len(key) + headSize(valueSize) + valueSize
	if pairSize > maxShort {
		dst = appendBytes(appendHead(dst, number, pairSize), pairKey, key)
		return appendBytes(appendHead(dst, pairValue, valueSize), valueString, text)
	}
	dst = append(dst, tagOf(number, wireBytes), byte(pairSize), tagOf(pairKey, wireBytes), byte(len(key)))
	dst = append(dst, key...)
	dst = append(dst, tagOf(pairValue, wireBytes), byte(valueSize), tagOf(valueString, wireBytes), byte(len(text)))
	return append(dst, text...)
}

// begin starts a field whose length is not known yet, and returns where its content starts.
func begin(dst []byte, number int) ([]byte, int) {
	dst = append(dst, tagOf(number, wireBytes), 0)
	return dst, len(dst)
}

// end fills in the length.
func end(dst []byte, start int) []byte {
	if len(dst)-start > maxShort {
		return endLong(dst, start)
	}
	dst[start-1] = byte(len(dst) - start)
	return dst
}

// endLong moves the content, since its length takes more than the one byte that begin has left.
func endLong(dst []byte, start int) []byte {
	size := len(dst) - start
	var length [binary.MaxVarintLen64]byte
	n := binary.PutUvarint(length[:], uint64(size))
	dst = append(dst, length[:n-1]...)
	copy(dst[start+n-1:], dst[start:start+size])
	copy(dst[start-1:], length[:n])
	return dst
}
