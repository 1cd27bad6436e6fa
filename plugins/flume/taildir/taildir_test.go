package taildir_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/runnel-log/runnel/plugin/flume/flumetest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/flume/taildir"
)

func taildir(more ...string) []string {
	return append([]string{"@type flume_taildir", "positionFile @DIR@/logs/positions.json", "filegroups g", `filegroups.g @DIR@/logs/\p{Alpha}\.log.*`}, more...)
}

func entry(t *testing.T, path string, position int) string {
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(`{"inode":%d,"pos":%d,"file":%q}`, info.Sys().(*syscall.Stat_t).Ino, position, path)
}

func positions(c *plugintest.Collector) string {
	text, _ := os.ReadFile(filepath.Join(c.Dir, "logs/positions.json"))
	return string(text)
}

func TestHeaders(t *testing.T) {
	c := plugintest.New(t)
	path := flumetest.Write(t, c, "logs/a.log", "one\r\n\ntwo\n")
	flumetest.Write(t, c, "logs/not-a.log", "no\n")
	c.Start(flumetest.Source(taildir("headers.g.k v", "headers.other.k w", "fileHeader true", "fileHeaderKey f", "byteOffsetHeader true")...))
	rest := " f=" + path + " k=v"
	flumetest.Expect(t, c, "one | byteoffset=0"+rest, " | byteoffset=5"+rest, "two | byteoffset=6"+rest)
}

func TestItResumesFromFlumesPositionFileAndKeepsWritingIt(t *testing.T) {
	c := plugintest.New(t)
	path := flumetest.Write(t, c, "logs/a.log", "old\nnew\nhalf")
	flumetest.Write(t, c, "logs/positions.json", "["+entry(t, path, 4)+"]")
	c.Start(flumetest.Source(taildir("skipToEnd true")...))
	flumetest.Expect(t, c, "new")
	c.Stop()
	if positions(c) != "["+entry(t, path, 8)+"]" {
		t.Errorf("the position file holds %s", positions(c))
	}
}

func TestATornPositionFileMeansRereadingAndNeverSkipping(t *testing.T) {
	c := plugintest.New(t)
	a, b := flumetest.Write(t, c, "logs/a.log", "a1\na2\n"), flumetest.Write(t, c, "logs/b.log", "b1\n")
	flumetest.Write(t, c, "logs/positions.json", "["+entry(t, a, 3)+","+entry(t, b, 3)[:25])
	c.Start(flumetest.Source(taildir("skipToEnd true")...))
	c.Await(2)
	c.Stop()
	if got := slices.Sorted(slices.Values(flumetest.Texts(c.Captured()))); !slices.Equal(got, []string{"a2", "b1"}) {
		t.Errorf("got %q", got)
	}
}

func TestThePositionWaitsForTheEventsToBeSafe(t *testing.T) {
	c := plugintest.New(t)
	path := flumetest.Write(t, c, "logs/a.log", "one\n")
	_, config := flumetest.NewGate(t, taildir()...)
	c.Start(config)
	c.Await(1)
	c.Stop()
	if positions(c) != "["+entry(t, path, 0)+"]" {
		t.Errorf("the position file holds %s", positions(c))
	}
}

func TestAFileRenamedWithinThePatternIsNotReadAgain(t *testing.T) {
	c := plugintest.New(t)
	path := flumetest.Write(t, c, "logs/a.log", "one\n")
	c.Start(flumetest.Source(taildir()...))
	c.Await(1)
	if err := os.Rename(path, path+".1"); err != nil {
		t.Fatal(err)
	}
	flumetest.Write(t, c, "logs/a.log.1", "two\n")
	c.Await(2)
	flumetest.Write(t, c, "logs/a.log", "three\n")
	c.Await(3)
	c.Stop()
	flumetest.Expect(t, c, "one", "two", "three")
}

func TestABusyFileDoesNotStarveAQuietOne(t *testing.T) {
	const busy = 30000
	c := plugintest.New(t)
	flumetest.Write(t, c, "logs/a.log", strings.Repeat(strings.Repeat("x", 499)+"\n", busy))
	flumetest.Write(t, c, "logs/b.log", "quiet\n")
	c.Start(flumetest.Source(taildir()...))
	if at := slices.IndexFunc(c.Await(busy+1), func(e plugintest.Event) bool { return strings.Contains(e.Record, "quiet") }); at < 0 || at == busy {
		t.Errorf("the quiet line came as number %d", at)
	}
}

func TestAnUnfinishedLineIsSentOnceItsFileIsIdle(t *testing.T) {
	t.Parallel()
	c := plugintest.New(t)
	flumetest.Write(t, c, "logs/a.log", "whole\nunfinished")
	c.Start(flumetest.Source(taildir("idleTimeout 1")...))
	flumetest.Expect(t, c, "whole", "unfinished")
}

func TestThePositionFileIsNotTailed(t *testing.T) {
	c := plugintest.New(t)
	path := flumetest.Write(t, c, "logs/a.log", "one\n")
	config := flumetest.Source("@type flume_taildir", "positionFile @DIR@/logs/positions.json", "filegroups g", "filegroups.g @DIR@/logs/.*")
	for range 2 {
		c.Start(config)
		c.Await(1)
		c.Stop()
	}
	flumetest.Expect(t, c, "one")
	if positions(c) != "["+entry(t, path, 4)+"]" {
		t.Errorf("the position file holds %s", positions(c))
	}
}
