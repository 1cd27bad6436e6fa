package hdfs

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A record is what the journal knows of a file that has its in-use name.
type record struct {
	Stem    string `json:"stem"` // with Suffix, its final path
	Suffix  string `json:"suffix,omitempty"`
	Created bool   `json:"created,omitempty"` // until then, a file of that name may be another agent's
	Length  int64  `json:"length,omitempty"`  // no event beyond it has left the channel
}

// publish gives a closed file its final name or, if another agent has used that, one like it.
func (s *sink) publish(ctx context.Context, path string, r record) error {
	for n, final := 1, r.Stem+r.Suffix; final != path; n++ {
		err := s.files.Rename(ctx, path, final)
		if err == nil {
			break
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
		final = r.Stem + "-" + strconv.Itoa(n) + r.Suffix
	}
	s.journal.Delete(s.root + path)
	return nil
}

// leftovers recovers, in the background, the files that have failed or that an earlier run left open.
type leftovers struct {
	*sink
	cancel context.CancelFunc
	done   chan struct{}
	wake   chan struct{}

	addedMu sync.Mutex
	added   []leftover
}

type leftover struct {
	path  string
	since time.Time
}

func startRecovery(s *sink) *leftovers {
	ctx, cancel := context.WithCancel(context.Background())
	l := &leftovers{sink: s, cancel: cancel, done: make(chan struct{}), wake: make(chan struct{}, 1)}
	for name := range s.journal.All() {
		if path, here := strings.CutPrefix(name, s.root+"/"); here {
			l.add("/" + path)
		} else {
			s.log.Warn("an earlier run left a file open in a file system that this sink no longer uses", "path", name)
		}
	}
	go l.run(ctx)
	return l
}

func (l *leftovers) add(path string) {
	l.addedMu.Lock()
	defer l.addedMu.Unlock()
	l.added = append(l.added, leftover{path, time.Now()})
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

func (l *leftovers) stop() {
	l.cancel()
	<-l.done
}

func (l *leftovers) takeAdded() (added []leftover) {
	l.addedMu.Lock()
	defer l.addedMu.Unlock()
	added, l.added = l.added, nil
	return added
}

func (l *leftovers) run(ctx context.Context) {
	defer close(l.done)
	var waiting []leftover
	for {
		var again <-chan time.Time
		if len(waiting) > 0 {
			again = time.After(time.Second)
		}
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		case <-again:
		}
		waiting = slices.DeleteFunc(append(waiting, l.takeAdded()...), func(f leftover) bool { return l.tend(ctx, f) })
	}
}

// tend reports whether nothing is left to do for a file, and else what holds it up.
func (l *leftovers) tend(ctx context.Context, f leftover) bool {
	const usualTime = 5 * time.Minute
	done, err := l.advance(ctx, f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist): // never made, or renamed with the answer lost
		l.journal.Delete(l.root + f.path)
		return true
	case done || ctx.Err() != nil:
	case err != nil:
		l.log.Warn("a file cannot be recovered yet", "path", f.path, "error", err)
	case time.Since(f.since) > usualTime:
		l.log.Warn("a file cannot be recovered yet", "path", f.path, "error", "HDFS has not closed it; the logs of its DataNodes say why")
	}
	return done
}

// advance takes the recovery of a file as far as it can go now.
func (l *leftovers) advance(ctx context.Context, path string) (done bool, err error) {
	r, _ := l.journal.Get(l.root + path)
	if r.Length == 0 {
		return l.remove(ctx, path, r)
	}
	closed, err := l.files.Reclaim(ctx, path)
	if !closed {
		return false, err
	}
	size, err := l.files.Size(ctx, path)
	switch {
	case err != nil:
		return false, err
	case size < r.Length:
		l.log.Error("the file system has lost events that it had synced", "path", path, "synced_bytes", r.Length, "bytes", size)
	case size > r.Length:
		closed, err = l.files.Truncate(ctx, path, r.Length)
		if !closed {
			return false, err
		}
	}
	if err := l.publish(ctx, path, r); err != nil {
		return false, err
	}
	l.log.Info("recovered a file that was left open", "path", path, "bytes", min(size, r.Length))
	return true, nil
}

// remove deletes a file in which no event was ever safe, unless it may hold another agent's.
func (l *leftovers) remove(ctx context.Context, path string, r record) (done bool, err error) {
	harmless := r.Created
	if !harmless {
		harmless, err = l.files.IsEmpty(ctx, path)
	}
	if harmless {
		err = l.files.Remove(ctx, path)
	}
	if err == nil {
		l.journal.Delete(l.root + path)
	}
	return err == nil, err
}
