package buffer

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultMemory is how much memory the buffers of one process share.
const DefaultMemory = 8 << 20

// A Pool is what the buffers of one process share: their memory and their disk.
type Pool struct {
	// Memory is the budget. What exceeds it waits for a flush that is under way, or goes to disk.
	Memory int64
	// Sync makes a file or a folder durable. Tests replace it to learn what a power cut would spare.
	Sync func(*os.File) error

	used    atomic.Int64
	mu      sync.Mutex
	buffers map[*Buffer]struct{}
}

// NewPool returns a pool with the default budget.
func NewPool() *Pool {
	return &Pool{Memory: DefaultMemory, Sync: (*os.File).Sync, buffers: map[*Buffer]struct{}{}}
}

func (p *Pool) overdrawn() bool { return p.used.Load() > p.Memory }

func (p *Pool) join(b *Buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.buffers[b] = struct{}{}
}

func (p *Pool) leave(b *Buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.buffers, b)
}

// relieve has the buffers move to disk what no flush is about to take. The caller holds no buffer's lock.
func (p *Pool) relieve() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for b := range p.buffers {
		b.mu.Lock()
		b.spill(false)
		b.mu.Unlock()
	}
}

// SyncFolder makes the names in a folder durable.
func (p *Pool) SyncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return p.Sync(folder)
}

// spill frees the memory of chunks by moving them to disk. Unless all is set, it
// prefers to have chunks leave, which is cheaper.
func (b *Buffer) spill(all bool) {
	now := time.Now()
	leaving := len(b.flying) > 0 && (len(b.queue) > 0 || b.hasDue(now))
	if !all && !b.retry.failing() && (leaving || b.sealLargest()) {
		b.scheduleAt(now)
		return
	}
	if b.dir == "" {
		return
	}
	for c := range b.writer.resident {
		if !c.inFlight && !c.finished {
			c.spill = true
			b.persist(c, now, now.Add(syncDelay))
		}
	}
	b.scheduleAt(now)
}

// sealLargest ends a chunk early, if nobody sees where chunks end and one is worth a write of its own.
func (b *Buffer) sealLargest() bool {
	const worthAWrite = 256 << 10
	if p := b.policy; p.Keep || b.stopped || p.Traits.WholeChunks || p.FlushMode == "lazy" || len(b.stage) == 0 {
		return false
	}
	largest := slices.MaxFunc(b.stage, func(a, b *chunk) int { return cmp.Compare(a.memory, b.memory) })
	if largest.memory >= worthAWrite {
		b.seal(largest)
	}
	return !largest.staged()
}

// shed frees what is on disk, unless it will soon be sent.
func (b *Buffer) shed(c *chunk, now time.Time) {
	const soon = 5 * time.Second
	sentSoon := !b.policy.Keep && !b.retry.failing() && (!c.staged() || c.due.Before(now.Add(soon)))
	if c.inFlight || sentSoon && !c.spill {
		return
	}
	n := 0
	for n < len(c.pieces) && c.pieces[n].written == c.pieces[n].filled {
		n++
	}
	c.spill = false
	b.evict(c, n)
}

func (b *Buffer) charge(c *chunk, bytes int) {
	c.memory += bytes
	b.memory += bytes
	b.pool.used.Add(int64(bytes))
	if c.memory > 0 {
		b.writer.resident[c] = struct{}{}
	} else {
		delete(b.writer.resident, c)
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
