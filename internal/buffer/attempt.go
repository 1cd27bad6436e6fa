package buffer

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// An attempt is one try at delivering what is left of a chunk. It runs without the buffer's lock.
type attempt struct {
	buffer     *Buffer
	policy     *Policy
	chunk      *chunk
	view       *view
	wasFailing bool

	settled  int           // events that this attempt is done with
	rejected map[int]error // those of them that have yet to be handed over
}

// run returns nil once every event is delivered, rejected or dropped.
func (a *attempt) run(useSecondary bool) error {
	p, cause := a.policy, a.chunk.doomed
	if a.view.count == 0 || useSecondary && cause == nil && a.deliver(p.Secondary) == nil {
		return nil
	}
	if cause == nil {
		if cause = a.deliverFirst(); !plugin.IsPermanent(cause) {
			return cause
		}
		p.Log.Warn("the output refuses a chunk for good", "chunk", a.chunk.id, "error", cause)
	}
	if p.Secondary != nil {
		err := a.deliver(p.Secondary)
		if err == nil || a.buffer.ctx.Err() != nil {
			return err
		}
		p.Log.Warn("the secondary output failed too", "chunk", a.chunk.id, "error", err)
	}
	if p.DisableChunkBackup {
		a.buffer.Dropped.Add(int64(a.view.count - a.chunk.settled.count()))
		return nil
	}
	return a.handOver(true, func(i int) error {
		if a.chunk.settled.has(i) {
			return nil
		}
		return cause
	})
}

func (a *attempt) deliverFirst() error {
	if a.policy.Dispatch != nil {
		return a.policy.Dispatch(a.buffer.ctx, a.deliver)
	}
	return a.deliver(a.policy.Primary)
}

func (a *attempt) deliver(t *Target) (err error) {
	ctx := a.buffer.ctx
	if n, ok := t.Output.(plugin.Negotiator); ok {
		if err := n.Negotiate(ctx); err != nil {
			t.noteOutcome(err)
			return err
		}
	}
	fits := a.isEncodedFor(t)
	for err = plugin.ErrTooLarge; errors.Is(err, plugin.ErrTooLarge); {
		if fits && a.chunk.settled == nil && a.view.size <= a.buffer.partSize.Load() {
			err = a.settle(t, write(ctx, t, a.view), a.view, nil)
		} else {
			err = a.deliverInParts(t, fits)
		}
	}
	if len(a.rejected) > 0 {
		rejected := a.rejected
		a.rejected = nil
		if failure := a.handOver(false, func(i int) error { return rejected[i] }); failure != nil {
			return failure
		}
	}
	return err
}

// isEncodedFor reports whether t can write the chunk's bytes as they are. As in Fluentd, formatted ones suit any output that formats.
func (a *attempt) isEncodedFor(t *Target) bool {
	k := a.view.key
	formatted := a.policy.Traits.Formatted && (k.encoding == a.policy.Primary.Encoding || k.encoding == fluentdFormatted)
	return k.encoding == t.Encoding && k.Dialect == t.dialect() || formatted && t.Output.Buffering().Traits.Formatted
}

// deliverInParts writes the events that are left, a part at a time, encoding them anew unless they fit as they are.
func (a *attempt) deliverInParts(t *Target, fits bool) error {
	load, batch := t.NewLoad(), event.NewBatch()
	defer load.Release()
	load.encoder.Again = a.view.key.encoding == t.Encoding
	var numbers []int // in the chunk, of the events in the load
	send := func() error {
		for p := range load.parts() {
			own := numbers[p.runs[0].noteAt:][:p.Len()]
			sum := sha256.Sum256(fmt.Append(nil, a.chunk.id, own[0], len(own)))
			p.id = hex.EncodeToString(sum[:16])
			if err := a.settle(t, write(a.buffer.ctx, t, p), p, own); err != nil {
				return err
			}
		}
		load.reset()
		numbers = numbers[:0]
		return nil
	}
	limit := min(a.buffer.partSize.Load(), wholeMemoryChunk)
	err := a.view.each(func(i int, e *entry) error {
		if a.chunk.settled.has(i) {
			return nil
		}
		if load.Len() > 0 && int64(load.Size()+len(e.bytes)) > limit {
			if err := send(); err != nil {
				return err
			}
		}
		if fits {
			load.addEntry(a.view.key, e)
		} else {
			batch.Reset()
			e.addTo(batch)
			if load.Encode(batch.Events, false) > 0 {
				a.reject(i, batch.Events[0].Err())
				return nil
			}
		}
		numbers = append(numbers, i)
		return nil
	})
	if err != nil {
		return err
	}
	return send()
}

// settle books the result of one write. numbers says which of the chunk's events it held; nil means all.
// It returns an error if some of them are left.
func (a *attempt) settle(t *Target, result error, c plugin.Chunk, numbers []int) (left error) {
	b := a.buffer
	failures, partial := errors.AsType[plugin.Partial](result)
	switch {
	case result == nil && numbers == nil:
		b.Writes.Add(1)
		b.Delivered.Add(int64(c.Len()))
		t.Written.Add(int64(c.Len()))
		return nil
	case errors.Is(result, plugin.ErrTooLarge) && c.Len() > 1:
		b.partSize.Store(min(b.partSize.Load(), c.Size()) / 2)
		a.policy.Log.Warn("the server refuses requests this large, so they will be smaller", "bytes", c.Size())
		return plugin.ErrTooLarge
	case errors.Is(result, plugin.ErrTooLarge):
		failures = plugin.Partial{{Err: plugin.Permanent(result)}}
	case result != nil && !partial:
		return result
	}
	b.Writes.Add(1)
	fates := make(map[int]error, len(failures))
	for _, f := range failures {
		fates[f.Index] = f.Err
	}
	again := 0
	for j := range c.Len() {
		i, fate := j, fates[j]
		if numbers != nil {
			i = numbers[j]
		}
		switch {
		case fate == nil:
			b.Delivered.Add(1)
			t.Written.Add(1)
			a.done(i)
		case errors.Is(fate, event.ErrDropped):
			b.Dropped.Add(1)
			a.done(i)
		case plugin.IsPermanent(fate):
			a.reject(i, fate)
		default:
			again++
			left = fate
		}
	}
	if left != nil {
		return fmt.Errorf("%d of %d events were turned away: %v", again, c.Len(), left) //nolint:errorlint // the cause is one event's, not the chunk's
	}
	return nil
}

func (a *attempt) done(i int) {
	a.chunk.settled.add(i)
	a.settled++
}

func (a *attempt) reject(i int, reason error) {
	if a.rejected == nil {
		a.rejected = map[int]error{}
	}
	a.rejected[i] = reason
	a.done(i)
}

// handOver gives the policy's Reject the events that have a reason.
func (a *attempt) handOver(final bool, reasonOf func(i int) error) error {
	b := a.buffer
	b.reentering.Add(1)
	defer b.reentering.Add(-1)
	b.mu.Lock()
	b.changed.Broadcast() // rejected events that wait for this buffer may be what it is about to wait for
	b.mu.Unlock()
	err := a.batches(func(i int, e *entry) (bool, error) { return final || e.flags&flagViaError != 0, reasonOf(i) },
		func(batch *event.Batch, final bool, done func(error)) {
			b.Rejected.Add(int64(len(batch.Events)))
			a.policy.Reject(batch, final, done)
		})
	if err != nil {
		a.chunk.settled, a.settled = nil, 0 // doubles are better than losing the rejected
	}
	return err
}

// batches gives back the events that pick finds a reason for, marked with it, in batches of one
// class. The chunk's file and receipts stay until take has called done for each batch.
func (a *attempt) batches(pick func(i int, e *entry) (class bool, reason error), take func(b *event.Batch, class bool, done func(error))) error {
	const mostEvents, mostBytes = 512, 1 << 20
	batch, size, class := event.NewBatch(), 0, false
	pass := func() {
		if len(batch.Events) > 0 {
			take(batch, class, a.buffer.awaitSafety(a.chunk))
			batch.Reset()
			size = 0
		}
	}
	err := a.view.each(func(i int, e *entry) error {
		if itsClass, reason := pick(i, e); reason != nil {
			if itsClass != class || len(batch.Events) >= mostEvents || size >= mostBytes {
				pass()
			}
			e.addTo(batch).Fail(reason)
			size += len(e.bytes)
			class = itsClass
		}
		return nil
	})
	pass()
	return err
}

// awaitSafety keeps c until the returned function is called. That may happen under the lock of any buffer.
func (b *Buffer) awaitSafety(c *chunk) func(error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c.users++
	c.rejecting++
	b.rejecting++
	return func(err error) {
		go func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			c.rejecting--
			b.rejecting--
			if err != nil {
				c.failure = err
			}
			b.persistProgress(c)
			b.leave(c)
			b.schedule()
		}()
	}
}
