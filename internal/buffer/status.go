package buffer

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// Counters count events since the process started.
type Counters struct {
	Accepted  atomic.Int64
	Recovered atomic.Int64 // found on disk
	Delivered atomic.Int64
	Rejected  atomic.Int64 // handed to Policy.Reject
	Dropped   atomic.Int64
	Writes    atomic.Int64 // chunks, not events
	Retries   atomic.Int64 // failed attempts
	WriteTime atomic.Int64 // nanoseconds

	SlowWrites atomic.Int64
}

// Status returns the present state.
func (b *Buffer) Status() plugin.BufferStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := plugin.BufferStatus{
		Events:    b.held(),
		Recovered: b.Recovered.Load(), StagedChunks: len(b.stage), QueuedChunks: b.chunks - len(b.stage), Limit: b.policy.totalSize,
		Capacity: int64(b.policy.Traits.Capacity),
		Writes:   b.Writes.Load(), WriteTime: time.Duration(b.WriteTime.Load()), Retries: b.Retries.Load(),
		FailingSince: b.retry.since, NextRetry: b.retry.next, RetryTimes: b.retry.times,
	}
	for _, c := range slices.Concat(b.stage, b.queue) {
		if c.staged() {
			s.StagedBytes += c.size
		}
		if c.key != nil && c.key.HasTime {
			s.Timekeys = append(s.Timekeys, c.key.Time)
		}
	}
	b.describeHealth(&s)
	slices.Sort(s.Timekeys)
	s.QueuedBytes, s.Timekeys = b.size-s.StagedBytes, slices.Compact(s.Timekeys)
	return s
}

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
	s.SlowWrites = b.SlowWrites.Load()
	s.Failure = b.retry.cause
	s.DiskFailure = b.writer.err
	// A buffer in front of a busy server fills up all the time, and it stops an event short of its limit.
	stalled := b.retry.failing() || !s.WritingSince.IsZero() && time.Since(s.WritingSince) > stalledWrite
	s.Full = stalled && (b.hurry > 0 || b.full(int(b.policy.totalSize/100)))
}
