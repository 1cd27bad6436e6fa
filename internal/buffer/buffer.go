// Package buffer holds encoded events until their output has taken them.
//
// A [Buffer] sorts events into chunks by key, flushes each when it is full or
// due, retries, and tells sources through a [Receipt] when their events are
// safe. It sends from memory, and writes to disk only what must be there.
package buffer

import (
	"container/heap"
	"context"
	"sync"
	"sync/atomic"
	"time"
)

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

// SetPolicy applies a configuration, and lets flushes begin. Those under way finish with the old one.
func (b *Buffer) SetPolicy(p *Policy) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p.resolve(b.dir != "")
	b.policy, b.retry, b.stopped = p, retry{}, false
	for _, c := range b.stage {
		c.due = c.created
		if c.key.HasTime == p.ByTime && c.key.encoding == p.Primary.Encoding {
			c.due = p.dueTime(c.key, c.created)
		}
	}
	heap.Init(&b.stage)
	b.schedule()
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
	c.finished = true
	b.size -= c.size
	b.chunks--
	delete(b.writer.dirty, c)
	c.users++
	b.leave(c)
}

func (b *Buffer) leave(c *chunk) {
	c.users--
	if c.users > 0 || !c.finished {
		return
	}
	b.evict(c, len(c.pieces))
	releaseAll(c.receipts, c.failure)
	c.receipts = nil
	if c.failure == nil && (c.stored > 0 || c.foreign != nil) {
		b.remove(c)
	}
}
