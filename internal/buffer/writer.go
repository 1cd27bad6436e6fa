package buffer

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const fileSuffix = ".chunk"

// writer is the state of a buffer's work on its disk. The work is done in rounds,
// one at a time, so that all who wait during one round share the next one's syncs.
type writer struct {
	dirty                  map[*chunk]struct{} // chunks with a writeBy or a syncBy
	resident               map[*chunk]struct{} // chunks with memory
	garbage                []string            // files to remove
	next                   time.Time           // the earliest writeBy or syncBy
	running                bool
	rounds, finishedRounds int
	err                    error // of the last round
	retryAt                time.Time
	senders                gathering
}

// A gathering lets the senders that one round answered join the next with those who came meanwhile.
// Otherwise they would take turns in halves, at twice the number of syncs. A lone sender never waits.
type gathering struct {
	waiting, served, expected int
	until                     time.Time
	rushed                    bool // somebody needs the next round now
}

func (g *gathering) beginRound() { *g = gathering{served: g.waiting} }

func (g *gathering) endRound(now time.Time) {
	const patience = time.Millisecond
	g.expected, g.until = g.served+g.waiting, now.Add(patience)
}

func (g *gathering) incomplete() bool { return g.waiting < g.expected && !g.rushed }

func (b *Buffer) pathOf(c *chunk) string { return filepath.Join(b.dir, c.id+fileSuffix) }

// persist asks for c to be written and synced by the given times, of which a zero one asks nothing.
func (b *Buffer) persist(c *chunk, writeBy, syncBy time.Time) {
	if c.writeBy.IsZero() && c.syncBy.IsZero() {
		b.writer.dirty[c] = struct{}{}
	}
	c.writeBy, c.syncBy = earlier(c.writeBy, writeBy), earlier(c.syncBy, syncBy)
	b.writer.next = earlier(b.writer.next, earlier(writeBy, syncBy))
}

func (b *Buffer) remove(c *chunk) {
	if c.foreign != nil {
		b.writer.garbage = append(b.writer.garbage, c.foreign.path, c.foreign.path+".meta")
	} else {
		b.writer.garbage = append(b.writer.garbage, b.pathOf(c))
	}
	b.startWriter(time.Now())
}

func (w *writer) dueAt() time.Time {
	if w.next.IsZero() {
		return never
	}
	if w.senders.incomplete() {
		return later(later(w.next, w.retryAt), w.senders.until)
	}
	return later(w.next, w.retryAt)
}

func (b *Buffer) startWriter(now time.Time) {
	switch w := &b.writer; {
	case w.running:
	case len(w.garbage) > 0 || !w.dueAt().After(now):
		w.running = true
		go b.write()
	default:
		b.wakeAt(w.dueAt())
	}
}

func (b *Buffer) write() {
	b.mu.Lock()
	defer b.mu.Unlock()
	w := &b.writer
	for now := time.Now(); len(w.garbage) > 0 || !w.dueAt().After(now); now = time.Now() {
		jobs, garbage, p, desperate := b.takeJobs(now), w.garbage, b.policy, b.closing
		w.garbage = nil
		w.rounds++
		b.mu.Unlock()
		for _, path := range garbage {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				p.Log.Warn("cannot remove a delivered chunk, so it will be sent again", "error", err)
			}
		}
		b.runJobs(jobs, map[string]compression{"gzip": gzipped, "zstd": zstandard}[p.Compress], desperate)
		b.mu.Lock()
		w.finishedRounds++
		b.finishJobs(jobs)
	}
	w.running = false
	b.schedule()
}

func (b *Buffer) takeJobs(now time.Time) (jobs []job) {
	w := &b.writer
	if w.dueAt().After(now) {
		return nil
	}
	w.next = time.Time{}
	w.senders.beginRound()
	for c := range w.dirty {
		// What is due soon joins this round, or a thousand keys would each have their own.
		if due := earlier(c.writeBy, c.syncBy); due.After(now.Add(writeDelay)) {
			w.next = earlier(w.next, due)
			continue
		}
		j := job{chunk: c, keyID: c.key.ID, path: b.pathOf(c), at: c.stored, isNew: c.synced == 0}
		for _, p := range c.pieces {
			if p.written != p.filled {
				j.pieces = append(j.pieces, pieceJob{piece: p, frame: p.between(p.written, p.filled), upTo: p.filled})
			}
		}
		if c.rejecting == 0 && c.failure == nil {
			j.progress, c.progress = frame{count: c.count, data: c.progress}, nil
		}
		c.writeBy = time.Time{}
		j.sync = !c.syncBy.IsZero() && !c.syncBy.After(now.Add(writeDelay))
		if j.sync {
			c.syncBy, j.receipts = time.Time{}, len(c.receipts)
		}
		w.next = earlier(w.next, c.syncBy)
		if c.syncBy.IsZero() {
			delete(w.dirty, c)
		}
		c.users++
		jobs = append(jobs, j)
	}
	return jobs
}

func (b *Buffer) finishJobs(jobs []job) {
	w, now := &b.writer, time.Now()
	if len(jobs) > 0 {
		w.senders.endRound(now)
	}
	var failure error
	for _, j := range jobs {
		c := j.chunk
		if j.at > c.stored {
			c.stored = j.at
			for _, p := range j.pieces {
				p.piece.written, p.piece.fileEnd = p.upTo, p.fileEnd
			}
		}
		switch {
		case j.err != nil && !c.finished:
			failure = j.err
			b.persist(c, now, now)
		case j.err == nil && j.sync:
			c.synced = c.stored
			releaseAll(c.receipts[:j.receipts], nil)
			c.receipts = append(c.receipts[:0], c.receipts[j.receipts:]...)
		}
		b.persistProgress(c) // an attempt may have ended while the file was first being written
		b.shed(c, now)
		b.leave(c)
	}
	switch {
	case failure != nil:
		b.policy.Log.Error("cannot write the buffer; nothing is acknowledged until it is written or delivered", "error", failure)
		w.err, w.retryAt = failure, now.Add(syncDelay)
	case w.err != nil && len(jobs) > 0:
		b.policy.Log.Info("the buffer can be written again")
		w.err = nil
	}
	b.changed.Broadcast()
}
