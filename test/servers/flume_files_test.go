//go:build servers && linux

package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// positionIsAtEnd checks that TAILDIR's position file has all of a log as read.
func positionIsAtEnd(positions, log string) error {
	info, err := os.Stat(log)
	if err != nil {
		return err
	}
	text, _ := os.ReadFile(positions)
	if want := fmt.Sprintf(`"pos":%d,"file":%q`, info.Size(), log); !strings.Contains(string(text), want) {
		return fmt.Errorf("%s lacks %s", text, want)
	}
	return nil
}

func appendToFile(t testing.TB, path, text string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must(t, err)
	defer f.Close()
	_, err = f.WriteString(text)
	must(t, err)
}

func spoolFile(t testing.TB, dir, folder, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Join(dir, folder), 0o755))
	must(t, os.Rename(writeFile(t, dir, "spooling", text), filepath.Join(dir, folder, name)))
}

// runnel, then Flume, then runnel again read the same files, and each goes on where the other stopped.
func TestPositionsPassBetweenFlumeAndRunnel(t *testing.T) {
	const long = 50000
	dir := t.TempDir()
	logged := writeFile(t, dir, "app.log", countedLines("", 0, 10))
	spoolFile(t, dir, "ours", "a", countedLines("", 0, long))
	spoolFile(t, dir, "theirs", "b", countedLines("", 0, 30))
	tail := "type=TAILDIR filegroups=f filegroups.f=" + logged + " positionFile=./positions.json"
	expect := func(p *process, folder string, from, to int) {
		t.Helper()
		if got := p.awaitRolled(t, dir, folder, countedLines("", to-1, to)); got != countedLines("{} ", from, to) {
			t.Errorf("%s should hold lines %d to %d, but has %d, from %.30q", folder, from, to, strings.Count(got, "\n"), got)
		}
	}

	var first, second, third agentFile
	first.flow("tail", tail, roomyChannel, rollInto(t, dir, "tail1"))
	first.flow("ours", "type=spooldir spoolDir=ours", "type=file dataDirs=data capacity=10000", "") // it fills up in mid-file
	p := startRunnelAsFlume(t, dir, first.String())
	expect(p, "tail1", 0, 10)
	p.await(t, func() error {
		_, err := os.Stat(filepath.Join(dir, "ours/.flumespool/.flumespool-main.meta"))
		return err
	})
	p.stop(t)

	appendToFile(t, logged, countedLines("", 10, 20))
	second.flow("tail", tail, roomyChannel, rollInto(t, dir, "tail2"))
	second.flow("ours", "type=spooldir spoolDir=ours", roomyChannel, rollInto(t, dir, "ours2"))
	second.flow("theirs", "type=spooldir spoolDir=theirs batchSize=10", "type=memory capacity=20 transactionCapacity=10 keep-alive=0", "")
	p = startFlume(t, dir, second.String())
	expect(p, "tail2", 10, 20)
	rest := strings.Count(p.awaitRolled(t, dir, "ours2", countedLines("", long-1, long)), "\n")
	expect(p, "ours2", long-rest, long)
	if rest == long {
		t.Error("Flume did not take up the position in the spooled file")
	}
	(&collector{process: p}).awaitLog(t, "The channel is full")
	must(t, p.cmd.Process.Signal(syscall.SIGTERM))
	<-p.exited

	appendToFile(t, logged, countedLines("", 20, 30))
	third.flow("tail", tail, roomyChannel, rollInto(t, dir, "tail3"))
	third.flow("ours", "type=spooldir spoolDir=ours", "type=file dataDirs=data", rollInto(t, dir, "ours3"))
	third.flow("theirs", "type=spooldir spoolDir=theirs", roomyChannel, rollInto(t, dir, "theirs3"))
	p = startRunnelAsFlume(t, dir, third.String())
	expect(p, "tail3", 20, 30)
	expect(p, "theirs3", 20, 30)
	expect(p, "ours3", 0, long-rest)
}

// Each round waits for a position to be saved, adds more lines, and ends in kill -9 as the first of them arrive. The log is then rotated.
func TestKillLosesNothingFromTaildirOrSpooldir(t *testing.T) {
	const rounds, each = 4, 40000
	for _, channel := range []string{"memory", "file"} {
		t.Run(channel, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			var agent agentFile
			logged := filepath.Join(dir, "app.log")
			agent.flow("tail", "type=TAILDIR filegroups=f filegroups.f="+logged+".* positionFile=positions.json", "dataDirs=data1 capacity=1000 type="+channel, rollInto(t, dir, "tail"))
			agent.flow("spool", "type=spooldir spoolDir=in pollDelay=10 deletePolicy=immediate", "dataDirs=data2 capacity=1000 type="+channel, rollInto(t, dir, "spool"))
			spool := func(from, to int) {
				name, long := fmt.Sprintf("%07d", from), time.Now().Add(-time.Hour)
				spoolFile(t, dir, "in", name, countedLines("", from, to))
				_ = os.Chtimes(filepath.Join(dir, "in", name), long, long) // so that it is read at once
			}
			for round := range rounds {
				from, half := round*each, round*each+each/2
				p := startRunnelAsFlume(t, dir, agent.String())
				appendToFile(t, logged, countedLines("", from, half))
				spool(from, half)
				p.await(t, func() error { return positionIsAtEnd(filepath.Join(dir, "positions.json"), logged) })
				spool(half, from+each)
				appendToFile(t, logged, countedLines("", half, from+each))
				p.awaitRolled(t, dir, []string{"tail", "spool"}[round%2], countedLines("", half, half+1))
				p.kill()
				must(t, os.Rename(logged, fmt.Sprint(logged, ".", round)))
			}
			p := startRunnelAsFlume(t, dir, agent.String())
			for _, folder := range []string{"tail", "spool"} {
				p.await(t, func() error { return holdsEveryLine(t, rolledText(dir, folder), rounds*each) })
			}
		})
	}
}

// holdsEveryLine allows for lines that came twice, but not for damaged ones.
func holdsEveryLine(t *testing.T, text string, count int) error {
	missing := map[string]bool{}
	for line := range strings.Lines(countedLines("{} ", 0, count)) {
		missing[line] = true
	}
	left := count
	for line := range strings.Lines(text) {
		isMissing, known := missing[line]
		if !known {
			return fmt.Errorf("a line is damaged: %q", line)
		}
		missing[line] = false
		if isMissing {
			left--
		}
	}
	if left > 0 {
		return fmt.Errorf("%d lines are missing", left)
	}
	t.Logf("%d lines came twice", strings.Count(text, "\n")-count)
	return nil
}
