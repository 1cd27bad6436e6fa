package joining

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"sync"

	"github.com/runnel-log/runnel/lib/safefile"
)

// A journal keeps entries, by the serial number of their message, in a file that it appends to and at times rewrites.
//
// After the header come frames: a CRC-32 of the rest, the entry's length, the serial number and the entry.
// An empty entry says that the message is gone.
type journal struct {
	path string
	log  *slog.Logger
	wake chan struct{}
	done chan error

	mu      sync.Mutex
	live    map[uint64][]byte // each message's entries, end to end
	size    int               // of those
	pending []byte            // frames to append
	waiting []func(error)
	stale   bool // frames were left out of pending
	closed  bool

	// Only the writing goroutine uses these.
	file    *os.File // nil until it has been rewritten, and after a failure
	written int
}

const (
	journalName   = "runnel unfinished "
	journalHeader = journalName + "1\n"
	frameHeader   = 4 + 4 + 8
	// slack is how much of the file may be dead, beyond as much as is alive, before it is rewritten.
	slack = 1 << 20
)

// openJournal returns the entries that the last process left.
func openJournal(path string, log *slog.Logger) (*journal, map[uint64][]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if bytes.HasPrefix(content, []byte(journalName)) && !bytes.HasPrefix(content, []byte(journalHeader)) {
		return nil, nil, fmt.Errorf("%s holds unfinished messages in the format of a later release: run that one, or remove the file", path)
	}
	j := &journal{path: path, log: log, wake: make(chan struct{}, 1), done: make(chan error), live: map[uint64][]byte{}}
	if damaged := j.replay(content); damaged > 0 {
		log.Warn("the file of unfinished messages ends in bytes that cannot be read", "path", path, "bytes", damaged)
	}
	saved := maps.Clone(j.live)
	go j.write()
	return j, saved, nil
}

// replay returns how many bytes it could not use.
func (j *journal) replay(content []byte) int {
	rest, known := bytes.CutPrefix(content, []byte(journalHeader))
	for known && len(rest) >= frameHeader {
		end := frameHeader + int(binary.BigEndian.Uint32(rest[4:]))
		if end > len(rest) || crc32.ChecksumIEEE(rest[4:end]) != binary.BigEndian.Uint32(rest) {
			break
		}
		j.apply(binary.BigEndian.Uint64(rest[8:]), rest[frameHeader:end])
		rest = rest[end:]
	}
	return len(rest)
}

func (j *journal) apply(serial uint64, entry []byte) {
	if len(entry) == 0 {
		j.size -= len(j.live[serial])
		delete(j.live, serial)
		return
	}
	j.live[serial], j.size = append(j.live[serial], entry...), j.size+len(entry)
}

func appendFrame(dst []byte, serial uint64, entry []byte) []byte {
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(append(dst, 0, 0, 0, 0), uint32(len(entry)))
	dst = append(binary.BigEndian.AppendUint64(dst, serial), entry...)
	binary.BigEndian.PutUint32(dst[start:], crc32.ChecksumIEEE(dst[start+4:]))
	return dst
}

// add writes an entry soon.
func (j *journal) add(serial uint64, entry []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.apply(serial, entry)
	if !j.overgrown(0) { // otherwise the file will be rewritten, so a slow disk cannot make the frames pile up
		j.pending = appendFrame(j.pending, serial, entry)
	} else {
		j.stale = true
	}
	nudge(j.wake)
}

func (j *journal) overgrown(written int) bool { return written+len(j.pending) > 2*j.size+slack }

func (j *journal) forget(serial uint64) { j.add(serial, nil) }

// whenSynced calls release once all that has been added is on the disk.
func (j *journal) whenSynced(release func(error)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiting = append(j.waiting, release)
	nudge(j.wake)
}

func (j *journal) close() error {
	j.mu.Lock()
	j.closed = true
	j.mu.Unlock()
	nudge(j.wake)
	return <-j.done
}

// A round is all that came during the last write.
type round struct {
	frames  []byte
	rewrite bool // the frames are the whole file
	waiting []func(error)
	last    bool // the journal is closed
	empty   bool // no message is alive
}

// write saves each round with one sync.
func (j *journal) write() {
	var spare []byte
	for range j.wake {
		r := j.nextRound(spare[:0])
		err := j.save(r)
		if err != nil {
			j.log.Error("unfinished messages cannot be saved", "error", err)
			err = fmt.Errorf("unfinished messages cannot be saved: %w", err)
		}
		if err != nil || r.last {
			j.closeFile()
		}
		releaseAll(r.waiting, err)
		if r.last {
			j.done <- err
			return
		}
		spare = r.frames
		if cap(spare) > slack {
			spare = nil
		}
	}
}

// nextRound takes what is pending, and leaves spare to collect more in.
func (j *journal) nextRound(spare []byte) round {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := round{frames: j.pending, waiting: j.waiting, last: j.closed, empty: len(j.live) == 0}
	r.rewrite = j.file == nil || j.stale || j.overgrown(j.written)
	j.pending, j.waiting, j.stale = spare, nil, false
	if r.rewrite {
		r.frames = append(r.frames[:0], journalHeader...)
		for serial, entries := range j.live {
			r.frames = appendFrame(r.frames, serial, entries)
		}
	}
	return r
}

func (j *journal) save(r round) (err error) {
	switch {
	case r.last && r.empty:
		return os.RemoveAll(j.path)
	case r.rewrite:
		j.closeFile()
		if err := safefile.Replace(j.path, 0o600, safefile.From(bytes.NewReader(r.frames))); err != nil {
			return err
		}
		j.written = len(r.frames)
		j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
		return err
	}
	j.written += len(r.frames)
	if _, err := j.file.Write(r.frames); err != nil {
		return err
	}
	if r.last || r.waiting != nil {
		return j.file.Sync()
	}
	return nil
}

func (j *journal) closeFile() {
	if j.file != nil {
		j.file.Close()
		j.file = nil
	}
}
