package compat

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

var patience = 30 * time.Second

// A run plays one case in a scratch folder.
type run struct {
	collector string
	c         *testCase
	dir       string
	vars      map[string]string
	ports     []net.Listener
	sink      *sink
	output    syncBuffer
	steps     strings.Builder
	unordered bool
	masks     []mask
	cmd       *exec.Cmd
	process   *os.Process
	exited    chan struct{}
}

func newRun(collector string, c *testCase) (*run, error) {
	dir, err := os.MkdirTemp("", "compat")
	if err != nil {
		return nil, err
	}
	r := &run{collector: collector, c: c, dir: dir, sink: newSink()}
	r.vars = map[string]string{"TZ": "UTC", "LANG": "C.UTF-8", "DIR": dir, "SINK": r.sink.port()}
	for _, name := range []string{"PORT", "PORT2", "PORT3"} {
		r.vars[name] = r.reservePort()
	}
	for name, body := range c.files {
		if err := r.write(name, r.expand(body), os.O_TRUNC); err != nil {
			return nil, err
		}
	}
	return r, os.MkdirAll(r.path("out"), 0o755)
}

// reservePort picks a port below the ephemeral range. It holds the same port on
// 127.0.0.2, so that no concurrent run picks it, and leaves 127.0.0.1 to the collector.
func (r *run) reservePort() string {
	for range 1000 {
		port := strconv.Itoa(20000 + rand.IntN(10000))
		if l, err := net.Listen("tcp", "127.0.0.2:"+port); err == nil {
			r.ports = append(r.ports, l)
			return port
		}
	}
	panic("no free port on 127.0.0.2")
}

func (r *run) close() {
	if r.process != nil {
		r.kill()
	}
	for _, l := range r.ports {
		l.Close()
	}
	r.sink.Close()
	os.RemoveAll(r.dir)
}

func (r *run) path(name string) string { return filepath.Join(r.dir, name) }

func (r *run) expand(text string) string {
	for name, value := range r.vars {
		text = strings.ReplaceAll(text, "@"+name+"@", value)
	}
	return text
}

func (r *run) write(name, body string, mode int) error {
	if err := os.MkdirAll(filepath.Dir(r.path(name)), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|mode, 0o644)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.WriteString(body)
	return err
}

func (r *run) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = r.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, asCollector + "=1"}
	for name, value := range r.vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Second
	return cmd
}

func (r *run) launch(args []string) (*exec.Cmd, error) {
	if len(args) == 0 {
		args = []string{"-c", "fluent.conf"}
	}
	cmd := r.command(r.collector, args...)
	cmd.Stdout, cmd.Stderr = &r.output, &r.output
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	r.cmd, r.process, r.exited = cmd, cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	return cmd, nil
}

func (r *run) awaitExit() error {
	select {
	case <-r.exited:
		r.kill()
		return nil
	case <-time.After(patience):
		return fmt.Errorf("still running after %s", patience)
	}
}

func (r *run) kill() {
	_ = syscall.Kill(-r.process.Pid, syscall.SIGKILL)
	<-r.exited
	r.process = nil
}

func (r *run) until(done func() bool) error {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(20 * time.Millisecond) {
		select {
		case <-r.exited:
			return fmt.Errorf("the collector exited")
		default:
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("not reached in %s", patience)
		}
	}
	return nil
}

func (r *run) outputTail() string {
	lines := strings.Split(strings.TrimSpace(r.output.String()), "\n")
	var kept []string
	for _, line := range lines {
		if !strings.Contains(line, ".rb:") || len(kept) == 0 || strings.Contains(line, "error") {
			kept = append(kept, line[:min(len(line), 300)])
		}
	}
	return strings.Join(kept[max(0, len(kept)-12):], "\n")
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
