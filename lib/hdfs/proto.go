package hdfs

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// maxMessage bounds an answer from a server. The largest that we ask for lists a few blocks.
const maxMessage = 4 << 20

// A message is an encoded protocol buffer. The few that a writer needs are built and read
// by field number, from Hadoop's .proto files: generated code would add megabytes.
type message []byte

func (m message) withInt(field protowire.Number, v int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

func (m message) withSigned(field protowire.Number, v int64) message {
	return m.withInt(field, int64(protowire.EncodeZigZag(v)))
}

func (m message) withBool(field protowire.Number, v bool) message {
	return m.withInt(field, int64(protowire.EncodeBool(v)))
}

func (m message) with(field protowire.Number, v []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

func (m message) withText(field protowire.Number, v string) message { return m.with(field, []byte(v)) }

// about starts the many requests whose first field is a path or a name.
func about(path string) message { return message{}.withText(1, path) }

// each yields the values of a field: a number still encoded, or the content of anything longer.
// It ends where m is malformed, so that the rest reads as absent.
func (m message) each(field protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			number, kind, size := protowire.ConsumeField(rest)
			if size < 0 {
				return
			}
			_, _, tagSize := protowire.ConsumeTag(rest)
			value := rest[tagSize:size:size]
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			rest = rest[size:]
			if number == field && !yield(value) {
				return
			}
		}
	}
}

// get returns the first value of a field, or nil.
func (m message) get(field protowire.Number) message {
	for v := range m.each(field) {
		return v
	}
	return nil
}

func (m message) all(field protowire.Number) []message { return slices.Collect(m.each(field)) }
func (m message) text(field protowire.Number) string   { return string(m.get(field)) }
func (m message) int(field protowire.Number) int64     { return m.get(field).number() }
func (m message) bool(field protowire.Number) bool     { return m.int(field) != 0 }

func (m message) signed(field protowire.Number) int64 {
	return protowire.DecodeZigZag(uint64(m.int(field)))
}

func (m message) number() int64 {
	v, _ := protowire.ConsumeVarint(m)
	return int64(v)
}

// readDelimited reads a message that follows its length as a varint.
func readDelimited(r *bufio.Reader) (message, error) {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	return readSized(r, size)
}

// readFrame reads bytes that follow their length as four bytes.
func readFrame(r io.Reader) ([]byte, error) {
	var size [4]byte
	if _, err := io.ReadFull(r, size[:]); err != nil {
		return nil, err
	}
	return readSized(r, uint64(binary.BigEndian.Uint32(size[:])))
}

func readSized(r io.Reader, size uint64) ([]byte, error) {
	if size > maxMessage {
		return nil, fmt.Errorf("the answer claims %d bytes, beyond the limit of %d: is this the right port?", size, maxMessage)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(r, data)
	return data, err
}

// frame puts four bytes of length before data.
func frame(data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

// delimited joins messages, each after its length.
func delimited(messages ...message) (joined []byte) {
	for _, m := range messages {
		joined = protowire.AppendBytes(joined, m)
	}
	return joined
}
