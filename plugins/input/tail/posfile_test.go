package tail

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func (r rig) entry(name string, offset int) string {
	info, err := os.Stat(r.path(name))
	r.check(err)
	return fmt.Sprintf("%s\t%016x\t%016x\n", r.path(name), offset, info.Sys().(*syscall.Stat_t).Ino)
}

func (r rig) posFile() string {
	text, err := os.ReadFile(r.path("tail.pos"))
	r.check(err)
	return string(text)
}

func (r rig) setPosFile(text string) { r.check(os.WriteFile(r.path("tail.pos"), []byte(text), 0o644)) }

func (r rig) expectPosFile(want string) {
	r.t.Helper()
	if got := r.posFile(); got != want {
		r.t.Fatalf("pos_file holds\n%.1000s\nwant\n%s", got, want)
	}
}

func TestWithoutPosFileLinesWrittenDuringAStopArrive(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "old\n")
	r.start("path @DIR@/a.log\n" + plain)
	r.Stop()
	r.append("a.log", "new\n")
	r.start("path @DIR@/a.log\n" + plain)
	r.expect("new")
}

func TestWithoutPosFileReadFromHeadAppliesAtEveryStart(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "1\n")
	r.start(fromHead + plain)
	r.Stop()
	r.start(fromHead + plain)
	r.expect("1", "1")
}

func TestPositionsAreSavedWhileRunning(t *testing.T) {
	r := newRig(t)
	r.start("path @DIR@/*.*[gs]\npos_file @DIR@/tail.pos\n" + plain) // which also matches pos_file
	r.append("a.log", "1\nhalf")
	r.Until("the position", func() bool { return r.posFile() == r.entry("a.log", 2) })
}

func TestPosFileWinsWhenFluentdRanMeanwhile(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "1\n")
	r.start(withPosFile + "read_from_head true\n" + plain)
	r.Stop()
	r.append("a.log", "read-by-fluentd\n2\n")
	r.setPosFile(r.entry("a.log", 18))
	r.start(withPosFile + plain)
	r.expect("1", "2")

	r.setPosFile(r.entry("a.log", 18))
	r.start(withPosFile + plain)
	r.expect("1", "2", "2")
}

func TestDeletingPosFileStartsAfresh(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "1\n")
	for range 2 {
		r.start(withPosFile + "read_from_head true\n" + plain)
		r.Stop()
		r.check(os.Remove(r.path("tail.pos")))
	}
	r.expect("1", "1")
}

func TestARotationAfterFluentdStoppedIsFollowed(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "read\n1\n")
	r.setPosFile(r.entry("a.log", 5))
	r.check(os.Rename(r.path("a.log"), r.path("a.log.1")))
	r.append("a.log", "2\n")
	r.start(withPosFile + plain)
	r.expect("1", "2")
	r.expectPosFile(r.entry("a.log", 2))
}

func TestFollowInodesListsRotatedFilesToo(t *testing.T) {
	r := newRig(t)
	r.start(withPosFile + "follow_inodes true\nrotate_wait 1h\n" + plain)
	r.append("a.log", "old\n")
	r.Await(1)
	old := r.entry("a.log", 4)
	r.check(os.Rename(r.path("a.log"), r.path("a.log.1")))
	r.append("a.log", "2\n")
	r.expect("old", "2")
	r.expectPosFile(old + r.entry("a.log", 2))
}

func TestADamagedPosFileMeansReadingAgainNeverSkipping(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "read\n")
	r.append("b.log", "b\n")
	var stale strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&stale, "%s/gone%d.log\t%016x\t%016x\n", r.Dir, i, 1, 1<<50+i)
	}
	struckOut := r.path("c.log") + "\tffffffffffffffff\t0000000000000001\n"
	r.setPosFile(stale.String() + struckOut + r.entry("a.log", 0) + r.entry("a.log", 5) + r.path("b.log") + "\t0000")
	r.start(withPosFile + plain)
	r.Until("stale entries to go", func() bool { return r.posFile() == r.entry("a.log", 5)+r.entry("b.log", 2) })
	r.expect("b")
}

func TestAnEmptiedPosFileMeansReadingAgain(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "1\n")
	r.setPosFile("")
	r.start(withPosFile + plain)
	r.expect("1")
}

func TestAKillBetweenTheTwoWritesKeepsTheWholeState(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "1\n")
	r.start(withPosFile + plain)
	before := r.posFile()
	r.append("a.log", "2\n")
	r.Until("the position", func() bool { return r.posFile() != before })
	companion, err := os.ReadFile(r.path(".tail.pos.runnel"))
	r.check(err)
	r.Stop()
	r.check(os.WriteFile(r.path(".tail.pos.runnel"), companion, 0o600))
	r.setPosFile(before)
	r.start(withPosFile + plain)
	r.expect("2")
}

func TestAPosFileHasOneOwner(t *testing.T) {
	r := newRig(t)
	err := r.TryStart(source(withPosFile+"@id other\n"+plain) + config(withPosFile+plain))
	if err == nil || !strings.Contains(err.Error(), "is taken at") {
		t.Errorf("got %v", err)
	}
}

func FuzzPosFile(f *testing.F) {
	f.Add("/a\t000000000000001f\t00000abc\r\n/b\tffffffffffffffff\t1\n/a\t2\t3\n/c\t0", true)
	f.Fuzz(func(t *testing.T, text string, byInode bool) {
		first, _ := parsePositions([]byte("\n"+text), byInode)
		second, damaged := parsePositions(append([]byte("\n"), formatPositions(first, byInode)...), byInode)
		if damaged > 0 || !slices.Equal(first, second) {
			t.Errorf("%v came back as %v", first, second)
		}
	})
}
