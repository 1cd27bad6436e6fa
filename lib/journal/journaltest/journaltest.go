// Package journaltest holds journal files that systemd wrote, for tests.
//
// Entry n has MESSAGE "entry n", _SYSTEMD_UNIT "unit<n%3>.service" and PRIORITY n%4.
// If 5 divides n it also has LONG, which is n with 1000 digits, and compressed.
package journaltest

import (
	"compress/gzip"
	"embed"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"testing"
)

// The files, each with sequence numbers of its own.
const (
	Odd   = "odd"   // entries 1, 3 ... 99, in the compact format
	Even  = "even"  // entries 2, 4 ... 100, in the regular format
	Later = "later" // entries 101 to 120
)

//go:embed testdata/*.gz
var files embed.FS

// Content returns one of the files, without the unused space at its end.
func Content(tb testing.TB, name string) []byte {
	tb.Helper()
	packed, err := files.Open("testdata/" + name + ".journal.gz")
	must(tb, err)
	defer packed.Close()
	r, err := gzip.NewReader(packed)
	must(tb, err)
	content, err := io.ReadAll(r)
	must(tb, err)
	const atLastObject, atObjectSize = 136, 8
	last := binary.LittleEndian.Uint64(content[atLastObject:])
	return content[:last+binary.LittleEndian.Uint64(content[last+atObjectSize:])]
}

// Write puts content at a path, making its folder.
func Write(tb testing.TB, path string, content []byte) {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Dir(path), 0o755))
	must(tb, os.WriteFile(path, content, 0o644))
}

// SetCount makes the file at a path say that it has so many entries, as if it were still being written.
func SetCount(tb testing.TB, path string, entries uint64) {
	tb.Helper()
	const atEntryCount = 152
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	must(tb, err)
	defer f.Close()
	_, err = f.WriteAt(binary.LittleEndian.AppendUint64(nil, entries), atEntryCount)
	must(tb, err)
}

// WriteGrowing is Write for a file that has only its first entries so far. It appears at once.
func WriteGrowing(tb testing.TB, path, name string, entries uint64) {
	tb.Helper()
	Write(tb, path+".new", Content(tb, name))
	SetCount(tb, path+".new", entries)
	must(tb, os.Rename(path+".new", path))
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
