package buffer

import (
	"cmp"
	"container/heap"
	"errors"
	"math"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// ErrFull is the failure of events that meet a full buffer which is set to refuse them.
var ErrFull = errors.New("the buffer is full")

var errClosed = errors.New("the buffer has been closed")

// Refuses reports whether new events from a source should fail with [ErrFull].
// A source that can read them again waits instead, which comes to the same without doubles.
func (b *Buffer) Refuses(source plugin.Source, pending int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.policy.OverflowAction == "throw_exception" && source != plugin.Rereadable && b.full(pending+1)
}

// IsFull reports whether an append would have to wait or discard.
func (b *Buffer) IsFull() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.full(0)
}

func (b *Buffer) full(adding int) bool {
	return b.chunks > 0 && (b.size+int64(adding) > b.policy.totalSize || b.room() == 0) || b.chunks >= maxChunks
}

// An Appender says why it may not be made to wait for a full buffer.
type Appender interface {
	// Stopping reports whether it is handing over its last events. Call [Buffer.Nudge] when that becomes true.
	Stopping() bool
	// Rejected reports whether its events come out of a buffer, which they must never wait for.
	Rejected() bool
}

// Nudge makes those who wait in Append look again.
func (b *Buffer) Nudge() { b.wake() }

// Append takes over a load. It waits while the buffer is full, and holds r until the events are safe.
func (b *Buffer) Append(l *Load, r *Receipt, by Appender) {
	defer l.Release()
	runs, now := l.closedRuns(), time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	var c cursor
	for i := range len(runs) - 1 {
		run, end := &runs[i], &runs[i+1]
		c.key, c.tag, c.notes = run.key, run.tag, l.notes[run.noteAt:end.noteAt]
		c.data, c.beside = l.encoder.Bytes[run.dataAt:end.dataAt], l.beside[run.extraAt:end.extraAt]
		for len(c.notes) > 0 {
			if b.awaitRoom(int(c.notes[0].size), r.Source(), by) {
				now = time.Now()
			}
			if b.closed {
				r.Fail(errClosed)
				return
			}
			b.add(&c, r, now)
		}
	}
	if r.Source() == plugin.Waiting {
		b.writer.senders.waiting++
	}
	b.scheduleAt(now)
	b.awaitCapacity(r.Source(), by)
}

// awaitRoom reports whether it had to wait.
func (b *Buffer) awaitRoom(size int, source plugin.Source, by Appender) (waited bool) {
	for ; !b.closed && (b.reentering.Load() == 0 || !by.Rejected()); waited = true {
		action := b.policy.OverflowAction
		switch full := b.full(size); {
		case full && action == "drop_oldest_chunk":
			if !b.dropOldest() {
				return waited
			}
		case full && (action == "block" || source == plugin.Rereadable) && !by.Stopping():
			b.holdBack()
		case b.overdrawn() && (b.writer.err == nil || !by.Stopping()):
			b.mu.Unlock()
			b.pool.relieve()
			b.mu.Lock()
			if b.overdrawn() {
				b.awaitMemory()
			}
		default:
			return waited
		}
	}
	return waited
}

func (b *Buffer) overdrawn() bool {
	return b.dir != "" && b.pool.overdrawn() && b.memory-b.pinned > ownMemory
}

// awaitMemory waits for a flush or a spill. A flush that is slow is not waited for.
func (b *Buffer) awaitMemory() {
	impatience := time.AfterFunc(syncDelay, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.spill(true)
	})
	defer impatience.Stop()
	b.wait()
}

// add moves at least one event from the cursor, or seals the chunk that has no room for it.
func (b *Buffer) add(from *cursor, r *Receipt, now time.Time) {
	p, c := b.policy, b.byKey[from.key.ID]
	if c == nil {
		c = b.newChunk(from.key, now)
	}
	first := int64(from.notes[0].size)
	if c.count > 0 && c.size+first > p.chunkSize {
		b.seal(c)
		return
	}
	maxCount := math.MaxInt
	if p.ChunkLimitRecords > 0 {
		maxCount = max(p.ChunkLimitRecords-c.count, 1)
	}
	count, size := b.pieceFor(c, from).fill(from, min(maxCount, cmp.Or(b.room(), math.MaxInt)), int(max(first, min(p.chunkSize-c.size, p.totalSize-b.size))))
	c.count += count
	c.size += int64(size)
	b.size += int64(size)
	b.Accepted.Add(int64(count))
	b.secure(c, r, now)

	isFull := count == maxCount || len(from.notes) == 0 && c.size >= p.fullSize
	if isFull || len(from.notes) == 0 && p.FlushMode == "immediate" && p.Traits.WholeChunks {
		b.seal(c)
	}
}

func (b *Buffer) newChunk(k *key, now time.Time) *chunk {
	if k.Dialect != b.dialect {
		// Events that were encoded on a guess about the server must not be overtaken by later ones.
		b.dialect = k.Dialect
		b.sealAll()
	}
	if len(b.stage) >= maxStaged {
		b.seal(b.stage[0])
	}
	c := &chunk{id: newID(), key: k, created: now, due: b.policy.dueTime(k, now), measured: true}
	b.byKey[k.ID] = c
	heap.Push(&b.stage, c)
	b.chunks++
	return c
}

func (b *Buffer) pieceFor(c *chunk, from *cursor) *piece {
	if last := len(c.pieces) - 1; last >= 0 && c.pieces[last].room() >= from.nextSize() {
		return c.pieces[last]
	}
	p := newPiece(from.nextSize(), max(c.memory, min(from.restSize(), 2*int(min(b.policy.chunkSize, math.MaxInt32)))))
	c.pieces = append(c.pieces, p)
	b.charge(c, len(p.block))
	return p
}

// secure decides how the events just added to c become safe.
func (b *Buffer) secure(c *chunk, r *Receipt, now time.Time) {
	source, durable := r.Source(), b.policy.durable
	held := len(c.receipts) > 0 && c.receipts[len(c.receipts)-1] == r
	if r.ack.Done != nil && !held && (durable || source == plugin.Rereadable && !b.policy.Keep) {
		r.Hold()
		c.receipts = append(c.receipts, r)
	}
	switch {
	case !durable:
	case source == plugin.Waiting:
		b.persist(c, now, now)
	case source == plugin.Unrepeatable:
		b.persist(c, now.Add(writeDelay), now.Add(syncDelay))
	default:
		// A process that is killed again and again, soon after it starts, must still get ahead in its files.
		by := now.Add(min(syncDelay, firstSyncDelay+now.Sub(b.opened)/8))
		b.persist(c, by, by)
	}
}
