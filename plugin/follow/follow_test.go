package follow

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTheFirstStartBeginsAtTheLastLineEnd(t *testing.T) {
	r := newRig(t, "*.log")
	r.options.FromHead = false
	r.append("a.log", "old\nbeing-")
	r.start()
	r.crash()
	r.append("a.log", "written\n")
	r.start()
	r.expect("being-written")

	r.append("b.log", "made-during-the-stop\n")
	r.start()
	r.expect("being-written made-during-the-stop")

	r.append("c.log", "newly-selected\n")
	r.options.Scope = "wider"
	r.start()
	r.expect("being-written made-during-the-stop")
}

func TestHalfALineWaitsThroughARestart(t *testing.T) {
	r := newRig(t, "a.log")
	r.append("a.log", "1\nha")
	r.start()
	r.stop()
	r.untilSaved(2)
	r.append("a.log", "lf\n")
	r.start()
	r.expect("1 half")
}

func TestPositionsMoveOverTheAcknowledgedPrefixOnly(t *testing.T) {
	r := newRig(t, "a.log")
	r.options.tuning.block, r.holding = 2, true
	r.append("a.log", "1\n2\n3\n")
	r.start()
	waitHeld := func(n int) {
		r.eventually("batches", func() (ok bool) {
			r.locked(func() { ok = len(r.held) == n })
			return ok
		})
	}
	waitHeld(3)
	r.locked(func() {
		r.answer(2, nil)
		r.answer(1, errRefused)
		r.answer(0, nil)
	})
	r.untilSaved(2)
	waitHeld(1)
	r.stop()
	r.expect("3 1 2")
	r.untilSaved(6)
}

func TestALineLongerThanABlockArrivesWhole(t *testing.T) {
	r := newRig(t, "a.log")
	long := strings.Repeat("x", 3*blockSize)
	r.append("a.log", "1\n"+long)
	r.start()
	r.await(1)
	r.append("a.log", "\n2\n")
	r.expect("1 " + long + " 2")
}

func allocatedDuring(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestAHugeLineIsSkippedInBoundedMemory(t *testing.T) {
	const size = 256 << 20
	r := newRig(t, "a.log")
	r.append("a.log", "1\nhuge")
	r.writeAt("a.log", size/2, "middle")
	allocated := allocatedDuring(func() {
		r.start()
		r.untilSaved(2)
		r.crash()
		r.writeAt("a.log", size, "end\n2\n")
		r.start()
		r.expect("1 2")
	})
	if allocated > size/2 || r.dropped.Load() != 1 {
		t.Errorf("allocated %d bytes and counted %d lines", allocated, r.dropped.Load())
	}
	r.untilSaved(size + 6)
}

func TestLinesSplitOnTheEncodedNewline(t *testing.T) {
	newline := Newline("\n\x00")
	text := []byte("\x01\n\x00\x01\n\x00\x01\n\x00\x01") // U+0A01 U+0100, a newline, and the same again
	if first, last := newline.End(text), newline.LastEnd(text); first != 6 || last != 6 {
		t.Errorf("the first line ends at %d and the last at %d", first, last)
	}
}

func TestAByteOrderMarkIsLeftOutOfEachFile(t *testing.T) {
	r := newRig(t, "a.log")
	r.joinIndented(time.Hour)
	r.append("a.log", "\uFEFF1\n")
	r.start()
	r.rename("a.log", "a.log.1")
	r.append("a.log", "\uFEFF more\n2\n")
	r.await(1)
	r.stop()
	r.expect("1|more 2")
}

func TestAHugeFileDoesNotStarveQuietOnes(t *testing.T) {
	r := newRig(t, "*.log")
	r.options.tuning.block = 64
	const lines = 1 << 20
	r.append("a.log", strings.Repeat("busy\n", lines))
	for i := range 100 {
		r.append(fmt.Sprint("q", i, ".log"), "quiet\n")
	}
	r.stall()
	r.start()
	r.append("new.log", "quiet\n")
	r.untilFiles("new.log", 1)
	r.resume()
	last := 0
	r.eventually("the quiet lines", func() bool {
		quiet := 0
		for i, record := range r.got() {
			if record == "quiet" {
				quiet, last = quiet+1, i
			}
		}
		return quiet == 101
	})
	if last > lines/2 {
		t.Errorf("a quiet line came after %d busy ones", last)
	}
}

func TestAFullBufferHoldsUpOnlyItsOwnFiles(t *testing.T) {
	r := newRig(t, "*.log")
	for i := range 20 {
		r.append(fmt.Sprint("stuck", i, ".log"), "stuck\n")
	}
	r.append("z.log", "free\n")
	r.stalled = func(tag string) bool { return tag != "z.log" }
	r.start()
	r.await(1)
	if got := r.got(); !slices.Equal(got, []string{"free"}) {
		t.Errorf("got %q", got)
	}
}

func TestTenThousandFilesComeAndGoWithFewDescriptors(t *testing.T) {
	files := 10000
	if testing.Short() {
		files = 1500
	}
	var limit syscall.Rlimit
	r := newRig(t, "*.log")
	r.check(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	r.check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 1024, Max: limit.Max}))
	defer func() { r.check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	r.options.tuning = defaultTuning()
	r.options.tuning.poll, r.options.tuning.linger = 200*time.Millisecond, 0
	baseline := descriptors.Load()
	r.start()
	for i := range files {
		r.append(fmt.Sprint(i, ".log"), fmt.Sprintln(i))
	}
	r.await(files)
	for i := range files {
		r.rename(fmt.Sprint(i, ".log"), fmt.Sprint(i, ".old"))
		r.remove(fmt.Sprint(i, ".old"))
	}
	r.eventually("all to be let go", func() bool { return descriptors.Load() == baseline && r.follower.Stats().Tracked == 0 })
	r.until("the paths to be forgotten", func(f *Follower) bool {
		f.scan()
		return len(f.trails)+len(f.byPlace)+len(f.byInode) == 0
	})
	r.stop()
	if len(r.got()) != files || len(r.state().Positions()) > 0 || strings.Contains(r.logged(), "WARN") {
		t.Errorf("got %d records, and %d positions are left", len(r.got()), len(r.state().Positions()))
	}
}

func TestDeletedFilesAreHeldUpToALimit(t *testing.T) {
	r := newRig(t, "a.log")
	r.options.tuning.maxDeleted, r.options.tuning.stall = 10, time.Millisecond
	r.append("a.log", "sent\n")
	r.stall()
	r.start()
	r.until("the first block", func(f *Follower) bool { return len(f.senders) == 1 })
	for _, line := range []string{"lost\n", "kept\n", "also\n"} {
		r.inside(func(f *Follower) {
			r.remove("a.log")
			r.append("a.log", line)
			f.pollAll()
		})
		time.Sleep(clockTick) // to give each a time of its own
	}
	r.remove("a.log")
	r.eventually("the limit", func() bool {
		stats := r.follower.Stats()
		return stats.DeletedBytes == 10 && stats.LostBytes == 5
	})
	r.resume()
	r.expect("sent kept also")
}

func TestAFailedSaveIsTriedAgain(t *testing.T) {
	r := newRig(t, "a.log")
	r.append("a.log", "1\n")
	r.start()
	r.untilSaved(2)
	r.locked(func() { r.saveErr = syscall.EMFILE })
	r.append("a.log", "2\n")
	r.eventually("a warning", func() bool { return strings.Contains(r.logged(), "cannot save") })
	r.locked(func() { r.saveErr = nil })
	r.untilSaved(4)
}

func TestADamagedStateMeansReadingAgainNeverSkipping(t *testing.T) {
	r := newRig(t, "*.log")
	r.options.FromHead = false
	r.append("a.log", "a\n")
	r.append("b.log", "b\n")
	r.start()
	r.stop()
	r.saved = r.saved[:len(r.saved)-9]
	r.start()
	r.expect("b")
}

func TestAnUnreadableFileIsReportedOnceAndReadLater(t *testing.T) {
	r := newRig(t, "*.log")
	r.append("b.log", "b\n")
	// Permissions do not bind root, but a link to itself fails for everyone.
	r.check(os.Symlink("a.log", r.path("a.log")))
	if os.Geteuid() != 0 {
		r.remove("a.log")
		r.check(os.WriteFile(r.path("a.log"), nil, 0))
	}
	r.start()
	r.await(1)
	r.until("several polls", func(f *Follower) bool { return f.ticks > 3 })
	r.append("readable", "a\n")
	r.rename("readable", "a.log")
	r.expect("b a")
	if n := strings.Count(r.logged(), "WARN"); n != 1 {
		t.Errorf("%d warnings", n)
	}
}

func TestAPipeInTheWayBlocksNothing(t *testing.T) {
	r := newRig(t, "*.log")
	r.check(syscall.Mkfifo(r.path("a.log"), 0o644))
	r.append("b.log", "b\n")
	r.start()
	r.expect("b")
}

func TestTheLastRecordArrivesAfterASilence(t *testing.T) {
	r := newRig(t, "a.log")
	r.joinIndented(10 * time.Millisecond)
	r.append("a.log", "1\n trace\n")
	r.start()
	r.expect("1|trace")
}

func TestAnOpenRecordSurvivesACrashAndIsSentAtAStop(t *testing.T) {
	r := newRig(t, "a.log")
	r.joinIndented(time.Hour)
	r.append("a.log", "1\n2\n first\n")
	r.start()
	r.untilSaved(2)
	r.crash()
	r.append("a.log", " second\n")
	r.start()
	r.stop()
	r.start()
	r.expect("1 2|first|second")
}

func TestAnEndlessRecordIsCut(t *testing.T) {
	const limit, lines = 100_000, 100_000
	r := newRig(t, "a.log")
	r.joinIndented(time.Millisecond)
	r.options.tuning.maxRecord, r.options.tuning.block = limit, 4096
	r.append("a.log", "1\n"+strings.Repeat(" more\n", lines)+"2\n")
	r.start()
	r.eventually("the next record", func() bool { return slices.Contains(r.got(), "2") })
	got := r.got()
	longest := slices.MaxFunc(got, func(a, b string) int { return len(a) - len(b) })
	if n := strings.Count(strings.Join(got, ""), "more"); len(longest) > limit || n != lines || !strings.Contains(r.logged(), "cut at") {
		t.Errorf("%d lines arrived, in records of up to %d bytes", n, len(longest))
	}
}

func FuzzState(f *testing.F) {
	f.Add("positions-1 5 \"scope\"\nT 1 0 \"a\\xff.log\"\nP 2 3 4 0 5 6 7 8 \"/b\"\nL -1 3 4 0 5 6 7 8 \"\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second State
		_ = first.UnmarshalText([]byte(text)) // what is left must be sound either way
		written, _ := first.AppendText(nil)
		if err := second.UnmarshalText(written); err != nil || !slices.Equal(first.Positions(), second.Positions()) {
			t.Errorf("%q does not read back: %v", written, err)
		}
	})
}
