package server

import (
	"sync"
	"sync/atomic"
)

// MaxBuffered is the memory for large, unfinished messages across all connections.
// Beyond it they are read one at a time, and the other senders are held back.
const MaxBuffered = 128 << 20

var largeBuffers = budget{limit: MaxBuffered}

// A budget bounds the sum of large buffers. If all that hold a part waited for
// more, none would finish; so one account at a time may exceed the limit.
type budget struct {
	limit int

	mu        sync.Mutex
	used      int
	overdrawn *account
	changed   chan struct{} // closed, if anyone waits, when memory comes back
}

// An account is one connection's share of a budget.
type account struct {
	budget  *budget
	cancel  <-chan struct{}
	charged atomic.Int64
}

// cost returns what a buffer of at least the given size counts for.
func cost(size int) int {
	if size <= largestFree {
		return 0
	}
	return 1 << sizeClass(size)
}

// charge waits until the account may have a buffer of the given size.
func (a *account) charge(size int) error {
	for cost(size) > 0 {
		changed := a.tryCharge(cost(size))
		if changed == nil {
			break
		}
		select {
		case <-changed:
		case <-a.cancel:
			return ErrStopped
		}
	}
	return nil
}

// tryCharge returns nil if it succeeds, and else what to wait for.
func (a *account) tryCharge(amount int) <-chan struct{} {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used+amount > b.limit {
		if b.overdrawn != nil && b.overdrawn != a {
			if b.changed == nil {
				b.changed = make(chan struct{})
			}
			return b.changed
		}
		b.overdrawn = a
	}
	b.used += amount
	a.charged.Add(int64(amount))
	return nil
}

// overdraw charges without waiting, for bytes that are in memory already.
func (a *account) overdraw(size int) { a.adjust(cost(size), false) }

// refund takes back a buffer whose content has moved to another.
func (a *account) refund(size int) { a.adjust(-cost(size), false) }

// settle takes back the buffer of a finished message, and gives the next account its turn.
func (a *account) settle(size int) { a.adjust(-cost(size), true) }

func (a *account) adjust(amount int, finished bool) {
	if amount == 0 {
		return
	}
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used += amount
	if left := a.charged.Add(int64(amount)); b.overdrawn == a && (finished || left == 0) {
		b.overdrawn = nil
	}
	if amount < 0 && b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}
