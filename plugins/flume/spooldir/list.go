package spooldir

import (
	"cmp"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/lib/regex"
)

// An identity tells the versions of a file apart.
type identity struct {
	inode          uint64
	size, modified int64 // in bytes, and in nanoseconds since the epoch
}

func identify(info fs.FileInfo) identity {
	return identity{info.Sys().(*syscall.Stat_t).Ino, info.Size(), info.ModTime().UnixNano()}
}

// list returns the files to read, in their order.
func (s *source) list() (files []file) {
	// A file that is under way now may be retired while the folder is read, so this comes first.
	s.mu.Lock()
	known := maps.Clone(s.known)
	s.mu.Unlock()
	var begun []file
	complete := s.walk(".", func(name string) {
		p, isKnown := known[name]
		if p.stage == underWay {
			return
		}
		info, err := os.Stat(filepath.Join(s.root, name))
		if err != nil || !info.Mode().IsRegular() {
			return
		}
		delete(known, name)
		switch f := (file{name, identify(info)}); {
		case !isKnown || p.identity != f.identity:
			files = append(files, f)
		case p.stage != setAside:
			begun = append(begun, f)
		}
	})
	for name, p := range known {
		if complete && p.stage != underWay {
			s.forget(file{name: name})
		}
	}
	s.arrange(files)
	return append(begun, files...)
}

func (s *source) arrange(files []file) {
	if s.Order == "random" {
		rand.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
		return
	}
	slices.SortFunc(files, func(a, b file) int {
		byAge := cmp.Compare(a.modified/int64(time.Millisecond), b.modified/int64(time.Millisecond))
		if s.Order == "youngest" {
			byAge = -byAge
		}
		return cmp.Or(byAge, strings.Compare(filepath.Base(a.name), filepath.Base(b.name)))
	})
}

// walk calls visit for the names in dir that are to be read, and reports whether it saw them all.
func (s *source) walk(dir string, visit func(name string)) (complete bool) {
	entries, err := os.ReadDir(filepath.Join(s.root, dir))
	if err != nil {
		s.env.Log().Warn("cannot list a folder of spoolDir", "error", err)
	}
	marked, markErr := s.markers(dir)
	if markErr != nil {
		s.env.Log().Warn("cannot tell which files have been read", "error", markErr)
		return false
	}
	complete = err == nil
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."), s.Ignore != nil && matches(s.Ignore, name):
		case entry.IsDir():
			if s.Recursive {
				complete = s.walk(filepath.Join(dir, name), visit) && complete
			}
		case !strings.HasSuffix(name, s.Suffix) && !marked[name] && (s.Include == nil || matches(s.Include, name)):
			visit(filepath.Join(dir, name))
		}
	}
	return complete
}

// markers returns the names in dir that trackerDir has a marker for.
func (s *source) markers(dir string) (marked map[string]bool, err error) {
	if s.Tracking != "tracker_dir" {
		return nil, nil
	}
	entries, err := os.ReadDir(filepath.Join(s.TrackerDir, dir))
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	marked = make(map[string]bool, len(entries))
	for _, entry := range entries {
		if name, isMarker := strings.CutSuffix(entry.Name(), s.Suffix); isMarker {
			marked[name] = true
		}
	}
	return marked, nil
}

func matches(pattern *regex.Java, name string) bool {
	found, _ := pattern.MatchWhole([]byte(name)) // one that is given up does not match
	return found
}
