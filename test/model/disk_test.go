package model

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/cli"
	_ "github.com/runnel-log/runnel/plugins/all"
)

// syncLogVariable makes the test's binary act as runnel, and names the file where it notes each sync.
const syncLogVariable = "MODEL_SYNC_LOG"

func TestMain(m *testing.M) {
	path := os.Getenv(syncLogVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		panic(err)
	}
	pool := buffer.NewPool()
	pool.Sync = func(f *os.File) error { return noteSync(log, f) }
	os.Exit(cli.Program{Pool: pool}.Main(os.Args[1:]))
}

// noteSync writes down what a sync makes durable: a file's size, or the names in a folder.
func noteSync(log, f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	lines := fmt.Appendln(nil, f.Name(), info.Size())
	if info.IsDir() {
		names, err := f.Readdirnames(0)
		if err != nil {
			return err
		}
		for _, name := range names {
			lines = fmt.Appendln(lines, filepath.Join(f.Name(), name), named)
		}
	}
	_, err = log.Write(lines)
	return err
}

// named stands for the size in the note of a name.
const named = -1

// cutPower takes from the buffers' files all that was never synced.
func (w *world) cutPower() {
	log, _ := os.ReadFile(w.path("syncs")) // there may have been none
	sizes, listed := map[string]int64{}, map[string]bool{}
	for line := range strings.Lines(string(log)) {
		var path string
		var size int64
		if _, err := fmt.Sscanln(line, &path, &size); err == nil && size == named {
			listed[path] = true
		} else if err == nil {
			sizes[path] = size
		}
	}
	w.must(filepath.WalkDir(w.path("state"), func(path string, file fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".chunk" {
			return err
		}
		if !listed[path] {
			return os.Remove(path)
		}
		info, err := file.Info()
		if err != nil {
			return err
		}
		// The unsynced end may survive in part, or come back as zeros.
		kept := min(sizes[path], info.Size())
		survives := kept + w.luck.Int64N(info.Size()-kept+1)*w.luck.Int64N(2)
		return errors.Join(os.Truncate(path, survives), os.Truncate(path, survives+(info.Size()-survives)*w.luck.Int64N(2)))
	}))
}
