package model

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

// A world is one collector with all that surrounds it.
type world struct {
	*testing.T
	dir     string
	choices *rand.Rand // decides the steps
	luck    *rand.Rand // decides what depends on timing, which must not disturb the choices
	server  *server
	url     string
	port    int
	buffer  string // the lines that give the buffer its type

	collector *exec.Cmd // nil while it is down
	starts    int
	rotations int
	events    []fate       // by number
	unsure    map[int]bool // sent over HTTP, but not acknowledged
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		T: t, dir: t.TempDir(), choices: rand.New(rand.NewPCG(seed, 0)), luck: rand.New(rand.NewPCG(seed, 1)),
		server: &server{stored: map[int]int{}}, port: plugintest.FreePort(t), unsure: map[int]bool{},
	}
	w.buffer = []string{"", "@type file\npath " + w.path("state/named"), "compress zstd"}[w.choices.IntN(3)]
	listener := httptest.NewServer(w.server)
	w.url = listener.URL
	t.Cleanup(func() {
		if w.collector != nil {
			w.end(syscall.SIGKILL)
		}
		listener.Close()
		if t.Failed() {
			t.Log(w.log())
		}
	})
	w.must(os.Mkdir(w.path("logs"), 0o700))
	w.must(os.WriteFile(w.path("logs/app.log"), nil, 0o600))
	w.configure()
	w.start()
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.dir, name) }

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) until(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatal("gave up waiting until", what)
		}
	}
}

func (w *world) log() string {
	text, _ := os.ReadFile(w.path("runnel.log"))
	return string(text)
}

func (w *world) append(name, text string) {
	file, err := os.OpenFile(w.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	w.must(err)
	defer file.Close()
	_, err = file.WriteString(text)
	w.must(err)
}

// configure writes a configuration that differs from the last in its input, its output, both or neither.
func (w *world) configure() {
	pick := func(values ...string) string { return values[w.choices.IntN(len(values))] }
	w.must(os.WriteFile(w.path("fluent.conf"), fmt.Appendf(nil, `
<system>
  root_dir %[1]s/state
  buffer_memory %[2]s
  suppress_config_dump
</system>
<source>
  @type tail
  path %[1]s/logs/app.log
  pos_file %[1]s/app.pos
  read_from_head true
  read_lines_limit %[3]s
  tag app.file
  <parse>
    @type json
  </parse>
</source>
<source>
  @type http
  bind 127.0.0.1
  port %[4]d
</source>
<filter app.*>
  @type grep
  <exclude>
    key fate
    pattern /filtered/
  </exclude>
</filter>
<match app.*>
  @type elasticsearch
  hosts %[5]s
  index_name %[6]s
  <buffer tag>
    %[7]s
    flush_interval %[8]s
    chunk_limit_size %[9]s
    retry_wait 0.02
    retry_max_interval 0.1
  </buffer>
</match>
`, w.dir, pick("16m", "1"), pick("1000", "50"), w.port, w.url, pick("a", "b"), w.buffer, pick("0.02", "0.3", "5"), pick("4k", "1m")), 0o600))
}

func (w *world) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], append(args, "-c", w.path("fluent.conf"))...)
	cmd.Env = append(os.Environ(), syncLogVariable+"="+w.path("syncs"))
	return cmd
}

func (w *world) start() {
	if w.collector != nil {
		return
	}
	w.collector = w.command("-o", w.path("runnel.log"))
	w.collector.Stderr = os.Stderr
	w.must(w.collector.Start())
	w.starts++
	w.until("it runs", func() bool { return strings.Count(w.log(), "is now running") == w.starts })
}

func (w *world) end(signal syscall.Signal) {
	w.must(w.collector.Process.Signal(signal))
	err := w.collector.Wait()
	w.collector = nil
	if signal != syscall.SIGKILL {
		w.must(err)
	}
}

func (w *world) stop() {
	if w.collector != nil {
		w.end(syscall.SIGTERM)
	}
}

func (w *world) crash() {
	if w.collector != nil {
		w.end(syscall.SIGKILL)
		w.cutPower()
	}
}

func (w *world) reloadAndAwait(outcome string) {
	if w.collector != nil {
		before := strings.Count(w.log(), outcome)
		w.must(w.collector.Process.Signal(syscall.SIGHUP))
		w.until(outcome, func() bool { return strings.Count(w.log(), outcome) > before })
	}
}

func (w *world) reload() {
	w.configure()
	w.reloadAndAwait("the new configuration is in force")
}

func (w *world) reloadBroken() {
	const refusal, mostRepeats = "the new configuration is refused", 10 // the log leaves out further ones for a while
	if strings.Count(w.log(), refusal) >= mostRepeats {
		return
	}
	w.append("fluent.conf", "<match>\n@type nonsense\n</match>\n")
	w.reloadAndAwait(refusal)
	w.configure()
}

// next returns the text of a new event.
func (w *world) next(rare ...fate) string {
	f := indexed
	if w.choices.IntN(10) == 0 {
		f = rare[w.choices.IntN(len(rare))]
	}
	w.events = append(w.events, f)
	text := fmt.Sprintf(`{"n":%d,"fate":%q,"pad":%q}`, len(w.events)-1, f, strings.Repeat("x", w.choices.IntN(200)))
	if f == unparsed {
		return "#" + text
	}
	return text
}

func (w *world) write() {
	var lines strings.Builder
	for range 1 + w.choices.IntN(1<<w.choices.IntN(12)) {
		lines.WriteString(w.next(filtered, rejected, unparsed) + "\n")
	}
	cut := w.choices.IntN(lines.Len())
	w.append("logs/app.log", lines.String()[:cut])
	w.append("logs/app.log", lines.String()[cut:])
}

func (w *world) post() {
	first := len(w.events)
	var records []string
	for range 1 + w.choices.IntN(20) {
		records = append(records, w.next(filtered, rejected))
	}
	if w.collector == nil {
		for n := first; n < len(w.events); n++ {
			w.unsure[n] = true
		}
		return
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	answer, err := client.Post(fmt.Sprintf("http://127.0.0.1:%d/app.http", w.port), "application/json", strings.NewReader("["+strings.Join(records, ",")+"]"))
	w.must(err)
	answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		w.Fatal("the input answered", answer.Status)
	}
}

func (w *world) rotatedName() string {
	w.rotations++
	return w.path(fmt.Sprint("logs/app.log.", w.rotations))
}

func (w *world) rename() {
	w.must(os.Rename(w.path("logs/app.log"), w.rotatedName()))
	w.append("logs/app.log", "")
}

func (w *world) copyTruncate() {
	text, err := os.ReadFile(w.path("logs/app.log"))
	w.must(err)
	w.must(os.WriteFile(w.rotatedName(), text, 0o600))
	w.must(os.Truncate(w.path("logs/app.log"), 0))
}

func (w *world) changeHealth() { w.server.set(health(w.choices.IntN(3))) }

func (w *world) pause() {
	time.Sleep(time.Duration(w.choices.IntN(1<<w.choices.IntN(10))) * time.Millisecond)
}
