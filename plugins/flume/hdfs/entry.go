package hdfs

import (
	"encoding/binary"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/hadoopio"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/serializer"
)

// An entry is an event as the channel holds it: its numbers, the size of its key, the key and the content.
type entry struct {
	millis     int64
	folderSize int // of the key
	bodySize   int
	key        []byte // the folder, a slash and the prefix
	// content is the bytes for the file. Where those are little more than the body it is the record instead,
	// which the channel must keep in any case, so that it does not hold each body twice.
	content []byte
}

const entryHead = 8 + 3*4

func (s *sink) keepsRecords() bool { return s.sequence || s.Format == serializer.Text }

func (s *sink) Encode(w *plugin.Encoder, e *event.Event) error {
	millis, stamped := flume.Timestamp(e)
	if !stamped {
		millis = flume.MillisOf(e.Time)
	}
	named := millis
	switch timed := s.folder.UsesTime() || s.prefix.UsesTime(); {
	case timed && bool(s.LocalTime):
		named = time.Now().UnixMilli()
	case timed && !stamped && s.untimed.Add(1) == 1:
		s.log.Warn("an event has no timestamp header for the path's escapes; such events are filed by their arrival")
	}
	header := func(name string) []byte {
		value, _ := flume.Header(e, s.headerKeys[name])
		return value
	}
	start := len(w.Bytes) + entryHead
	b := s.folder.AppendIn(e.Arena(), append(w.Bytes, make([]byte, entryHead)...), named, header)
	folderSize := len(b) - start
	b = s.prefix.AppendIn(e.Arena(), append(b, '/'), named, header)

	head := b[start-entryHead:]
	binary.LittleEndian.PutUint64(head, uint64(millis))
	binary.LittleEndian.PutUint32(head[8:], uint32(folderSize))
	binary.LittleEndian.PutUint32(head[12:], uint32(len(flume.Body(e))))
	binary.LittleEndian.PutUint32(head[16:], uint32(len(b)-start))
	w.Bytes = b
	if s.keepsRecords() {
		w.OwnMessagePack()
	} else {
		w.Bytes = s.Append(b, e)
	}
	return nil
}

func readEntry(b []byte) entry {
	le := binary.LittleEndian
	keyEnd := entryHead + le.Uint32(b[16:])
	return entry{int64(le.Uint64(b)), int(le.Uint32(b[8:])), int(le.Uint32(b[12:])), b[entryHead:keyEnd], b[keyEnd:]}
}

// gather adds an event to what f is about to send.
func (s *sink) gather(f *file, e *entry) {
	switch {
	case s.sequence:
		f.gathered = hadoopio.AppendRecord(f.gathered, s.textValues, e.millis, bodyOf(e.content))
	case s.keepsRecords():
		f.gathered = append(f.gathered, bodyOf(e.content)...)
		if s.AppendNewline {
			f.gathered = append(f.gathered, '\n')
		}
	default:
		_ = f.stream.Add(&f.gathered, e.content) // a gatherer takes everything
	}
}

// bodyOf is [flume.Body] for a record in MessagePack that Encode wrote, and that is therefore sound.
func bodyOf(record []byte) []byte {
	fields, rest, _ := msgp.ReadMapHeaderBytes(record)
	for range fields {
		name, value, _ := msgp.ReadMapKeyZC(rest)
		if string(name) == string(flume.BodyKey.Bytes()) {
			body, _, _ := msgp.ReadMapKeyZC(value) // which takes both text and bytes
			return body
		}
		rest, _ = msgp.Skip(value)
	}
	return nil
}
