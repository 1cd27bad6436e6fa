package buffer

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

const longestRetryAfter = 10 * time.Minute

func (b *Buffer) startFlushes(now time.Time) {
	p := b.policy
	if p.Keep || b.stopped {
		return
	}
	threads := p.FlushThreadCount
	if b.retry.failing() {
		threads = 1
		if b.retry.next.After(now) {
			b.wakeAt(b.retry.next)
			return
		}
	}
	for len(b.flying) < threads {
		// One chunk is sealed for each that leaves, so a slow output gets full chunks and not many.
		if b.wantsStagedChunk(now) {
			b.seal(b.stage[0])
		}
		if len(b.queue) == 0 {
			if len(b.stage) > 0 {
				b.wakeAt(b.stage[0].due)
			}
			return
		}
		go b.flush(b.takeOff(b.dequeue()), !b.policy.secondaryTime(b.retry).After(now))
	}
}

// wantsStagedChunk reports whether the first staged chunk should join the queue. While the output fails, it goes on filling.
func (b *Buffer) wantsStagedChunk(now time.Time) bool {
	if len(b.queue) > 0 {
		return b.hasDue(now) && !b.retry.failing()
	}
	needsRoom := b.hurry > 0 || b.writer.err != nil
	return b.hasDue(now) || len(b.stage) > 0 && needsRoom
}

// takeOff starts an attempt on a chunk that has left the queue.
func (b *Buffer) takeOff(c *chunk) *attempt {
	c.inFlight = true
	c.users++
	b.pinned += c.memory
	b.policy.flushes.Add(1)
	b.flying[c] = time.Now()
	return &attempt{buffer: b, policy: b.policy, chunk: c, view: b.viewOf(c), wasFailing: b.retry.failing()}
}

// land ends an attempt. A chunk that is not done goes back to the front of the queue.
func (b *Buffer) land(a *attempt, done bool) {
	c := a.chunk
	c.inFlight = false
	b.pinned -= c.memory
	delete(b.flying, c)
	if done {
		b.finish(c)
	} else {
		at := slices.IndexFunc(b.queue, func(other *chunk) bool { return other.id > c.id })
		if at < 0 {
			at = len(b.queue)
		}
		b.queue = slices.Insert(b.queue, min(at, a.policy.FlushThreadCount-1), c)
		b.saveProgress(a)
	}
	b.leave(c)
	a.policy.flushes.Done()
	b.schedule()
}

// saveProgress notes in a chunk's file which events are done with, so that a restart does not send them again.
func (b *Buffer) saveProgress(a *attempt) {
	if c := a.chunk; a.settled > 0 && c.foreign == nil && b.dir != "" {
		c.progress = slices.Clone(c.settled)
		b.persistProgress(c)
	}
}

// persistProgress has c's progress written, once it has a file and the events that it rejected are safe.
func (b *Buffer) persistProgress(c *chunk) {
	if c.progress != nil && c.stored > 0 && c.rejecting == 0 && c.failure == nil && !c.finished {
		b.persist(c, time.Now(), time.Time{})
	}
}

func (b *Buffer) flush(a *attempt, useSecondary bool) {
	started := time.Now()
	err := a.open()
	if errors.Is(err, fs.ErrNotExist) {
		a.policy.Log.Error("a chunk's file has vanished", "error", err)
		a.view.fileSize = 0
		err = a.open()
	}
	if err == nil {
		err = a.run(useSecondary)
	}
	a.view.close()
	took := time.Since(started)
	b.WriteTime.Add(int64(took))
	if limit := a.policy.SlowFlush; limit > 0 && took > limit {
		b.SlowWrites.Add(1)
		a.policy.Log.Warn("buffer flush took longer time than slow_flush_log_threshold:", "elapsed_time", took.Seconds(), "slow_flush_log_threshold", limit.Seconds())
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case err == nil && b.retry.failing() && a.wasFailing:
		a.policy.Log.Warn("retry succeeded.", "chunk_id", a.chunk.id)
		b.retry = retry{}
	case err != nil && b.ctx.Err() == nil && a.policy == b.policy:
		b.noteFailure(a, err)
	}
	b.notePace(a.view.count, took, err)
	b.land(a, err == nil)
}

func (b *Buffer) noteFailure(a *attempt, err error) {
	p, now := a.policy, time.Now()
	b.Retries.Add(1)
	if b.retry.failing() && !a.wasFailing {
		return // another flush met the same outage first
	}
	if a.settled > 0 {
		b.retry = retry{} // the server takes some events, so do not back off further
	}
	var atLeast time.Duration
	if delayed, ok := errors.AsType[*plugin.Delayed](err); ok {
		atLeast = min(delayed.Wait, longestRetryAfter)
	}
	b.retry = p.failed(b.retry, now, atLeast)
	b.retry.cause = err
	if !p.exhausted(b.retry, now) {
		p.Log.Warn("failed to flush the buffer.", "retry_times", b.retry.times, "next_retry_time", b.retry.next, "chunk", a.chunk.id, "error", err)
		return
	}
	p.Log.Error("the retry limit is reached, so the queued chunks are given up", "retry_times", b.retry.times, "chunks", len(b.queue)+1, "error", err)
	b.retry, a.chunk.doomed = retry{}, err
	for _, c := range b.queue {
		c.doomed = err
	}
}

// Flush makes every chunk due, and ends the pause before a retry.
func (b *Buffer) Flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sealAll()
	b.retry.next = time.Time{}
	b.schedule()
}
