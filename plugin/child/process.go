// Package child runs the shell commands of the exec plugins, and turns what they print into events.
package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// Grace is how long a command has to end by itself, first after its input is closed and then after SIGTERM.
const Grace = 3 * time.Second

// A Command says how to run a line of shell. The streams that it does not ask for lead to the null device.
type Command struct {
	Line          string
	Input, Output bool
	// MergeStderr makes standard error a part of the output. Otherwise it goes to Log, a line at a time.
	MergeStderr bool
	Log         *slog.Logger
	StderrLevel slog.Level
}

// A Process is a running command, in a process group of its own so that a whole pipeline can be ended.
type Process struct {
	input, output *os.File
	group         int

	exited     chan struct{}
	status     error
	waited     chan struct{}
	stderrRead chan struct{}
	lastWords  atomic.Pointer[string]
}

// Start runs the command. The caller reads the output to its end, if it asked for any, and then calls Wait.
func (c Command) Start() (*Process, error) {
	cmd := exec.Command("/bin/sh", "-c", c.Line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := &Process{exited: make(chan struct{}), waited: make(chan struct{}), stderrRead: make(chan struct{})}

	// The pipes are ours rather than cmd's, whose Wait would close them with output unread.
	var pipes pipes
	defer pipes.closeTheirs()
	if c.Input {
		p.input, cmd.Stdin = pipes.toChild()
	}
	var stderr *os.File
	stderr, cmd.Stderr = pipes.fromChild()
	if c.Output {
		p.output, cmd.Stdout = pipes.fromChild()
	}
	if c.MergeStderr {
		cmd.Stderr = cmd.Stdout
	}
	err := pipes.err
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		p.input.Close()
		p.output.Close()
		stderr.Close()
		return nil, fmt.Errorf("cannot start the command: %w", err)
	}
	p.group = cmd.Process.Pid
	go p.logStderr(stderr, c.Log, c.StderrLevel)
	go func() {
		p.status = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

type pipes struct {
	theirs []*os.File
	err    error
}

func (p *pipes) toChild() (ours, theirs *os.File) {
	theirs, ours, err := os.Pipe()
	p.theirs, p.err = append(p.theirs, theirs), errors.Join(p.err, err)
	return ours, theirs
}

func (p *pipes) fromChild() (ours, theirs *os.File) {
	ours, theirs, err := os.Pipe()
	p.theirs, p.err = append(p.theirs, theirs), errors.Join(p.err, err)
	return ours, theirs
}

func (p *pipes) closeTheirs() {
	for _, f := range p.theirs {
		f.Close()
	}
}

func (p *Process) logStderr(stderr *os.File, log *slog.Logger, level slog.Level) {
	defer close(p.stderrRead)
	defer stderr.Close()
	for lines := bufio.NewReader(stderr); ; {
		piece, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if text := strings.TrimSpace(string(piece)); text != "" {
			p.lastWords.Store(&text)
			log.Log(context.Background(), level, "the command wrote to standard error", "text", text)
		}
	}
}

// Output returns what the command prints.
func (p *Process) Output() io.Reader { return p.output }

// Exited is closed once the command's first process has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Feed writes data to the command's input, and returns once the command has read all of it:
// what still lies in the pipe would be lost if it died. After an error, its input is closed.
func (p *Process) Feed(ctx context.Context, data io.Reader) error {
	defer context.AfterFunc(ctx, p.closeInput)()
	_, err := io.Copy(p.input, data)
	const longestPause = 20 * time.Millisecond
	for pause := 100 * time.Microsecond; err == nil && unread(p.input) > 0; pause = min(2*pause, longestPause) {
		select {
		case <-time.After(pause):
		case <-p.exited:
			if unread(p.input) > 0 {
				err = errors.New("it ended first")
			}
		}
	}
	err = errors.Join(err, ctx.Err())
	if err != nil {
		p.closeInput()
		return fmt.Errorf("the command did not read its input: %w", err)
	}
	return nil
}

func (p *Process) closeInput() { p.input.Close() }

// Finish shows the command the end of its input, and terminates it if it has not ended within [Grace].
func (p *Process) Finish() {
	p.closeInput()
	if !p.endsWithin(Grace) {
		p.Terminate()
	}
}

// Wait returns once the command has ended. If it failed, the error quotes its last line on standard error.
func (p *Process) Wait() error {
	<-p.exited
	close(p.waited)
	p.output.Close()
	if p.status == nil {
		return nil
	}
	select {
	case <-p.stderrRead:
	case <-time.After(time.Second): // a process that it left behind holds the pipe
	}
	if words := p.lastWords.Load(); words != nil {
		return fmt.Errorf("%w, after printing %.200q", p.status, *words)
	}
	return p.status
}

// Terminate asks the command's processes to end, and kills them if Wait has not got its answer within [Grace].
func (p *Process) Terminate() {
	p.signal(syscall.SIGTERM)
	if !p.endsWithin(Grace) {
		p.Kill()
	}
}

// Kill ends the command's processes at once, and soon its output too, even if one has left the group and holds it open.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	if !p.endsWithin(time.Second) {
		p.output.Close()
	}
}

// endsWithin reports whether the command ends, and its output is read, in the given time.
func (p *Process) endsWithin(limit time.Duration) bool {
	select {
	case <-p.waited:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *Process) signal(signal syscall.Signal) {
	select {
	case <-p.waited: // the number may be another group's by now
	default:
		_ = syscall.Kill(-p.group, signal) // it fails only if they are all gone
	}
}

// Quote makes text one word for the shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
