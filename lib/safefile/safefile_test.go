package safefile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// large is too much for the buffer, so that it reaches the file at once.
var large = strings.Repeat("x", 1<<20)

func text(s string) Content { return From(strings.NewReader(s)) }

// then writes s and calls f, whose error is the content's.
func then(s string, f func() error) Content {
	return func(w io.Writer) error {
		if _, err := w.Write([]byte(s)); err != nil {
			return err
		}
		return f()
	}
}

func diskFull() error { return syscall.ENOSPC }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	if string(got) != want || err != nil {
		t.Errorf("%s holds %d bytes, %.40q (%v); want %d, %.40q", path, len(got), got, err, len(want), want)
	}
}

func lists(t *testing.T, dir string, want ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the folder holds %q, want %q", got, want)
	}
}

func journal(t *testing.T, dir string) (*Journal, []Repair) {
	t.Helper()
	j, repairs, err := OpenJournal(dir)
	must(t, err)
	t.Cleanup(func() { must(t, j.Close()) })
	return j, repairs
}

func TestANewFileAppearsWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "a")
	err := Create(path, 0o644, then(large, func() error {
		lists(t, dir, ".a.tmp")
		return diskFull()
	}))
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	lists(t, dir)

	must(t, os.WriteFile(filepath.Join(dir, ".a.tmp"), []byte("left by a crash"), 0o644))
	must(t, Create(path, 0o644, text("whole")))
	holds(t, path, "whole")
	lists(t, dir, "a")
}

func TestANameIsTakenFromTheMomentItIsBeingWritten(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	refused := func() error {
		if err := Create(path, 0o644, text("second")); !errors.Is(err, fs.ErrExist) {
			t.Errorf("got %v", err)
		}
		return nil
	}
	must(t, Create(path, 0o644, then("first", refused)))
	must(t, refused())
	holds(t, path, "first")
}

func TestAFailedReplaceKeepsTheOldContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	must(t, Replace(path, 0o600, text("one")))
	must(t, Replace(path, 0o600, text("two")))
	if Replace(path, 0o600, then(large, diskFull)) == nil {
		t.Error("no error")
	}
	holds(t, path, "two")
}

func TestModesDoNotDependOnTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir := filepath.Join(t.TempDir(), "a", "b")
	must(t, MkdirAll(dir, 0o775))
	must(t, Create(dir+"/new", 0o664, text("x")))
	must(t, (*Journal)(nil).Append(t.Context(), dir+"/added", 0o666, 1, text("x")))
	for path, want := range map[string]fs.FileMode{dir + "/..": 0o775, dir: 0o775, dir + "/new": 0o664, dir + "/added": 0o666} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestAFailedAppendIsUndone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	j, _ := journal(t, t.TempDir())
	must(t, j.Append(t.Context(), path, 0o644, 4, text("one\n")))
	if err := j.Append(t.Context(), path, 0o644, UnknownSize, then(large, diskFull)); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	must(t, j.Append(t.Context(), path, 0o644, 4, text("two\n")))
	holds(t, path, "one\ntwo\n")
}

func TestUndoingSparesWhatAnotherProgramAppended(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	err := (*Journal)(nil).Append(t.Context(), path, 0o644, UnknownSize, then(large, func() error {
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		defer f.Close()
		_, err = f.WriteString("theirs")
		return errors.Join(err, diskFull())
	}))
	if err == nil {
		t.Error("no error")
	}
	holds(t, path, large+"theirs")
}

// crash leaves a file and a journal as they are once an append of the given size has written large.
func crash(t *testing.T, size int64) (path, journalDir string) {
	path, dir, journalDir := filepath.Join(t.TempDir(), "a\xff"), t.TempDir(), t.TempDir()
	j, _ := journal(t, dir)
	must(t, j.Append(t.Context(), path, 0o644, 4, text("one\n")))
	must(t, j.Append(t.Context(), path, 0o644, size, then(large, func() error { return os.CopyFS(journalDir, os.DirFS(dir)) })))
	return path, journalDir
}

func TestAnAppendThatACrashToreIsCutOffAtTheNextStart(t *testing.T) {
	for _, size := range []int64{int64(len(large)) + 1, UnknownSize} {
		path, dir := crash(t, size)
		j, repairs := journal(t, dir)
		if len(repairs) != 1 {
			t.Fatalf("repairs: %v", repairs)
		}
		holds(t, repairs[0].Copy, large)
		must(t, j.Append(t.Context(), path, 0o644, 4, text("two\n")))
		must(t, j.Close())
		journal(t, dir)
		holds(t, path, "one\ntwo\n")
	}
}

func TestRecoveryLeavesWholeAppendsAndOtherFilesAlone(t *testing.T) {
	path, dir := crash(t, int64(len(large)))
	journal(t, dir)
	holds(t, path, "one\n"+large)

	path, dir = crash(t, UnknownSize)
	must(t, Replace(path, 0o644, text("a file that was rotated in")))
	journal(t, dir)
	holds(t, path, "a file that was rotated in")
}

func TestOpeningAJournalDoesNotDisturbOneInUse(t *testing.T) {
	path, dir := filepath.Join(t.TempDir(), "a"), t.TempDir()
	j, _ := journal(t, dir)
	must(t, j.Append(t.Context(), path, 0o644, UnknownSize, then(large, func() error {
		journal(t, dir)
		return nil
	})))
	holds(t, path, large)
}

func TestAppendsToOneFileTakeTurns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	j, _ := journal(t, t.TempDir())
	var writers sync.WaitGroup
	for n := range 6 {
		writers.Go(func() {
			piece := []byte(strings.Repeat(fmt.Sprint(n), 300<<10))
			if err := j.Append(t.Context(), path, 0o644, UnknownSize, func(w io.Writer) error {
				_, first := w.Write(piece)
				_, second := w.Write(piece)
				return errors.Join(first, second)
			}); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	got, err := os.ReadFile(path)
	must(t, err)
	if size := len(got); size != 6*600<<10 || len(slices.Compact(got)) != 6 {
		t.Errorf("%d bytes are not six whole runs", size)
	}
}

func TestWaitingForATurnEndsWithTheContext(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var none *Journal
	must(t, none.Append(t.Context(), path, 0o644, 5, then("first", func() error {
		if err := none.Append(ctx, path, 0o644, 6, text("second")); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		return nil
	})))
	holds(t, path, "first")
}

func TestANamedPipeCanBeAppendedTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	j, _ := journal(t, t.TempDir())
	if j.Append(t.Context(), path, 0o644, 2, text("hi")) == nil {
		t.Error("no error without a reader")
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, j.Append(t.Context(), path, 0o644, 2, text("hi")))
	if got, err := io.ReadAll(reader); string(got) != "hi" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWritable(t *testing.T) {
	dir := t.TempDir()
	must(t, Writable(dir+"/not/yet/there"))
	lists(t, dir)
	must(t, os.WriteFile(dir+"/file", nil, 0o644))
	for _, path := range []string{dir, dir + "/file/below"} {
		if Writable(path) == nil {
			t.Errorf("%s counts as writable", path)
		}
	}
}
