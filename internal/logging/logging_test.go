package logging

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func logged(format Format, write func(log *slog.Logger)) string {
	var out strings.Builder
	log := New(&out)
	format.TimeFormat = "then"
	log.SetFormat(format)
	write(log.Logger("#0 ", nil))
	return out.String()
}

func TestLinesLookLikeFluentds(t *testing.T) {
	write := func(log *slog.Logger) {
		log.Debug("hidden")
		log.Warn("failed.", "times", 2, "error", errors.New("a\x1b[2J\nb"))
	}
	for format, want := range map[Format]string{
		{}:           `then [warn]: #0 failed. times=2 error="a\x1b[2J\nb"`,
		{JSON: true}: `{"time":"then","level":"warn","message":"#0 failed. times=2 error=\"a\\x1b[2J\\nb\""}`,
	} {
		if got := logged(format, write); got != want+"\n" {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

func TestWarningsAreCutAndLimited(t *testing.T) {
	got := logged(Format{}, func(log *slog.Logger) {
		for range 1000 {
			log.Warn("pattern not matched", "line", make([]byte, 1<<20))
		}
	})
	if strings.Count(got, "\n") != burst || len(got) > burst*5*longestText {
		t.Errorf("%d lines of %d bytes in all", strings.Count(got, "\n"), len(got))
	}
}

func TestTheLimiterCountsWhatItLeftOut(t *testing.T) {
	var l limiter
	start := time.Unix(1000, 0)
	for range 5 {
		l.admit("a", start, 2, time.Minute)
	}
	if skipped, ok := l.admit("a", start.Add(time.Minute), 2, time.Minute); skipped != 3 || !ok {
		t.Errorf("got %d, %v", skipped, ok)
	}
}

func TestAFileRotatesBySize(t *testing.T) {
	file := &File{Path: filepath.Join(t.TempDir(), "log"), Age: "3", Size: 1, Mode: 0o600}
	err := file.Reopen()
	for _, line := range []string{"a\n", "b\n", "c\n", "d\n"} {
		_, failure := file.Write([]byte(line))
		err = errors.Join(err, failure)
	}
	if err != nil {
		t.Fatal(err)
	}
	for suffix, want := range map[string]string{"": "d\n", ".0": "c\n", ".1": "b\n", ".2": ""} {
		if got, _ := os.ReadFile(file.Path + suffix); string(got) != want {
			t.Errorf("log%s holds %q, not %q", suffix, got, want)
		}
	}
}

func TestLevelsAreReadInAnyCase(t *testing.T) {
	var l Level
	if err := l.UnmarshalText([]byte("WARN")); err != nil || l.Level() != slog.LevelWarn {
		t.Errorf("got %v, %v", l, err)
	}
}

func TestAFileThatWasRemovedIsBegunAnew(t *testing.T) {
	file := &File{Path: filepath.Join(t.TempDir(), "log"), Age: "3", Size: 5, Mode: 0o600}
	write := func(line string) error {
		_, err := file.Write([]byte(line))
		return err
	}
	if err := errors.Join(file.Reopen(), write("older\n"), write("removed\n"), os.Remove(file.Path), write("a\n"), write("b\n")); err != nil {
		t.Fatal(err)
	}
	for suffix, want := range map[string]string{"": "a\nb\n", ".0": "older\n"} {
		if got, _ := os.ReadFile(file.Path + suffix); string(got) != want {
			t.Errorf("log%s holds %q, not %q", suffix, got, want)
		}
	}
}

// A pipe stands in for /dev/stdout and /dev/null, which root could rename.
func TestOnlyARegularFileRotates(t *testing.T) {
	file := &File{Path: filepath.Join(t.TempDir(), "pipe"), Size: 1, Mode: 0o600}
	if err := syscall.Mkfifo(file.Path, 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := os.OpenFile(file.Path, os.O_RDWR, 0)
	err = errors.Join(err, file.Reopen())
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	for range 2 {
		if _, err := file.Write([]byte("line\n")); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Lstat(file.Path + ".0"); err == nil {
		t.Error("the pipe was renamed")
	}
}
