package spool_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/lib/spool"
)

func TestIsReadAgainAndLeavesNoFile(t *testing.T) {
	for _, expected := range []int64{spool.MostInMemory, spool.MostInMemory + 1} {
		dir := t.TempDir()
		s, err := spool.Fill(dir, expected, safefile.From(strings.NewReader("content")))
		if err != nil {
			t.Fatal(err)
		}
		for range 2 {
			if got, err := io.ReadAll(s.Reader()); string(got) != "content" || s.Size() != 7 || err != nil {
				t.Errorf("expecting %d: read %q of %d bytes, %v", expected, got, s.Size(), err)
			}
		}
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		if _, err := spool.Fill(dir, expected, func(io.Writer) error { return io.ErrNoProgress }); !errors.Is(err, io.ErrNoProgress) {
			t.Errorf("expecting %d: the content's failure became %v", expected, err)
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("expecting %d: %v is left", expected, left)
		}
	}
}
