// Package buffer holds encoded events until their output has taken them.
//
// A [Buffer] sorts events into chunks by key, flushes each when it is full or
// due, retries, and tells sources through a [Receipt] when their events are
// safe. It sends from memory, and writes to disk only what must be there.
package buffer

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// ErrFull is the failure of events that meet a full buffer which is set to refuse them.
var ErrFull = errors.New("the buffer is full")

var errClosed = errors.New("the buffer has been closed")

const (
	// syncDelay is the longest that an event stays off the disk, or unsynced, in a durable buffer.
	syncDelay = time.Second
	// firstSyncDelay is what syncDelay grows from after a start.
	firstSyncDelay = 200 * time.Millisecond
	// writeDelay groups the writes of events that exist nowhere else.
	writeDelay = 20 * time.Millisecond
	// ownMemory is what a buffer may hold even when others have used up the budget.
	ownMemory = 1 << 20
	// Each chunk costs memory and an inode, however small it is.
	maxStaged = 16 << 10
	maxChunks = 128 << 10
)

// A Buffer is the queue of one output.
type Buffer struct {
	Counters

	pool       *Pool
	dir        string // "" keeps everything in memory
	opened     time.Time
	ctx        context.Context
	cancel     context.CancelFunc
	partSize   atomic.Int64 // the most bytes that the server takes at once
	reentering atomic.Int32 // flushes that are handing rejected events to the router

	mu        sync.Mutex
	changed   sync.Cond
	policy    *Policy
	byKey     map[string]*chunk // the staged chunks, which still take events
	dialect   string            // of the newest of them
	stage     stage
	queue     []*chunk
	inFlight  int
	flying    map[*chunk]time.Time // when each took off
	rejecting int                  // batches of rejected events that are not yet safe
	chunks    int
	size      int64
	memory    int // of all chunks
	pinned    int // of those in flight
	retry     retry
	slack     int  // events that it may take beyond its capacity
	hurry     int  // callers that need room or an empty buffer: staged chunks are due at once
	closing   bool // the last write may use up the disk
	stopped   bool // no flush starts
	closed    bool
	timer     alarm
	writer    writer
}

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

// SetPolicy applies a configuration, and lets flushes begin. Those under way finish with the old one.
func (b *Buffer) SetPolicy(p *Policy) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p.resolve(b.dir != "")
	b.policy, b.retry, b.stopped = p, retry{}, false
	for _, c := range b.stage {
		if c.due = c.created; c.key.HasTime == p.ByTime && c.key.encoding == p.Primary.Encoding {
			c.due = p.dueTime(c.key, c.created)
		}
	}
	heap.Init(&b.stage)
	b.schedule()
}

// Refuses reports whether new events from a source should fail with [ErrFull].
// A source that can read them again waits instead, which comes to the same without doubles.
func (b *Buffer) Refuses(source plugin.Source, pending int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.policy.OverflowAction == "throw_exception" && source != plugin.Rereadable && b.full(pending+1)
}

// IsFull reports whether an append would have to wait or discard.
func (b *Buffer) IsFull() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.full(0)
}

func (b *Buffer) full(adding int) bool {
	return b.chunks > 0 && (b.size+int64(adding) > b.policy.totalSize || b.room() == 0) || b.chunks >= maxChunks
}

// An Appender says why it may not be made to wait for a full buffer.
type Appender interface {
	// Stopping reports whether it is handing over its last events. Call [Buffer.Nudge] when that becomes true.
	Stopping() bool
	// Rejected reports whether its events come out of a buffer, which they must never wait for.
	Rejected() bool
}

// Nudge makes those who wait in Append look again.
func (b *Buffer) Nudge() { b.wake() }

// Append takes over a load. It waits while the buffer is full, and holds r until the events are safe.
func (b *Buffer) Append(l *Load, r *Receipt, by Appender) {
	defer l.Release()
	runs, now := l.closedRuns(), time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	var c cursor
	for i := range len(runs) - 1 {
		run, end := &runs[i], &runs[i+1]
		c.key, c.tag, c.notes = run.key, run.tag, l.notes[run.noteAt:end.noteAt]
		c.data, c.beside = l.encoder.Bytes[run.dataAt:end.dataAt], l.beside[run.extraAt:end.extraAt]
		for len(c.notes) > 0 {
			if b.awaitRoom(int(c.notes[0].size), r.Source(), by) {
				now = time.Now()
			}
			if b.closed {
				r.Fail(errClosed)
				return
			}
			b.add(&c, r, now)
		}
	}
	if r.Source() == plugin.Waiting {
		b.writer.senders.waiting++
	}
	b.scheduleAt(now)
	b.awaitCapacity(r.Source(), by)
}

// awaitRoom reports whether it had to wait.
func (b *Buffer) awaitRoom(size int, source plugin.Source, by Appender) (waited bool) {
	for ; !b.closed && (b.reentering.Load() == 0 || !by.Rejected()); waited = true {
		action := b.policy.OverflowAction
		switch full := b.full(size); {
		case full && action == "drop_oldest_chunk":
			if !b.dropOldest() {
				return waited
			}
		case full && (action == "block" || source == plugin.Rereadable) && !by.Stopping():
			b.holdBack()
		case b.overdrawn() && (b.writer.err == nil || !by.Stopping()):
			b.mu.Unlock()
			b.pool.relieve()
			b.mu.Lock()
			if b.overdrawn() {
				b.awaitMemory()
			}
		default:
			return waited
		}
	}
	return waited
}

func (b *Buffer) overdrawn() bool {
	return b.dir != "" && b.pool.overdrawn() && b.memory-b.pinned > ownMemory
}

// awaitMemory waits for a flush or a spill. A flush that is slow is not waited for.
func (b *Buffer) awaitMemory() {
	impatience := time.AfterFunc(syncDelay, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.spill(true)
	})
	defer impatience.Stop()
	b.wait()
}

func (b *Buffer) wait() {
	b.dispatch(time.Now())
	b.changed.Wait()
}

// add moves at least one event from the cursor, or seals the chunk that has no room for it.
func (b *Buffer) add(from *cursor, r *Receipt, now time.Time) {
	p, c := b.policy, b.byKey[from.key.ID]
	if c == nil {
		c = b.newChunk(from.key, now)
	}
	first := int64(from.notes[0].size)
	if c.count > 0 && c.size+first > p.chunkSize {
		b.seal(c)
		return
	}
	maxCount := math.MaxInt
	if p.ChunkLimitRecords > 0 {
		maxCount = max(p.ChunkLimitRecords-c.count, 1)
	}
	count, size := b.pieceFor(c, from).fill(from, min(maxCount, cmp.Or(b.room(), math.MaxInt)), int(max(first, min(p.chunkSize-c.size, p.totalSize-b.size))))
	c.count, c.size, b.size = c.count+count, c.size+int64(size), b.size+int64(size)
	b.Accepted.Add(int64(count))
	b.secure(c, r, now)

	isFull := count == maxCount || len(from.notes) == 0 && c.size >= p.fullSize
	if isFull || len(from.notes) == 0 && p.FlushMode == "immediate" && p.Traits.WholeChunks {
		b.seal(c)
	}
}

func (b *Buffer) newChunk(k *key, now time.Time) *chunk {
	if k.Dialect != b.dialect {
		// Events that were encoded on a guess about the server must not be overtaken by later ones.
		b.dialect = k.Dialect
		b.sealAll()
	}
	if len(b.stage) >= maxStaged {
		b.seal(b.stage[0])
	}
	c := &chunk{id: newID(), key: k, created: now, due: b.policy.dueTime(k, now), measured: true}
	b.byKey[k.ID] = c
	heap.Push(&b.stage, c)
	b.chunks++
	return c
}

func (b *Buffer) pieceFor(c *chunk, from *cursor) *piece {
	if last := len(c.pieces) - 1; last >= 0 && c.pieces[last].room() >= from.nextSize() {
		return c.pieces[last]
	}
	p := newPiece(from.nextSize(), max(c.memory, min(from.restSize(), 2*int(min(b.policy.chunkSize, math.MaxInt32)))))
	c.pieces = append(c.pieces, p)
	b.charge(c, len(p.block))
	return p
}

func (b *Buffer) charge(c *chunk, bytes int) {
	c.memory, b.memory = c.memory+bytes, b.memory+bytes
	b.pool.used.Add(int64(bytes))
	if c.memory > 0 {
		b.writer.resident[c] = struct{}{}
	} else {
		delete(b.writer.resident, c)
	}
}

// secure decides how the events just added to c become safe.
func (b *Buffer) secure(c *chunk, r *Receipt, now time.Time) {
	source, durable := r.Source(), b.policy.durable
	held := len(c.receipts) > 0 && c.receipts[len(c.receipts)-1] == r
	if r.ack.Done != nil && !held && (durable || source == plugin.Rereadable && !b.policy.Keep) {
		r.Hold()
		c.receipts = append(c.receipts, r)
	}
	switch {
	case !durable:
	case source == plugin.Waiting:
		b.persist(c, now, now)
	case source == plugin.Unrepeatable:
		b.persist(c, now.Add(writeDelay), now.Add(syncDelay))
	default:
		// A process that is killed again and again, soon after it starts, must still get ahead in its files.
		by := now.Add(min(syncDelay, firstSyncDelay+now.Sub(b.opened)/8))
		b.persist(c, by, by)
	}
}

// seal moves a staged chunk to the queue.
func (b *Buffer) seal(c *chunk) {
	heap.Remove(&b.stage, c.heapAt)
	delete(b.byKey, c.key.ID)
	b.queue = append(b.queue, c)
}

func (b *Buffer) hasDue(now time.Time) bool { return len(b.stage) > 0 && !b.stage[0].due.After(now) }

func (b *Buffer) sealAll() {
	for len(b.stage) > 0 {
		b.seal(b.stage[0])
	}
}

func (b *Buffer) dequeue() *chunk {
	c := b.queue[0]
	b.queue[0], b.queue = nil, b.queue[1:]
	return c
}

func (b *Buffer) dropOldest() bool {
	if len(b.queue) == 0 && len(b.stage) > 0 {
		b.seal(b.stage[0])
	}
	if len(b.queue) == 0 {
		return false
	}
	c := b.dequeue()
	if !c.measured {
		b.measureNow(c)
	}
	b.policy.Log.Warn("the buffer is full, so its oldest chunk is dropped", "chunk", c.id, "events", c.count)
	b.Dropped.Add(int64(c.count - c.settled.count()))
	b.finish(c)
	return true
}

// finish ends a chunk that is in no queue. Its receipts and its file go once nobody uses it.
func (b *Buffer) finish(c *chunk) {
	c.finished, b.size, b.chunks = true, b.size-c.size, b.chunks-1
	delete(b.writer.dirty, c)
	c.users++
	b.leave(c)
}

func (b *Buffer) leave(c *chunk) {
	if c.users--; c.users > 0 || !c.finished {
		return
	}
	b.evict(c, len(c.pieces))
	releaseAll(c.receipts, c.failure)
	c.receipts = nil
	if c.failure == nil && (c.stored > 0 || c.foreign != nil) {
		b.remove(c)
	}
}

// evict frees the first n pieces of c.
func (b *Buffer) evict(c *chunk, n int) {
	for _, p := range c.pieces[:n] {
		c.evicted = p.fileEnd
		b.charge(c, -len(p.block))
		p.free()
	}
	c.pieces = append(c.pieces[:0], c.pieces[n:]...)
	b.changed.Broadcast()
}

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
