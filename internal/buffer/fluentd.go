package buffer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// The encodings of the chunks that Fluentd leaves.
const (
	fluentdEntries   = "fluentd/entries"   // MessagePack [time, record], one after another
	fluentdFormatted = "fluentd/formatted" // the output's own bytes
)

// A fluentdChunk is a file of Fluentd's buffer. It is read where it lies, and removed once delivered.
type fluentdChunk struct {
	path      string
	nameKey   string // the tag or field in the file's name, if it has one there
	queued    bool
	modified  event.Time
	section   *plugin.Buffering
	formatted bool
}

// findFluentdChunks lists the chunks under the given buffer paths: queued before staged, and oldest first.
func findFluentdChunks(paths []string, p *Policy) (found []*chunk, err error) {
	for _, path := range paths {
		for _, place := range fluentdPlaces(path, p.PathSuffix) {
			files, err := os.ReadDir(place.dir)
			if errors.Is(err, fs.ErrPermission) {
				return nil, err
			}
			for _, file := range files {
				if c := place.recognise(file, p); c != nil {
					found = append(found, c)
				}
			}
		}
	}
	rank := func(c *chunk) string { return map[bool]string{true: "0", false: "1"}[c.foreign.queued] + c.id }
	slices.SortFunc(found, func(a, b *chunk) int { return cmp.Compare(rank(a), rank(b)) })
	return slices.CompactFunc(found, func(a, b *chunk) bool { return a.foreign.path == b.foreign.path }), nil
}

// A fluentdPlace is where files named prefix[key.]{b,q}ID suffix lie.
type fluentdPlace struct{ dir, prefix, suffix string }

func fluentdPlaces(path, suffix string) (places []fluentdPlace) {
	dir, name := filepath.Split(path)
	if before, after, ok := strings.Cut(name, ".*"); ok {
		return []fluentdPlace{{filepath.Clean(dir), before + ".", cmp.Or(after, suffix)}, {filepath.Clean(dir), "fsb.", ".buf"}}
	}
	dirs := []string{path}
	entries, _ := os.ReadDir(path) // it need not exist
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "worker") {
			dirs = append(dirs, filepath.Join(path, entry.Name()))
		}
	}
	for _, dir := range dirs {
		places = append(places, fluentdPlace{dir, "buffer.", suffix}, fluentdPlace{dir, "fsb.", ".buf"})
	}
	return append(places, fluentdPlace{filepath.Clean(dir), name + ".", suffix})
}

func (place fluentdPlace) recognise(file fs.DirEntry, p *Policy) *chunk {
	middle, hasPrefix := strings.CutPrefix(file.Name(), place.prefix)
	middle, hasSuffix := strings.CutSuffix(middle, place.suffix)
	dot := strings.LastIndexByte(middle, '.')
	marked := middle[dot+1:]
	if !hasPrefix || !hasSuffix || len(marked) < 17 || marked[0] != 'b' && marked[0] != 'q' || strings.Trim(marked[1:], "0123456789abcdef") != "" {
		return nil
	}
	f := &fluentdChunk{path: filepath.Join(place.dir, file.Name()), queued: marked[0] == 'q', section: p.Buffering, formatted: p.Traits.Formatted}
	info, err := file.Info()
	if err != nil {
		return nil
	}
	if dot >= 0 {
		if _, err := os.Stat(f.path + ".meta"); err == nil {
			return nil // it belongs to a buffer with a longer prefix
		}
		f.nameKey, _ = url.PathUnescape(middle[:dot])
	}
	f.modified = event.TimeOf(info.ModTime())
	return &chunk{id: marked[1:], created: info.ModTime(), heapAt: -1, size: info.Size(), evicted: info.Size(), foreign: f}
}

// key reads the chunk's metadata. What that lacks comes from the file's name and time.
func (f *fluentdChunk) key() (k *key, tag string) {
	const header = 6 // a marker and a length, in Fluentd 1.6 and later
	a := new(event.Arena)
	data, _ := os.ReadFile(f.path + ".meta")
	if len(data) > header && data[0] == 0xc1 {
		data = data[header:]
	}
	meta, _, _ := event.ReadMessagePack(a, data)
	get := func(v event.Value, name string) event.Value {
		value, _ := v.Map(a).Get(event.NewKey(name))
		return value
	}
	s, nameTag, nameField := f.section, f.nameKey, ""
	if len(s.ByFields) > 0 {
		nameTag, nameField = "", f.nameKey
	}
	tag = cmp.Or(get(meta, "tag").String(), nameTag, "unknown")
	k = &key{encoding: fluentdEntries, ChunkKey: plugin.ChunkKey{HasTag: s.ByTag, HasTime: s.ByTime}}
	if f.formatted {
		k.encoding = fluentdFormatted
	}
	if s.ByTag {
		k.Tag = tag
	}
	if s.ByTime {
		k.Time = cmp.Or(get(meta, "timekey").Int(), sliceOf(f.modified.Sec, s))
	}
	id := k.appendHead(nil)
	for _, path := range s.ByFields {
		id = appendString(appendString(id, path.String()), cmp.Or(get(get(meta, "variables"), path.String()).String(), nameField))
	}
	k.ID = string(id)
	return k, tag
}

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
	if s.entries.Split(splitEntries); f.formatted {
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
	e.recordAt, e.recordSize, e.flags = uint32(1+size), uint32(len(data)-1-size), uint8(plugin.RecordMessagePack)
	return e, ok
}
