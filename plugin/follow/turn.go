package follow

import (
	"errors"
	"slices"
	"time"
)

// enqueue puts t in line for a turn. One that is sending gets its turn when that ends.
func (f *Follower) enqueue(t *trail) {
	f.planLook(t)
	if !t.queued && !t.sending {
		t.queued = true
		f.ready = append(f.ready, t)
	}
}

// planLook sets the time of t's next inspection, if it needs one that no notice would bring about.
func (f *Follower) planLook(t *trail) {
	if t.trouble != "" {
		return
	}
	if t.doubt.remains() && !t.hasMissing() {
		f.wake(t, t.doubt.due)
	}
	for _, x := range t.files {
		if x.missing.remains() {
			f.wake(t, x.missing.due)
		} else if !x.isLive() {
			f.wake(t, time.Now().Add(f.tuning.poll))
		}
	}
}

// wake has t inspected at the given time, unless it will be sooner.
func (f *Follower) wake(t *trail, at time.Time) {
	if now := time.Now(); at.Before(now) {
		at = now
	}
	if !t.wakeAt.IsZero() && !at.Before(t.wakeAt) {
		return
	}
	if t.timer != nil {
		t.timer.Stop()
	}
	t.wakeAt = at
	t.timer = f.after(time.Until(at), func() {
		t.wakeAt, t.timer = (time.Time{}), nil
		if f.trails[t.path] == t {
			f.inspect(t)
		}
	})
}

// takeTurns gives each waiting trail one turn, as long as there is room to send.
func (f *Follower) takeTurns() {
	for turns := len(f.ready); turns > 0 && f.hasRoom(); turns-- {
		t := f.ready[0]
		f.ready[0], f.ready, t.queued = nil, f.ready[1:], false
		d, err := f.turn(t)
		switch {
		case errors.Is(err, errChanged):
			if t.trouble == "" { // or else an inspection is planned, and one now would fail again
				f.inspect(t)
			}
		case err != nil:
			f.report(t, err)
		case d != nil:
			f.send(t, d)
		}
		f.spareDescriptors(t)
	}
	if len(f.ready) > 0 && f.hasRoom() {
		f.inbox.post(func() {})
	}
}

// turn does the most urgent thing that t has to do, and returns what is to be sent, if anything.
func (f *Follower) turn(t *trail) (*delivery, error) {
	now := time.Now()
	if t.hasMissing() {
		return nil, nil
	}
	if len(t.failed) > 0 {
		return f.retry(t, now)
	}
	if d, err := f.finishRetired(t, now); d != nil || err != nil {
		return d, err
	}
	if x := t.nextToRead(); x != nil {
		return f.read(t, x, now)
	}
	if len(t.files) == 0 && t.throttle != nil {
		t.throttle.Release()
		t.throttle = nil
	}
	if x := t.live; f.EndLineAfter > 0 && x != nil && x.size > x.next.offset && len(t.open.spans) == 0 {
		return f.endLine(t, x, now)
	}
	switch due := t.open.extended.Add(f.FlushAfter); {
	case len(t.open.spans) == 0, f.FlushAfter == 0 && len(t.files) > 0:
	case f.isStopping() || !now.Before(due):
		return t.open.close(t.open.data), nil
	default:
		f.wake(t, due)
	}
	return nil, nil
}

// endLine takes a last line that has waited long enough for its newline.
func (f *Follower) endLine(t *trail, x *file, now time.Time) (*delivery, error) {
	if due := t.open.extended.Add(f.EndLineAfter); now.Before(due) {
		f.wake(t, due)
		return nil, nil
	}
	if err := f.checkSize(x); err != nil {
		return nil, err
	}
	return f.readUnfinished(t, x)
}

// checkSize looks at x once more, as the turn may have been long in coming.
func (f *Follower) checkSize(x *file) error {
	size := x.size
	there, err := f.examine(x)
	if err == nil && (!there || x.size != size) {
		return errChanged
	}
	return err
}

// nextToRead returns the oldest file with something to read, but never breaks into a record whose rest is waiting.
func (t *trail) nextToRead() *file {
	if x := t.open.lastFile(); x != nil && x.hasUnread() && slices.Contains(t.files, x) {
		return x
	}
	if i := slices.IndexFunc(t.files, (*file).hasUnread); i >= 0 {
		return t.files[i]
	}
	return nil
}

func (f *Follower) read(t *trail, x *file, now time.Time) (*delivery, error) {
	if f.isTooLate(x, now) {
		return nil, nil
	}
	if slices.Index(t.files, x) < slices.Index(t.files, t.open.lastFile()) { // late lines do not continue a newer record
		return t.open.close(t.open.data), nil
	}
	limit := f.tuning.block
	if t.throttle == nil && f.NewThrottle != nil {
		t.throttle = f.NewThrottle(t.path)
	}
	if t.throttle != nil {
		allowed, wait := t.throttle.Allow(now)
		if allowed == 0 {
			f.counts.Throttled++
			f.wake(t, now.Add(wait))
			return nil, nil
		}
		limit = min(limit, allowed)
	}
	if err := f.reopen(x); err != nil {
		return nil, err
	}
	t.lastTurn = now
	d, err := f.readBlock(t, x, limit)
	if err == nil && d == nil {
		f.enqueue(t)
	} else if err != nil && !errors.Is(err, errChanged) {
		f.closeFile(x)
	}
	return d, err
}

func (f *Follower) reopen(x *file) error {
	if x.handle != nil {
		return nil
	}
	if x.isLive() {
		x.where = x.trail.path
	}
	there, err := f.examine(x)
	if !there && err == nil {
		return errChanged
	}
	return err
}

// finishRetired lets go of the files that have left the path, are read to the end and have been silent for long enough.
func (f *Follower) finishRetired(t *trail, now time.Time) (*delivery, error) {
	for _, x := range t.retired() {
		if due := x.lastSign.Add(f.RotateWait); now.Before(due) {
			f.wake(t, due)
			continue
		}
		isOpen := slices.ContainsFunc(t.open.spans, func(s span) bool { return s.file == x })
		if isOpen && f.FlushAfter == 0 && t.nextToRead() == nil {
			return t.open.close(t.open.data), nil
		}
		if x.hasUnread() || x.unacked > 0 {
			continue
		}
		if err := f.checkSize(x); err != nil {
			return nil, err
		}
		if x.size == x.next.offset {
			f.finish(x)
			continue
		}
		held := t.open
		t.open = openRecord{}
		d, err := f.readUnfinished(t, x)
		t.open = held
		return d, err
	}
	return nil, nil
}

func (f *Follower) retry(t *trail, now time.Time) (*delivery, error) {
	if f.isStopping() || now.Before(t.retryAt) {
		f.wake(t, t.retryAt)
		return nil, nil
	}
	d := t.failed[0]
	if err := f.readAgain(t, d); err != nil {
		return nil, err
	}
	t.failed = t.failed[1:]
	return d, nil
}
