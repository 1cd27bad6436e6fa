package buffer

import (
	"os"
	"sync"
	"sync/atomic"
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
