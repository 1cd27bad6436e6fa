package hdfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/runnel-log/runnel/lib/hdfs"
	"github.com/runnel-log/runnel/plugin"
)

// An attempt is what the journal knows of a write whose outcome is open.
type attempt struct {
	Name  string `json:"name"`  // the same for each attempt at the same bytes
	Start int64  `json:"start"` // the file's length before it
	Size  int64  `json:"size"`
	Sum   uint32 `json:"sum"`
	Head  []byte `json:"head"` // its first bytes
}

const headSize = 128

func newAttempt(chunk string, c content) (attempt, error) {
	var d digest
	_, err := io.Copy(&d, c.Reader())
	return attempt{Name: fmt.Sprintf("%s-%08x", chunk, d.sum), Size: c.Size(), Sum: d.sum, Head: d.head}, err
}

// A digest keeps the checksum and the start of what is written to it.
type digest struct {
	sum  uint32
	head []byte
}

func (d *digest) Write(p []byte) (int, error) {
	d.sum = crc32.Update(d.sum, crc32.IEEETable, p)
	d.head = append(d.head, p[:min(len(p), headSize-len(d.head))]...)
	return len(p), nil
}

// Run repairs the writes that an earlier run left open, as their files may never be written again.
func (o *output) Run(ctx context.Context, _ plugin.Emitter) {
	const pause = 10 * time.Second
	for left := o.journal.All(); len(left) > 0; {
		for path := range left {
			unlock := o.lock(path)
			err := o.repair(ctx, path, "", nil)
			unlock()
			if err == nil {
				delete(left, path)
			} else if ctx.Err() == nil {
				o.log.Warn("an interrupted write cannot be repaired yet", "path", path, "error", err)
			}
		}
		if sleep(ctx, pause) != nil {
			return
		}
	}
}

// repair settles the open attempt at a file, if there is one. If all of it has arrived, a retry will send nothing.
// If a part has, that is cut off: half a line would run into the next, and half a gzip member would hide the rest of the file.
// The caller, which has locked the file, is about to write the content of the given name, if any.
func (o *output) repair(ctx context.Context, path, name string, c content) error {
	a, open := o.journal.Get(path)
	if !open {
		return nil
	}
	if a.Name != name {
		c = nil
	}
	err := o.awaitClosed(ctx, path)
	var size int64
	if err == nil {
		size, err = o.cluster.Size(ctx, path)
	}
	switch {
	case err != nil:
	case size == 0:
		err = o.cluster.Remove(ctx, path)
	case size >= a.Start+a.Size:
		var found digest
		err = o.cluster.Read(ctx, path, a.Start, a.Size, &found)
		if err == nil && found.sum == a.Sum && o.Append {
			o.arrived.Store(a.Name, true)
		}
	case size > a.Start:
		err = o.cutOff(ctx, path, a, size-a.Start, c)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("looking at an earlier write that failed: %w", err)
	}
	o.journal.Delete(path)
	return nil
}

// cutOff removes the last n bytes of a file, unless they are not those of the attempt. Without its
// content only their start can be compared, so they are kept locally, in case another writer's are among them.
func (o *output) cutOff(ctx context.Context, path string, a attempt, n int64, c content) error {
	kept, err := os.CreateTemp(o.dir, "cut-off-")
	if err != nil {
		return err
	}
	defer kept.Close()
	defer os.Remove(kept.Name())
	var found, sent digest
	if err := o.cluster.Read(ctx, path, a.Start, n, io.MultiWriter(&found, kept)); err != nil {
		return err
	}
	ours, copyPath := bytes.HasPrefix(a.Head, found.head), ""
	if c != nil {
		_, err = io.CopyN(&sent, c.Reader(), n)
		ours = sent.sum == found.sum
	} else if ours {
		copyPath = filepath.Join(filepath.Dir(kept.Name()), "cut-off")
		err = cmp.Or(kept.Sync(), os.Rename(kept.Name(), copyPath))
	}
	switch {
	case err != nil:
		return err
	case !ours:
		o.log.Warn("another writer has added to a file whose last write failed; give each writer its own path", "path", path)
		return nil
	case a.Start == 0:
		err = o.cluster.Remove(ctx, path)
	default:
		if _, err = o.cluster.Truncate(ctx, path, a.Start); err == nil {
			err = o.awaitClosed(ctx, path)
		}
	}
	if err == nil {
		o.log.Info("cut off the part of a chunk that an interrupted write had left", "path", path, "bytes", n, "copy", copyPath)
	}
	return err
}

// awaitClosed waits for a file to have no writer, for as long as a recovery normally takes.
func (o *output) awaitClosed(ctx context.Context, path string) error {
	for pause := 50 * time.Millisecond; pause < 10*time.Second; pause *= 2 {
		if closed, err := o.cluster.Reclaim(ctx, path); closed || err != nil {
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	return hdfs.ErrLeased
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
