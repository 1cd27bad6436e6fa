package compat

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

type verb struct {
	minArgs int
	do      func(r *run, args []string) error
}

var verbs = map[string]verb{
	"env":       {1, (*run).env},
	"unordered": {0, func(r *run, _ []string) error { r.unordered = true; return nil }},
	"start":     {0, (*run).start},
	"stop":      {0, (*run).stop},
	"signal":    {1, (*run).signal},
	"exit":      {1, (*run).exit},
	"append":    {2, func(r *run, a []string) error { return r.write(a[0], r.payload(a[1]), os.O_APPEND) }},
	"sh":        {1, (*run).shell},
	"http":      {2, (*run).http},
	"tcp":       {2, func(r *run, a []string) error { return r.send("tcp", "127.0.0.1:"+a[0], a[1:]) }},
	"udp":       {2, func(r *run, a []string) error { return r.send("udp", "127.0.0.1:"+a[0], a[1:]) }},
	"unix":      {2, func(r *run, a []string) error { return r.send("unix", r.path(a[0]), a[1:]) }},
	"reply":     {1, (*run).reply},
	"wait":      {1, (*run).wait},
	"sleep":     {1, (*run).sleep},
	"agent":     {0, (*run).agent},
	"put":       {1, awaitCounter("EventPutSuccessCount")},
	"taken":     {1, awaitCounter("EventTakeSuccessCount")},
	"counters":  {2, (*run).counters},
	"mask":      {2, (*run).mask},
}

var (
	word  = regexp.MustCompile(`'([^']*)'|(\S+)`)
	crash = regexp.MustCompile(`(?m)^(panic|fatal error): `)
)

func (r *run) play() error {
	for line := range strings.Lines(r.c.script) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		var words []string
		for _, m := range word.FindAllStringSubmatch(r.expand(line), -1) {
			words = append(words, m[1]+m[2])
		}
		v, ok := verbs[words[0]]
		if !ok || len(words)-1 < v.minArgs {
			return fmt.Errorf("%s: not a valid step", line)
		}
		if err := v.do(r, words[1:]); err != nil {
			return fmt.Errorf("%s: %w", line, err)
		}
	}
	if r.process != nil {
		return r.stop(nil)
	}
	return nil
}

// payload is the archive section named by "<name", or else the argument itself.
func (r *run) payload(arg string) string {
	if body, ok := r.c.files[strings.TrimPrefix(arg, "<")]; ok && strings.HasPrefix(arg, "<") {
		return r.expand(body)
	}
	return arg
}

func (r *run) env(args []string) error {
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		r.vars[name] = value
	}
	return nil
}

func (r *run) start(args []string) error {
	before := len(r.output.String())
	if _, err := r.launch(args); err != nil {
		return err
	}
	return r.until(func() bool { return strings.Contains(r.output.String()[before:], "is now running") })
}

func (r *run) stop([]string) error {
	time.Sleep(100 * time.Millisecond) // lets a surplus event show itself
	if err := r.signal([]string{"TERM"}); err != nil {
		return err
	}
	if err := r.awaitExit(); err != nil {
		return err
	}
	if !r.cmd.ProcessState.Success() && !isRealFlume(r.collector) { // a JVM reports the signal
		return fmt.Errorf("stopped with %s", r.cmd.ProcessState)
	}
	return nil
}

func (r *run) signal(args []string) error {
	signals := map[string]syscall.Signal{"TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2}
	sig, ok := signals[args[0]]
	if !ok || r.process == nil {
		return fmt.Errorf("unknown signal, or no collector is running")
	}
	return r.process.Signal(sig)
}

func (r *run) exit(args []string) error {
	cmd, err := r.launch(args)
	if err != nil {
		return err
	}
	if err := r.awaitExit(); err != nil {
		return err
	}
	if crash.MatchString(r.output.String()) {
		return fmt.Errorf("the collector crashed")
	}
	verdict := "accepted"
	if !cmd.ProcessState.Success() {
		verdict = "refused"
	}
	fmt.Fprintf(&r.steps, "%s: %s\n", strings.Join(args, " "), verdict)
	return nil
}

func (r *run) shell(args []string) error {
	out, err := r.command("sh", "-c", strings.Join(args, " ")).CombinedOutput()
	r.steps.Write(out)
	if err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

func (r *run) http(args []string) error {
	body, headers := "", args[min(3, len(args)):]
	if len(args) > 2 {
		body = r.payload(args[2])
	}
	req, err := http.NewRequest(args[0], "http://127.0.0.1:"+r.vars["PORT"]+args[1], strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Close = true
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	resp, err := (&http.Client{Timeout: patience, Transport: &http.Transport{}}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	path, _, _ := strings.Cut(args[1], "?")
	fmt.Fprintf(&r.steps, "%s %s: %d\n", args[0], path, resp.StatusCode)
	return nil
}

// send writes each payload to one connection. A last argument "read" records the answer.
func (r *run) send(network, address string, payloads []string) error {
	conn, err := net.DialTimeout(network, address, patience)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, p := range payloads {
		if p == "read" {
			_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
			answer := make([]byte, 4096)
			n, _ := io.ReadAtLeast(conn, answer, 1)
			fmt.Fprintf(&r.steps, "%s answer: %q\n", network, answer[:n])
			continue
		}
		if _, err := io.WriteString(conn, r.payload(p)); err != nil {
			return err
		}
		time.Sleep(30 * time.Millisecond)
	}
	return nil
}

func (r *run) reply(args []string) error {
	status, err := strconv.Atoi(args[0])
	body := ""
	if len(args) > 1 {
		body = r.payload(args[1])
	}
	r.sink.enqueue(status, body)
	return err
}

func (r *run) wait(args []string) error { return r.awaitCount(args[0], r.countLines) }

func (r *run) awaitCount(least string, count func() int) error {
	n, err := strconv.Atoi(least)
	if err != nil {
		return err
	}
	seen := 0
	err = r.until(func() bool {
		seen = count()
		return seen >= n
	})
	if err != nil {
		return fmt.Errorf("%w (saw %d)", err, seen)
	}
	return nil
}

func (r *run) sleep(args []string) error {
	d, err := time.ParseDuration(args[0] + "s")
	time.Sleep(d)
	return err
}
