package event

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
)

const eventTimeType = 0 // the extension type of Fluentd's EventTime

var errReservedByte = errors.New("invalid MessagePack: byte 0xc1 starts no value")

// MessagePackSize checks the value that data starts with and returns its length.
// It allocates nothing, whatever sizes the data claims. With [ErrTruncated],
// the size is the least that the value can turn out to have.
func MessagePackSize(data []byte) (int, error) {
	at, left := 0, 1
	var outer [MaxDepth]uint32 // members left in each enclosing container
	for depth := 0; ; left-- {
		for ; left == 0; left = int(outer[depth]) {
			depth--
			if depth < 0 {
				if at > len(data) {
					return at, ErrTruncated
				}
				return at, nil
			}
		}
		if at >= len(data) {
			return at + left, ErrTruncated
		}
		if _, end, ok := shortString(data, at); ok {
			at = end
			continue
		}
		h := &headers[data[at]]
		at++
		n := int(h.count)
		if h.width > 0 {
			if at+int(h.width) > len(data) {
				return at + int(h.width), ErrTruncated
			}
			n = int(bigEndian(data[at:], h.width))
			at += int(h.width)
		}
		switch h.class {
		case packInvalid:
			return 0, errReservedByte
		case packMap, packArray:
			if h.class == packMap {
				n *= 2
			}
			if depth == MaxDepth {
				return 0, ErrTooDeep
			}
			if n > len(data)-at {
				return at + n, ErrTruncated
			}
			outer[depth], left = uint32(left-1), n+1
			depth++
		case packExtension:
			at += n + 1
		default:
			at += n
		}
	}
}

// ReadMessagePack decodes the value that data starts with, and returns its length as
// [MessagePackSize] does. The result borrows from data; nested values are decoded on demand.
func ReadMessagePack(a *Arena, data []byte) (v Value, size int, err error) {
	if size, err = MessagePackSize(data); err != nil {
		return Value{}, size, err
	}
	d := packDecoder{arena: a, data: data[:size]}
	return d.value(0), size, nil
}

// shortString locates the content of a string of up to 255 bytes, if one starts at data[at].
// Most keys and values are such, so they are worth a way around the table.
func shortString(data []byte, at int) (start, end int, ok bool) {
	switch c := data[at]; {
	case c&0xe0 == 0xa0:
		return at + 1, at + 1 + int(c&0x1f), true
	case c == 0xd9 && at+1 < len(data):
		return at + 2, at + 2 + int(data[at+1]), true
	}
	return 0, 0, false
}

type packClass uint8

const (
	packInvalid packClass = iota
	packNil
	packBool
	packTinyInt
	packUint
	packInt
	packFloat
	packString
	packExtension
	packArray
	packMap
)

// A header describes a value by its first byte. What follows that byte is a
// count of the given width, or else is implied; then that many bytes or members.
type header struct {
	class        packClass
	width, count uint8
}

var headers = func() (h [256]header) {
	for c := range uint8(128) {
		h[c].class = packTinyInt
	}
	for n := range uint8(32) {
		h[0xe0+n].class = packTinyInt
		h[0xa0+n] = header{class: packString, count: n}
		h[0x80+n%16] = header{class: packMap, count: n % 16}
		h[0x90+n%16] = header{class: packArray, count: n % 16}
	}
	h[0xc0].class, h[0xc2].class, h[0xc3].class = packNil, packBool, packBool
	for i := range 3 {
		h[0xc4+i] = header{class: packString, width: 1 << i} // binary
		h[0xd9+i] = header{class: packString, width: 1 << i}
		h[0xc7+i] = header{class: packExtension, width: 1 << i}
	}
	for i := range 2 {
		h[0xca+i] = header{class: packFloat, count: 4 << i}
		h[0xdc+i] = header{class: packArray, width: 2 << i}
		h[0xde+i] = header{class: packMap, width: 2 << i}
	}
	for i := range 4 {
		h[0xcc+i] = header{class: packUint, count: 1 << i}
		h[0xd0+i] = header{class: packInt, count: 1 << i}
	}
	for i := range 5 {
		h[0xd4+i] = header{class: packExtension, count: 1 << i}
	}
	return h
}()

func bigEndian(data []byte, width uint8) (n uint64) {
	for _, c := range data[:width] {
		n = n<<8 | uint64(c)
	}
	return n
}

// A packDecoder reads MessagePack that MessagePackSize has accepted, and so cannot fail.
type packDecoder struct {
	arena *Arena
	data  []byte
	at    int
	eager bool // decode nested values too
	inKey bool // within an array or map that serves as a key
}

func (d *packDecoder) header() (class packClass, count int) {
	h := &headers[d.data[d.at]]
	d.at++
	if h.width == 0 {
		return h.class, int(h.count)
	}
	d.at += int(h.width)
	return h.class, int(bigEndian(d.data[d.at-int(h.width):], h.width))
}

func (d *packDecoder) take(n int) []byte {
	d.at += n
	return d.data[d.at-n : d.at]
}

func (d *packDecoder) record() Record {
	_, n := d.header()
	return d.fields(n, 1)
}

func (d *packDecoder) fields(n, depth int) Record {
	r := d.arena.Record(n)[:n]
	for i := range r {
		if start, end, ok := shortString(d.data, d.at); ok {
			r[i].Key, d.at = KeyOf(d.data[start:end]), end
		} else {
			r[i].Key = KeyOf(d.key(depth))
		}
		if start, end, ok := shortString(d.data, d.at); ok {
			r[i].Value, d.at = Bytes(d.data[start:end]), end
		} else {
			r[i].Value = d.value(depth)
		}
	}
	return r.Dedupe()
}

// key returns a key as text. An array or map that is a key within such a key stays
// packed: each level would escape the text of the last, and so double its length.
func (d *packDecoder) key(depth int) []byte {
	if headers[d.data[d.at]].class < packArray {
		return d.value(depth).Text(d.arena)
	}
	size, _ := MessagePackSize(d.data[d.at:])
	packed := d.take(size)
	if d.inKey {
		return packed
	}
	inner := packDecoder{arena: d.arena, data: packed, eager: true, inKey: true}
	return inner.value(0).Text(d.arena)
}

func (d *packDecoder) value(depth int) Value {
	start := d.at
	switch class, n := d.header(); class {
	case packString:
		return Bytes(d.take(n))
	case packBool:
		return Bool(d.data[start] == 0xc3)
	case packTinyInt:
		return Int(int64(int8(d.data[start])))
	case packInt:
		unused := 64 - 8*n
		return Int(int64(bigEndian(d.take(n), uint8(n))) << unused >> unused)
	case packUint:
		u := bigEndian(d.take(n), uint8(n))
		if u > math.MaxInt64 {
			return BigInt(d.arena.Keep(strconv.AppendUint(d.arena.Scratch(), u, 10)))
		}
		return Int(int64(u))
	case packFloat:
		if n == 4 {
			return Float(float64(math.Float32frombits(binary.BigEndian.Uint32(d.take(n)))))
		}
		return Float(math.Float64frombits(binary.BigEndian.Uint64(d.take(n))))
	case packExtension:
		return extension(d.take(n + 1))
	case packArray, packMap:
		return d.container(class, start, n, depth)
	}
	return Value{}
}

func (d *packDecoder) container(class packClass, start, n, depth int) Value {
	kind := KindMap
	if class == packArray {
		kind = KindArray
	}
	if depth > 0 && !d.eager {
		size, _ := MessagePackSize(d.data[start:])
		d.at = start + size
		return span(kind, formMessagePack, d.data[start:d.at])
	}
	if kind == KindMap {
		return Map(d.fields(n, depth+1))
	}
	elements := d.arena.Values(n)
	for range n {
		elements = append(elements, d.value(depth+1))
	}
	return Array(elements)
}

// extension reads a type byte and its payload. Types other than EventTime become their bytes.
func extension(data []byte) Value {
	if data[0] != eventTimeType || len(data) != 9 {
		return Bytes(data[1:])
	}
	sec, nsec := binary.BigEndian.Uint32(data[1:]), binary.BigEndian.Uint32(data[5:])
	return Timestamp(Time{Sec: int64(sec) + int64(nsec/1e9), Nsec: int32(nsec % 1e9)})
}

// Packed returns an array or object as it arrived in MessagePack, or nil if it has been decoded or came otherwise.
func (v Value) Packed() []byte {
	if v.form != formMessagePack {
		return nil
	}
	return v.raw()
}
