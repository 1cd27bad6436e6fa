package logging

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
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
