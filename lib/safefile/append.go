package safefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// UnknownSize stands for the size of content that is compressed as it is written.
const UnknownSize = -1

// Append adds content of the given size to a file, which it creates if need be. Appends to
// one file take turns. One that fails is cut off again; if the process dies instead,
// [OpenJournal] does that. A nil Journal appends without that last protection.
func (j *Journal) Append(ctx context.Context, path string, mode fs.FileMode, size int64, content Content) error {
	// With O_NONBLOCK, a named pipe that nobody reads is an error rather than a wait without end.
	f, err := open(path, os.O_APPEND|unix.O_NONBLOCK, mode)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := lock(ctx, f); err != nil {
		return err
	}
	before, err := f.Stat()
	if err != nil {
		return err
	}
	if !before.Mode().IsRegular() { // a pipe or a device can be neither synced nor cut
		defer context.AfterFunc(ctx, func() { _ = f.SetWriteDeadline(time.Now()) })()
		return content.Into(f)
	}
	if before.Size() == 0 {
		if err := SyncDir(filepath.Dir(path)); err != nil {
			return err
		}
	}
	entry, err := j.begin(path, before, size)
	if err != nil {
		return err
	}
	defer j.release(entry)
	written := counter{file: f}
	if err = content.Into(&written); err == nil {
		err = f.Sync()
	}
	if err == nil {
		err = entry.finish(size != UnknownSize)
	}
	if err != nil {
		return errors.Join(err, undo(f, before.Size(), written.bytes), entry.finish(false))
	}
	return nil
}

func lock(ctx context.Context, f *os.File) error {
	const longestPause = 50 * time.Millisecond
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := tryLock(f)
		if !errors.Is(err, errBusy) {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(pause):
		}
	}
}

type counter struct {
	file  *os.File
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.file.Write(p)
	c.bytes += int64(n)
	return n, err
}

// undo cuts off what was written after start, unless a writer that takes no lock has changed the file too.
func undo(f *os.File, start, written int64) error {
	now, err := f.Stat()
	if err != nil || written == 0 || now.Size() != start+written {
		return err
	}
	return cut(f, start)
}

func cut(f *os.File, size int64) error {
	if err := f.Truncate(size); err != nil {
		return err
	}
	return f.Sync()
}
