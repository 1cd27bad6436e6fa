package cli_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

// callAs runs a command line whose first word is the name that the program is given.
func (u *user) callAs(line, input string, status int, want string) {
	u.Helper()
	words := strings.Fields(line)
	cmd := u.command(words[1:]...)
	cmd.Args[0], cmd.Stdin = "/usr/sbin/"+words[0], strings.NewReader(input)
	if printed, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(printed), want) {
		u.Errorf("%s: want the status %d and %q, got %v:\n%s", line, status, want, cmd.ProcessState, printed)
	}
}

func TestGemCommands(t *testing.T) {
	u := newUser(t, "")
	u.callAs("td-agent-gem install fluent-plugin-elasticsearch -v 5.0.3 --no-document", "", 0, "is built into runnel")
	u.callAs("fluent-gem install --version=2.6 elasticsearch:7.13 fluent-plugin-grok-parser:2.6.2 -- --with-x y", "", 0, "multiline_grok")
	u.callAs("fluent-gem install fluent-plugin-route fluent-plugin-mongo", "", 1, "cannot install fluent-plugin-mongo:")
	u.callAs("fluent-gem install fluent-plugin-record_reformer", "", 1, "mean fluent-plugin-record-reformer?")
	u.callAs("fluent-gem install", "", 2, "name of a gem")
	u.callAs("td-agent-gem list", "", 0, "fluent-plugin-concat (")
	u.callAs("td-agent-gem list -i ^fluent-plugin-concat$", "", 0, "true")
	u.callAs("td-agent-gem list -i fluent-plugin-mongo", "", 1, "false")
}

func TestOtherNames(t *testing.T) {
	port := plugintest.FreePort(t)
	u := newUser(t, fmt.Sprintf("<source>\n@type forward\nbind 127.0.0.1\nport %d\n</source>\n<match>\n@type stdout\n</match>", port))
	u.callAs("td-agent --dry-run", "", 0, "finished dry run") // $FLUENT_CONF wins
	u.start()
	u.callAs(fmt.Sprint("fluent-cat check -p ", port), `{"a":1}`, 0, "")
	u.await(printed, `check: {"a":1}`)

	u.env = append(u.env, "FLUENT_CONF=")
	u.callAs("td-agent --help", "", 0, `"/etc/td-agent/td-agent.conf"`)
	u.callAs("fluentd --help", "", 0, `"/etc/fluent/fluent`)
}

func TestSystemdIsToldOfEachStep(t *testing.T) {
	u := newUser(t, "<source>\n@type exec\ncommand echo \"[$NOTIFY_SOCKET]\"\ntag seen\n<parse>\n@type none\n</parse>\n</source>\n<match>\n@type stdout\n</match>")
	dir, err := os.MkdirTemp("", "") // a socket's path must be short
	u.must(err)
	defer os.RemoveAll(dir)
	systemd, err := net.ListenPacket("unixgram", filepath.Join(dir, "notify"))
	u.must(err)
	defer systemd.Close()
	u.must(systemd.SetDeadline(time.Now().Add(time.Minute)))
	hear := func(want string) {
		t.Helper()
		message := make([]byte, 256)
		if n, _, err := systemd.ReadFrom(message); err != nil || !strings.HasPrefix(string(message[:n]), want) {
			t.Fatalf("want %q, got %q (%v)", want, message[:max(n, 0)], err)
		}
	}

	u.env = append(u.env, "NOTIFY_SOCKET="+systemd.LocalAddr().String())
	process, stop := u.start()
	hear("READY=1")
	u.await(printed, `{"message":"[]"}`)
	u.save("fluent.conf", "<source>")
	u.must(process.Signal(syscall.SIGHUP))
	hear("RELOADING=1")
	hear("READY=1\nSTATUS=The last reload was refused")
	stop()
	hear("STOPPING=1")
}
