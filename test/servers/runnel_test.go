//go:build servers && linux

package servers

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// A collector is a running runnel.
type collector struct {
	*process
	dir string // its working folder, which holds fluent.conf and the state
}

// startRunnel runs a configuration until the test ends, and returns once it is running.
func startRunnel(t testing.TB, config string) *collector {
	t.Helper()
	c := &collector{dir: t.TempDir()}
	writeFile(t, c.dir, "fluent.conf", config)
	c.start(t)
	return c
}

// start runs c again after a stop or a kill, with the state that it left.
func (c *collector) start(t testing.TB) {
	t.Helper()
	c.process = start(t, c.command(t))
	c.awaitLog(t, "is now running")
}

// command returns runnel with the given arguments, then c's configuration.
func (c *collector) command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := buildRunnel()
	must(t, err)
	cmd := exec.Command(binary, append(args, "-c", "fluent.conf")...)
	cmd.Dir = c.dir
	cmd.Env = append(os.Environ(), "TZ=UTC", "STATE_DIRECTORY="+filepath.Join(c.dir, "state"), "RUNTIME_DIRECTORY="+c.dir)
	return cmd
}

// awaitLog waits until c has printed text, in its log or through the stdout output.
func (c *collector) awaitLog(t testing.TB, text string) {
	t.Helper()
	c.await(t, func() error {
		if !strings.Contains(c.log(), text) {
			return errors.New("runnel has not printed " + text)
		}
		return nil
	})
}

var buildRunnel = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(scratch, "runnel")
	if text, err := exec.Command("go", "build", "-o", binary, "../../cmd/runnel").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building runnel: %w\n%s", err, text)
	}
	return binary, nil
})
