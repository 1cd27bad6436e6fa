package follow

import (
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// A watcher keeps the kernel's watches on folders. A nil *watcher watches nothing.
type watcher struct {
	notify *fsnotify.Watcher
	log    *slog.Logger
	dirs   map[string]*watchedDir // by real path
	warned bool
}

type watchedDir struct {
	active   bool
	wanted   bool     // since the last scan began
	searched []string // how the Finder spells it, if it looks there
}

// changes is one round of notices.
type changes struct {
	paths      map[string]bool // true if the name was made or removed, not just written to
	renamed    bool            // that is true of some
	notices    int
	overflowed bool
}

func newWatcher(log *slog.Logger) *watcher {
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		log.Warn("cannot watch folders; files will be polled", "error", err)
		return nil
	}
	return &watcher{notify: notify, log: log, dirs: map[string]*watchedDir{}}
}

func (w *watcher) close() {
	if w != nil {
		w.notify.Close()
	}
}

// add reports whether dir is now watched.
func (w *watcher) add(dir string) bool {
	if w == nil {
		return false
	}
	d := w.dirs[dir]
	if d == nil {
		d = new(watchedDir)
		w.dirs[dir] = d
	}
	if !d.wanted || !d.active { // asking again after each scan mends the watch on a folder that was replaced
		err := w.notify.Add(dir)
		d.wanted, d.active = true, err == nil
		if err != nil && !isAbsent(err) && !w.warned {
			w.warned = true
			w.log.Warn("cannot watch a folder; its files will be polled", "path", dir, "error", err)
		}
	}
	return d.active
}

func (w *watcher) addSearched(dir, spelling string) {
	if w.add(dir) && !slices.Contains(w.dirs[dir].searched, spelling) {
		w.dirs[dir].searched = append(w.dirs[dir].searched, spelling)
	}
}

func (w *watcher) isSearched(dir string) bool {
	return w.dirs[dir] != nil && len(w.dirs[dir].searched) > 0
}

// spellings returns the names under which the Finder could list the real path.
func (w *watcher) spellings(path string) []string {
	d := w.dirs[filepath.Dir(path)]
	if d == nil {
		return nil
	}
	var spelt []string
	for _, dir := range d.searched {
		if dir == "." {
			spelt = append(spelt, filepath.Base(path))
		}
		spelt = append(spelt, strings.TrimSuffix(dir, "/")+"/"+filepath.Base(path))
	}
	return spelt
}

// dropped notes that path was made or removed, and reports whether that ended a watch.
func (w *watcher) dropped(path string) bool {
	d := w.dirs[path]
	if d != nil {
		d.active = false
	}
	return d != nil
}

func (w *watcher) beginScan() {
	if w == nil {
		return
	}
	for _, d := range w.dirs {
		d.wanted, d.searched = false, d.searched[:0]
	}
}

func (w *watcher) endScan() {
	if w == nil {
		return
	}
	for dir, d := range w.dirs {
		if !d.wanted {
			_ = w.notify.Remove(dir) // it fails if the folder is gone, and the watch with it
			delete(w.dirs, dir)
		}
	}
}

// relay hands over notices in rounds until the watcher is closed. Between rounds it takes none, so the kernel merges them,
// and a writer does not wake us for each line. The pause grows while files are merely written to, round after round.
func (w *watcher) relay(pace time.Duration, handle func(changes)) {
	const (
		slowest = 5   // times the pace
		backlog = 200 // so many in a round mean that more are waiting
	)
	for pause := pace; ; {
		resumed := time.Now()
		c, open := w.collect()
		if !open {
			return
		}
		if steady := !c.renamed && time.Since(resumed) < slowest*pace; steady {
			pause = min(pause+pace, slowest*pace)
		} else {
			pause = pace
		}
		handle(c)
		if c.notices < backlog {
			time.Sleep(pause)
		}
	}
}

// collect waits for a notice, and takes those that follow at once. It reports false when the watcher is closed.
func (w *watcher) collect() (c changes, open bool) {
	const roundTime = time.Millisecond
	c.paths = map[string]bool{}
	for roundEnd := (<-chan time.Time)(nil); ; c.notices++ {
		select {
		case e, ok := <-w.notify.Events:
			if !ok {
				return c, false
			}
			path, renamed := filepath.Clean(e.Name), e.Has(fsnotify.Create|fsnotify.Remove|fsnotify.Rename)
			c.paths[path], c.renamed = c.paths[path] || renamed, c.renamed || renamed
		case _, ok := <-w.notify.Errors:
			if !ok {
				return c, false
			}
			c.overflowed = true
		case <-roundEnd:
			return c, true
		}
		if roundEnd == nil {
			roundEnd = time.After(roundTime)
		}
	}
}
