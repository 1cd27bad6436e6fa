package buffer

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// deliverFile starts a buffer on one file, and returns what it sends.
func deliverFile(tb testing.TB, data []byte) []string {
	dir := tb.TempDir()
	must(tb, os.WriteFile(filepath.Join(dir, newID()+fileSuffix), data, 0o600))
	return openRig(tb, NewPool(), dir).drain(tb)
}

// store returns the file of a chunk whose batches were each one event.
func store(tb testing.TB, texts ...string) []byte {
	dir := tb.TempDir()
	r := openRig(tb, NewPool(), dir)
	for _, text := range texts {
		must(tb, <-r.append(text))
	}
	r.close(tb)
	files, _ := filepath.Glob(dir + "/*")
	data, err := os.ReadFile(files[0])
	must(tb, err)
	return data
}

// The file has a plain, a gzip and a zstd frame of two events each, and a frame that settles the third event.
func TestFormatVersion1StillOpens(t *testing.T) {
	data, err := os.ReadFile("testdata/v1.chunk")
	must(t, err)
	expect(t, deliverFile(t, data), "0", "1", "3", "4", "5")
}

func TestDamageNeverAltersAnEvent(t *testing.T) {
	var texts []string
	for n := range 10 {
		texts = append(texts, strconv.Itoa(n))
	}
	intact, random := store(t, texts...), rand.New(rand.NewPCG(1, 1))
	frameSize := len(intact) / len(texts)
	for range 200 {
		data, from := slices.Clone(intact), random.IntN(len(intact))
		to := min(from+1+random.IntN(2*frameSize), len(data))
		for i := from; i < to; i++ {
			data[i] ^= byte(1 + random.IntN(255))
		}
		expect(t, deliverFile(t, data), slices.Delete(slices.Clone(texts), from/frameSize, (to-1)/frameSize+1)...)
	}
}

func FuzzBufferFile(f *testing.F) {
	stored, err := os.ReadFile("testdata/v1.chunk")
	must(f, err)
	f.Add(stored, []byte(`{"m":1}`), make([]byte, noteSize))
	keyID := string(new(key).appendHead(nil))
	f.Fuzz(func(t *testing.T, file, data, index []byte) {
		// The second frame has right checksums around whatever content, which mutation alone would never reach.
		file = appendFrame(slices.Clip(file), kindEvents, keyID, frame{len(index) / noteSize, data, index}, uncompressed)
		scanner, batch := fileScanner{file: bytes.NewReader(file), size: int64(len(file))}, event.NewBatch()
		for f, err := scanner.next(); err == nil; f, err = scanner.next() {
			_, _ = parseKey(string(f.keyID))
			for e := range f.entries {
				if record := e.addTo(batch).Record().AppendJSON(nil, batch.Arena); record[0] != '{' {
					t.Errorf("an event came back as %s", record)
				}
			}
		}
		if scanner.at != scanner.size {
			t.Errorf("the scan ended at %d of %d", scanner.at, scanner.size)
		}
	})
}

func TestNothingIsAcknowledgedWhileTheDiskIsFull(t *testing.T) {
	var full atomic.Bool
	pool, dir, refused := NewPool(), t.TempDir(), make(chan struct{}, 100)
	pool.Sync = func(*os.File) error {
		if full.Load() {
			refused <- struct{}{}
			return syscall.ENOSPC
		}
		return nil
	}
	r := openRig(t, pool, dir)
	must(t, <-r.append("before"))
	full.Store(true)
	acked := r.append("during")
	<-refused
	<-refused
	if len(acked) > 0 {
		t.Fatal("it was acknowledged")
	}
	full.Store(false)
	must(t, <-acked)
	r.close(t)
	expect(t, openRig(t, pool, dir).drain(t), "before", "during")
}

func TestDeliveryGoesOnWhileTheDiskIsFull(t *testing.T) {
	pool := NewPool()
	pool.Sync = func(*os.File) error { return syscall.ENOSPC }
	r := openRig(t, pool, t.TempDir())
	r.down.Store(false)
	must(t, <-r.append("a"))
	expect(t, r.drain(t), "a")
}

func TestManyLeftoverChunksDrainOldestFirstWithFewDescriptors(t *testing.T) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	dir, files := t.TempDir(), [][]byte{store(t, "0"), store(t, "1"), store(t, "2")}
	var texts []string
	for n := range 3000 {
		must(t, os.WriteFile(filepath.Join(dir, newID()+fileSuffix), files[n%3], 0o600))
		texts = append(texts, fmt.Sprint(n%3))
	}
	expect(t, openRig(t, NewPool(), dir).drain(t), texts...)
	if HasChunks(dir) {
		t.Error("delivered chunks are left")
	}
}

func TestEncodingAllocatesNothing(t *testing.T) {
	target, batch := &Target{Output: &output{section: plugin.Buffering{ByTag: true}}}, event.NewBatch()
	for range 100 {
		batch.Add(event.Time{}, event.Record{{Key: event.NewKey("m"), Value: event.String("text")}})
	}
	load := target.NewLoad()
	if n := testing.AllocsPerRun(20, func() { load.reset(); load.Encode(batch.Events, false) }); n > 0 {
		t.Errorf("%v allocations a batch", n)
	}
}
