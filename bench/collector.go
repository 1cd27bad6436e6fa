//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

type collector struct {
	name, bin string
	args      []string // what precedes the configuration's path, if not -c
	env       []string
	dialect   string  // which of a workload's configurations it reads
	ready     string  // what it logs once it has started
	share     float64 // the share of a workload's events that it is given
}

// A rig is one collector in a scratch folder, with a sink that tallies what it delivers.
type rig struct {
	collector
	*tally
	dir     string
	port    string // where the collector listens
	sink    *sink
	process *exec.Cmd
}

func newRig(c collector, configs fs.FS, config string) (*rig, error) {
	text, err := fs.ReadFile(configs, config+"."+c.dialect+".conf")
	if err != nil {
		return nil, err
	}
	parsers, err := fs.ReadFile(configs, "parsers.conf")
	if err != nil {
		return nil, err
	}
	r := &rig{collector: c, tally: &tally{}}
	if r.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return nil, err
	}
	for _, sub := range []string{"in", "out", "staged"} {
		check(os.Mkdir(r.path(sub), 0o755))
	}
	free := listen()
	r.port = portOf(free)
	r.sink = newSink(r.tally, r.path("out"))
	free.Close()
	expand := strings.NewReplacer("@DIR@", r.dir, "@PORT@", r.port, "@HTTP@", portOf(r.sink.http), "@FORWARD@", portOf(r.sink.forward))
	check(os.WriteFile(r.path("parsers.conf"), parsers, 0o644))
	return r, os.WriteFile(r.path("collector.conf"), []byte(expand.Replace(string(text))), 0o644)
}

func (r *rig) path(parts ...string) string {
	return filepath.Join(append([]string{r.dir}, parts...)...)
}

func (r *rig) dial() (net.Conn, error) { return net.Dial("tcp", "127.0.0.1:"+r.port) }

func (r *rig) start() error {
	log, err := os.Create(r.path("collector.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	args := r.args
	if args == nil {
		args = []string{"-c"}
	}
	cmd := exec.Command(r.bin, slices.Concat(args, []string{r.path("collector.conf")})...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, log, log
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "TZ=UTC", "LANG=C.UTF-8", "RUBY_YJIT_ENABLE=1"}, r.env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	r.process = cmd
	for deadline := time.Now().Add(2 * time.Minute); !strings.Contains(r.log(), r.ready); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("did not start")
		}
	}
	return nil
}

func (r *rig) log() string {
	text, _ := os.ReadFile(r.path("collector.log"))
	return string(text)
}

// explain adds the end of the collector's log to err.
func (r *rig) explain(err error) error {
	log := r.log()
	return fmt.Errorf("%w\n%s", err, log[max(0, len(log)-1500):])
}

func (r *rig) kill() {
	if r.process != nil {
		_ = syscall.Kill(-r.process.Process.Pid, syscall.SIGKILL)
		_ = r.process.Wait()
		r.process = nil
	}
}

func (r *rig) close() {
	r.kill()
	r.sink.close()
	os.RemoveAll(r.dir)
}

type usage struct {
	cpu                 time.Duration
	peakMB, anonymousMB float64
}

// usage sums CPU time and resident memory over the collector's process group.
func (r *rig) usage() (u usage) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if group, _ := syscall.Getpgid(pid); err != nil || group != r.process.Process.Pid {
			continue
		}
		var spent syscall.Timespec
		clock := ^pid<<3 | 2 // what clock_getcpuclockid(3) returns
		_, _, _ = syscall.Syscall(syscall.SYS_CLOCK_GETTIME, uintptr(clock), uintptr(unsafe.Pointer(&spent)), 0)
		u.cpu += time.Duration(spent.Nano())
		status, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "status"))
		u.peakMB += megabytes(status, "VmHWM:")
		u.anonymousMB += megabytes(status, "RssAnon:")
	}
	return u
}

func megabytes(status []byte, field string) (mb float64) {
	_, rest, _ := bytes.Cut(status, []byte(field))
	_, _ = fmt.Sscan(string(rest), &mb)
	return mb / 1024
}
