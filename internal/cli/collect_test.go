package cli_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

// tailing returns a source that reads in.log with a pattern.
func tailing(pattern string) string {
	return "<source>\n@type tail\n@id reader\ntag app\npath in.log\npos_file in.pos\nread_from_head\nformat " + pattern + "\n</source>\n"
}

const toStdout = "<match app>\n@type stdout\n</match>\n"

func TestDryRunAndUsage(t *testing.T) {
	u := newUser(t, tailing("none")+toStdout)
	u.expect("--dry-run", 0, "finished dry run mode")
	if files, _ := os.ReadDir(u.dir); len(files) != 1 {
		t.Errorf("a dry run left %v", files)
	}
	if quiet := u.expect("--dry-run -q --no-supervisor", 0); quiet != "" {
		t.Errorf("-q printed %s", quiet)
	}
	u.expect("--version", 0, "runnel 0.")
	u.expect("--dry-run -c missing.conf", 1, "cannot read missing.conf")
	u.expect("--dry-rum", 2, `did you mean "--dry-run"?`)
	u.expect("drian", 2, `did you mean "drain"?`)
	u.save("fluent.conf", "<match a>\n  @type stdot\n</match>\n")
	u.expect("", 1, "fluent.conf:2:", "2 |   @type stdot", `did you mean "stdout"?`)
}

func TestInlineConfigurationAndLogLines(t *testing.T) {
	u := newUser(t, tailing("none"))
	u.save("in.log", "hello\n")
	u.start("-i", strings.ReplaceAll(toStdout, "\n", `\n`))
	u.await(printed, `app: {"message":"hello"}`)
	if !regexp.MustCompile(`(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [+-]\d{4} \[info\]: #0 fluentd worker is now running worker=0$`).MatchString(u.read(printed)) {
		t.Error(u.read(printed))
	}
}

func TestSignals(t *testing.T) {
	const buffered = "<match app>\n@type stdout\n<buffer>\nflush_interval 1h\n</buffer>\n</match>\n"
	u := newUser(t, tailing("none")+buffered)
	u.save("in.log", "first\n")
	process, _ := u.start()
	u.until("a flush", func() bool {
		u.must(process.Signal(syscall.SIGUSR1))
		return strings.Contains(u.read(printed), `"first"`)
	})
	u.save("fluent.conf", "<broken")
	u.must(process.Signal(syscall.SIGHUP))
	u.await(printed, "the old one runs on")
	u.save("fluent.conf", tailing("/(?<renamed>.+)/")+toStdout)
	u.must(process.Signal(syscall.SIGUSR2))
	u.await(printed, "the new configuration is in force")
	u.save("in.log", "first\nsecond\n")
	u.await(printed, `{"renamed":"second"}`)
}

func TestADaemonWithALogFileAndAName(t *testing.T) {
	u := newUser(t, "<system>\nprocess_name billing\n</system>\n"+tailing("none")+toStdout)
	u.expect("-d pid -o log", 0)
	pid := u.adoptDaemon()
	u.expect("-d pid -o log2", 1, "belongs to a runnel that is running")
	if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); runtime.GOOS == "linux" && !strings.HasPrefix(string(name), "worker:billing") {
		t.Errorf("ps shows %q", name)
	}
	u.must(os.Rename(filepath.Join(u.dir, "log"), filepath.Join(u.dir, "log.1")))
	u.must(syscall.Kill(pid, syscall.SIGUSR1))
	u.await("log", "force flushing")
}

func TestDeadLettersAreReplayedThroughTheMendedPattern(t *testing.T) {
	for _, running := range []bool{true, false} {
		u := newUser(t, tailing(`/^(?<n>\d+)$/`)+toStdout)
		u.save("in.log", "1\ntwo\n#\n")
		process, stop := u.start()
		u.until("two dead letters", func() bool { return strings.Contains(u.expect("dead-letters list --json", 0), `"events":2`) })
		u.expect("dead-letters show reader -n 1", 0, `"two"`, "pattern not matched")
		u.expect("dead-letters show nobody", 1, "has no dead letters")

		u.save("fluent.conf", tailing(`/^(?<n>\w+)$/`)+toStdout)
		if running {
			u.must(process.Signal(syscall.SIGHUP))
			u.await(printed, "in force")
			u.expect("dead-letters replay", 0, "Replayed 2 events; 1 failed again.")
			u.await(printed, `app: {"n":"two"}`)
		} else {
			stop()
			u.expect("dead-letters replay", 0, "Replayed 2 events; 1 failed again.", `app: {"n":"two"}`)
		}
		u.expect("dead-letters purge", 0, "Purged 1 event.")
		u.until("an empty list", func() bool { return strings.Contains(u.expect("dead-letters list", 0), "no dead letters") })
	}
}

func TestDrainDeliversWhatIsBuffered(t *testing.T) {
	const buffer = "<buffer>\n@type file\npath buffer\n</buffer>\n</match>\n"
	u := newUser(t, tailing("none")+fmt.Sprintf("<match app>\n@type http\nendpoint http://127.0.0.1:%d/\n", plugintest.FreePort(t))+buffer)
	u.save("in.log", "kept\n")
	_, stop := u.start()
	u.await("in.pos", "\t0000000000000005\t")
	u.expect("drain", 1, "another runnel is using it")
	stop()
	u.expect("drain --timeout 100ms", 1, "still buffered")
	u.save("fluent.conf", "<match app>\n@type stdout\n"+buffer)
	u.expect("drain", 0, `{"message":"kept"}`, "Delivered 1 event.")
}

func TestItsOwnLogCannotBlockOrMultiply(t *testing.T) {
	u := newUser(t, tailing("none")+fmt.Sprintf(`<match **>
@type http
endpoint http://127.0.0.1:%d/
<buffer>
  total_limit_size 100
  flush_mode immediate
  retry_max_interval 0.01
</buffer>
</match>`, plugintest.FreePort(t)))
	u.save("in.log", strings.Repeat("line\n", 100))
	_, stop := u.start()
	u.await(printed, "retry_times=9")
	stop()
	if lines := strings.Count(u.read(printed), "[warn]"); lines > 40 {
		t.Errorf("%d warnings", lines)
	}
	u.expect("dead-letters list", 0, "no dead letters")
}

func TestStatedModesHoldUnderAnyUmask(t *testing.T) {
	u := newUser(t, "<system>\numask 077\nfile_permission 0664\ndir_permission 0775\n</system>\n"+tailing("none")+
		"<source>\n@type exec\ncommand umask\ntag app\nformat none\n</source>\n<source>\n@type unix\npath run/s\n</source>\n"+
		"<match app>\n@type file\npath out/app\nappend true\n<buffer []>\nflush_mode immediate\n</buffer>\n</match>\n")
	daemon := u.command("-o", "log/own")
	u.must(daemon.Start())
	defer func() { u.must(errors.Join(daemon.Process.Signal(syscall.SIGTERM), daemon.Wait())) }()
	u.await("log/own", "is now running")
	u.await("out/app.log", "077")
	for name, want := range map[string]os.FileMode{"log": 0o775, "log/own": 0o664, "out": 0o775, "out/app.log": 0o664, "run": 0o775, "in.pos": 0o664} {
		info, err := os.Stat(filepath.Join(u.dir, name))
		u.must(err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has the mode %o", name, info.Mode().Perm())
		}
	}
}

func TestNoWordOfACommandIsIgnored(t *testing.T) {
	u := newUser(t, tailing("none")+toStdout)
	u.expect("drain other.conf", 2, `unexpected "other.conf"`)
	u.expect("dead-letters purge --limit 1", 2, "--limit goes with show")
	u.expect("top --count -1", 2, "--count")
	u.expect("version", 0, "runnel 0.")
}

func TestAnAgentFileIsNotTakenForAnEmptyConfiguration(t *testing.T) {
	u := newFlumeUser(t, "")
	for _, command := range []string{"--dry-run", "drain", "dead-letters list", "backfill fluent.conf"} {
		u.expect(command+" -c agent.conf", 2, "-f agent.conf -n AGENT")
	}
	u.save("fluent.conf", "#a1.channels = c1\n<match>\n@type exec\nkeys a\ncommand \"cat <<END\na1.channels = c1\nEND\"\n</match>\n")
	u.expect("--dry-run", 0)
}

func TestAConfigurationFromAPipeOutlastsAReload(t *testing.T) {
	u := newUser(t, "")
	u.save("in.log", "")
	piped := func(args ...string) *exec.Cmd {
		cmd := u.command(append(args, "-c", "/dev/stdin")...)
		cmd.Stdin = strings.NewReader(tailing("none") + toStdout)
		return cmd
	}
	process, _ := u.startCommand(piped())
	u.must(process.Signal(syscall.SIGHUP))
	u.await(printed, "the old one runs on")
	u.save("in.log", "still here\n")
	u.await(printed, "still here")
	u.expectOf(piped("-d", "pid"), 2, "can be read only once")
}

func TestADaemonKeepsAPipedConfigurationOutOfItsArguments(t *testing.T) {
	u := newUser(t, "")
	u.save("in.log", "hello\n")
	cmd := u.command("-i", "-", "-d", "pid", "-o", "log")
	cmd.Stdin = strings.NewReader("# hunter2 \\n not a line\n" + tailing("none") + toStdout)
	u.expectOf(cmd, 0)
	pid := u.adoptDaemon()
	u.await("log", `{"message":"hello"}`)
	if args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(args)+u.read("log"), "not a line") {
		t.Errorf("ps shows %q, and the log:\n%s", args, u.read("log"))
	}
}

// adoptDaemon returns the id in the file pid, and stops that process when the test ends.
func (u *user) adoptDaemon() int {
	pid, err := strconv.Atoi(strings.TrimSpace(u.read("pid")))
	u.must(err)
	u.Cleanup(func() {
		u.must(syscall.Kill(pid, syscall.SIGINT))
		u.until("the pid file to go", func() bool { return u.read("pid") == "" })
	})
	return pid
}
