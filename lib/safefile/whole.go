package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Create writes a new file, which appears whole or not at all. If path exists,
// or another call is writing it, the error is [fs.ErrExist] and content has not been called.
func Create(path string, mode fs.FileMode, content Content) error {
	if err := absent(path); err != nil {
		return err
	}
	d, err := newDraft(path, mode)
	if errors.Is(err, errBusy) {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	} else if err != nil {
		return err
	}
	defer d.close()
	if err := absent(path); err != nil { // the draft's last holder may just have finished
		return err
	}
	if err := d.publish(path, content); err != nil {
		if d.published { // but not synced: the caller will write it again
			_ = os.Remove(path)
		}
		return err
	}
	return nil
}

// Replace gives a file new content. Readers see the old or the new, never a mixture.
func Replace(path string, mode fs.FileMode, content Content) error {
	d, err := newDraft(path, mode)
	if err != nil {
		return err
	}
	defer d.close()
	return d.publish(path, content)
}

func absent(path string) error {
	switch _, err := os.Lstat(path); {
	case err == nil:
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	case errors.Is(err, fs.ErrNotExist):
		return nil
	default:
		return err
	}
}

// A draft is a hidden file that becomes another by being renamed. Its name follows from the
// other's, so its lock reserves that name, and the next attempt reuses what a crash left behind.
type draft struct {
	file      *os.File
	published bool
}

func newDraft(path string, mode fs.FileMode) (*draft, error) {
	dir, name := filepath.Split(path)
	for {
		f, err := open(dir+"."+name+".tmp", unix.O_NOFOLLOW, mode)
		if err != nil {
			return nil, err
		}
		if err := tryLock(f); err != nil {
			f.Close()
			return nil, err
		}
		held, err := f.Stat()
		if err != nil {
			f.Close()
			return nil, err
		}
		// Between the open and the lock, its last holder may have renamed or removed it.
		if named, err := os.Lstat(f.Name()); err == nil && os.SameFile(held, named) {
			return &draft{file: f}, nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			f.Close()
			return nil, err
		}
		f.Close()
	}
}

func (d *draft) publish(path string, content Content) error {
	if err := d.file.Truncate(0); err != nil {
		return err
	}
	if err := content.Into(d.file); err != nil {
		return err
	}
	if err := d.file.Sync(); err != nil {
		return err
	}
	if err := os.Rename(d.file.Name(), path); err != nil {
		return err
	}
	d.published = true
	return SyncDir(filepath.Dir(path))
}

func (d *draft) close() {
	if !d.published {
		_ = os.Remove(d.file.Name()) // if this fails, the next attempt reuses it
	}
	d.file.Close()
}
