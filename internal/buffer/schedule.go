package buffer

import (
	"context"
	"time"
)

// An alarm calls a function at the earliest of the times that it is set for. The buffer's lock guards it.
type alarm struct {
	timer *time.Timer
	at    time.Time
}

func (b *Buffer) wakeAt(at time.Time) {
	if a := &b.timer; !at.IsZero() && at.Before(never) && !b.closed && (a.at.IsZero() || at.Before(a.at)) {
		a.at = at
		a.timer.Reset(min(time.Until(at), time.Minute)) // time slices follow the wall clock, which may be set
	}
}

func (b *Buffer) wake() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timer.at = time.Time{}
	b.schedule()
}

// schedule starts whatever is due, after a change that waiters may care about.
func (b *Buffer) schedule() {
	b.scheduleAt(time.Now())
	b.changed.Broadcast()
}

func (b *Buffer) scheduleAt(now time.Time) {
	if !b.closed {
		b.dispatch(now)
	}
}

func (b *Buffer) dispatch(now time.Time) {
	b.startFlushes(now)
	b.startWriter(now)
}

func (b *Buffer) wait() {
	b.dispatch(time.Now())
	b.changed.Wait()
}

// await waits, under the buffer's lock, until done or until ctx ends.
func (b *Buffer) await(ctx context.Context, done func() bool) {
	defer context.AfterFunc(ctx, b.wake)()
	for b.schedule(); !done() && ctx.Err() == nil; {
		b.changed.Wait()
	}
}
