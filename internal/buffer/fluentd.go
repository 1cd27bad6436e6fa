package buffer

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	state     byte   // 'b' for staged, 'q' for queued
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
	slices.SortFunc(found, func(a, b *chunk) int {
		return cmp.Or(cmp.Compare(b.foreign.state, a.foreign.state), cmp.Compare(a.id, b.id))
	})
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
	f := &fluentdChunk{path: filepath.Join(place.dir, file.Name()), state: marked[0], section: p.Buffering, formatted: p.Traits.Formatted}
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
