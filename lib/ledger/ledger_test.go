package ledger

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func open(t *testing.T, path string) *Ledger[int] {
	t.Helper()
	l, err := Open[int](path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func TestWhatIsSyncedOutlivesACrash(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "ledger"), rand.New(rand.NewPCG(1, 2))
	want := map[string]int{}
	for range 6 {
		l := open(t, path) // the last is not closed
		if got := l.All(); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		for n := range 3000 {
			if key := "a\n" + strconv.Itoa(random.IntN(20)); random.IntN(3) == 0 {
				l.Delete(key)
				delete(want, key)
			} else {
				l.Set(key, n)
				want[key] = n
			}
			if n%500 == 499 {
				if err := l.Sync(); err != nil {
					t.Fatal(err)
				}
			}
		}
		text, _ := os.ReadFile(path)
		if lines := strings.Count(string(text), "\n"); lines > 1200 {
			t.Fatalf("20 keys take %d lines", lines)
		}
		if err := os.WriteFile(path, append(text, `{"key":"torn","val`...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnotherFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger")
	if err := os.WriteFile(path, []byte("runnel ledger 2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open[int](path); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}
