// Package ledger keeps a small map in a file, so that it outlives a crash.
package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"

	"github.com/runnel-log/runnel/lib/safefile"
)

// heading is the first line of the file, with the version of its format.
const heading = "runnel ledger 1\n"

// A Ledger is a map whose changes are appended to a file, one line of JSON each.
// It is safe for concurrent use.
type Ledger[V any] struct {
	path string

	mu       sync.Mutex
	values   map[string]V
	file     *os.File // nil if it must be written afresh
	lines    int
	unsynced bool
}

type line[V any] struct {
	Key   string `json:"key"`
	Value *V     `json:"value,omitempty"` // nil deletes
}

// Open reads the ledger at path, if there is one. With an empty path it is kept in memory only.
func Open[V any](path string) (*Ledger[V], error) {
	l := &Ledger[V]{path: path, values: map[string]V{}}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text, known := bytes.CutPrefix(text, []byte(heading))
	if !known && len(text) > 0 {
		return nil, fmt.Errorf("%s does not start with %q: was it written by a later version?", path, heading)
	}
	for text := range bytes.Lines(text) {
		var change line[V]
		if json.Unmarshal(text, &change) == nil { // else a crash tore it, before any Sync
			l.apply(change)
		}
	}
	return l, nil
}

func (l *Ledger[V]) apply(change line[V]) {
	if change.Value == nil {
		delete(l.values, change.Key)
	} else {
		l.values[change.Key] = *change.Value
	}
}

// All returns a copy of the map.
func (l *Ledger[V]) All() map[string]V {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.values)
}

// Get returns a value, and whether there is one.
func (l *Ledger[V]) Get(key string) (V, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	v, found := l.values[key]
	return v, found
}

// Set stores a value. Only [Ledger.Sync] tells that it is safe.
func (l *Ledger[V]) Set(key string, v V) { l.change(line[V]{key, &v}) }

// Delete removes a value.
func (l *Ledger[V]) Delete(key string) { l.change(line[V]{Key: key}) }

func (l *Ledger[V]) change(change line[V]) {
	const slack = 1024
	l.mu.Lock()
	defer l.mu.Unlock()
	l.apply(change)
	l.lines, l.unsynced = l.lines+1, true
	if l.file != nil && (json.NewEncoder(l.file).Encode(change) != nil || l.lines > slack+4*len(l.values)) {
		l.dropFile()
	}
}

// Sync returns once all changes are on disk.
func (l *Ledger[V]) Sync() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.path == "" || !l.unsynced:
	case l.file == nil:
		err = l.rewrite()
	default:
		if err = l.file.Sync(); err != nil {
			l.dropFile()
		}
	}
	l.unsynced = err != nil
	return err
}

func (l *Ledger[V]) rewrite() (err error) {
	text := bytes.NewBufferString(heading)
	for key, v := range l.values {
		if err := json.NewEncoder(text).Encode(line[V]{key, &v}); err != nil {
			return err
		}
	}
	if err := safefile.Replace(l.path, 0o600, safefile.From(text)); err != nil {
		return err
	}
	l.lines = len(l.values)
	l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

func (l *Ledger[V]) dropFile() {
	l.file.Close()
	l.file = nil
}

// Close syncs and closes the file.
func (l *Ledger[V]) Close() error {
	err := l.Sync()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropFile()
	return err
}
