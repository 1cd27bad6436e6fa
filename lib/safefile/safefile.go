// Package safefile writes files so that a crash or a full disk leaves either
// all of a write or none of it. What a function has written is on disk when it returns.
//
// Modes are applied as they are given, whatever the umask.
package safefile

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// A Content writes what a file is to hold.
type Content func(io.Writer) error

// From returns the Content that r has left.
func From(r io.Reader) Content {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}

var buffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// Into writes c to w in large pieces, however small its own are.
func (c Content) Into(w io.Writer) error {
	buffer := buffers.Get().(*bufio.Writer)
	defer buffers.Put(buffer)
	buffer.Reset(w)
	defer buffer.Reset(nil)
	if err := c(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}

// MkdirAll makes a folder and any parents that it lacks.
func MkdirAll(dir string, mode fs.FileMode) error {
	parent := filepath.Dir(filepath.Clean(dir))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := MkdirAll(parent, mode); err != nil {
		return err
	}
	switch err := os.Mkdir(dir, mode); {
	case err == nil:
		_ = os.Chmod(dir, mode) // some file systems have no modes
	case !errors.Is(err, fs.ErrExist):
		return err
	}
	return SyncDir(parent)
}

// SyncDir makes the names in a folder durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop box, which may be written but not opened
	} else if err != nil {
		return err
	}
	defer f.Close()
	// Some network file systems cannot sync a folder, and have no need to.
	if err := f.Sync(); !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// Writable reports why path could not be written, with its folders made as needed. It changes nothing.
func Writable(path string) error {
	for at := path; ; at = filepath.Dir(at) {
		info, err := os.Stat(at)
		switch {
		case errors.Is(err, fs.ErrNotExist) && at != filepath.Dir(at):
			continue
		case err != nil:
			return err
		case info.IsDir() && at == path:
			err = unix.EISDIR
		default:
			err = unix.Access(at, unix.W_OK)
		}
		if err != nil {
			return &fs.PathError{Op: "write", Path: at, Err: err}
		}
		return nil
	}
}

// OpenAppend opens a file for appending, and creates it if need be.
func OpenAppend(path string, mode fs.FileMode) (*os.File, error) {
	return open(path, os.O_APPEND, mode)
}

// open opens a file for writing, and creates it if need be.
func open(path string, flags int, mode fs.FileMode) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, mode); err == nil {
			_ = f.Chmod(mode) // some file systems have no modes
		}
	}
	return f, err
}

var errBusy = errors.New("another writer holds the file")

// tryLock excludes other goroutines and processes alike, until f is closed.
func tryLock(f *os.File) error {
	switch err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); {
	case err == nil:
		return nil
	case errors.Is(err, unix.EWOULDBLOCK):
		return &fs.PathError{Op: "lock", Path: f.Name(), Err: errBusy}
	default:
		return &fs.PathError{Op: "lock", Path: f.Name(), Err: err}
	}
}
