package follow

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// inEachMode runs a test with notices, with polling alone, and with no descriptor to spare.
func inEachMode(t *testing.T, pattern string, test func(r *rig)) {
	for name, set := range map[string]func(*Options){
		"watching": func(o *Options) { o.NoPoll = true },
		"polling":  func(o *Options) { o.NoWatch, o.Refresh = true, 10*time.Millisecond },
		"closing":  func(o *Options) { o.tuning.descriptors = 0 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, pattern)
			set(&r.options)
			test(r)
		})
	}
}

var longHeader = strings.Repeat("h", 2*headSize)

func TestNewFilesAndFoldersAreNoticed(t *testing.T) {
	inEachMode(t, "logs/**/*.log", func(r *rig) {
		r.options.FromHead = false
		r.start()
		r.append("logs/x/y/a.log", "1\n")
		r.await(1)
		r.append("logs/x/y/b.log", "2\n")
		r.await(2)
		r.check(os.RemoveAll(r.path("logs")))
		r.append("logs/x/y/c.log", "3\n")
		r.await(3)
		r.append("logs/x/y/c.log", "4\n")
		r.expect("1 2 3 4")
	})
}

func TestAScanBetweenRenameAndCreateLosesNothing(t *testing.T) {
	inEachMode(t, "a.log", func(r *rig) {
		r.append("a.log", "1\n")
		r.start()
		r.await(1)
		r.append("a.log", "2\n")
		r.rename("a.log", "a.log.1")
		r.untilFiles("a.log", 0)
		r.inside((*Follower).scan)
		r.append("a.log", "3\n")
		r.expect("1 2 3")
	})
}

func TestAFileRenamedWithinThePatternHasOneReader(t *testing.T) {
	inEachMode(t, "a.log*", func(r *rig) {
		r.append("a.log", "1\n")
		r.start()
		r.await(1)
		r.rename("a.log", "a.log.1")
		r.append("a.log.1", "2\n")
		r.untilFiles("a.log.1", 1)
		r.append("a.log.1", "3\n")
		r.await(3)
		r.stop()
		r.rename("a.log.1", "a.log.2")
		r.append("a.log.2", "4\n")
		r.start()
		r.expect("1 2 3 4")
	})
}

func TestALinkAndItsTargetHaveOneReader(t *testing.T) {
	r := newRig(t, "*.log")
	r.append("a.log", "1\n")
	r.check(os.Symlink("a.log", r.path("current.log")))
	r.start()
	r.append("a.log", "2\n")
	r.expect("1 2")
}

func TestLateLinesInARotatedFileAreRead(t *testing.T) {
	inEachMode(t, "a.log", func(r *rig) {
		r.options.RotateWait = time.Hour
		r.append("a.log", "1\n")
		r.start()
		r.rename("a.log", "a.old")
		r.append("a.log", "2\n")
		r.await(2)
		r.append("a.old", "3\n")
		r.expect("1 2 3")
	})
}

func TestGenerationsBehindALinkAreOpenedWhileTheOutputIsStalled(t *testing.T) {
	r := newRig(t, "containers/*.log")
	r.options.NoPoll = true
	r.append("pods/0.log", "0\n")
	r.check(os.Mkdir(r.path("containers"), 0o755))
	r.check(os.Symlink("../pods/0.log", r.path("containers/web.log")))
	r.stall()
	r.start()
	for i := 1; i <= 5; i++ {
		rotated := fmt.Sprint("pods/0.log.20240101-12000", i)
		r.rename("pods/0.log", rotated)
		r.append("pods/0.log", fmt.Sprintln(i))
		r.untilFiles("containers/web.log", i+1)
		r.remove(rotated) // as compressing it would
	}
	r.resume()
	r.expect("0 1 2 3 4 5")
}

func TestBytesOutOfReachAreCounted(t *testing.T) {
	r := newRig(t, "a.log")
	r.options.tuning.block = 4
	r.append("a.log", "one\ntwo\nsix\n")
	r.stall()
	r.start()
	r.until("the first block", func(f *Follower) bool { return len(f.senders) == 1 })
	r.truncate("a.log")
	r.eventually("the count", func() bool { return r.follower.Stats().LostBytes == 8 && r.dropped.Load() == 1 })
	r.append("a.log", "new\n")
	r.resume()
	r.expect("one new")
}

func TestTheUnreadRestComesFromTheCopy(t *testing.T) {
	for _, regrown := range []int{1, 900} {
		for _, pattern := range []string{"a.log", "a.log*"} {
			inEachMode(t, pattern, func(r *rig) {
				r.options.tuning.block = 512
				before, wantBefore := numbered("old", 500)
				after, wantAfter := numbered("new", regrown)
				r.append("a.log", before)
				r.stall()
				r.start()
				r.inside(func(*Follower) { // so that it all happens between two looks
					r.copy("a.log", "a.log.1")
					r.truncate("a.log")
					r.append("a.log", after)
				})
				r.untilFiles("a.log", 2)
				r.resume()
				r.expect(wantBefore + " " + wantAfter)
			})
		}
	}
}

func TestACopyThatLacksTheLastLinesIsNotReadAgain(t *testing.T) {
	r := newRig(t, "a.log")
	r.append("a.log", longHeader+"\n")
	r.start()
	r.copy("a.log", "a.log.1")
	r.append("a.log", "between\n")
	r.await(2)
	r.truncate("a.log")
	r.append("a.log", "new\n")
	r.expect(longHeader + " between new")
}

func TestALeadingHoleIsSkipped(t *testing.T) {
	inEachMode(t, "a.log", func(r *rig) {
		r.append("a.log", "1\n")
		r.start()
		r.await(1)
		r.truncate("a.log")
		r.writeAt("a.log", 1<<30, "2\n")
		r.await(2)
		r.stop()
		r.append("a.log", "3\n")
		r.append("a.log.1", "")
		r.writeAt("a.log.1", 1<<30, "2\n3\n") // a sparse copy
		r.truncate("a.log")
		r.writeAt("a.log", 1<<30+4, "4\n")
		r.start()
		r.expect("1 2 3 4")
	})
}

func TestAnotherFileWithTheSameInodeIsReadFromItsHead(t *testing.T) {
	for name, header := range map[string]string{"different heads": "", "the same head": longHeader + "\n"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "a.log")
			r.append("a.log", header+"old\n")
			r.start()
			r.stop()
			r.truncate("a.log") // which keeps the inode for certain
			r.append("a.log", header+"new\nand-longer\n")
			r.start()
			r.expect(strings.ReplaceAll(header+"old\n"+header+"new\nand-longer", "\n", " "))
		})
	}
}

func TestFilesThatStartAlikeOrAreTinyAreAllRead(t *testing.T) {
	r := newRig(t, "*")
	r.start()
	for i, name := range []string{"a.log", "b.log", "a.log.1"} {
		r.append(name, longHeader+"\n"+name+"\n")
		r.await(2 * (i + 1))
	}
	r.append("c.log", "123456789\n")
	r.expect(fmt.Sprintf("%[1]s a.log %[1]s b.log %[1]s a.log.1 123456789", longHeader))
}

func TestRotationsDuringAStopAreReadInOrder(t *testing.T) {
	rotations := map[string]func(r *rig, to string){
		"rename": func(r *rig, to string) { r.rename("a.log", to) },
		"copy":   func(r *rig, to string) { r.copy("a.log", to); r.truncate("a.log") },
	}
	for how, rotate := range rotations {
		for _, names := range []string{"a.log.3 a.log.2 a.log.1", "a.log-20240101 a.log-20240102 a.log-20240103", "a.3.log a.2.log a.1.log"} {
			t.Run(how+" "+names, func(t *testing.T) {
				r := newRig(t, "a.log")
				r.append("a.log.9", "from-before\n")
				r.append("a.log", "1\n")
				r.start()
				r.stop()
				r.append("a-error.log", "another-log\n")
				for i, name := range strings.Fields(names) {
					r.append("a.log", fmt.Sprintln(i+2))
					rotate(r, name)
				}
				r.append("a.log", "5\n")
				r.start()
				r.expect("1 2 3 4 5")
			})
		}
	}
}

func TestACopyIsFoundWhenOnlyACommonHeaderWasRead(t *testing.T) {
	r := newRig(t, "a.csv")
	r.append("a.csv", "header\n")
	r.start()
	r.stop()
	r.append("a.csv", "1\n")
	r.copy("a.csv", "a.csv.1")
	r.truncate("a.csv")
	r.append("a.csv", "header\n2\n")
	r.start()
	r.expect("header header 1 2")
}

func TestOtherLogsWithNumberedNamesAreLeftAlone(t *testing.T) {
	r := newRig(t, "a.log")
	r.append("a.log", "1\n")
	r.start()
	r.await(1)
	r.append("a-2.log", "another-log\n")
	r.rename("a.log", "a.log.1")
	r.append("a.log", "2\n")
	r.expect("1 2")
}

func TestAnUnfinishedLastLineOfARotatedFileIsMarked(t *testing.T) {
	r := newRig(t, "a.log")
	r.append("a.log", "1\nhalf")
	r.start()
	r.rename("a.log", "a.log.1")
	r.await(2)
	r.append("a.log", "2\n")
	r.expect("1 half? 2")
}

func TestARecordGoesOnInTheNextFile(t *testing.T) {
	inEachMode(t, "a.log", func(r *rig) {
		r.joinIndented(time.Hour)
		r.append("a.log", "1\n2\n old\n")
		r.start()
		r.untilSaved(2)
		r.rename("a.log", "a.log.1")
		r.append("a.log", " new\n")
		r.untilFiles("a.log", 2)
		r.crash()
		r.append("a.log", "3\n")
		r.start()
		r.stop()
		r.expect("1 2|old|new 3")
	})
}

func TestAFileThatWasRotatedBeforeAScanFoundItIsReadWhole(t *testing.T) {
	r := newRig(t, "*.log")
	r.options.NoWatch = true
	r.start()
	r.append("a.log.1", "1\n")
	r.append("a.log", "2\n")
	r.inside((*Follower).scan)
	r.expect("1 2")
}

func TestARotatedFileWithNoWholeLineIsLetGo(t *testing.T) {
	r := newRig(t, "a.log")
	r.options.MaxLine = 3
	r.append("a.log", "too-long")
	r.start()
	r.rename("a.log", "a.log.1")
	r.untilFiles("a.log", 0)
	r.expect("")
	if r.dropped.Load() != 1 {
		t.Errorf("counted %d lines", r.dropped.Load())
	}
}
