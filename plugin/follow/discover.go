package follow

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// pollsPerTick bounds the polling of files that are also watched, as it is only for filesystems that send no notices.
	pollsPerTick = 256
	// idleBeforeClose is how long a silent file keeps a descriptor that others could use.
	idleBeforeClose = time.Minute
	maxLinks        = 40
)

// scan asks the Finder for all paths, starts on the new ones and winds up those that no longer match.
func (f *Follower) scan() {
	began := time.Now()
	clear(f.realDirs)
	f.watcher.beginScan()
	paths, err := f.Finder.Find(func(dir string) { f.watcher.addSearched(f.realDir(dir), dir) })
	if err != nil && (f.scanFailure == nil || err.Error() != f.scanFailure.Error()) {
		f.Log.Warn("cannot list all files", "error", err)
	}
	f.scanFailure = err
	for _, path := range paths {
		if t := f.trails[path]; t == nil {
			f.inspect(f.startTrail(path))
		} else if f.NoPoll || t.live == nil {
			f.pollTrail(t)
		}
	}
	for path, t := range f.trails {
		if _, found := slices.BinarySearch(paths, path); !found && f.windUp(t) {
			continue
		}
		f.watch(t)
	}
	f.watcher.endScan()
	f.scanCost, f.scanned = time.Since(began), time.Now()
}

// scanSoon scans, but spends no more than a tenth of the time on it.
func (f *Follower) scanSoon() {
	if !f.scanPlanned {
		f.scanPlanned = true
		f.after(time.Until(f.scanned.Add(10*f.scanCost)), func() {
			f.scanPlanned = false
			f.scan()
		})
	}
}

func (f *Follower) addTrail(path string, since int64) *trail {
	f.lastSerial++
	t := &trail{path: path, since: since, serial: f.lastSerial}
	f.trails[path], f.dirty = t, true
	f.place(t)
	return t
}

// startTrail begins a trail for a path that was not known. If the path
// could have appeared a while ago, it may have been rotated since.
func (f *Follower) startTrail(path string) *trail {
	t := f.addTrail(path, 0)
	absentAt := time.Now()
	switch {
	case !f.lastRun.IsZero():
		absentAt = f.lastRun
	case !t.watched && !f.started.IsZero():
		absentAt = f.scanned
	default:
		t.isNew = true
	}
	t.since = absentAt.Add(-clockSlack).UnixNano()
	if t.isNew {
		f.passOver(t)
	}
	return t
}

// windUp deals with a trail that the Finder did not list, and reports whether it was dropped.
// It lingers, as the path may be between two files. One whose file still
// exists is kept, so that it goes on where it was if the file matches again.
func (f *Follower) windUp(t *trail) bool {
	if t.live != nil && !f.Finder.Matches(t.path) {
		f.retire(t)
		f.inspect(t)
	}
	f.pollTrail(t)
	if t.lastUsed.IsZero() || len(t.files) > 0 || len(t.pending) > 0 || len(t.open.spans) > 0 || t.sending {
		t.lastUsed = time.Now()
		return false
	}
	if time.Since(t.lastUsed) < f.tuning.linger || slices.ContainsFunc(t.past, func(x *file) bool { return x.is(t.seen.node) }) {
		return false
	}
	for len(t.past) > 0 {
		f.forget(t.past[0])
	}
	f.setPlaces(t, "", "")
	delete(f.trails, t.path)
	f.dirty = true
	return true
}

// place finds out where t's path leads, and watches both ends.
func (f *Follower) place(t *trail) {
	link := f.realPath(t.path)
	target := link
	for range maxLinks {
		next, err := os.Readlink(target)
		if err != nil {
			break
		}
		if !filepath.IsAbs(next) {
			next = filepath.Dir(target) + "/" + next
		}
		target = f.realPath(next)
	}
	if link != t.link || target != t.target {
		f.setPlaces(t, link, target)
	}
	f.watch(t)
}

func (f *Follower) setPlaces(t *trail, link, target string) {
	for _, old := range []string{t.link, t.target} {
		f.byPlace[old] = without(f.byPlace[old], t)
		if len(f.byPlace[old]) == 0 {
			delete(f.byPlace, old)
		}
	}
	t.link, t.target = link, target
	for _, place := range slices.Compact([]string{link, target}) {
		if place != "" {
			f.byPlace[place] = append(f.byPlace[place], t)
		}
	}
}

func (f *Follower) watch(t *trail) {
	t.watched = f.watcher.add(filepath.Dir(t.link))
	if t.target != t.link {
		t.watched = f.watcher.add(filepath.Dir(t.target)) && t.watched
	}
}

func (f *Follower) realPath(path string) string {
	dir, name := filepath.Split(path)
	if resolved := f.realDir(dir); len(resolved)+1 != len(dir) || resolved != dir[:len(resolved)] {
		return filepath.Join(resolved, name)
	}
	return path // which saves a copy for each file
}

// realDir returns dir as an absolute path without symbolic links.
func (f *Follower) realDir(dir string) string {
	resolved, known := f.realDirs[dir]
	if known {
		return resolved
	}
	absolute := dir
	if !filepath.IsAbs(dir) {
		here, _ := os.Getwd() // without it, no relative path can be opened either
		absolute = here + "/" + dir
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return filepath.Clean(absolute)
	}
	f.realDirs[dir] = resolved
	return resolved
}

// notice acts on one round of the kernel's notices.
func (f *Follower) notice(c changes) {
	if c.overflowed {
		f.scanSoon()
		f.pollAll()
	}
	affected := map[*trail]bool{}
	for _, path := range slices.Sorted(maps.Keys(c.paths)) {
		for _, t := range f.byPlace[path] {
			t.deaf, affected[t] = false, true
		}
		if len(f.byPlace[path]) > 0 && !c.paths[path] {
			continue
		}
		for _, t := range f.originalsOf(path) {
			t.glance, affected[t] = true, true
		}
		for _, spelt := range f.watcher.spellings(path) {
			if f.trails[spelt] == nil && f.Finder.Matches(spelt) && exists(spelt) {
				affected[f.startTrail(spelt)] = true
			}
		}
		if c.paths[path] && (f.watcher.dropped(path) || f.watcher.isSearched(filepath.Dir(path)) && isDir(path)) {
			f.scanSoon()
		}
	}
	for _, t := range slices.SortedFunc(maps.Keys(affected), func(a, b *trail) int { return a.serial - b.serial }) {
		f.inspect(t)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	now, _ := stat(path)
	return now.mode.IsDir()
}

// tick polls, and does the accounts.
func (f *Follower) tick() {
	f.ticks++
	rounds := 1 + len(f.trails)/pollsPerTick
	crowded := descriptors.Load() >= f.tuning.descriptors/2
	idleSince := time.Now().Add(-idleBeforeClose)
	var deleted []*file
	for _, t := range f.trails {
		if !t.watched || !f.NoPoll && (t.deaf || (t.serial+f.ticks)%rounds == 0) {
			t.deaf = f.pollTrail(t) || t.deaf
		}
		for _, x := range t.files {
			switch {
			case x.handle == nil:
			case x.handle.deleted:
				deleted = append(deleted, x)
			case crowded && x.isLive() && !x.hasUnread() && x.lastSign.Before(idleSince):
				f.closeFile(x)
			}
		}
	}
	f.limitDeleted(deleted)
	f.widen()
	f.publish()
}

// pollTrail inspects t if its path has changed, and reports whether it had.
func (f *Follower) pollTrail(t *trail) bool {
	now, _ := stat(t.path)
	changed := now != t.seen
	if changed {
		f.inspect(t)
	}
	return changed
}

func (f *Follower) pollAll() {
	for _, t := range f.trails {
		f.pollTrail(t)
	}
}
