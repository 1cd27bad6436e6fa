package hdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/runnel-log/runnel/lib/hdfs"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
)

// A fileSystem is HDFS or the local one. [hdfs.Client] describes the methods.
type fileSystem interface {
	create(ctx context.Context, path string) (handle, error)
	Size(ctx context.Context, path string) (int64, error)
	IsEmpty(ctx context.Context, path string) (bool, error)
	Reclaim(ctx context.Context, path string) (bool, error)
	Truncate(ctx context.Context, path string, size int64) (bool, error)
	Rename(ctx context.Context, from, to string) error
	Remove(ctx context.Context, path string) error
	Close()
}

// A handle is an open file. [hdfs.File] describes the methods.
type handle interface {
	Write(ctx context.Context, data []byte) error
	Sync(ctx context.Context) error
	Replicas() (have, want int)
	Close(ctx context.Context) error
	Drop()
}

type remoteFiles struct{ *hdfs.Client }

func (r remoteFiles) create(ctx context.Context, path string) (handle, error) {
	return r.Create(ctx, path, false)
}

type localFiles struct{ system plugin.System }

func (l localFiles) create(_ context.Context, path string) (handle, error) {
	dir := filepath.Dir(path)
	err := safefile.MkdirAll(dir, l.system.DirPermission)
	var f *os.File
	if err == nil {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, l.system.FilePermission)
	}
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) {
		err = fmt.Errorf("%w: %w", hdfs.ErrBadName, err)
	}
	if err != nil {
		return nil, err
	}
	if err := safefile.SyncDir(dir); err != nil {
		f.Close()
		return nil, errors.Join(err, os.Remove(path))
	}
	return localFile{f}, nil
}

func (localFiles) Size(_ context.Context, path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (l localFiles) IsEmpty(ctx context.Context, path string) (bool, error) {
	size, err := l.Size(ctx, path)
	return err == nil && size == 0, err
}

func (localFiles) Truncate(_ context.Context, path string, size int64) (bool, error) {
	err := os.Truncate(path, size)
	return err == nil, err
}

func (localFiles) Rename(_ context.Context, from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return safefile.SyncDir(filepath.Dir(to))
}

func (localFiles) Remove(_ context.Context, path string) error   { return os.Remove(path) }
func (localFiles) Reclaim(context.Context, string) (bool, error) { return true, nil }
func (localFiles) Close()                                        {}

type localFile struct{ file *os.File }

func (f localFile) Write(_ context.Context, data []byte) error {
	_, err := f.file.Write(data)
	return err
}

func (f localFile) Sync(context.Context) error  { return f.file.Sync() }
func (f localFile) Close(context.Context) error { return errors.Join(f.file.Sync(), f.file.Close()) }
func (f localFile) Drop()                       { f.file.Close() }

// Replicas has so many that no minimum rolls a local file.
func (localFile) Replicas() (have, want int) { return 1 << 15, 1 }
