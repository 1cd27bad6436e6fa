package journal

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/runnel-log/runnel/lib/journal/journaltest"
)

// A rig is a reader of a scratch folder.
type rig struct {
	*Reader
	t      *testing.T
	damage []Damage
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, Reader: &Reader{dir: t.TempDir()}}
	t.Cleanup(func() { r.Close() })
	return r.from(Start{})
}

func (r *rig) from(start Start) *rig {
	r.Close()
	r.Reader = NewReader(r.dir, start, func(d Damage) { r.damage = append(r.damage, d) })
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) put(name, sample string) *rig {
	journaltest.Write(r.t, r.path(name), journaltest.Content(r.t, sample))
	return r
}

func numberOf(e *Entry) (n int) {
	for name, value := range e.Fields(e.Text) {
		if string(name) == "MESSAGE" {
			_, _ = fmt.Sscanf(string(value), "entry %d", &n)
		}
	}
	return n
}

func (r *rig) expect(want ...[]int) {
	r.t.Helper()
	if err := r.Refresh(); err != nil {
		r.t.Fatal(err)
	}
	var got []int
	for e := r.Next(); e != nil; e = r.Next() {
		got = append(got, numberOf(e))
	}
	if !slices.Equal(got, slices.Concat(want...)) {
		r.t.Fatalf("got %v\nwant %v\ndamage %v", got, want, r.damage)
	}
}

func (r *rig) expectDamage(lost int, text string) {
	r.t.Helper()
	if len(r.damage) != 1 || r.damage[0].Lost != lost || !strings.Contains(r.damage[0].Err.Error(), text) {
		r.t.Errorf("the damage is %v, not %d lost to %q", r.damage, lost, text)
	}
}

func series(first, step, last int) (numbers []int) {
	for n := first; n <= last; n += step {
		numbers = append(numbers, n)
	}
	return numbers
}

const machine = "0123456789abcdef0123456789abcdef"

func TestFilesOfBothFormatsAreMerged(t *testing.T) {
	r := newRig(t).put(machine+"/system.journal", journaltest.Odd).put("user-1000@1.journal~", journaltest.Even)
	r.put("copy.journal", journaltest.Even).put("remote/other.journal", journaltest.Later)
	r.expect(series(1, 1, 100))

	_ = r.from(Start{}).Refresh()
	for n := 1; n <= 100; n++ {
		want := []string{fmt.Sprintf("_BOOT_ID=%032d", 7), "_HOSTNAME=node", fmt.Sprintf("_SYSTEMD_UNIT=unit%d.service", n%3), fmt.Sprint("PRIORITY=", n%4), fmt.Sprint("MESSAGE=entry ", n)}
		if n%5 == 0 {
			want = append(want, fmt.Sprintf("LONG=%01000d", n))
		}
		e := r.Next()
		if e.Len() != len(want) || slices.ContainsFunc(want, func(f string) bool { return !e.Has(f) }) || e.Realtime != uint64(1700000000000000+n*1000001) {
			t.Fatalf("entry %d is %v %s", n, e.Cursor, e.Text)
		}
	}
}

func TestGrowthRotationAndDeletion(t *testing.T) {
	r := newRig(t)
	r.expect()
	journaltest.WriteGrowing(t, r.path("system.journal"), journaltest.Odd, 3)
	r.expect(series(1, 2, 5))
	journaltest.SetCount(t, r.path("system.journal"), 30)
	if err := os.Rename(r.path("system.journal"), r.path("system@1.journal")); err != nil {
		t.Fatal(err)
	}
	journaltest.WriteGrowing(t, r.path("system.journal"), journaltest.Later, 10)
	r.expect(series(7, 2, 59), series(101, 1, 110))

	journaltest.SetCount(t, r.path("system@1.journal"), 50)
	if err := os.Remove(r.path("system@1.journal")); err != nil {
		t.Fatal(err)
	}
	r.expect(series(61, 2, 99))
	r.expect()
	if len(r.sources) != 1 || len(r.Position()) != 1 || r.damage != nil {
		t.Errorf("%d files are kept, at %v, with damage %v", len(r.sources), r.Position(), r.damage)
	}
}

func TestFileThatIsReplacedByALaterCopy(t *testing.T) {
	r := newRig(t)
	journaltest.WriteGrowing(t, r.path("a.journal"), journaltest.Later, 5)
	r.expect(series(101, 1, 105))
	journaltest.WriteGrowing(t, r.path("a.journal"), journaltest.Later, 20)
	r.expect(series(106, 1, 120))
}

func TestResumingAnywhere(t *testing.T) {
	all := newRig(t).put("a.journal", journaltest.Odd).put("b.journal", journaltest.Even).put("c.journal", journaltest.Later)
	_ = all.Refresh()
	r := newRig(t)
	r.dir = all.dir
	for e := all.Next(); e != nil; e = all.Next() {
		cursor, err := ParseCursor(e.String())
		if err != nil || cursor != e.Cursor {
			t.Fatalf("%v is read as %v: %v", e.Cursor, cursor, err)
		}
		r.from(Start{After: &cursor}).expect(series(numberOf(e)+1, 1, 120))
		r.from(Start{Position: all.Position()}).expect(series(numberOf(e)+1, 1, 120))
	}
}

func TestStartAppliesOnlyToTheFirstFiles(t *testing.T) {
	r := newRig(t).put("a.journal", journaltest.Later).from(Start{AtEnd: true})
	r.expect()
	r.put("b.journal", journaltest.Odd).expect(series(1, 2, 99)) // though the clock has gone back
}

func TestPositionWaitsForAFolderThatIsMissing(t *testing.T) {
	r := newRig(t).put("a.journal", journaltest.Later)
	r.expect(series(101, 1, 120))
	r.dir = r.path("mount")
	if err := r.from(Start{Position: r.Position()}).Refresh(); err == nil || len(r.Position()) != 1 {
		t.Fatalf("%v, at %v", err, r.Position())
	}
	r.put("a.journal", journaltest.Later).expect()
}

func TestFilesThatAreNoJournalsAreReportedOnce(t *testing.T) {
	future := journaltest.Content(t, journaltest.Odd)
	future[atFeatures+1] = 1
	for text, content := range map[string][]byte{"cut short": nil, "not a journal": make([]byte, 4096), "later systemd": future} {
		r := newRig(t).put("good.journal", journaltest.Later)
		journaltest.Write(t, r.path("bad.journal"), content)
		r.expect(series(101, 1, 120))
		r.expect()
		r.expect()
		r.expectDamage(0, text)
	}
}

// anatomy returns a sample with a reader of it.
func anatomy(tb testing.TB, sample string) ([]byte, *file) {
	content := journaltest.Content(tb, sample)
	f, err := newFile(bytes.NewReader(content))
	if err != nil {
		tb.Fatal(err)
	}
	return content, f
}

func TestDamageCostsOnlyWhatItTouches(t *testing.T) {
	content, f := anatomy(t, journaltest.Even)
	third, _ := f.peek(2)
	message := uint64(bytes.Index(content, []byte("MESSAGE=entry 6")))
	without := slices.Delete(series(2, 2, 100), 2, 3)
	for text, c := range map[string]struct {
		at    uint64
		bytes string
		want  []int
		lost  int
	}{
		"is damaged":       {third.offset, "\x00", without, 1},
		"no object can be": {f.firstArray + arrayHead + 2*8, "\x00\x00\x00\x70", without, 1},
		"has no name":      {message, "=", slices.Insert(slices.Clone(without), 2, 0), 0},
		"index of entries": {f.firstArray + atNextArray, "\x00\x00\x00\x00", series(2, 2, 8), 46},
	} {
		r, damaged := newRig(t), slices.Clone(content)
		copy(damaged[c.at:], c.bytes)
		journaltest.Write(t, r.path("a.journal"), damaged)
		r.expect(c.want)
		r.expectDamage(c.lost, text)
	}
}

func TestTornEndIsAwaited(t *testing.T) {
	content, f := anatomy(t, journaltest.Even)
	torn, _ := f.peek(40)
	for _, cut := range []uint64{8, entryHead + 8} {
		r := newRig(t)
		journaltest.Write(t, r.path("a.journal"), content[:torn.offset+cut])
		r.expect(series(2, 2, 80))
		r.expect()
		r.expectDamage(0, "cut short")
		r.put("a.journal", journaltest.Even).expect(series(82, 2, 100))
	}
}

func TestEntryThatIsBeingWrittenIsAwaited(t *testing.T) {
	content, f := anatomy(t, journaltest.Later)
	last, _ := f.peek(19)
	content[atState], content[last.offset] = stateOnline, 0
	r := newRig(t)
	journaltest.Write(t, r.path("a.journal"), content)
	r.expect(series(101, 1, 119))
	r.put("a.journal", journaltest.Later).expect([]int{120})
	if r.damage != nil {
		t.Error(r.damage)
	}
}

// packed returns one field in the compressions that the samples lack.
func packed(tb testing.TB) (field string, byFlag map[byte][]byte) {
	field = "A=" + strings.Repeat("x", 600)
	block := make([]byte, 100)
	n, err := lz4.CompressBlock([]byte(field), block, nil)
	if err != nil {
		tb.Fatal(err)
	}
	stream, _ := hex.DecodeString("fd377a585a000000ff12d941020021010c0000008f98419ce00259000c5d00208f4b1bffefff9e3d08cd0000000120da040000004421de88a8000afc020000000000595a")
	return field, map[byte][]byte{compressedLZ4: append(le.AppendUint64(nil, uint64(len(field))), block[:n]...), compressedXZ: stream, 0: []byte(field)}
}

func TestCompressedFieldsAndTheirLimit(t *testing.T) {
	field, byFlag := packed(t)
	for flag, stored := range byFlag {
		if text, err := appendUnpacked([]byte("B="), flag, stored, len(field)); err != nil || string(text) != "B="+field {
			t.Errorf("flag %d: %q, %v", flag, text, err)
		}
		if _, err := appendUnpacked(nil, flag, stored, len(field)-1); err == nil {
			t.Errorf("flag %d: the limit was passed", flag)
		}
	}
}

func TestBadCursors(t *testing.T) {
	good := Cursor{Sequence: 1}.String()
	for _, text := range []string{"", "s=1", strings.Replace(good, "i=1", "i=-1", 1), strings.Replace(good, "b=", "b=0", 1)} {
		if c, err := ParseCursor(text); err == nil {
			t.Errorf("%q is read as %v", text, c)
		}
	}
}

// readAll reads what it can of a file in memory, and returns how many entries had the fields that they were written with.
func readAll(content []byte, entry *Entry) (whole int) {
	f, err := newFile(bytes.NewReader(content))
	if err != nil {
		return 0
	}
	s := &source{file: f, settled: f.count}
	f.after(&Cursor{Realtime: 1700000050000000})
	for ; s.ready(func(Damage) {}); s.next, s.hasHead = s.next+1, false {
		if s.read(&s.head, entry) == nil && entry.Len() >= 5 && entry.Has("_HOSTNAME=node") {
			whole++
		}
	}
	return whole
}

// A patcher damages a sample. Most of one is hash tables, which are never read, so changes go to the header or the objects.
type patcher struct {
	content []byte
	objects int
}

func newPatcher(tb testing.TB, sample string) patcher {
	content := journaltest.Content(tb, sample)
	return patcher{content, (bytes.Index(content, []byte("_BOOT_ID=")) - compactDataHead) &^ 7}
}

// read takes three bytes of patches for each change: a place and a value.
func (p patcher) read(patches []byte) int {
	header, objects := slices.Clone(p.content[:headerSize]), slices.Clone(p.content[p.objects:])
	defer func() { copy(p.content, header); copy(p.content[p.objects:], objects) }()
	for ; len(patches) >= 3; patches = patches[3:] {
		at := int(le.Uint16(patches)) % (len(header) + len(objects))
		if at >= headerSize {
			at += p.objects - headerSize
		}
		p.content[at] = patches[2]
	}
	return readAll(p.content, new(Entry))
}

func TestOneBadByteSeldomCostsMoreThanOneEntry(t *testing.T) {
	const tries = 1500
	random := rand.New(rand.NewPCG(1, 2))
	for _, sample := range []string{journaltest.Odd, journaltest.Even} {
		p, costly := newPatcher(t, sample), 0
		for range tries {
			if p.read(le.AppendUint32(nil, random.Uint32())) < 49 {
				costly++
			}
		}
		if p.read(nil) != 50 || costly > tries/20 { // in the header, the index, or a field that entries share
			t.Errorf("%s: %d of %d changes cost more", sample, costly, tries)
		}
	}
}

func FuzzFile(f *testing.F) {
	patchers := []patcher{newPatcher(f, journaltest.Odd), newPatcher(f, journaltest.Even)}
	f.Add([]byte{atEntryCount + 4, 0, 0xff, atArenaSize + 5, 0, 0x7f})
	f.Add([]byte{atFeatures, 0, 0x1c, 0x10, 0x01, 0xff})
	f.Fuzz(func(_ *testing.T, patches []byte) {
		for _, p := range patchers {
			p.read(patches)
		}
	})
}

func FuzzField(f *testing.F) {
	_, byFlag := packed(f)
	for flag, stored := range byFlag {
		f.Add(flag, stored)
	}
	f.Fuzz(func(t *testing.T, flags byte, stored []byte) {
		if text, err := appendUnpacked([]byte("kept"), flags, stored, 1000); err == nil && (len(text) > 1004 || string(text[:4]) != "kept") {
			t.Errorf("%q", text)
		}
	})
}

func TestReadingAllocatesNothing(t *testing.T) {
	_, f := anatomy(t, journaltest.Odd)
	var e Entry
	read := func() {
		for n := range f.count {
			if p, err := f.peek(n); err != nil || n%5 != 2 && f.read(&p, &e) != nil { // the others need a pooled decoder
				t.Fatal("entry", n, "cannot be read")
			}
		}
	}
	if n := testing.AllocsPerRun(5, read); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
