package forward

import (
	"bytes"
	"errors"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
)

const (
	packedNil     = 0xc0
	packedFalse   = 0xc2
	packedString8 = 0xd9
)

var errReservedByte = errors.New("invalid MessagePack: byte 0xc1 starts no value")

// A skipper finds the end of values. Unlike [event.MessagePackSize], it
// resumes where the data ran out, and takes any depth, since it only counts.
type skipper struct {
	at   int // where the next value starts, which may be beyond the data
	left int // MessagePack values still to pass

	containers int // arrays and maps passed, which bounds their depth

	depth    int // JSON brackets that are open
	inString bool
}

// A layout describes the values whose first byte is 0xc0 to 0xdf.
type layout struct {
	width   uint8 // of the count that follows the first byte
	fixed   uint8 // bytes after that count
	members uint8 // values per unit of the count; with 0, it counts bytes
}

var layouts = [32]layout{
	0x04: {width: 1}, {width: 2}, {width: 4}, // binary
	{width: 1, fixed: 1}, {width: 2, fixed: 1}, {width: 4, fixed: 1}, // extension
	{fixed: 4}, {fixed: 8}, // float
	{fixed: 1}, {fixed: 2}, {fixed: 4}, {fixed: 8}, // unsigned
	{fixed: 1}, {fixed: 2}, {fixed: 4}, {fixed: 8}, // signed
	{fixed: 2}, {fixed: 3}, {fixed: 5}, {fixed: 9}, {fixed: 17}, // extension of a fixed size
	{width: 1}, {width: 2}, {width: 4}, // string
	{width: 2, members: 1}, {width: 4, members: 1}, // array
	{width: 2, members: 2}, {width: 4, members: 2}, // map
}

// skip passes the MessagePack values that are left, or returns [event.ErrTruncated].
func (s *skipper) skip(data []byte) error {
	at, left := s.at, s.left
	for ; left > 0 && at < len(data); left-- {
		c := data[at]
		switch {
		case c&0xe0 == 0xa0:
			at += int(c & 0x1f)
		case c == packedString8 && at+1 < len(data):
			at += 1 + int(data[at+1])
		case c < 0x80 || c >= 0xe0:
		case c < 0x90:
			left += 2 * int(c&0xf)
			s.containers++
		case c < 0xa0:
			left += int(c & 0xf)
			s.containers++
		case c == 0xc1:
			return errReservedByte
		default:
			l := layouts[c&0x1f]
			if at+int(l.width) >= len(data) {
				s.at, s.left = at, left
				return event.ErrTruncated
			}
			count := 0
			for range l.width {
				at++
				count = count<<8 | int(data[at])
			}
			if l.members == 0 {
				at += int(l.fixed) + count
			} else {
				left += int(l.members) * count
				s.containers++
			}
		}
		at++
	}
	s.at, s.left = at, left
	if left > 0 || at > len(data) {
		return event.ErrTruncated
	}
	return nil
}

// cutValue returns the value that data starts with, and the rest. A damaged value takes all of data.
func cutValue(data []byte) (value, rest []byte) {
	s := skipper{left: 1}
	if s.skip(data) != nil {
		return data, nil
	}
	return data[:s.at], data[s.at:]
}

func isArray(c byte) bool { return c&0xf0 == 0x90 || c == 0xdc || c == 0xdd }
func isMap(c byte) bool   { return c&0xf0 == 0x80 || c == 0xde || c == 0xdf }

// cutArray reads the header of the array that data starts with, if it does.
func cutArray(data []byte) (members int, rest []byte, ok bool) {
	switch {
	case len(data) == 0 || !isArray(data[0]):
		return 0, data, false
	case data[0] < 0xa0:
		return int(data[0] & 0xf), data[1:], true
	}
	count, rest, err := msgp.ReadArrayHeaderBytes(data)
	return int(count), rest, err == nil
}

// stringOf returns the content of a whole value that is a string or binary.
func stringOf(value []byte) (content []byte, ok bool) {
	switch c := value[0]; {
	case c&0xe0 == 0xa0:
		return value[1:], true
	case 0xc4 <= c && c <= 0xc6, 0xd9 <= c && c <= 0xdb:
		return value[1+layouts[c&0x1f].width:], true
	}
	return nil, false
}

// skipMember passes one member of a JSON list, with the comma or bracket that ends it, and reports whether
// it found that. It follows only brackets and quotes: the rest is checked when the events are read.
func (s *skipper) skipMember(text []byte) bool {
	for s.at < len(text) {
		c := text[s.at]
		s.at++
		switch {
		case c == '"':
			s.inString = !s.inString
		case s.inString:
			if c == '\\' {
				s.at++
			}
		case c == '[' || c == '{':
			s.depth++
		case c == ',' && s.depth == 1:
			return true
		case c == ']' || c == '}':
			s.depth--
			if s.depth == 0 {
				return true
			}
		}
	}
	return false
}

// cutMember returns the first member of a JSON list that lacks its brackets, and the rest.
func cutMember(list []byte) (member, rest []byte) {
	s := skipper{depth: 1}
	if !s.skipMember(list) {
		return bytes.TrimSpace(list), nil
	}
	return bytes.TrimSpace(list[:s.at-1]), list[s.at:]
}
