package joining

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
)

func synced(t *testing.T, j *journal) {
	done := make(chan error)
	j.whenSynced(func(err error) { done <- err })
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

func TestJournalStaysSmallAndSurvivesATornEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j, _, err := openJournal(path, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	j.add(1, []byte("kept"))
	for serial := range uint64(40) {
		j.add(2+serial, []byte(strings.Repeat("x", slack/4)))
		j.forget(2 + serial)
		if serial%8 == 0 {
			synced(t, j)
		}
	}
	synced(t, j)
	j.add(1, []byte(" too"))
	synced(t, j)
	j.add(1, []byte(" torn"))
	if err := j.close(); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil || len(content) > 2*slack {
		t.Fatalf("%d bytes, %v", len(content), err)
	}
	after := &journal{live: map[uint64][]byte{}}
	if damaged := after.replay(content[:len(content)-1]); damaged == 0 || len(after.live) != 1 || string(after.live[1]) != "kept too" {
		t.Errorf("%d damaged bytes, and %.40v", damaged, after.live)
	}
}

func TestJournalOfALaterReleaseIsNotWrittenOver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	if err := os.WriteFile(path, []byte("runnel unfinished 2\npieces"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := openJournal(path, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("got %v", err)
	}
}

func TestSenderIsRefusedWhenNothingCanBeSaved(t *testing.T) {
	j, _, err := openJournal(filepath.Join(t.TempDir(), "absent", "journal"), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	j.add(1, []byte("entry"))
	j.whenSynced(func(err error) { done <- err })
	if <-done == nil || j.close() == nil {
		t.Error("a failed write was reported as safe")
	}
}

func FuzzRestore(f *testing.F) {
	m := &Message{stream: "s", Tag: "t", packed: []byte{0x80}}
	m.append([]byte("text"), 2)
	entry := m.appendUnsaved(nil)
	f.Add(entry)
	f.Add(appendFrame([]byte(journalHeader), 1, entry))
	f.Fuzz(func(t *testing.T, data []byte) {
		if damaged := (&journal{live: map[uint64][]byte{}}).replay(data); damaged > len(data) {
			t.Errorf("%d of %d bytes are damaged", damaged, len(data))
		}
		if m, a := new(Message), new(event.Arena); m.restore(data) == nil && m.Fields(a).Set(a, event.NewKey("m"), m.Text(a, "")) == nil {
			t.Error("the restored message has no record")
		}
	})
}
