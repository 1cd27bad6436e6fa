package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/runnel-log/runnel/internal/cli"
	_ "github.com/runnel-log/runnel/plugins/all"
)

// actAsRunnel makes the test's binary the real program.
const actAsRunnel = "TEST_ACT_AS_RUNNEL"

func TestMain(m *testing.M) {
	if os.Getenv(actAsRunnel) != "" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

// A user runs runnel in a folder of their own, which is also their home.
type user struct {
	*testing.T
	dir string
	env []string
}

// newUser saves a configuration as fluent.conf, which commands read by default.
func newUser(t *testing.T, config string) *user {
	dir := t.TempDir()
	u := &user{t, dir, []string{actAsRunnel + "=1", "FLUENT_CONF=fluent.conf", "HOME=" + dir, "XDG_STATE_HOME=", "STATE_DIRECTORY=", "RUNTIME_DIRECTORY=" + dir}}
	u.save("fluent.conf", config)
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) save(name, text string) {
	u.must(os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600))
}

// read returns a file's text, or "" if there is no such file yet.
func (u *user) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(u.dir, name))
	return string(text)
}

func (u *user) command(args ...string) *exec.Cmd {
	program, err := os.Executable()
	u.must(err)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), u.env...)
	return cmd
}

// expect runs a command, given as words, to its end. It checks its exit status and what it prints, and returns that.
func (u *user) expect(words string, status int, parts ...string) string {
	u.Helper()
	return u.expectOf(u.command(strings.Fields(words)...), status, parts...)
}

func (u *user) expectOf(cmd *exec.Cmd, status int, parts ...string) string {
	u.Helper()
	words := strings.Join(cmd.Args[1:], " ")
	printed, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		u.Fatalf("runnel %s: want the status %d, got %v:\n%s", words, status, err, printed)
	}
	for _, part := range parts {
		if !strings.Contains(string(printed), part) {
			u.Errorf("runnel %s: %q is missing from:\n%s", words, part, printed)
		}
	}
	return string(printed)
}

func (u *user) until(what string, done func() bool) {
	u.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("gave up waiting for %s; the output is:\n%s", what, u.read(printed))
		}
	}
}

// await waits until a file holds some text.
func (u *user) await(name, text string) {
	u.Helper()
	u.until(text+" in "+name, func() bool { return strings.Contains(u.read(name), text) })
}

// printed is the file for what a running collector prints.
const printed = "printed"

// start runs a collector until stop is called or the test ends.
func (u *user) start(args ...string) (process *os.Process, stop func()) {
	u.Helper()
	return u.startCommand(u.command(args...))
}

func (u *user) startCommand(cmd *exec.Cmd) (process *os.Process, stop func()) {
	u.Helper()
	out, err := os.Create(filepath.Join(u.dir, printed))
	u.must(err)
	cmd.Stdout, cmd.Stderr = out, out
	u.must(errors.Join(cmd.Start(), out.Close()))
	stop = func() {
		if cmd.ProcessState == nil {
			u.must(errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()))
		}
	}
	u.Cleanup(stop)
	u.await(printed, "is now running")
	return cmd.Process, stop
}
