// Package journal reads the files of the systemd journal, without systemd's library.
//
// It knows the regular and the compact format, and fields compressed with zstd, LZ4 and xz.
// It follows each file's list of entries, and uses neither the hash tables nor the seals.
package journal

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Position says how many entries have been read of each file, by the ID that it keeps through rotation.
// Unlike a cursor, it is exact whatever the clocks did.
type Position map[ID]uint64

// Start says where to begin in the files that are there at first. The zero Start is their beginning.
type Start struct {
	Position Position
	After    *Cursor // if there is no Position
	AtEnd    bool    // if there is neither
}

// Damage is something that could not be read.
type Damage struct {
	Path string
	Lost int // how many whole entries were passed over
	Err  error
}

// A Reader merges the entries of the journal files in a folder, and in those of its folders that are named for a machine.
// It belongs to one goroutine at a time.
type Reader struct {
	dir     string
	start   Start
	report  func(Damage)
	sources []*source
	unread  []*source // those that had entries left at the last refresh
	byPath  map[string]*source
	refused map[string]bool // the paths that could not be opened in the last listing, and whether that was reported
	entry   Entry

	first, second *source // those with the earliest heads, when all were last compared
}

// NewReader returns a reader that has opened nothing yet.
func NewReader(dir string, start Start, report func(Damage)) *Reader {
	return &Reader{dir: dir, start: start, report: report}
}

// Refresh looks for new files and entries. The error says that a folder cannot be listed.
func (r *Reader) Refresh() error {
	for _, s := range r.sources {
		if err := s.refresh(); err != nil {
			r.report(Damage{s.path, 0, err})
		}
	}
	paths, err := list(r.dir, true)
	r.adopt(paths)
	r.start.AtEnd, r.first = false, nil
	if len(r.sources) > 0 && len(r.refused) == 0 && err == nil {
		r.start = Start{}
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		r.sources = slices.DeleteFunc(r.sources, r.dismiss)
	}
	r.unread = slices.DeleteFunc(append(r.unread[:0], r.sources...), func(s *source) bool { return s.next >= s.count })
	return err
}

func list(dir string, descend bool) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if strings.HasSuffix(strings.TrimSuffix(path, "~"), ".journal") {
			paths = append(paths, path)
		} else if _, notMachine := ParseID(e.Name()); notMachine == nil && descend {
			inner, innerErr := list(path, false)
			paths, err = append(paths, inner...), errors.Join(err, innerErr)
		}
	}
	return paths, err
}

// adopt finds the source for each path, opening the files that are new.
func (r *Reader) adopt(paths []string) {
	byPath, refused := make(map[string]*source, len(paths)), map[string]bool{}
	for _, s := range r.sources {
		s.missed++
	}
	for _, path := range paths {
		s, err := r.sourceAt(path)
		switch {
		case err == nil:
			byPath[path], s.path, s.missed = s, path, 0
		case errors.Is(err, fs.ErrNotExist): // it has just been rotated
		default:
			// A file that has just been made has no header yet, so it is reported only if it stays unreadable.
			reported, again := r.refused[path]
			refused[path] = again
			if again && !reported {
				r.report(Damage{path, 0, err})
			}
		}
	}
	r.byPath, r.refused = byPath, refused
}

func (r *Reader) sourceAt(path string) (*source, error) {
	known := r.byPath[path]
	if known != nil && known.handle == nil && strings.Contains(filepath.Base(path), "@") {
		return known, nil // an archive's name is never used again
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case known != nil && known.handle != nil && os.SameFile(known.info, info):
		return known, nil
	}
	s, err := openSource(path)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(r.sources, func(other *source) bool { return other.id == s.id })
	switch {
	case i < 0:
		s.next = r.firstUnread(s)
		r.sources = append(r.sources, s)
		return s, nil
	case s.count > r.sources[i].count && !os.SameFile(s.info, r.sources[i].info): // a later copy of the same file
		old := r.sources[i]
		s.next = old.next
		old.close()
		*old = *s
	default:
		s.close()
	}
	return r.sources[i], nil
}

func (r *Reader) firstUnread(s *source) uint64 {
	switch {
	case r.start.Position != nil:
		return min(r.start.Position[s.id], s.count)
	case r.start.After != nil:
		return s.after(r.start.After)
	case r.start.AtEnd:
		return s.count
	}
	return 0
}

// dismiss closes a source that is deleted and read. One listing proves nothing, since it can miss a file that is being renamed.
func (r *Reader) dismiss(s *source) bool {
	if s.missed < 2 || s.ready(r.report) {
		return false
	}
	s.close()
	return true
}

// Ready reports whether Next may have an entry.
func (r *Reader) Ready() bool { return r.earliest() != nil }

// earliest returns the source of the next entry. Most often that is the same as before, which takes one comparison.
func (r *Reader) earliest() *source {
	if r.first != nil && r.first.ready(r.report) && r.first.precedes(r.second) {
		return r.first
	}
	r.first, r.second = nil, nil
	for _, s := range r.unread {
		switch {
		case !s.ready(r.report):
		case s.precedes(r.first):
			r.first, r.second = s, r.first
		case s.precedes(r.second):
			r.second = s
		}
	}
	return r.first
}

// Next returns the next entry, which is valid until the next call, or nil if the last Refresh saw no more.
func (r *Reader) Next() *Entry {
	for s := r.earliest(); s != nil; s = r.earliest() {
		err := s.read(&s.head, &r.entry)
		s.next, s.hasHead = s.next+1, false
		if r.entry.Len() == 0 {
			r.report(Damage{s.path, 1, errors.Join(errors.New("an entry has no fields"), err)})
			continue
		}
		if err != nil {
			r.report(Damage{s.path, 0, err})
		}
		return &r.entry
	}
	return nil
}

// Position returns where the reader is. It is nil while a cursor has yet to be found.
func (r *Reader) Position() Position {
	if r.start.Position == nil && r.start.After != nil && len(r.sources) == 0 {
		return nil
	}
	p := Position{}
	maps.Copy(p, r.start.Position) // its files may not be there yet
	for _, s := range r.sources {
		p[s.id] = s.next
	}
	return p
}

// Close closes the files.
func (r *Reader) Close() {
	for _, s := range r.sources {
		s.close()
	}
}
