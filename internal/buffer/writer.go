package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/runnel-log/runnel/lib/safefile"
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

// spill frees the memory of chunks by moving them to disk. Unless all is set, it
// prefers to have chunks leave, which is cheaper.
func (b *Buffer) spill(all bool) {
	now := time.Now()
	if !all && !b.retry.failing() && (b.inFlight > 0 && (len(b.queue) > 0 || b.hasDue(now)) || b.sealLargest()) {
		b.scheduleAt(now)
		return
	}
	if b.dir == "" {
		return
	}
	for c := range b.writer.resident {
		if !c.inFlight && !c.finished {
			c.spill = true
			b.persist(c, now, now.Add(syncDelay))
		}
	}
	b.scheduleAt(now)
}

// sealLargest ends a chunk early, if nobody sees where chunks end and one is worth a write of its own.
func (b *Buffer) sealLargest() bool {
	const worthAWrite = 256 << 10
	if p := b.policy; p.Keep || b.stopped || p.Traits.WholeChunks || p.FlushMode == "lazy" || len(b.stage) == 0 {
		return false
	}
	largest := slices.MaxFunc(b.stage, func(a, b *chunk) int { return cmp.Compare(a.memory, b.memory) })
	if largest.memory >= worthAWrite {
		b.seal(largest)
	}
	return !largest.staged()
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

// A job is one chunk's share of a round.
type job struct {
	chunk    *chunk
	keyID    string
	path     string
	at       int64 // where in the file to write
	pieces   []pieceJob
	progress frame
	sync     bool
	isNew    bool // the folder has never been synced with this file in it
	receipts int
	err      error
}

type pieceJob struct {
	piece   *piece
	frame   frame
	upTo    mark
	fileEnd int64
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
		if c.writeBy, j.sync = (time.Time{}), !c.syncBy.IsZero() && !c.syncBy.After(now.Add(writeDelay)); j.sync {
			c.syncBy, j.receipts = time.Time{}, len(c.receipts)
		}
		if w.next = earlier(w.next, c.syncBy); c.syncBy.IsZero() {
			delete(w.dirty, c)
		}
		c.users++
		jobs = append(jobs, j)
	}
	return jobs
}

func (b *Buffer) runJobs(jobs []job, method compression, desperate bool) {
	const parallel = 8 // a journalling file system merges syncs that overlap
	if len(jobs) == 0 {
		return
	}
	if !desperate {
		checkSpace(b.dir, jobs)
	}
	share := func(first int) {
		for i := first; i < len(jobs); i += parallel {
			if jobs[i].err == nil {
				jobs[i].err = b.runJob(&jobs[i], method)
			}
		}
	}
	var others sync.WaitGroup
	for first := 1; first < min(len(jobs), parallel); first++ {
		others.Go(func() { share(first) })
	}
	share(0)
	others.Wait()
	syncFolder := sync.OnceValue(func() error { return b.pool.SyncFolder(b.dir) })
	for i := range jobs {
		if j := &jobs[i]; j.err == nil && j.sync && j.isNew {
			j.err = syncFolder()
		}
	}
}

// checkSpace fails the jobs that the disk has no room for, the newest first, since positions wait for the oldest.
// It keeps a little of the disk free, for positions, for other programs and for a last spill at a stop.
func checkSpace(dir string, jobs []job) {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return // the write will tell
	}
	block := uint64(disk.Bsize) //nolint:unconvert,nolintlint // its type differs between systems
	free, needed := disk.Bavail*block, min(disk.Blocks*block/50, 128<<20)
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Compare(a.path, b.path) })
	for i, j := range jobs {
		for _, p := range j.pieces {
			if needed += uint64(len(p.frame.data) + len(p.frame.index)); needed > free {
				jobs[i].err = fmt.Errorf("the disk of %s has only %d KB free", dir, free>>10)
			}
		}
	}
}

var frameBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (b *Buffer) runJob(j *job, method compression) (err error) {
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) && j.at == 0 && safefile.MkdirAll(b.dir, 0o700) == nil {
		file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if err != nil {
		return err
	}
	buf, end := frameBuffers.Get().(*[]byte), j.at
	defer func() {
		if err != nil && j.at == 0 {
			_ = os.Remove(j.path) // if this fails too, the torn frame is found by its checksum
		} else if err != nil {
			_ = file.Truncate(j.at)
		}
		if err = cmp.Or(err, file.Close()); cap(*buf) <= maxKeptBytes {
			frameBuffers.Put(buf)
		}
	}()
	put := func(kind frameKind, f frame) error {
		*buf = appendFrame((*buf)[:0], kind, j.keyID, f, method)
		n, err := file.WriteAt(*buf, end)
		end += int64(n)
		return err
	}
	for i := range j.pieces {
		if err := put(kindEvents, j.pieces[i].frame); err != nil {
			return err
		}
		j.pieces[i].fileEnd = end
	}
	if j.progress.data != nil {
		err = put(kindSettled, j.progress)
	}
	if err == nil && j.sync {
		err = b.pool.Sync(file)
	}
	if err == nil {
		j.at = end
	}
	return err
}

// SyncFolder makes the names in a folder durable.
func (p *Pool) SyncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return p.Sync(folder)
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

// shed frees what is on disk, unless it will soon be sent.
func (b *Buffer) shed(c *chunk, now time.Time) {
	const soon = 5 * time.Second
	if c.inFlight || !c.spill && !b.policy.Keep && !b.retry.failing() && (!c.staged() || c.due.Before(now.Add(soon))) {
		return
	}
	n := 0
	for n < len(c.pieces) && c.pieces[n].written == c.pieces[n].filled {
		n++
	}
	c.spill = false
	b.evict(c, n)
}
