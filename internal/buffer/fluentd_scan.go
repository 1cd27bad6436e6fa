package buffer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// A fluentdScanner presents one of Fluentd's chunks as frames.
type fluentdScanner struct {
	*fluentdChunk
	keyID   []byte
	tag     string
	size    int64
	entries *bufio.Scanner
	at      int64 // of the next entry; in a compressed file, past its end
	damaged []span
	load    Load
	block   piece
	arena   *event.Batch
}

func (f *fluentdChunk) scan(file *io.SectionReader) frameSource {
	k, tag := f.key()
	s := &fluentdScanner{fluentdChunk: f, keyID: []byte(k.ID), tag: tag, size: file.Size(), arena: event.NewBatch()}
	s.entries = bufio.NewScanner(s.unpack(file))
	s.entries.Buffer(make([]byte, 64<<10), MaxEventSize)
	s.entries.Split(splitEntries)
	if f.formatted {
		s.entries.Split(splitLines)
	}
	return s
}

// unpack undoes the buffer's compress setting. The file's first bytes tell, since the setting may have changed.
func (s *fluentdScanner) unpack(file *io.SectionReader) io.Reader {
	var start [4]byte
	_, _ = file.ReadAt(start[:], 0) // a failure shows again when the file is read
	if bytes.HasPrefix(start[:], []byte("\x1f\x8b")) {
		if r, err := gzip.NewReader(io.NewSectionReader(file, 0, s.size)); err == nil {
			s.at = math.MinInt64
			return r
		}
	} else if string(start[:]) == "\x28\xb5\x2f\xfd" {
		if r, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true)); err == nil {
			s.at = math.MinInt64
			return r
		}
	}
	return file
}

func splitEntries(data []byte, atEOF bool) (int, []byte, error) {
	size, err := event.MessagePackSize(data)
	switch {
	case len(data) == 0, errors.Is(err, event.ErrTruncated) && !atEOF:
		return 0, nil, nil
	case err != nil || data[0] != 0x92:
		return 0, nil, errDamaged
	}
	return size, data[:size], nil
}

// splitLines keeps the line ends, and cuts text that has none into parts.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	size := bytes.IndexByte(data, '\n') + 1
	if size > 0 && string(data[size:]) == "," { // a chunk of the http output's json_array ends so
		if !atEOF {
			return 0, nil, nil
		}
		size++
	}
	if size == 0 && (atEOF || len(data) >= 1<<20) {
		size = len(data)
	}
	if size == 0 {
		return 0, nil, nil
	}
	return size, data[:size], nil
}

func (s *fluentdScanner) damage() []span { return s.damaged }

func (s *fluentdScanner) next() (storedFrame, error) {
	s.load.reset()
	s.arena.Reset()
	for s.load.Size() < 1<<largestPieceBits && s.damaged == nil && s.entries.Scan() {
		e, ok := s.entry(s.entries.Bytes())
		if !ok {
			s.damaged = []span{{max(s.at, 0), s.size}}
			break
		}
		s.load.addEntry(nil, &e)
		s.at += int64(len(e.bytes))
	}
	if _, unreadable := errors.AsType[*fs.PathError](s.entries.Err()); unreadable {
		return storedFrame{}, s.entries.Err()
	}
	if s.load.Len() == 0 {
		if s.entries.Err() != nil {
			s.damaged = []span{{max(s.at, 0), s.size}}
		}
		return storedFrame{}, io.EOF
	}
	c := cursor{tag: s.tag, notes: s.load.notes, data: s.load.encoder.Bytes}
	s.block = piece{block: slices.Grow(s.block.block[:0], c.restSize())[:c.restSize()]}
	s.block.fill(&c, math.MaxInt, math.MaxInt)
	return storedFrame{frame: s.block.between(mark{}, s.block.filled), keyID: s.keyID}, nil
}

func (s *fluentdScanner) entry(data []byte) (e entry, ok bool) {
	e = entry{note: note{time: s.modified, size: uint32(len(data))}, tag: s.tag, bytes: data}
	if s.formatted {
		return e, true
	}
	stamp, size, _ := event.ReadMessagePack(s.arena.Arena, data[1:])
	e.time, ok = event.TimeOfNumber(stamp)
	e.recordAt = uint32(1 + size)
	e.recordSize = uint32(len(data) - 1 - size)
	e.flags = uint8(plugin.RecordMessagePack)
	return e, ok
}
