package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

const steady = `
<source>
  @type sample
  @id ticks
  tag a
  rate 100
</source>
<match a>
  @type null
  @id bin
</match>`

const steadyAgent = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.channels = c1
a1.sources.r1.filegroups = g
a1.sources.r1.filegroups.g = logs/.*log
a1.sources.r1.positionFile = positions.json
a1.channels.c1.type = memory
a1.sinks.k1.type = file_roll
a1.sinks.k1.channel = c1
a1.sinks.k1.sink.directory = out
a1.sinks.k1.sink.rollInterval = 0
`

func (u *user) mkdir(names ...string) {
	for _, name := range names {
		u.must(os.Mkdir(filepath.Join(u.dir, name), 0o700))
	}
}

// figures returns what status says of one plugin.
func (u *user) figures(id string) admin.Figures {
	u.Helper()
	text, _ := u.command("status", "--json", "--interval=0").Output() // trouble is no failure here
	var report admin.Report
	u.must(json.Unmarshal(text, &report))
	i := slices.IndexFunc(report.Plugins, func(f admin.Figures) bool { return f.ID == id })
	if i < 0 {
		u.Fatalf("there is no plugin %s in %s", id, text)
	}
	return report.Plugins[i]
}

// get returns the status and the body of an answer from loopback.
func (u *user) get(port int, path string) (int, string) {
	u.Helper()
	response, err := http.Get(fmt.Sprint("http://127.0.0.1:", port, path))
	u.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	u.must(err)
	return response.StatusCode, string(body)
}

func TestStatusFindsTheCollector(t *testing.T) {
	u := newUser(t, steady)
	u.expect("status", 3, "no runnel is running")
	u.expect("top -c fluent.conf", 3, "no runnel is running with this configuration")

	fluentd, _ := u.start()
	if text := u.expect("status --interval=0", 0, "ticks", "bin", "No trouble."); strings.Contains(text, "\x1b") {
		t.Errorf("a pipe gets colour: %q", text)
	}
	u.save("agent.conf", steadyAgent)
	u.mkdir("logs", "out")
	_, stopAgent := u.start("agent", "-f", "agent.conf", "-n", "a1")
	u.expect("status", 2, "2 collectors are running", fmt.Sprint("--pid ", fluentd.Pid), "fluent.conf", "agent a1 of ")
	u.expect("status --interval=0 -f agent.conf -n a1", 0, "source-r1", "channel-c1", "sink-k1", "no file matches its path")
	u.expect("status --interval=0 -c fluent.conf", 0, "ticks")
	u.expect(fmt.Sprint("status --interval=0 --pid ", fluentd.Pid), 0, "ticks")
	stopAgent()
	u.expect("status --interval=0", 0, "ticks")

	// A collector with a runtime folder of its own is found by its state folder.
	u.env = append(u.env, "RUNTIME_DIRECTORY="+t.TempDir())
	u.expect("status --interval=0", 0, "ticks")
	u.env = append(u.env, "FLUENT_CONF=other.conf")
	u.expect("status", 3)
	u.expect("status --interval=0 -c fluent.conf", 0, "ticks")
}

func TestStatusForgetsACollectorThatCrashed(t *testing.T) {
	u := newUser(t, steady)
	collector := u.command()
	u.must(collector.Start())
	u.until("the collector", func() bool { return u.command("status", "--interval=0").Run() == nil })
	u.must(collector.Process.Kill())
	_ = collector.Wait() // it was killed
	u.expect("status", 3, "no runnel is running")
	if left, _ := filepath.Glob(filepath.Join(u.dir, "runnel-*", "*")); left != nil {
		t.Errorf("sockets are left: %v", left)
	}
}

func TestARuntimeFolderThatOthersCanEnterIsNotUsed(t *testing.T) {
	u := newUser(t, steady)
	folder := filepath.Join(u.dir, fmt.Sprint("runnel-", os.Geteuid()))
	u.must(os.Mkdir(folder, 0o700))
	u.must(os.Chmod(folder, 0o755))
	u.start()
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		t.Errorf("it holds %v", entries)
	}
	u.expect("status --interval=0 -c fluent.conf", 0)
}

func TestStatusNamesWhatIsWrongAndNoSecret(t *testing.T) {
	dead, metrics := plugintest.FreePort(t), plugintest.FreePort(t)
	u := newUser(t, fmt.Sprintf(`
<source>
  @type tail
  @id files
  path *.log
  tag a
  read_from_head true
  <parse>
    @type json
  </parse>
</source>
<match a>
  @type http
  @id web
  endpoint http://bob:hunter22@127.0.0.1:%d/in?token=hunter22
</match>`, dead))
	u.save("good.log", "{\"a\":1}\nnot JSON\n")
	fifo := filepath.Join(u.dir, "odd\x1b[31m.log")
	u.must(syscall.Mkfifo(fifo, 0o600))
	u.start("--metrics", fmt.Sprint(metrics))
	u.until("the event", func() bool { return u.figures("web").Buffer.Events == 1 && *u.figures("files").UnreadBytes == 0 })
	u.expect("status --interval=0", 1, "its first write is due in", fmt.Sprintf("cannot reach its server: dial tcp 127.0.0.1:%d", dead))

	text := u.expect("status --flush --interval=0", 1, `cannot read odd\x1b[31m.log: it is not a regular file`, "it holds dead letters",
		"web (http, fluent.conf:12)", fmt.Sprintf("cannot deliver: http://127.0.0.1:%d", dead), "connection refused", "Trouble in 2 plugins.")
	_, page := u.get(metrics, "/metrics")
	if all := text + page + u.expect("status --json --interval=0", 1, `"ok":false`); strings.Contains(all, "hunter22") {
		t.Errorf("the secret shows in:\n%s", all)
	}
	for _, line := range []string{
		`runnel_troubles{plugin_id="web",kind="output",type="http"} 1.0`, `runnel_buffer_events{plugin_id="web",kind="output",type="http"} 1.0`,
		`runnel_dead_letters_total{plugin_id="files",kind="input",type="tail"} 1.0`, `runnel_unread_bytes{plugin_id="files",kind="input",type="tail"} 0.0`,
	} {
		if !strings.Contains(page, line+"\n") {
			t.Errorf("%s is missing from:\n%s", line, page)
		}
	}
	if code, _ := u.get(metrics, "/readyz"); code != http.StatusOK {
		t.Errorf("with room in its buffer, /readyz gives %d", code)
	}

	u.must(os.Remove(fifo))
	u.until("the trouble to end", func() bool { return u.figures("files").Troubles == nil })
}

func TestAServerThatComesUpIsNoLongerNamed(t *testing.T) {
	port := plugintest.FreePort(t)
	u := newUser(t, fmt.Sprintf("<match a>\n@type forward\nheartbeat_type none\n<server>\nhost 127.0.0.1\nport %d\n</server>\n</match>", port))
	u.start()
	u.expect("status --interval=0", 1, "cannot reach its server", "connection refused")
	server, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	u.must(err)
	defer server.Close()
	u.expect("status --interval=0", 0, "No trouble.")
}

func TestAFullBufferLeavesBytesUnreadAndIsNotReady(t *testing.T) {
	port := plugintest.FreePort(t)
	u := newUser(t, `
<source>
  @type tail
  @id files
  path big.log
  tag a
  read_from_head true
  <parse>
    @type none
  </parse>
</source>
<match a>
  @type null
  @id stuck
  never_flush true
  <buffer>
    total_limit_size 10k
    flush_at_shutdown false
  </buffer>
</match>`)
	u.save("big.log", strings.Repeat(strings.Repeat("x", 99)+"\n", 80_000))
	u.start("--metrics", fmt.Sprint(port))
	u.until("/readyz to fail", func() bool {
		code, body := u.get(port, "/readyz")
		return code == http.StatusServiceUnavailable && strings.Contains(body, "stuck cannot take events")
	})
	if code, _ := u.get(port, "/healthz"); code != http.StatusOK {
		t.Errorf("a restart would not help, yet /healthz gives %d", code)
	}
	if unread := *u.figures("files").UnreadBytes; unread < 4e6 || unread > 8e6 {
		t.Errorf("%d of 8000000 bytes are unread", unread)
	}
	u.expect("status --interval=0", 1, "the buffer is full")
}

func TestAnAgentWhoseCommandDiedIsNotHealthy(t *testing.T) {
	u, port := newUser(t, ""), plugintest.FreePort(t)
	u.save("agent.conf", `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = exec
a1.sources.r1.command = false
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = null
a1.sinks.k1.channel = c1`)
	u.start("agent", "-f", "agent.conf", "-n", "a1", "--metrics", fmt.Sprint("127.0.0.1:", port))
	u.until("/healthz to fail", func() bool {
		code, _ := u.get(port, "/healthz")
		return code == http.StatusServiceUnavailable
	})
	u.expect("status --interval=0", 1, "the command failed, and restart is not set")
}

func TestTopPrintsSamplesIntoAPipe(t *testing.T) {
	u := newUser(t, steady)
	u.start()
	u.until("a rate", func() bool {
		lines := strings.Split(strings.TrimSpace(u.expect("top --json --count 2 --interval 100ms", 0)), "\n")
		if len(lines) != 2 {
			t.Fatalf("want 2 samples, got %q", lines)
		}
		var report admin.Report
		u.must(json.Unmarshal([]byte(lines[1]), &report))
		return report.Plugins[0].ID == "ticks" && report.Plugins[0].OutRate > 0
	})
	u.expect("top --count 1 --interval 50ms", 0, "PLUGIN", "ticks")
	u.expect("top --interval 0", 2, "--interval")
	u.expect("--metrics 99999", 2, "--metrics")
}

func TestUIServesTheCollectorsFiguresToItsToken(t *testing.T) {
	u := newUser(t, steady)
	u.expect("ui", 3, "no runnel is running")
	u.start()
	ui := u.command("ui", "--json")
	out, err := ui.StdoutPipe()
	u.must(errors.Join(err, ui.Start()))
	defer func() { u.must(errors.Join(ui.Process.Signal(os.Interrupt), ui.Wait())) }()
	var address struct{ URL string }
	u.must(json.NewDecoder(out).Decode(&address))
	var port int
	var token string
	_, err = fmt.Sscanf(address.URL, "http://127.0.0.1:%d/#%s", &port, &token)
	u.must(err)

	if code, body := u.get(port, "/api/status"); code != http.StatusUnauthorized {
		t.Errorf("without the token, it gives %d %s", code, body)
	}
	request, err := http.NewRequest(http.MethodGet, fmt.Sprintf("http://127.0.0.1:%d/api/status", port), nil)
	u.must(err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	u.must(err)
	defer response.Body.Close()
	var report admin.Report
	u.must(json.NewDecoder(response.Body).Decode(&report))
	if len(report.Edges) != 1 || report.Edges[0].To != "bin" {
		t.Errorf("the report is %+v", report)
	}
}

func TestRPC(t *testing.T) {
	port := plugintest.FreePort(t)
	config := fmt.Sprintf(`
<system>
  rpc_endpoint 127.0.0.1:%d
  enable_get_dump true
</system>
<source>
  @type sample
  tag a
  rate 100
</source>
<match a>
  @type stdout
  <buffer>
    flush_interval 1h
  </buffer>
</match>
<match b>
  @type elasticsearch
  @log_level error
  host 127.0.0.1
  port %d
  password hunter22
</match>`, port, plugintest.FreePort(t))
	u := newUser(t, config)
	u.start()
	call := func(name string) string {
		t.Helper()
		code, body := u.get(port, "/api/"+name)
		if code != http.StatusOK || !strings.Contains(body, `"ok":true`) {
			t.Fatalf("%s gives %d %s", name, code, body)
		}
		return body
	}
	if dump := call("config.getDump"); !strings.Contains(dump, "password xxxxxx") || strings.Contains(dump, "hunter22") {
		t.Errorf("the dump is %s", dump)
	}
	u.until("a flush", func() bool {
		call("plugins.flushBuffers")
		return strings.Contains(u.read(printed), `a: {"message":"sample"}`)
	})
	u.save("fluent.conf", strings.Replace(config, "rate 100", "rate 7", 1))
	call("config.gracefulReload")
	u.until("the reload", func() bool { return strings.Contains(call("config.getDump"), "rate 7") })
	if code, _ := u.get(port, "/api/unknown"); code != http.StatusNotFound {
		t.Errorf("an unknown call gives %d", code)
	}
	call("processes.killWorkers")
	u.until("the exit", func() bool { return u.command("status", "--interval=0").Run() != nil })
	u.await(printed, "is now stopping")
}
