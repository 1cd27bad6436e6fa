package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// pipe is expect for a command that reads standard input.
func (u *user) pipe(input, words string, status int, parts ...string) {
	u.Helper()
	cmd := u.command(strings.Fields(words)...)
	cmd.Stdin = strings.NewReader(input)
	u.expectOf(cmd, status, parts...)
}

// readAll returns the text of the files that match a pattern.
func (u *user) readAll(pattern string) (text string) {
	paths, _ := filepath.Glob(filepath.Join(u.dir, pattern))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		text += string(data)
	}
	return text
}

func TestSend(t *testing.T) {
	port := plugintest.FreePort(t)
	u := newUser(t, fmt.Sprintf(`
<source>
  @type forward
  bind 127.0.0.1
  port %d
</source>
<source>
  @type unix
  path in.sock
</source>
<match **>
  @type stdout
</match>`, port))
	u.env = append(u.env, "TZ=UTC")
	send := fmt.Sprintf("send -h 127.0.0.1 -p %d ", port)
	u.pipe("{}\n", send+"--retry-limit 0 a", 1, "connection refused")
	u.start()

	// What has been acknowledged has been printed.
	for _, c := range []struct{ input, flags, want string }{
		{"\uFEFF{\"n\":1}\r\n\r\n{\"n\":2}", "json", "json: {\"n\":2}\n"},
		{"plain \"text\"\r\n", "--none --message-key log text", `text: {"log":"plain \"text\""}`},
		{"\x81\xa1n\x03\x92\x01\x81\xa1n\x04", "-f msgpack packed", `packed: {"n":4}`},
		{"{}", "--event-time 2024-05-06T07:08:09.5Z dated", "2024-05-06 07:08:09.500000000 +0000 dated"},
		{"{}", "--event-time 2024-05-06T07:08:09.5Z --time-as-integer whole", "2024-05-06 07:08:09.000000000 +0000 whole"},
	} {
		u.pipe(c.input, send+c.flags, 0)
		if !strings.Contains(u.read(printed), c.want) {
			t.Errorf("%s: %q is missing from:\n%s", c.flags, c.want, u.read(printed))
		}
	}
	u.pipe("{\"n\":5}\nnot JSON\n[]\n{\"n\":6}\n", send+"mixed", 1, "line 2 is left out", "add --none", "line 3 is left out", "sent 2 events, and left out 2")
	u.await(printed, `mixed: {"n":6}`)
	u.pipe(`{"n":7}`, "send -u -s in.sock local", 0)
	u.await(printed, `local: {"n":7}`)
	u.pipe(`{"n":8}`, "send --source unix direct", 0)
	u.await(printed, `direct: {"n":8}`)
	u.pipe("{}", "send --source unix", 1, "no one tag")
	u.pipe("{}", "send --source nope a", 1, `no source "nope"`, "--source fluent.conf:2")
	u.pipe("", send, 2, "one tag")
	u.pipe("", send+"-f xml a", 2, "--format")
}

func TestSendAndBackfillForAnAgent(t *testing.T) {
	u := newUser(t, "")
	u.save("agent.conf", steadyAgent)
	u.mkdir("logs", "out")
	u.start("agent", "-f", "agent.conf", "-n", "a1")
	u.pipe("by hand\n", "send --none --source r1", 0)
	u.until("the event", func() bool { return u.readAll("out/*") == "by hand\n" })

	u.save("old.gz", string(compress.Append(nil, compress.Gzip, []byte("one\r\ntwo"))))
	u.expect("backfill -f agent.conf -n a1 old.gz", 0, "Read 2 events of 1 file", "2 delivered")
	if text := u.readAll("out/*"); text != "by hand\none\ntwo\n" {
		t.Errorf("the sink wrote %q", text)
	}
}

const twoTails = `
<source>
  @type forward
  bind 127.0.0.1
  port %d
</source>
<source>
  @type tail
  @id web
  path logs/web.log
  pos_file web.pos
  tag web
  path_key from
  <parse>
    @type json
  </parse>
</source>
<source>
  @type tail
  @id app
  path logs/app.log
  tag app
  <parse>
    @type multiline
    format_firstline /^\S/
    format1 /(?<message>.*)/
  </parse>
</source>
<match web app x>
  @type file
  path out/events
  append true
  <format>
    @type json
  </format>
  <buffer []>
    @type file
    path buffer
    flush_interval 1h
    flush_at_shutdown true
  </buffer>
</match>`

func TestBackfillBesideTheCollector(t *testing.T) {
	port := plugintest.FreePort(t)
	u := newUser(t, fmt.Sprintf(twoTails, port))
	u.mkdir("logs")
	u.save("logs/web.log.1", "\uFEFF{\"n\":1}\r\n\n{\"n\":2}")
	u.save("logs/web.log.2.gz", string(compress.Append(nil, compress.Gzip, []byte("{\"n\":3}\n"))))
	u.save("logs/app.log-20240131.zst", string(compress.Append(nil, compress.Zstd, []byte("boom\n at x\nfine\n"))))
	u.save("logs/web.log", "{}\n")
	_, stop := u.start()
	u.pipe(`{"live":1}`, fmt.Sprint("send x -p ", port), 0)
	positions := u.read("web.pos")

	u.expect("backfill --json logs/web.log.1 logs/web.log.2.gz logs/app.log-20240131.zst", 0, `"files":3,"read":5,"delivered":5`)
	u.pipe(`{"n":4}`, "backfill --source web -", 0, "1 delivered")
	want := `{"n":1,"from":"logs/web.log"}
{"n":2,"from":"logs/web.log"}
{"n":3,"from":"logs/web.log"}
{"message":"boom\n at x"}
{"message":"fine"}
{"n":4,"from":"` + u.dir + `/-"}
`
	if got := u.readAll("out/*.log"); got != want {
		t.Errorf("want:\n%sgot:\n%s", want, got)
	}
	if left, _ := filepath.Glob(filepath.Join(u.dir, ".runnel", "*backfill*")); left != nil || u.read("web.pos") != positions {
		t.Errorf("it left %v, and the positions %q", left, u.read("web.pos"))
	}
	stop()
	if got := u.readAll("out/*.log"); got != want+"{\"live\":1}\n" {
		t.Errorf("with the collector's own event, the output is:\n%s", got)
	}
}

func TestBackfillSaysWhatWentWrong(t *testing.T) {
	u := newUser(t, fmt.Sprintf(twoTails, plugintest.FreePort(t)))
	u.save("old", "{\"n\":1}\nnot JSON\n")
	u.save("old.xz", "\xfd7zXZ\x00....")
	u.expect("backfill old", 2, "several sources", "--source web", "--source app")
	u.expect("backfill --source web old missing", 1, "missing: no such file")
	u.expect("backfill --source web old old.xz", 1, "packed with xz")
	if text := u.readAll("out/*"); text != "" {
		t.Fatalf("a refused backfill wrote %q", text)
	}

	words := strings.Fields(u.expect("backfill --source web old", 1, "1 delivered, 1 kept as dead letters"))
	u.expect("dead-letters show "+words[len(words)-1], 0, "not JSON")

	var lines bytes.Buffer
	for n := range 20_000 {
		fmt.Fprintf(&lines, "{\"n\":%d}\n", n)
	}
	packed := compress.Append(nil, compress.Gzip, lines.Bytes())
	u.save("cut.gz", string(packed[:len(packed)/2]))
	if text := u.expect("backfill --source web cut.gz", 1, "cut.gz is cut short", "of 0 files"); strings.Contains(text, "dead letters") {
		t.Errorf("half a line became an event:\n%s", text)
	}
}

func TestBackfillGivesUpOnAFullBufferInTime(t *testing.T) {
	u := newUser(t, `
<source>
  @type tail
  path app.log
  tag a
  <parse>
    @type none
  </parse>
</source>
<match a>
  @type null
  never_flush true
  <buffer>
    total_limit_size 1k
    overflow_action drop_oldest_chunk
  </buffer>
</match>`)
	u.save("old", strings.Repeat("a line\n", 1000))
	if text := u.expect("backfill --timeout 300ms old", 1, "the time is up before all was delivered", " 0 delivered"); strings.Contains(text, "dropped") {
		t.Errorf("events were dropped:\n%s", text)
	}
	u.expect("dead-letters list", 0, "no dead letters")
}
