package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/runnel-log/runnel/internal/engine"
)

// stageVariable tells a process that runnel itself started it, and as what.
const (
	stageVariable = "RUNNEL_STAGE"
	stageRenamed  = "renamed"
	stageDaemon   = "daemon"
	readyWord     = "\x00ready"
)

// relaunch starts runnel again where a Go program has no other way: in the background, or under
// another name in ps. It reports whether this process is done.
func (c *collector) relaunch(processName string) (done bool, err error) {
	args := slices.Clone(os.Args)
	if processName != "" {
		args[0] = "worker:" + processName
		_ = os.WriteFile("/proc/self/comm", []byte(args[0]), 0) // the short name, on Linux
	}
	isDaemon, inlineIsPiped, fileIsPiped := c.flags.pidFile != "", c.flags.inline == "-", isReadOnce(c.source.Path)
	renames := processName != "" && !inlineIsPiped && !fileIsPiped
	if os.Getenv(stageVariable) != "" || !isDaemon && !renames {
		return false, nil
	}
	program, err := os.Executable()
	switch {
	case err != nil:
		return true, err
	case !isDaemon:
		return true, syscall.Exec(program, args, append(os.Environ(), stageVariable+"="+stageRenamed))
	case fileIsPiped:
		return true, usagef("%s can be read only once; give a daemon a file, or pipe into -c %s -i -", c.source.Path, os.DevNull)
	}
	daemon := &exec.Cmd{Path: program, Args: args, Env: append(os.Environ(), stageVariable+"="+stageDaemon), SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	if inlineIsPiped {
		daemon.Stdin = strings.NewReader(c.source.Inline) // as an argument, its secrets would show in ps
	}
	return true, startDaemon(daemon)
}

// startDaemon returns once the daemon runs, or with what it said if it does not.
func startDaemon(daemon *exec.Cmd) error {
	stderr, err := daemon.StderrPipe()
	if err == nil {
		err = daemon.Start()
	}
	if err != nil {
		return err
	}
	said, err := io.ReadAll(stderr)
	if strings.HasSuffix(string(said), readyWord) {
		return nil
	}
	return errors.Join(errors.New(cmp.Or(strings.TrimPrefix(strings.TrimSpace(string(said)), "runnel: "), "the daemon ended without a word")), err)
}

// tellParent lets the process that started this daemon exit.
func tellParent() {
	if os.Getenv(stageVariable) == stageDaemon {
		fmt.Fprint(os.Stderr, readyWord)
		_ = unix.Dup2(unix.Stdout, unix.Stderr) // the null device; both descriptors are valid
	}
	_ = os.Unsetenv(stageVariable)
}

// settleIn writes the pid file while it still may, changes user, and opens the log.
func (c *collector) settleIn(system engine.System) (removePidFile func(), err error) {
	f := c.flags
	if f.umask != "" {
		mask, err := strconv.ParseUint(f.umask, 8, 9)
		if err != nil {
			return nil, usagef("--umask takes an octal mode such as 0022, not %q", f.umask)
		}
		syscall.Umask(int(mask))
	} else if system.Umask != nil {
		syscall.Umask(int(*system.Umask))
	}
	removePidFile = func() {}
	if f.pidFile != "" {
		if removePidFile, err = writePidFile(f.pidFile); err != nil {
			return nil, err
		}
	}
	if err = become(f.user, f.group); err == nil {
		err = c.openLogFile(system)
	}
	if err != nil {
		removePidFile()
	}
	return removePidFile, err
}

// writePidFile keeps the file locked, so that a second daemon cannot take the first one's.
func writePidFile(path string) (remove func(), err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	if errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("%s belongs to a runnel that is running", path), file.Close())
	}
	if err = file.Truncate(0); err == nil {
		_, err = fmt.Fprintln(file, os.Getpid())
	}
	return func() {
		_ = os.Remove(path) // after --user, the folder may no longer be ours
		file.Close()
	}, err
}
