//go:build servers && linux

package servers

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience is how long a test waits for anything. It allows for a JVM starting on a busy machine.
const patience = 2 * time.Minute

// scratch holds what outlives one test: the binary and the shared servers. Any user may enter it.
var scratch string

// atExit holds what to do after the last test.
var atExit []func()

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "runnel-servers-"); err == nil {
		err = os.Chmod(scratch, 0o755)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
	for _, f := range atExit {
		f()
	}
	_ = os.RemoveAll(scratch)
}

// must stops the test on an error.
func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sharedDir returns a new folder that a server which drops its privileges can read, unlike one from t.TempDir.
func sharedDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp(scratch, "")
	must(t, err)
	must(t, os.Chmod(dir, 0o755))
	return dir
}

// writeFile writes a file into dir and returns its path.
func writeFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// givenPorts keeps a port from being given again before its server has started.
var givenPorts sync.Map

// freePort returns a TCP port on loopback that nothing listens on.
func freePort(t testing.TB) int {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer l.Close()
	port := l.Addr().(*net.TCPAddr).Port
	if _, given := givenPorts.LoadOrStore(port, true); given {
		return freePort(t)
	}
	return port
}

// eventually waits until check returns nil, and fails with its last error if it never does.
func eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", patience, err)
		}
		time.Sleep(pause)
	}
}

// output runs a command to its end and returns its standard output.
func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	must(t, cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String()
}

// A process is a program that runs beside the tests.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// start runs cmd until the test ends, and shows its output if the test fails.
func start(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := launch(t, cmd)
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("%v printed:\n%s", cmd, p.lastWords())
		}
	})
	return p
}

// launch runs cmd until it is stopped or killed.
func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	log, err := os.CreateTemp(scratch, "log-")
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Setpgid = true
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL // so that an interrupted run leaves nothing behind
	must(t, cmd.Start())
	p := &process{cmd: cmd, logPath: log.Name(), exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the result is in cmd.ProcessState
		close(p.exited)
	}()
	return p
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// log returns all that p has printed.
func (p *process) log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

func (p *process) lastWords() string {
	text := p.log()
	return text[max(0, len(text)-8<<10):]
}

// await is [eventually], but fails at once if p exits.
func (p *process) await(t testing.TB, check func() error) {
	t.Helper()
	eventually(t, func() error {
		if !p.running() {
			t.Fatalf("%v ended early (%v):\n%s", p.cmd, p.cmd.ProcessState, p.lastWords())
		}
		return check()
	})
}

// awaitPort waits until a TCP port on loopback accepts connections.
func (p *process) awaitPort(t testing.TB, port int) {
	t.Helper()
	p.await(t, func() error {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			conn.Close()
		}
		return err
	})
}

// stop sends SIGTERM and waits for a clean exit.
func (p *process) stop(t testing.TB) {
	t.Helper()
	must(t, p.cmd.Process.Signal(syscall.SIGTERM))
	select {
	case <-p.exited:
	case <-time.After(patience):
		t.Fatalf("%v ignores SIGTERM", p.cmd)
	}
	if !p.cmd.ProcessState.Success() {
		t.Fatalf("%v: %v", p.cmd, p.cmd.ProcessState)
	}
}

// kill sends SIGKILL to p and its children, and waits for the exit.
func (p *process) kill() {
	if p.running() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) // it may just have ended
	}
	<-p.exited
}

// unprivileged makes cmd run as nobody if the tests run as root, and gives that user the folder dir.
func unprivileged(t testing.TB, cmd *exec.Cmd, dir string) {
	t.Helper()
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Lchown(path, nobody, nobody))
	}))
}
