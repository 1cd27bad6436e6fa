package hdfs

import (
	"context"
	"sync"
	"time"
)

// Reclaim takes a file from its writer, alive or not, and has it closed with all that was synced.
// It reports whether that is done. Call it until it is.
func (c *Client) Reclaim(ctx context.Context, path string) (closed bool, err error) {
	answer, err := c.call(ctx, "isFileClosed", about(path))
	if err == nil && !answer.bool(1) && c.recoveries.overdue(path) {
		if answer, err = c.call(ctx, "recoverLease", about(path).withText(2, c.name)); err == nil {
			c.recoveries.begin(path)
		}
	}
	if answer.bool(1) {
		c.recoveries.end(path)
	}
	return answer.bool(1), err
}

// Truncate shortens a closed file, and reports whether that is done. If not, wait with [Client.Reclaim].
func (c *Client) Truncate(ctx context.Context, path string, size int64) (done bool, err error) {
	answer, err := c.call(ctx, "truncate", about(path).withInt(2, size).withText(3, c.name))
	if err == nil && !answer.bool(1) {
		c.recoveries.begin(path)
	}
	return answer.bool(1), err
}

// recoveries holds the files whose last block the DataNodes are settling. Starting
// that again interrupts it, so each attempt gets twice as long as the one before.
type recoveries struct {
	mu     sync.Mutex
	byPath map[string]recovery
}

type recovery struct {
	began    time.Time
	patience time.Duration
}

const (
	firstPatience = 5 * time.Second
	lastPatience  = 2 * time.Minute // a DataNode may spend one on stopping a replica's writer
)

func (r *recoveries) begin(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byPath == nil {
		r.byPath = map[string]recovery{}
	}
	r.byPath[path] = recovery{time.Now(), min(max(2*r.byPath[path].patience, firstPatience), lastPatience)}
}

// overdue reports whether no recovery of a file is under way that may yet succeed.
func (r *recoveries) overdue(path string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.byPath[path].began) > r.byPath[path].patience
}

func (r *recoveries) end(path string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byPath, path)
}
