package spooldir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
)

// Flume's position file is an Avro container of offsets, of which the last counts. Its header names the file.
const (
	trackerName   = ".flumespool-main.meta"
	trackerSchema = `{"type":"record","name":"TransferStateFileMeta","namespace":"org.apache.flume.serialization","fields":[{"name":"offset","type":"long"}]}`
	pathKey       = "file"
	// identityKey is ours. It keeps the position from being applied to another file of the same name.
	identityKey = "runnel.identity.v1"
)

// A tracker keeps the position in the oldest file that is unfinished.
type tracker struct {
	dir      string
	spoolDir string // as it is written, which is how Flume names the file
	system   plugin.System

	mu    sync.Mutex
	holds string // the file that the position is for, if any
}

func (t *tracker) path() string { return filepath.Join(t.dir, trackerName) }

// load returns the position, which is 0 if there is none or its file is no longer the same.
func (t *tracker) load() (f file, offset int64, err error) {
	meta, offset, saved, err := readTracker(t.path())
	if errors.Is(err, fs.ErrNotExist) {
		return f, 0, nil
	}
	if err != nil {
		return f, 0, fmt.Errorf("%s: %w", t.path(), err)
	}
	name, err := filepath.Rel(t.spoolDir, meta[pathKey])
	if err != nil || !filepath.IsLocal(name) {
		return f, 0, nil
	}
	t.holds = name
	info, err := os.Stat(meta[pathKey])
	if err != nil {
		return f, 0, nil
	}
	f = file{name, identify(info)}
	changed := f.modified > saved.modified // all that a position of Flume's can tell
	if noted, ours := meta[identityKey]; ours {
		changed = noted != fmt.Sprint(f.identity)
	}
	if changed || offset > f.size {
		return f, 0, nil
	}
	return f, offset, nil
}

func readTracker(path string) (meta map[string]string, offset int64, saved identity, err error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, 0, saved, err
	}
	defer handle.Close()
	info, err := handle.Stat()
	if err != nil {
		return nil, 0, saved, err
	}
	container, err := avro.OpenFile(handle, info.Size())
	if err != nil {
		return nil, 0, saved, err
	}
	var values []byte
	for at := int64(0); at < info.Size(); {
		if values, _, at, err = container.Block(values[:0], at); err != nil {
			break // Flume appends in place, so a crash can tear the last block
		}
		if n, size := binary.Varint(values); size > 0 {
			offset = n
		}
	}
	return container.Meta, offset, identify(info), nil
}

func (t *tracker) save(f file, offset int64) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := safefile.MkdirAll(t.dir, t.system.DirPermission); err != nil {
		return err
	}
	container := avro.NewContainer(avro.Uncompressed)
	text := container.AppendHeaderFor(nil, trackerSchema, pathKey, filepath.Join(t.spoolDir, f.name), identityKey, fmt.Sprint(f.identity))
	text = container.AppendBlock(text, 1, binary.AppendVarint(nil, offset))
	t.holds = f.name
	return safefile.Replace(t.path(), t.system.FilePermission, safefile.From(bytes.NewReader(text)))
}

// clear removes the position, if it is that of f.
func (t *tracker) clear(f file) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.holds == f.name {
		t.holds = ""
		_ = os.Remove(t.path()) // one that stays fits no other file
	}
}
