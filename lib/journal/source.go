package journal

import (
	"errors"
	"io/fs"
	"os"
)

// A source is a file with the reader's place in it.
type source struct {
	*file
	handle *os.File // nil once there can be nothing more to read
	info   fs.FileInfo
	path   string
	missed int // how many listings in a row have lacked it

	next    uint64 // the number of the next entry
	head    place  // that entry, if hasHead
	hasHead bool

	// As of the refresh before the last.
	nextBefore, settled uint64
	stalled             bool // until the next refresh
	warned              bool // of the stall
}

func openSource(path string) (*source, error) {
	handle, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &source{handle: handle, path: path}
	if s.info, err = handle.Stat(); err == nil {
		s.file, err = newFile(handle)
	}
	if err != nil {
		handle.Close()
		return nil, err
	}
	if s.state != stateOnline {
		s.settled = s.count
	}
	return s, nil
}

func (s *source) close() {
	if s.handle != nil {
		s.handle.Close()
		s.handle, s.buffers, s.arrays = nil, nil, nil
	}
}

// refresh looks for new entries, and lets go of what is not needed.
func (s *source) refresh() error {
	if s.state == stateArchived && s.next >= s.count {
		s.close()
	}
	if s.handle == nil {
		return nil
	}
	if s.next == s.nextBefore {
		s.buffers = nil
	}
	s.nextBefore, s.settled, s.stalled = s.next, s.count, false
	id := s.id
	err := s.readHeader()
	if s.id != id { // another file was copied over it
		s.next, s.settled, s.hasHead, s.arrays, s.buffers = 0, 0, false, nil, nil
	}
	return err
}

// ready reports whether there is a next entry, and reads its head. It passes over those that are damaged.
func (s *source) ready(report func(Damage)) bool {
	for !s.hasHead && !s.stalled && s.next < s.count {
		var err error
		s.head, err = s.peek(s.next)
		switch {
		case err == nil:
			s.hasHead, s.warned = true, false
		case s.next >= s.settled: // its writer may still be at work
			s.stalled = true
		case errors.Is(err, errCutShort) || errors.As(err, new(*fs.PathError)): // it may still be arriving, or its disk may recover
			if !s.warned {
				report(Damage{s.path, 0, err})
			}
			s.stalled, s.warned = true, true
		case errors.Is(err, errNoIndex):
			report(Damage{s.path, int(min(s.count-s.next, s.end/entryHead)), err})
			s.next = s.count
		default:
			report(Damage{s.path, 1, err})
			s.next++
		}
	}
	return s.hasHead
}

func (s *source) precedes(other *source) bool {
	return other == nil || s.head.compare(&other.head.Cursor) < 0
}
