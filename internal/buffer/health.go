package buffer

import (
	"errors"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// stalledWrite is how long a write takes before a full buffer is blamed on it.
const stalledWrite = 20 * time.Second

// describeHealth adds to s how old the buffer's events are, and what holds them up.
func (b *Buffer) describeHealth(s *plugin.BufferStatus) {
	earliest := func(t *time.Time, other time.Time) {
		if t.IsZero() || other.Before(*t) {
			*t = other
		}
	}
	for _, chunks := range [][]*chunk{b.stage, b.queue} {
		for _, c := range chunks {
			earliest(&s.Oldest, c.created)
		}
	}
	for c, since := range b.flying {
		earliest(&s.Oldest, c.created)
		earliest(&s.WritingSince, since)
	}
	if len(b.stage) > 0 && b.stage[0].due.Before(never) {
		s.NextFlush = b.stage[0].due
	}
	s.SlowWrites, s.Failure, s.DiskFailure = b.SlowWrites.Load(), b.retry.cause, b.writer.err
	// A buffer in front of a busy server fills up all the time, and it stops an event short of its limit.
	stalled := b.retry.failing() || !s.WritingSince.IsZero() && time.Since(s.WritingSince) > stalledWrite
	s.Full = stalled && (b.hurry > 0 || b.full(int(b.policy.totalSize/100)))
}

// Failure returns why the target's last write failed as a whole, or nil if it did not.
func (t *Target) Failure() error {
	if err := t.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (t *Target) noteOutcome(err error) {
	if _, partial := errors.AsType[plugin.Partial](err); err != nil && !partial {
		t.failure.Store(new(err))
	} else if t.failure.Load() != nil {
		t.failure.Store(nil)
	}
}
