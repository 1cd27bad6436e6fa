package buffer

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Open returns the buffer whose files are in dir, with what an earlier run left there and what Fluentd left in the
// given places. The caller has locked dir. If dir is "", the buffer has memory only. It flushes nothing until SetPolicy.
func (p *Pool) Open(dir string, policy *Policy, fluentd []string) (*Buffer, error) {
	policy.resolve(dir != "")
	b := &Buffer{pool: p, dir: dir, opened: time.Now(), policy: policy, stopped: true}
	b.byKey, b.flying = map[string]*chunk{}, map[*chunk]time.Time{}
	b.changed.L = &b.mu
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.partSize.Store(math.MaxInt64)
	b.timer.timer = time.AfterFunc(math.MaxInt64, b.wake)
	b.writer.dirty, b.writer.resident = map[*chunk]struct{}{}, map[*chunk]struct{}{}

	left, err := findFluentdChunks(fluentd, policy)
	if err != nil {
		return nil, err
	}
	own, err := findChunks(dir)
	if err != nil {
		return nil, err
	}
	b.queue = slices.Concat(left, own)
	for _, c := range b.queue {
		b.chunks++
		b.size += c.size
	}
	if len(b.queue) > 0 && !policy.Keep {
		policy.Log.Info("found chunks to deliver", "own", len(own), "from_fluentd", len(left), "bytes", b.size)
	}
	b.restage(own)
	p.join(b)
	return b, nil
}

// findChunks lists the chunks in dir, oldest first, without opening them.
func findChunks(dir string) (found []*chunk, err error) {
	if dir == "" {
		return nil, nil
	}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range files {
		id, ok := strings.CutSuffix(file.Name(), fileSuffix)
		if info, err := file.Info(); ok && err == nil {
			size := max(info.Size(), 1) // an empty file is damage to report, like any other
			found = append(found, &chunk{id: id, created: info.ModTime(), heapAt: -1, size: size, stored: size, evicted: size, synced: size})
		}
	}
	return found, nil
}

// HasChunks reports whether a buffer's folder holds events.
func HasChunks(dir string) bool {
	found, _ := findChunks(dir)
	return len(found) > 0
}

// restage lets the newest chunk of each time slice that is still open take more events,
// so that a restart does not add a file to the slice.
func (b *Buffer) restage(own []*chunk) {
	p, now := b.policy, time.Now()
	if p.FlushMode != "lazy" || !p.ByTime {
		return
	}
	for _, c := range slices.Backward(own[max(len(own)-maxStaged, 0):]) {
		k := peekKey(b.pathOf(c))
		if k == nil || !k.HasTime || k.encoding != p.Primary.Encoding || b.byKey[k.ID] != nil || !time.Unix(k.Time, 0).Add(p.Timekey+p.TimekeyWait).After(now) {
			continue
		}
		if b.measureNow(c) && c.settled == nil && c.size < p.chunkSize/2 {
			c.created, c.due, b.byKey[k.ID], b.dialect = now, p.dueTime(k, now), c, k.Dialect
			heap.Push(&b.stage, c)
		}
	}
	b.queue = slices.DeleteFunc(b.queue, (*chunk).staged)
}

func peekKey(path string) *key {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	f, _, err := (&fileScanner{file: file, size: maxFrame}).read()
	if err != nil {
		return nil
	}
	k, _ := parseKey(string(f.keyID))
	return k
}

// measureNow learns the size of a recovered chunk, under the buffer's lock. It reports whether the file is intact.
func (b *Buffer) measureNow(c *chunk) bool {
	v := b.viewOf(c)
	defer v.close()
	if v.open() != nil {
		return false
	}
	m, err := v.measure()
	if err == nil {
		b.adopt(c, v, m)
	}
	return err == nil && len(m.damaged) == 0
}

// adopt takes what a pass over c's file found as the truth.
func (b *Buffer) adopt(c *chunk, v *view, m measure) {
	switch {
	case !c.measured:
		c.settled = m.settled
		b.Recovered.Add(int64(v.count - m.settled.count()))
	case v.count != c.count:
		c.settled = nil // its bits would name other events
		b.Dropped.Add(int64(c.count - v.count))
	}
	b.size += v.size - c.size
	c.key, c.count, c.size, c.measured = v.key, v.count, v.size, true
}

// open prepares the view. Before a file is first sent it is checked, and what is damaged is set aside.
func (a *attempt) open() error {
	b, c, v := a.buffer, a.chunk, a.view
	if err := v.open(); err != nil || c.measured && c.verified == v.fileSize && c.evicted == v.fileSize {
		return err
	}
	m, err := v.measure()
	if err != nil {
		return err
	}
	if len(m.damaged) > 0 {
		kept, err := setAside(v, m.damaged, cmp.Or(b.dir, filepath.Dir(v.path)))
		a.policy.Log.Error("part of a buffer file is torn or damaged, and will not be sent",
			"file", v.path, "intact_events", v.count, "damaged_part", kept, "error", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.adopt(c, v, m)
	c.verified = v.fileSize
	return nil
}

// setAside copies the damaged parts of a file to one that nothing sends.
func setAside(v *view, damaged []span, dir string) (path string, err error) {
	path = filepath.Join(dir, v.id+".damaged")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", fmt.Errorf("cannot keep it: %w", err)
	}
	for _, s := range damaged {
		_, failure := io.Copy(file, io.NewSectionReader(v.file, s.from, s.to-s.from))
		err = cmp.Or(err, failure)
	}
	return path, cmp.Or(err, file.Close())
}
