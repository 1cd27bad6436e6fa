package spooldir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/runnel-log/runnel/lib/safefile"
)

// saveEvery is the least time between two saves of the position. A crash repeats what was read since the last.
const saveEvery = 500 * time.Millisecond

// A reading is one pass over a file. Once it has a receipt, only settle changes it.
type reading struct {
	file
	safe   int64 // the offset up to which all events are acknowledged
	failed bool
}

// A receipt stands for a block that was emitted or, if it has no result, for the end of a reading.
type receipt struct {
	*reading
	offset   int64 // after the block
	result   chan error
	complete bool // the reading has reached the end of its file
}

// settle takes the receipts in their order, until there are no more.
func (s *source) settle() {
	saved := time.Now()
	for r := range s.unsettled {
		if r.result == nil {
			s.conclude(r)
			continue
		}
		if err := <-r.result; err != nil && !r.failed {
			s.env.Log().Error("cannot store the events of a file; they will be read again", "path", s.path(r.file), "error", err)
			r.failed = true
		}
		if r.failed {
			continue
		}
		r.safe = r.offset
		if r.safe < r.size && time.Since(saved) >= saveEvery {
			s.save(r.reading)
			saved = time.Now()
		}
	}
}

func (s *source) conclude(r *receipt) {
	if r.complete && !r.failed {
		s.retire(r.file)
		return
	}
	if r.safe > 0 {
		s.save(r.reading)
	}
	s.note(r.file, interrupted, r.safe)
}

func (s *source) save(r *reading) {
	if err := s.tracker.save(r.file, r.safe); err != nil {
		s.env.Log().Warn("cannot save the position, so a restart would repeat events", "error", err)
	}
}

// retire renames, marks or deletes a file whose events are safe, unless it has changed since.
func (s *source) retire(f file) {
	info, err := os.Stat(s.path(f))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case identify(info) != f.identity:
		s.env.Log().Warn("a file changed while it was read, so it is read again from its start; move only finished files into spoolDir", "path", s.path(f))
	case s.Delete == "immediate":
		err = os.Remove(s.path(f))
	case s.Tracking == "tracker_dir":
		err = s.mark(f)
	default:
		err = s.rename(s.path(f))
	}
	if err != nil {
		s.env.Log().Error("cannot mark a file as read, so a restart would repeat it", "error", err)
		s.note(f, stuck, f.size)
		return
	}
	s.tracker.clear(f)
	s.forget(f)
}

func (s *source) mark(f file) error {
	marker := filepath.Join(s.TrackerDir, f.name+s.Suffix)
	if err := safefile.MkdirAll(filepath.Dir(marker), s.env.System().DirPermission); err != nil {
		return err
	}
	return os.WriteFile(marker, nil, s.env.System().FilePermission)
}

// rename adds the suffix, after a number if an earlier file of the same name has been read.
func (s *source) rename(path string) error {
	for n, name := 1, path+s.Suffix; ; n++ {
		if _, err := os.Lstat(name); err != nil {
			return os.Rename(path, name)
		}
		name = fmt.Sprint(path, ".", n, s.Suffix)
	}
}
