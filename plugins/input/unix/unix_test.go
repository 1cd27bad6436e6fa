package unix_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/input/unix"
)

// socketPath is short, since the path of a socket may have only about a hundred bytes.
func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func config(path string) string {
	return "<source>\n@type unix\npath " + path + "\n</source>\n<match app>\n@type capture\n</match>"
}

func exchange(t *testing.T, path string) {
	t.Helper()
	conn, err := net.Dial("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	const want = `{"ack":"id"}`
	_, _ = io.WriteString(conn, `["app",null,{"n":1},{"chunk":"id"}]`) // a failure shows in the answer
	if got, err := io.ReadAll(io.LimitReader(conn, int64(len(want)))); string(got) != want {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestSocketServesEveryUserAndOutlastsAReload(t *testing.T) {
	path := socketPath(t) + "/new/s"
	c := plugintest.Start(t, config(path))
	exchange(t, path)
	if err := c.Reload(strings.Replace(config(path), "path ", "tag app\npath ", 1)); err != nil {
		t.Fatal(err)
	}
	exchange(t, path)
	if got := c.Await(2)[1]; got.Record != `{"n":1}` || got.Time.Sec == 0 {
		t.Errorf("got %+v", got)
	}
	if info, err := os.Stat(path); err != nil || info.Mode()&0o002 == 0 {
		t.Errorf("others cannot write to it: %v", err)
	}
}

func TestOnlyADeadSocketIsReplaced(t *testing.T) {
	path := socketPath(t)
	other, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		t.Fatal(err)
	}
	c := plugintest.New(t)
	if err := c.TryStart(config(path)); !strings.Contains(fmt.Sprint(err), "another program listens") {
		t.Fatalf("got %v", err)
	}
	other.SetUnlinkOnClose(false)
	other.Close()
	c.Start(config(path))
	exchange(t, path)
}
