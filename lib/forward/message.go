// Package forward speaks Fluentd's Forward protocol: it cuts a stream into
// messages, turns those into events, writes them, and performs the handshake.
package forward

import (
	"bytes"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
)

// Mode is the shape of a [Message].
type Mode uint8

const (
	// Heartbeat is a nil, or blank space between JSON messages.
	Heartbeat Mode = iota
	// Single is the protocol's Message mode: Entries holds a time and a record.
	Single
	// Series is the Forward and PackedForward modes: Entries holds pairs of a time and a record.
	Series
	// Stray is what cannot be read as events, such as an object where a message should be. Entries holds it.
	Stray
	// Noise is any other value. Text in a MessagePack stream reads as a run of these.
	Noise
	// Forgotten is a message that was given up with [Decoder.Forget].
	Forgotten
)

// A Message is one unit of a stream. Its slices refer to the bytes that were decoded.
type Message struct {
	Mode Mode
	JSON bool // the slices hold JSON, not MessagePack

	Tag         []byte // still encoded
	Entries     []byte
	Chunk       []byte // the id to acknowledge, still encoded; nil if the sender awaits nothing
	Compression []byte // the name of what Entries is compressed with, or nil

	Fault error // why a Stray message is unreadable, if not for its shape
	Part  bool  // the message goes on in the next, which answers for both

	checked bool // a Single message's record is known to pass [event.MessagePackSize]
}

// maxMembers is the length of the longest message: a tag, a time, a record and options.
const maxMembers = 4

// bounds holds the end of an array's opening, then the ends of its first members.
type bounds [1 + maxMembers]int

// splitPacked fills m from a MessagePack array.
func (m *Message) splitPacked(data []byte, members int, ends *bounds) {
	if members < 2 {
		m.Mode, m.Entries = Stray, data
		return
	}
	m.Mode, m.Tag = Series, data[ends[0]:ends[1]]
	second, options := data[ends[1]:ends[2]], 3
	payload, packed := stringOf(second)
	switch _, entries, listed := cutArray(second); {
	case packed:
		m.Entries = payload
	case listed:
		m.Entries = entries
	case members == 2:
		m.Mode, m.Entries = Stray, data
	default:
		m.Mode, m.Entries, options = Single, data[ends[1]:ends[3]], 4
	}
	if members >= options {
		m.readOptions(data[ends[options-1]:ends[options]])
	}
	if !packed || string(m.Compression) == "text" {
		m.Compression = nil
	}
}

func (m *Message) readOptions(options []byte) {
	if !isMap(options[0]) {
		return
	}
	count, rest, _ := msgp.ReadMapHeaderBytes(options)
	for range count {
		var key, value []byte
		key, rest = cutValue(rest)
		value, rest = cutValue(rest)
		switch name, _ := stringOf(key); string(name) {
		case "chunk":
			if value[0] != packedNil && value[0] != packedFalse {
				m.Chunk = value
			}
		case "compressed":
			m.Compression, _ = stringOf(value)
		}
	}
}

var chunkKey = event.NewKey("chunk")

// splitJSON fills m from a JSON array. Each member but the last ends in its comma.
func (m *Message) splitJSON(data []byte, members int, ends *bounds) {
	member := func(from, to int) []byte { return bytes.TrimSpace(data[ends[from-1] : ends[to]-1]) }
	options := 3
	switch {
	case members >= 2 && bytes.HasPrefix(member(2, 2), []byte("[")) && bytes.HasSuffix(member(2, 2), []byte("]")):
		list := member(2, 2)
		m.Mode, m.Entries = Series, bytes.TrimSpace(list[1:len(list)-1])
	case members >= 3:
		m.Mode, m.Entries, options = Single, member(2, 3), 4
	default:
		m.Mode, m.Entries = Stray, data
		return
	}
	m.Tag = member(1, 1)
	if members >= options && len(member(options, options)) <= maxOptions {
		var a event.Arena
		record, _, _ := event.ParseJSONRecord(&a, member(options, options))
		if id, _ := record.Get(chunkKey); id.Truthy() {
			m.Chunk = id.AppendJSON(nil, &a)
		}
	}
}

// AppendAck appends the answer that tells the sender that m is safe.
func (m *Message) AppendAck(dst []byte) []byte {
	if m.JSON {
		return append(append(append(dst, `{"ack":`...), m.Chunk...), '}')
	}
	return append(append(dst, "\x81\xa3ack"...), m.Chunk...)
}

// Cut removes about size bytes of whole entries from the start of m, and returns them as a message of their own.
func (m *Message) Cut(size int) Message {
	end := len(m.Entries)
	if m.Mode == Series && !m.JSON && end > 2*size {
		var s skipper
		for s.at < size {
			s.left = 1
			if s.skip(m.Entries) != nil {
				s.at = end // the damage is reported when the events are read
			}
		}
		end = s.at
	}
	head := *m
	head.Entries, m.Entries = m.Entries[:end], m.Entries[end:]
	head.Part = len(m.Entries) > 0
	return head
}
