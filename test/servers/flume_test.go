//go:build servers && linux

package servers

import (
	"os"
	"os/exec"
	"path/filepath"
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
	cmd.Env = env
	return startAgent(t, cmd, dir, "Starting new configuration")
}

// startRunnelAsFlume is [startFlume] for runnel. Its state lies in dir, and it reads conf/flume-env.sh there.
func startRunnelAsFlume(t testing.TB, dir, config string, env ...string) *process {
	t.Helper()
	binary, err := buildRunnel()
	must(t, err)
	cmd := exec.Command(binary, "agent", "-c", "conf", "-n", "a1", "-f", writeFile(t, dir, "runnel.conf", config))
	cmd.Env = append([]string{"HOME=" + dir, "STATE_DIRECTORY=" + filepath.Join(dir, "state")}, env...)
	return startAgent(t, cmd, dir, "is now running")
}

// startAgent runs cmd in dir, with its variables added to the usual ones, and returns once it has logged ready.
func startAgent(t testing.TB, cmd *exec.Cmd, dir, ready string) *process {
	t.Helper()
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "TZ=UTC"), cmd.Env...)
	c := collector{process: start(t, cmd)}
	c.awaitLog(t, ready)
	return c.process
}
