package buffer

import (
	"context"
	"math"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// held returns the number of events in the buffer, leaving out recovered chunks that have yet to be counted.
func (c *Counters) held() int64 {
	return c.Accepted.Load() + c.Recovered.Load() - c.Delivered.Load() - c.Rejected.Load() - c.Dropped.Load()
}

// room returns how many more events the capacity allows.
func (b *Buffer) room() int {
	switch capacity := b.policy.Traits.Capacity; {
	case capacity == 0:
		return math.MaxInt
	case b.chunks == 0:
		return capacity
	default:
		return max(capacity-int(b.held()), 0)
	}
}

// AppendIfRoom encodes and adds events for as long as room comes within the buffer's patience, and returns how many
// it took. It does not wait for an output that is failing, and nobody learns when these events are safe.
func (b *Buffer) AppendIfRoom(t *Target, events []event.Event) (taken int) {
	receipt := NewReceipt(plugin.Ack{})
	defer receipt.Release(nil)
	for taken < len(events) {
		n := min(b.roomSoon(), len(events)-taken)
		if n == 0 {
			break
		}
		load := t.NewLoad()
		load.Encode(events[taken:taken+n], false)
		b.Append(load, receipt, impatient{})
		taken += n
	}
	return taken
}

func (b *Buffer) roomSoon() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.full(0) {
		ctx, cancel := context.WithTimeout(b.ctx, b.policy.Traits.Patience)
		defer cancel()
		if b.await(ctx, func() bool { return !b.full(0) || b.retry.failing() }); b.full(0) {
			return 0
		}
	}
	return b.room()
}

// impatient is an [Appender] that overfills a buffer rather than wait for it.
type impatient struct{}

func (impatient) Stopping() bool { return true }
func (impatient) Rejected() bool { return false }
