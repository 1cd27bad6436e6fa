package buffer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/runnel-log/runnel/lib/safefile"
)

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
			needed += uint64(len(p.frame.data) + len(p.frame.index))
			if needed > free {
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
		err = cmp.Or(err, file.Close())
		if cap(*buf) <= maxKeptBytes {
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
