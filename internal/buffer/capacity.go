package buffer

import (
	"context"
	"math"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// held returns the number of events in the buffer, leaving out recovered chunks that have yet to be counted.
func (c *Counters) held() int64 { return c.entered() - c.left() }

func (c *Counters) entered() int64 { return c.Accepted.Load() + c.Recovered.Load() }
func (c *Counters) left() int64    { return c.Delivered.Load() + c.Rejected.Load() + c.Dropped.Load() }

// An output that syncs or waits for an answer pays for each write, so a small capacity would make it slow.
// While it keeps up, the buffer therefore takes more events. They still count as their sources':
// see [Buffer.awaitCapacity].
const (
	slackTime = 500 * time.Millisecond
	maxSlack  = 32 << 10
)

// notePace sets the slack to what the output writes in slackTime, going by one attempt.
func (b *Buffer) notePace(events int, took time.Duration, err error) {
	b.slack = 0
	if err == nil {
		b.slack = int(min(int64(events)*int64(slackTime)/int64(max(took, 1)), maxSlack))
	}
}

// room returns how many more events the capacity and the slack allow.
func (b *Buffer) room() int {
	switch capacity := b.policy.Traits.Capacity; {
	case capacity == 0:
		return math.MaxInt
	case b.chunks == 0:
		return capacity + b.slack
	default:
		return max(capacity+b.slack-int(b.held()), 0)
	}
}

// awaitCapacity holds an appender back until its last event is within the capacity, so that a crash loses no more
// answered events than that. A source that can read them again need not wait, as it is told only when they are safe.
func (b *Buffer) awaitCapacity(source plugin.Source, by Appender) {
	capacity := int64(b.policy.Traits.Capacity)
	if capacity == 0 || source == plugin.Rereadable || by.Rejected() {
		return
	}
	own := b.entered()
	for own-b.left() > capacity && b.chunks > 0 && !b.closed && !by.Stopping() {
		b.holdBack()
	}
}

// holdBack makes a source wait for a change in a buffer that is full.
func (b *Buffer) holdBack() {
	if b.retry.failing() || b.policy.Traits.Capacity == 0 || b.size >= b.policy.totalSize/2 { // a small capacity is reached all the time
		b.policy.Log.Warn("the buffer is full, so its sources wait", "bytes", b.size)
	}
	b.hurry++
	b.wait()
	b.hurry--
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
		b.hurry++
		defer func() { b.hurry-- }()
		b.await(ctx, func() bool { return !b.full(0) || b.retry.failing() })
		if b.full(0) {
			return 0
		}
	}
	return b.room()
}

// impatient is an [Appender] that overfills a buffer rather than wait for it.
type impatient struct{}

func (impatient) Stopping() bool { return true }
func (impatient) Rejected() bool { return false }
