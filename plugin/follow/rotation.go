package follow

import (
	"errors"
	"path/filepath"
	"slices"
	"time"
)

// maxPast is how many finished files a trail remembers.
const maxPast = 16

// inspect brings t up to date with the disk, and queues it for a turn.
func (f *Follower) inspect(t *trail) {
	err := f.review(t)
	if err == nil && t.live == nil {
		err = f.adopt(t)
		if t.live != nil && len(t.files) > 1 {
			err = f.review(t) // the old file's last lines may have come before the new one's first
		}
	}
	if t.isNew { // no generation can have gone by yet
		t.isNew, t.doubt = false, doubt{}
	}
	if err == nil && (t.glance || t.doubt.isDue(time.Now())) && !t.hasMissing() {
		err = f.findUnseen(t)
	}
	f.report(t, err)
	f.spareDescriptors(t)
	f.enqueue(t)
}

// report logs a trouble once, and has t looked at again until it ends.
func (f *Follower) report(t *trail, err error) {
	if err == nil {
		t.trouble = ""
		return
	}
	if t.trouble != err.Error() {
		t.trouble = err.Error()
		f.Log.Warn("cannot read a file; it will be tried again", "path", t.path, "error", err)
	}
	t.seen = status{}
	f.wake(t, time.Now().Add(f.tuning.poll))
}

// review checks the files that t has. The newest comes first, so that whatever
// was written to the others before its present content is seen too.
func (f *Follower) review(t *trail) error {
	if t.live != nil {
		if err := f.reviewLive(t); err != nil {
			return err
		}
	}
	for _, x := range t.retired() {
		if x.handle == nil && x.head.length == 0 && x.next.offset == 0 {
			f.forgetBlank(x)
			continue
		}
		if !x.missing.remains() {
			if there, err := f.examine(x); err != nil {
				return err
			} else if !there {
				x.missing.raise()
			}
		}
		if x.missing.isDue(time.Now()) {
			if err := f.locate(x); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Follower) reviewLive(t *trail) error {
	x := t.live
	now, err := stat(t.path)
	if err != nil && !isAbsent(err) {
		return err
	}
	if err == nil && x.is(now.node) {
		if x.handle == nil {
			x.where = t.path
		}
		there, err := f.examine(x)
		x.where = t.target
		if there || err != nil {
			t.seen = now
			return err
		}
	}
	f.Log.Info("detected rotation", "path", t.path)
	f.counts.Rotated++
	f.retire(t)
	t.doubt.raise()
	return nil
}

// forgetBlank drops a closed file that had no line, since nothing tells it from another that gets its
// inode. If it has lines by now or before its wait is over, it is found as an unseen generation.
func (f *Follower) forgetBlank(x *file) {
	t := x.trail
	f.forget(x)
	t.doubt.raise()
	f.after(f.RotateWait, func() {
		t.doubt.raise()
		f.wake(t, time.Now())
	})
}

func (f *Follower) retire(t *trail) {
	x := t.live
	x.lastSign, x.pinned = time.Now(), x.handle != nil
	t.live, t.seen, f.dirty = nil, status{}, true
}

// examine opens x if need be, and notes its size. It reports false if x is no longer where it was.
func (f *Follower) examine(x *file) (bool, error) {
	if x.handle == nil {
		h, err := openHandle(x.where)
		if isAbsent(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if !x.is(h.node) {
			h.Close()
			return false, nil
		}
		f.attach(x, h, x.where)
	} else if err := x.handle.update(); err != nil {
		f.closeFile(x)
		return false, err
	}
	same, err := f.scratch.continues(x.handle, x)
	if !same {
		f.closeFile(x)
		if err == nil {
			f.setNode(x, node{}) // the inode holds other text now; only a copy can stand for x
		}
		return false, err
	}
	return true, f.measure(x)
}

// measure takes x's size and head from its handle.
func (f *Follower) measure(x *file) error {
	h := x.handle
	if h.size != x.size {
		x.lastSign = time.Now()
	}
	x.size, x.modified = h.size, h.modified
	if x.searched > x.size {
		x.searched = x.next.offset
	}
	grown, err := f.scratch.growHead(h, x.head, f.Newline)
	if err != nil || x.head.length > 0 {
		x.head = grown
		return err
	}
	// Nothing was known of the content so far, so it could have been copied and truncated unseen.
	if x.isLive() && !x.trail.doubt.remains() || grown.length > 0 {
		x.trail.doubt.raise()
	}
	if grown.length == 0 {
		x.startAt(mark{})
		return nil
	}
	start, err := f.scratch.markAt(h, grown, max(x.next.offset, grown.at))
	if err == nil {
		x.head, f.dirty = grown, true
		x.startAt(start)
	}
	return err
}

var errIrregular = errors.New("it is not a regular file")

// adopt starts on the file at t's path, unless it has a reader already.
func (f *Follower) adopt(t *trail) error {
	now, err := stat(t.path)
	if err != nil && !isAbsent(err) {
		return err
	}
	f.place(t)
	if err != nil || now.mode.IsDir() || !f.Finder.Matches(t.path) {
		t.seen = now
		return nil
	}
	if !now.mode.IsRegular() {
		return errIrregular
	}
	h, err := openHandle(t.path)
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return err
	}
	x, err := f.claim(t, h)
	if x == nil {
		h.Close()
		t.seen = status{}
		return err
	}
	x.trail, x.home, t.lastUsed = t, t.target, time.Time{}
	t.files = append(t.files, x)
	t.live = x
	t.seen = h.status
	f.dirty = true
	f.attach(x, h, t.target)
	f.Log.Info("following tail of a file", "path", t.path)
	return f.measure(x)
}

// claim returns the file, new or known, that h is for t. It returns nil if h belongs to another trail for now.
func (f *Follower) claim(t *trail, h *handle) (*file, error) {
	x, err := f.owner(h, t.target)
	if x == nil && err == nil && !f.isFirstSight(t) {
		if f.mayBeCopy(t, h) {
			return nil, nil
		}
		x, err = f.owner(h, t.target)
	}
	switch {
	case err != nil:
		return nil, err
	case x == nil:
	case x.finished && x.next.offset == 0: // it was only ever passed over
		f.forget(x)
	case x.finished, x.trail == t:
		f.unlist(x)
		return x, nil
	default:
		if !x.isLive() {
			x.where = t.target
		}
		return nil, nil
	}
	x = new(file)
	if f.isFirstSight(t) && !f.FromHead {
		x.next.offset, err = f.lastLineEnd(h)
	}
	if err != nil {
		return nil, err
	}
	return x, nil
}

// isFirstSight reports whether t is being looked at for the first time, at a start with nothing to go on.
func (f *Follower) isFirstSight(t *trail) bool { return t.isNew && f.started.IsZero() }

// owner returns the known file that h, which was found at path, is; or nil.
func (f *Follower) owner(h *handle, path string) (*file, error) {
	for _, x := range f.byInode[h.inode] {
		if !x.is(h.node) {
			continue
		}
		if x.isLive() {
			if now, _ := stat(x.trail.path); now.node == h.node {
				return x, nil
			}
		}
		if same, err := f.recognises(x, h, path); err != nil {
			return nil, err
		} else if same {
			return x, nil
		}
	}
	return nil, nil
}

// recognises tells x from a later file that was given its inode.
func (f *Follower) recognises(x *file, h *handle, path string) (bool, error) {
	switch {
	case x.finished && x.next.offset == 0:
		return x.modified == h.modified, nil
	case x.handle != nil, x.head.length > 0:
	case x.next.offset == 0, !isRelated(filepath.Base(path), filepath.Base(x.home)):
		return false, nil
	}
	return f.scratch.continues(h, x)
}

// mayBeCopy reports whether h, at t's path, could be the copy that a rotation makes of another trail's
// file. If that was truncated already, its trail takes h over, which the caller has to check.
func (f *Follower) mayBeCopy(t *trail, h *handle) bool {
	for _, other := range f.originalsOf(t.target) {
		if f.scratch.isCopyOf(h, other.path) {
			return true
		}
		err := f.review(other)
		f.spareDescriptors(other)
		f.wake(other, time.Now()) // to act on what the review found
		if err == nil && other.hasMissing() {
			f.wake(t, time.Now().Add(f.tuning.recheck))
			return true
		}
	}
	return false
}

// lastLineEnd returns the end of h, or the start of a line that is just being written there.
func (f *Follower) lastLineEnd(h *handle) (int64, error) {
	buf := f.scratch[:]
	for end := f.Newline.align(h.size); end > 0; end -= headSize {
		if h.size-end > int64(f.MaxLine)+blockSize {
			return h.size, nil
		}
		from := max(0, end-headSize)
		data, err := h.read(buf[:end-from], from)
		if length := f.Newline.LastEnd(data); length > 0 || err != nil {
			return from + int64(length), err
		}
	}
	return 0, nil
}

// finish lets go of a file that was read and acknowledged to its end.
func (f *Follower) finish(x *file) {
	t := x.trail
	if x.head.length == 0 {
		f.forget(x)
	} else {
		f.unlist(x)
		f.closeFile(x)
		f.remember(x)
	}
	for _, heir := range f.byPlace[x.where] {
		if heir != t {
			f.wake(heir, time.Now())
		}
	}
}

func (f *Follower) remember(x *file) {
	t := x.trail
	x.finished = true
	t.past = append(t.past, x)
	for len(t.past) > maxPast && !t.doubt.remains() {
		oldest := slices.MinFunc(t.past, byAge)
		t.since = max(t.since, oldest.modified+1)
		f.forget(oldest)
	}
}

// giveUp forgets a file that is out of reach, and counts what is known to be lost with it.
func (f *Follower) giveUp(x *file, why string) {
	if unread := x.size - x.next.offset; unread > 0 {
		f.countLost(x.trail, unread, why)
	} else if x.lastSign.Before(f.started) && x.head.length > 0 {
		f.Log.Warn("a file went away during the stop; any lines that were added to it are out of reach", "path", x.trail.path)
	}
	f.forget(x)
}

func (f *Follower) countLost(t *trail, bytes int64, why string) {
	f.Log.Warn("part of a file was lost", "path", t.path, "bytes", bytes, "reason", why)
	f.counts.LostBytes += bytes
	f.CountDropped(1)
}

// limitDeleted keeps deleted files from filling the disk while nothing can be read from them.
func (f *Follower) limitDeleted(deleted []*file) {
	f.counts.DeletedBytes = 0
	for _, x := range deleted {
		f.counts.DeletedBytes += x.size
	}
	slices.SortFunc(deleted, byAge)
	for _, x := range deleted {
		stalled := time.Since(x.trail.lastTurn) > f.tuning.stall && time.Since(x.lastSign) > f.tuning.stall
		if stalled && f.counts.DeletedBytes > f.tuning.maxDeleted {
			f.counts.DeletedBytes -= x.size
			f.giveUp(x, "it was deleted while the output was stalled, and such files took too much of the disk")
		}
	}
}
