package buffer

import (
	"bytes"
	"encoding/binary"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// A note is what is kept beside an event's encoded bytes, in order to give the event back.
type note struct {
	time       event.Time
	size       uint32 // of the encoded bytes
	recordAt   uint32 // within them
	recordSize uint32
	added      uint16 // fields at the record's end that are the output's own
	flags      uint8
}

const (
	flagForm     = 0b11   // a plugin.RecordForm
	flagBeside   = 1 << 2 // the record stands in the index
	flagViaError = 1 << 3 // the event has been through @ERROR
	flagNewTag   = 1 << 4 // the tag stands in the index; otherwise it is the previous event's
)

const noteSize = 32

func (n *note) besideSize() int {
	if n.flags&flagBeside == 0 {
		return 0
	}
	return int(n.recordSize)
}

func (n *note) put(dst *[noteSize]byte, flags uint8, tagSize int) {
	le := binary.LittleEndian
	le.PutUint64(dst[0:], uint64(n.time.Sec))
	le.PutUint64(dst[8:], uint64(uint32(n.time.Nsec))|uint64(n.size)<<32)
	le.PutUint64(dst[16:], uint64(n.recordAt)|uint64(n.recordSize)<<32)
	le.PutUint64(dst[24:], uint64(tagSize)|uint64(n.added)<<32|uint64(n.flags|flags)<<48)
}

// read is the reverse of put.
func (n *note) read(src *[noteSize]byte) (tagSize int) {
	le := binary.LittleEndian
	n.time.Sec, n.time.Nsec = int64(le.Uint64(src[0:])), int32(le.Uint32(src[8:])%1e9)
	n.size, n.recordAt, n.recordSize = le.Uint32(src[12:]), le.Uint32(src[16:]), le.Uint32(src[20:])
	n.added, n.flags = le.Uint16(src[28:]), src[30]
	return int(le.Uint32(src[24:]))
}

// An entry is one event as a buffer holds it.
type entry struct {
	note
	tag    string
	bytes  []byte
	beside []byte
}

// A frame is a run of events: their encoded bytes, and an index of notes. The
// index is read from its end, so that both can grow in one block of memory.
type frame struct {
	count       int
	data, index []byte
}

// entries yields the frame's events, and stops where the index does not fit the data.
func (f frame) entries(yield func(*entry) bool) {
	var e entry
	for data, index := f.data, f.index; len(index) >= noteSize; {
		tagSize := e.read((*[noteSize]byte)(index[len(index)-noteSize:]))
		tagAt := len(index) - noteSize - tagSize
		besideAt := tagAt - e.besideSize()
		if besideAt < 0 || int(e.size) > len(data) || e.flags&flagBeside == 0 && int(e.recordAt)+int(e.recordSize) > int(e.size) {
			return
		}
		if tag := index[tagAt : tagAt+tagSize]; e.flags&flagNewTag != 0 && string(tag) != e.tag {
			e.tag = string(tag)
		}
		e.flags &^= flagNewTag
		e.bytes = data[:e.size]
		e.beside = index[besideAt:tagAt]
		data = data[e.size:]
		index = index[:besideAt]
		if !yield(&e) {
			return
		}
	}
}

// addTo gives the event back, as a copy in b. One whose record was not kept comes as unparsed text.
func (e *entry) addTo(b *event.Batch) *event.Event {
	stored := e.beside
	if e.flags&flagBeside == 0 {
		stored = e.bytes[e.recordAt:][:e.recordSize]
	}
	var v event.Value
	switch plugin.RecordForm(e.flags & flagForm) {
	case plugin.RecordJSON:
		v, _ = event.ParseJSON(b.Arena, b.Arena.Copy(stored))
	case plugin.RecordMessagePack:
		v, _, _ = event.ReadMessagePack(b.Arena, b.Arena.Copy(stored))
	}
	r := v.Map(b.Arena)
	r = r[:max(len(r)-int(e.added), 0)]
	if v.Kind() != event.KindMap {
		r = r.Set(b.Arena, event.UnparsedKey, event.Bytes(b.Arena.Copy(bytes.TrimSuffix(e.bytes, []byte("\n")))))
	}
	b.Tag = e.tag
	return b.Add(e.time, r)
}
