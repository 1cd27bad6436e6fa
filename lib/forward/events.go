package forward

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/runnel-log/runnel/event"
)

var (
	errNotMessage = errors.New("a Forward message must be an array of a tag and events")
	errNotEntry   = errors.New("an entry must be an array of a time and a record")
	errNotRecord  = errors.New("the record is not an object")
	errNotTime    = errors.New("the time is not a plausible number of seconds or an EventTime")
	errNotTag     = errors.New("the tag is not a string")
)

// Rules say how messages become events.
type Rules struct {
	Tag    string // replaces the sender's
	Prefix string // goes before the tag, with its dot
	// Lenient takes any tag as text, a nil or zero time as the present, and a nil record as no event.
	Lenient bool
}

// Unpack adds the events of m to b, which borrow from m's bytes. What is invalid
// is added as unparsed. It calls pass whenever b holds limit events.
func (r *Rules) Unpack(b *event.Batch, m *Message, limit int, pass func()) {
	fault := r.setTag(b, m)
	for rest := m.Entries; len(rest) > 0; {
		switch {
		case m.Mode == Stray:
			rest = reject(b, m.JSON, rest, nil, cmp.Or(m.Fault, errNotMessage))
		case m.JSON:
			rest = r.addJSON(b, m.Mode, rest, fault)
		case fault != nil:
			rest = r.addPacked(b, m.Mode, rest, fault)
		default:
			if after, ok := addUsual(b, m, rest); ok {
				rest = after
			} else {
				rest = r.addPacked(b, m.Mode, rest, nil)
			}
		}
		if len(b.Events) >= limit {
			pass()
		}
	}
}

func (r *Rules) setTag(b *event.Batch, m *Message) (err error) {
	var name []byte
	if r.Tag == "" && m.Tag != nil {
		name, err = r.sendersTag(b.Arena, m)
	}
	if r.Tag != "" || r.Prefix != "" {
		name = b.Arena.Keep(append(append(append(b.Arena.Scratch(), r.Prefix...), r.Tag...), name...))
	}
	if b.Tag != string(name) {
		b.Tag = b.Arena.Intern(name)
	}
	return err
}

func (r *Rules) sendersTag(a *event.Arena, m *Message) ([]byte, error) {
	var tag event.Value
	var err error
	if m.JSON {
		tag, err = event.ParseJSON(a, m.Tag)
	} else if name, ok := stringOf(m.Tag); ok {
		return name, nil
	} else {
		tag, _, err = event.ReadMessagePack(a, m.Tag)
	}
	if err == nil && tag.Kind() != event.KindString && !r.Lenient && r.Prefix == "" {
		err = errNotTag
	}
	return tag.Text(a), err
}

// addUsual adds the entry that data starts with, and returns the rest, if it has the form that nearly all do.
func addUsual(b *event.Batch, m *Message, data []byte) (rest []byte, ok bool) {
	const pair, eventTime, seconds = 0x92, 0xd7, 0xce
	if m.Mode == Series {
		if data[0] != pair {
			return nil, false
		}
		data = data[1:]
	}
	var t event.Time
	switch {
	case len(data) > 10 && data[0] == eventTime && data[1] == 0:
		t.Sec, t.Nsec, data = int64(binary.BigEndian.Uint32(data[2:])), int32(binary.BigEndian.Uint32(data[6:])), data[10:]
	case len(data) > 5 && data[0] == seconds:
		t.Sec, data = int64(binary.BigEndian.Uint32(data[1:])), data[5:]
	}
	if t.Sec == 0 || uint32(t.Nsec) >= 1e9 || !isMap(data[0]) {
		return nil, false
	}
	size := len(data)
	if !m.checked {
		var err error
		if size, err = event.MessagePackSize(data); err != nil {
			return nil, false
		}
	}
	b.AddPacked(t, data[:size])
	return data[size:], true
}

// addPacked adds the entry that data starts with, and returns the rest.
func (r *Rules) addPacked(b *event.Batch, mode Mode, data []byte, fault error) (rest []byte) {
	if mode == Single {
		data = b.Arena.Keep(append(append(b.Arena.Scratch(), "\x92"...), data...))
	}
	entry, rest := cutValue(data)
	members, pair, ok := cutArray(entry)
	if !ok || members < 2 {
		// Text in place of entries reads as many values, which are kept together.
		for len(rest) > 0 && !isArray(rest[0]) {
			_, rest = cutValue(rest)
		}
		return reject(b, false, data, rest, errNotEntry)
	}
	packedTime, record := cutValue(pair)
	_, packedTime, _ = cutArray(packedTime)                   // Fluent Bit pairs the time with metadata
	stamp, _, _ := event.ReadMessagePack(b.Arena, packedTime) // damage reads as nil
	t, ok := r.timeOf(b, mode, stamp)
	switch size, err := event.MessagePackSize(record); {
	case err != nil:
		fault = fmt.Errorf("invalid entry: %w", err)
	case record[0] == packedNil && r.Lenient:
		return rest
	case !isMap(record[0]):
		fault = errNotRecord
	case !ok:
		fault = errNotTime
	case fault == nil:
		b.AddPacked(t, record[:size])
		return rest
	}
	return reject(b, false, data, rest, fault)
}

func (r *Rules) timeOf(b *event.Batch, mode Mode, stamp event.Value) (event.Time, bool) {
	t, ok := event.TimeOfNumber(stamp)
	if t.Sec == 0 && (mode == Single || r.Lenient) || r.Lenient && stamp.IsNil() {
		return b.Now(), true
	}
	return t, ok
}

// addJSON adds the entry that text starts with, and returns the rest.
func (r *Rules) addJSON(b *event.Batch, mode Mode, text []byte, fault error) (rest []byte) {
	entry, pair := text, text
	if mode == Series {
		entry, rest = cutMember(text)
		if len(entry) < 2 || entry[0] != '[' || entry[len(entry)-1] != ']' {
			b.AddUnparsed(entry, errNotEntry)
			return rest
		}
		pair = entry[1 : len(entry)-1]
	}
	timeText, pair := cutMember(pair)
	recordText, _ := cutMember(pair)
	stamp, timeErr := event.ParseJSON(b.Arena, timeText)
	record, value, err := event.ParseJSONRecord(b.Arena, recordText)
	t, ok := r.timeOf(b, mode, stamp)
	switch {
	case err != nil:
		fault = fmt.Errorf("invalid record: %w", err)
	case value.IsNil() && r.Lenient:
		return rest
	case value.Kind() != event.KindMap:
		fault = errNotRecord
	case !ok || timeErr != nil:
		fault = errNotTime
	case fault == nil:
		b.Add(t, record)
		return rest
	}
	b.AddUnparsed(entry, fault)
	return rest
}

// maxReadable is the most MessagePack that is rewritten as JSON in a dead letter.
const maxReadable = 64 << 10

// reject adds data, up to rest, as unparsed. It returns rest.
func reject(b *event.Batch, isJSON bool, data, rest []byte, reason error) []byte {
	text := data[:len(data)-len(rest)]
	if !isJSON && len(text) <= maxReadable {
		if v, size, err := event.ReadMessagePack(b.Arena, text); err == nil && size == len(text) {
			text = b.Arena.Keep(v.AppendJSON(b.Arena.Scratch(), b.Arena))
		}
	}
	b.AddUnparsed(text, reason)
	return rest
}
