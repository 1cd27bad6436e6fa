package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A turnstile bounds how many of one input's batches are under way at once. Each holds much more
// memory than the text that it is made of, and an input may have thousands of busy connections.
//
// It gives way when none of those inside comes out: they wait for a full buffer, which the others may not need.
type turnstile struct {
	once    sync.Once
	inside  chan struct{}
	left    atomic.Int64 // how many have come out
	stuckAt atomic.Int64 // left + 1, when it last gave way
}

// enter waits for a place, and reports whether it took one. Call leave if it did.
func (t *turnstile) enter() bool {
	const perCore, patience = 4, 100 * time.Millisecond
	t.once.Do(func() { t.inside = make(chan struct{}, perCore*runtime.GOMAXPROCS(0)) })
	select {
	case t.inside <- struct{}{}:
		return true
	default:
	}
	for seen := t.left.Load(); t.stuckAt.Load() != seen+1; seen = t.left.Load() {
		select {
		case t.inside <- struct{}{}:
			return true
		case <-time.After(patience):
			if t.left.Load() == seen {
				t.stuckAt.Store(seen + 1)
			}
		}
	}
	return false
}

func (t *turnstile) leave() {
	t.left.Add(1)
	<-t.inside
}
