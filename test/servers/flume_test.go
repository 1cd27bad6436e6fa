//go:build servers && linux

package servers

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// startFlume runs the agent a1 of a configuration on real Flume, in dir, until the test ends.
// It returns once the components are starting: wait for a port or an effect next.
// Env adds variables, such as FLUME_CLASSPATH.
func startFlume(t testing.TB, dir, config string, env ...string) *process {
	t.Helper()
	launcher, err := filepath.Abs("testdata/flume/flume-ng")
	must(t, err)
	cmd := exec.Command(launcher, "agent", "-n", "a1", "-f", writeFile(t, dir, "flume.conf", config), "-Duser.home="+dir)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "TZ=UTC"), env...)
	p := start(t, cmd)
	p.await(t, func() error {
		if !strings.Contains(p.log(), "Starting new configuration") {
			return errors.New("the agent has not started")
		}
		return nil
	})
	return p
}
