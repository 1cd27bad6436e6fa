package buffer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Persist syncs every event to disk, whatever the buffer's type, and so releases every receipt.
func (b *Buffer) Persist(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.persistAll(ctx)
}

var errNoFolder = errors.New("there is no folder to keep the buffer in")

func (b *Buffer) persistAll(ctx context.Context) error {
	if b.dir == "" {
		return errNoFolder
	}
	w, now := &b.writer, time.Now()
	var pending []*chunk
	for _, set := range []map[*chunk]struct{}{w.resident, w.dirty} {
		for c := range set {
			if !c.finished {
				pending = append(pending, c)
			}
		}
	}
	for _, c := range pending {
		b.persist(c, now, now)
	}
	w.err, w.retryAt, w.senders.rushed = nil, time.Time{}, true
	// A round that is under way began too early to count. The one after it takes them all.
	last := w.rounds + 1
	b.await(ctx, func() bool { return w.finishedRounds >= last || !w.running })
	return cmp.Or(w.err, ctx.Err())
}

// Drain flushes until the buffer is empty, or ctx ends, or, unless it is patient, an attempt fails.
// It reports whether the buffer is empty.
func (b *Buffer) Drain(ctx context.Context, patient bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hurry++
	defer func() { b.hurry-- }()
	b.retry.next = time.Time{}
	failures := b.Retries.Load()
	b.await(ctx, func() bool { return b.chunks == 0 || !patient && b.Retries.Load() > failures })
	return b.chunks == 0
}

// Stop makes the last flushes that the policy asks for, and starts no more. Those under way get until ctx ends.
func (b *Buffer) Stop(ctx context.Context) {
	b.mu.Lock()
	flush := !b.stopped && (b.policy.flushesAtShutdown() || b.dir == "")
	b.mu.Unlock()
	// A stop may be cut short by a kill, so what is not delivered at once should be on disk by then.
	safety := time.AfterFunc(syncDelay, func() { _ = b.Persist(ctx) }) // Close reports a failure
	defer safety.Stop()
	if flush {
		b.Drain(ctx, false)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stopped = true
	b.await(ctx, func() bool { return len(b.flying) == 0 })
	b.cancel()
}

// Close writes what is left to disk and releases every receipt. It follows Stop,
// and gives up on flushes that have not returned when ctx ends.
func (b *Buffer) Close(ctx context.Context) error {
	defer b.pool.leave(b)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closing = true
	b.await(ctx, func() bool { return len(b.flying) == 0 && b.rejecting == 0 })
	err := b.persistAll(context.WithoutCancel(ctx))
	b.closed = true
	b.timer.timer.Stop()
	clear(b.writer.dirty)
	b.writer.next = time.Time{}
	b.await(context.WithoutCancel(ctx), func() bool { return !b.writer.running })

	unsaved := 0
	for c := range b.writer.resident {
		for _, p := range c.pieces {
			unsaved += p.filled.count - p.written.count
		}
		releaseAll(c.receipts, cmp.Or(err, errClosed))
		c.receipts = nil
		if c.users == 0 {
			b.evict(c, len(c.pieces))
		}
	}
	for _, c := range append(b.queue, b.stage...) {
		releaseAll(c.receipts, cmp.Or(err, errClosed))
		c.receipts = nil
	}
	if unsaved > 0 {
		b.Dropped.Add(int64(unsaved))
		return fmt.Errorf("%d events could be neither delivered nor saved: %w", unsaved, cmp.Or(err, errClosed))
	}
	return nil
}
