package follow

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	clockTick  = 10 * time.Millisecond // of the clock that stamps files on a local disk
	clockSlack = 2 * time.Second       // how far the time on any file may lag
)

// A listing is the content of a folder. It serves all the searches of one round of the loop.
type listing struct {
	dir     string
	status  status
	isRacy  bool     // the folder changed so lately that another change may leave its time the same
	names   []string // sorted
	byInode map[uint64]string
}

// A sibling is a regular file in the folder of a followed one.
type sibling struct {
	path string
	status
}

func (s sibling) name() string { return filepath.Base(s.path) }

func byAge(a, b *file) int { return cmp.Compare(a.modified, b.modified) }

func (f *Follower) list(dir string) (*listing, error) {
	if l := f.listings[dir]; l != nil {
		return l, nil
	}
	l := &listing{dir: dir}
	h, err := openHandle(dir)
	if err == nil {
		defer h.Close()
		l.status, l.isRacy = h.status, time.Since(time.Unix(0, h.modified)).Abs() < clockTick
		l.names, err = h.Readdirnames(-1)
	}
	if err != nil && !isAbsent(err) && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	slices.Sort(l.names)
	f.listings[dir] = l
	return l, nil
}

// isCurrent reports whether the folder has stayed as it was listed.
func (l *listing) isCurrent() bool {
	now, _ := stat(l.dir)
	return now == l.status && !l.isRacy || l.names == nil
}

func (l *listing) sibling(name string) (sibling, bool) {
	path := filepath.Join(l.dir, name)
	now, err := statusOf(os.Lstat(path))
	return sibling{path, now}, err == nil && now.mode.IsRegular()
}

// related returns the other files whose names start like original, oldest first.
func (l *listing) related(original string) []sibling {
	var found []sibling
	for _, separator := range separators {
		prefix := stem(original) + string(separator)
		from, _ := slices.BinarySearch(l.names, prefix)
		for _, name := range l.names[from:] {
			if !strings.HasPrefix(name, prefix) {
				break
			}
			if name == original {
				continue
			}
			if s, ok := l.sibling(name); ok {
				found = append(found, s)
			}
		}
	}
	slices.SortFunc(found, func(a, b sibling) int {
		return cmp.Or(cmp.Compare(a.modified, b.modified), olderName(a.name(), b.name(), original))
	})
	return found
}

// withInode returns the path of the file with that inode, or "".
func (l *listing) withInode(inode uint64) string {
	if l.byInode == nil {
		l.byInode = make(map[uint64]string, len(l.names))
		for _, name := range l.names {
			if s, ok := l.sibling(name); ok {
				l.byInode[s.inode] = s.path
			}
		}
	}
	return l.byInode[inode]
}

// openIf returns the file at path if accept does.
func openIf(path string, accept func(*handle) (bool, error)) (*handle, error) {
	h, err := openHandle(path)
	if isAbsent(err) || errors.Is(err, fs.ErrPermission) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if ok, err := accept(h); !ok || err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// locate looks beside its old place for a file that is missing: first for the file itself, then for a copy.
func (f *Follower) locate(x *file) error {
	l, err := f.list(filepath.Dir(x.home))
	if err != nil {
		return err
	}
	siblings := l.related(filepath.Base(x.home))
	for _, search := range []func(*file, *listing, []sibling) (bool, error){f.findRenamed, f.findCopy, f.findShortCopy} {
		if found, err := search(x, l, siblings); err != nil {
			return err
		} else if found {
			x.lastSign, x.searched = time.Now(), x.next.offset
			return f.measure(x)
		}
	}
	x.missing.lessen(l.isCurrent(), time.Now().Add(f.tuning.recheck))
	if !x.missing.remains() {
		f.giveUp(x, "it was deleted, compressed, moved away or truncated before it was read")
	}
	return nil
}

func (f *Follower) findRenamed(x *file, l *listing, siblings []sibling) (bool, error) {
	if x.inode == 0 {
		return false, nil
	}
	var path string
	if i := slices.IndexFunc(siblings, func(s sibling) bool { return x.is(s.node) }); i >= 0 {
		path = siblings[i].path
	} else {
		path = l.withInode(x.inode)
	}
	for _, path := range []string{path, x.where} {
		h, err := openIf(path, func(h *handle) (bool, error) {
			owner, err := f.owner(h, path)
			return owner == x, err
		})
		if h != nil {
			f.attach(x, h, path)
		}
		if h != nil || err != nil {
			return h != nil, err
		}
	}
	return false, nil
}

// findCopy prefers the files that look like the work of a recent rotation to those, like a backup, that do not.
func (f *Follower) findCopy(x *file, _ *listing, siblings []sibling) (bool, error) {
	siblings = slices.Concat(recentlyRotated(x, siblings), siblings)
	return f.attachFirst(x, siblings, func(h *handle) (bool, error) { return f.scratch.continues(h, x) })
}

// findShortCopy finds a copy that lacks lines which were read from the original just before its truncation.
func (f *Follower) findShortCopy(x *file, l *listing, siblings []sibling) (bool, error) {
	if !l.isCurrent() && x.missing.left > 1 {
		return false, nil
	}
	var end mark
	found, err := f.attachFirst(x, recentlyRotated(x, siblings), func(h *handle) (bool, error) {
		same, err := f.scratch.hasHead(h, x.head)
		same = same && h.size < x.next.offset && !f.scratch.isCopyOf(h, x.trail.path)
		if same {
			end, err = f.scratch.markAt(h, x.head, h.size)
		}
		return same, err
	})
	if found {
		x.next = end
		if x.acked.offset > end.offset {
			x.acked = end
		}
	}
	return found, err
}

func recentlyRotated(x *file, siblings []sibling) []sibling {
	original := filepath.Base(x.home)
	return slices.DeleteFunc(slices.Clone(siblings), func(s sibling) bool {
		return s.modified < x.trail.since || !hasSuffixOn(s.name(), original) && !hasInfixOn(s.name(), original)
	})
}

// attachFirst lets the first of siblings that fits, and is not known as another file, stand for x.
func (f *Follower) attachFirst(x *file, siblings []sibling, fits func(*handle) (bool, error)) (bool, error) {
	if x.head.length == 0 {
		return false, nil
	}
	for _, s := range siblings {
		h, err := openIf(s.path, func(h *handle) (bool, error) {
			if owner, err := f.owner(h, s.path); owner != nil && owner != x || err != nil {
				return false, err
			}
			return fits(h)
		})
		if h != nil {
			f.attach(x, h, s.path)
		}
		if h != nil || err != nil {
			return h != nil, err
		}
	}
	return false, nil
}

// generations returns the files beside t's path that are named as its rotations are, and were written since t began.
// A name like app-1.log may well be another log's, so it counts only if one of t's own files was given such a name.
func (f *Follower) generations(t *trail, l *listing) []sibling {
	original := filepath.Base(t.target)
	siblings := l.related(original)
	infixed := slices.ContainsFunc(siblings, func(s sibling) bool {
		return hasInfixOn(s.name(), original) &&
			slices.ContainsFunc(f.byInode[s.inode], func(x *file) bool { return x.trail == t && (!x.finished || x.next.offset > 0) })
	})
	return slices.DeleteFunc(siblings, func(s sibling) bool {
		return s.modified < t.since || !hasSuffixOn(s.name(), original) && (!infixed || !hasInfixOn(s.name(), original))
	})
}

// passOver remembers the rotated files that were there before t, if they are too recent for their times to show it.
func (f *Follower) passOver(t *trail) {
	l, err := f.list(filepath.Dir(t.target))
	if err != nil {
		return
	}
	for _, s := range f.generations(t, l) {
		if len(f.byInode[s.inode]) > 0 {
			continue
		}
		x := &file{trail: t, home: t.target, modified: s.modified}
		f.setNode(x, s.node)
		x.finished = true
		t.past = append(t.past, x)
	}
}

// findUnseen takes on the generations that came and went between two looks at t's path,
// and the finished ones that were written to again.
func (f *Follower) findUnseen(t *trail) error {
	l, err := f.list(filepath.Dir(t.target))
	if err != nil {
		return err
	}
	for _, s := range f.generations(t, l) {
		var x *file
		h, err := openIf(s.path, func(h *handle) (ok bool, err error) {
			x, err = f.unseen(t, h, s.path)
			return x != nil, err
		})
		if err != nil {
			return err
		}
		if h == nil {
			continue
		}
		if !f.isAsReviewed(t) { // then h may be the live file's copy
			h.Close()
			t.doubt.raise()
			t.doubt.due = time.Now().Add(f.tuning.recheck)
			return nil
		}
		f.unlist(x)
		t.files = slices.Insert(t.files, len(t.retired()), x)
		f.attach(x, h, s.path)
		f.Log.Info("reading a rotated file", "path", t.path, "file", s.path)
		if err := f.measure(x); err != nil {
			return err
		}
		f.spareDescriptors(t)
	}
	t.glance = false
	if t.doubt.isDue(time.Now()) {
		t.doubt.lessen(l.isCurrent(), time.Now().Add(f.tuning.recheck))
	}
	return nil
}

// unseen returns the file that h is, if it holds lines of t's that nothing is about to read.
func (f *Follower) unseen(t *trail, h *handle, path string) (*file, error) {
	x, err := f.owner(h, path)
	switch {
	case err != nil:
		return nil, err
	case x == nil:
	case x.trail == t && x.finished && x.next.offset > 0 && h.size > x.next.offset:
		return x, nil
	default:
		return nil, nil
	}
	if t.live == nil {
		if _, err := stat(t.path); err == nil {
			return nil, nil // the file at the path is another trail's, and so are its generations
		}
	}
	// With no sign of a rotation, only a file that holds what was read from the live one can have come from it.
	if !t.doubt.remains() {
		if t.live == nil || t.live.next.offset <= t.live.head.at {
			return nil, nil
		}
		if same, err := f.scratch.hasSeam(h, t.live); !same {
			return nil, err
		}
	}
	if first, err := f.scratch.growHead(h, head{}, f.Newline); first.length == 0 || f.scratch.isCopyOf(h, t.path) {
		return nil, err
	}
	return &file{trail: t, home: t.target}, nil
}

// isAsReviewed reports whether t's path still holds what it did at the last review.
func (f *Follower) isAsReviewed(t *trail) bool {
	if t.live == nil {
		return true
	}
	h, _ := openIf(t.path, func(h *handle) (bool, error) {
		same, err := f.scratch.continues(h, t.live)
		return same && t.live.is(h.node), err
	})
	if h != nil {
		h.Close()
	}
	return h != nil
}
