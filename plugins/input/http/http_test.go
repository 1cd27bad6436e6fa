package http_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	"github.com/runnel-log/runnel/plugin/server/servertest"
	_ "github.com/runnel-log/runnel/plugins/input/http"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
)

const (
	ok      = "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nConnection: Keep-Alive\r\nContent-Length: 0\r\n\r\n"
	chunked = "POST /t HTTP/1.1\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n"
)

func post(target, body string, headers ...string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\n%sContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		target, strings.Join(append(headers, ""), "\r\n"), len(body), body)
}

func start(t testing.TB, settings string) *plugintest.Collector {
	return plugintest.Start(t, servertest.Config("http", settings))
}

func ask(t testing.TB, c *plugintest.Collector, pieces ...string) string {
	return servertest.Dial(t, c, "tcp").Send(pieces...).Finish()
}

func statuses(answers string) string {
	var codes []string
	for _, match := range regexp.MustCompile(`HTTP/1\.1 (\d+)`).FindAllStringSubmatch(answers, -1) {
		codes = append(codes, match[1])
	}
	return strings.Join(codes, " ")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	w.Close()
	return packed.String()
}

func TestRequests(t *testing.T) {
	const asJSON = "<parse>\n@type json\n</parse>"
	good, large := post("/t", "{}"), strings.Repeat("x", 300_000)
	for name, c := range map[string]struct {
		settings, sent, statuses string
		events                   []string
	}{
		"pipelined":            {"", good + "\r\n" + post("/a/b//", `{"n":1}`), "200 200", []string{"t {}", `a.b {"n":1}`}},
		"through a proxy":      {"", post("http://logs.example:80/a/b?x#y", "{}"), "200", []string{"a.b {}"}},
		"asking to close":      {"", post("/t", "{}", "connection: Close") + good, "200", []string{"t {}"}},
		"HTTP/1.0":             {"", strings.Replace(good, "1.1", "1.0", 1) + good, "200", []string{"t {}"}},
		"HTTP/1.0, kept alive": {"", strings.Replace(post("/t", "{}", "Connection: Keep-Alive"), "1.1", "1.0", 1) + good, "200 200", []string{"t {}", "t {}"}},
		"chunks with trailers": {"", chunked + "1;note=x\r\n{\r\nA\r\n\"n\":12345}\r\n0\r\nSum: 1\r\n\r\n" + good, "200 200", []string{`t {"n":12345}`, "t {}"}},
		"large":                {"", post("/t", `{"a":"`+large+`"}`, "Cookie: "+large[:70_000]), "200", []string{`t {"a":"` + large + `"}`}},
		"continue":             {"", post("/t", "{}", "Expect: 100-continue"), "100 200", []string{"t {}"}},
		"lines for <parse>":    {asJSON, post("/t", "{\"n\":1}\r\n\r\n{\"n\":2}\n"), "200", []string{`t {"n":1}`, `t {"n":2}`}},
		"an array for <parse>": {asJSON, post("/t", ` [{"n":1}, 7, {"n":2}]`), "200", []string{`t {"n":1}`, `t {"n":2}`}},
		"bare line feeds":      {"", strings.ReplaceAll(good, "\r", "") + good, "200 200", []string{"t {}", "t {}"}},
		"at the size limit":    {"body_size_limit 2", good, "200", []string{"t {}"}},

		"bad JSON, then good":     {"", post("/t", `{"n":`) + good, "400 200", []string{"t {}"}},
		"no match for <parse>":    {asJSON, post("/t", "words\nmore words"), "400", nil},
		"a bad time in a batch":   {"", post("/t", `[{"n":1},{"time":"noon"}]`), "400", nil},
		"an absurd time":          {"", post("/t?time=1e300", "{}"), "400", nil},
		"a bomb":                  {"decompression_size_limit 1k", post("/t", gzipped("{}"+strings.Repeat(" ", 1023)), "Content-Encoding: gzip"), "400", nil},
		"too large":               {"body_size_limit 1k", post("/t", large) + good, "413", nil},
		"too large, by its claim": {"", "POST /t HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 4000000000\r\n\r\n", "413", nil},
		"too large, in chunks":    {"body_size_limit 3", chunked + "2\r\n{}\r\n2\r\n  \r\n0\r\n\r\n", "413", nil},
		"headers too large":       {"", post("/t", "{}", "Cookie: "+large), "431", nil},
		"a bad chunk size":        {"", chunked + "-2\r\n{}\r\n0\r\n\r\n", "400", nil},
		"an overlong chunk":       {"", chunked + "1\r\n{}\r\n0\r\n\r\n", "400", nil},
		"another expectation":     {"", post("/t", "{}", "Expect: wonders"), "417", nil},
		"cut short":               {"", post("/t", "{}  ")[:len(good)], "", nil},
		"cut short, in chunks":    {"", chunked + "2\r\n{}\r\n", "", nil},

		"the sender is forgotten": {
			"add_remote_addr true", post("/t", "{}", "X-Forwarded-For: 192.0.2.1, 192.0.2.2") + post("/t", `{"REMOTE_ADDR":"forged","n":1}`), "200 200",
			[]string{`t {"REMOTE_ADDR":"192.0.2.1"}`, `t {"REMOTE_ADDR":"127.0.0.1","n":1}`},
		},
		"repeated headers": {
			"add_http_headers true\nadd_query_params true", post("/t?a=1&b&a=2", "{}", "Via: a", "Via: b", "Via: c"), "200",
			[]string{`t {"HTTP_VIA":["a","b","c"],"HTTP_CONTENT_TYPE":"application/json","HTTP_CONTENT_LENGTH":"2","QUERY_A":"2","QUERY_B":""}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			collector := start(t, c.settings)
			if answers := ask(t, collector, c.sent); statuses(answers) != c.statuses {
				t.Errorf("want %s, got %q", c.statuses, answers)
			}
			servertest.WantEvents(t, collector, c.events...)
		})
	}
}

func TestRequestsSurviveEveryCut(t *testing.T) {
	c, sent := start(t, ""), post("/t", "{}")+chunked+"2\r\n{}\r\n0\r\n\r\n"
	for cut := range len(sent) {
		if answers := ask(t, c, sent[:cut], sent[cut:]); answers != ok+ok {
			t.Fatalf("cut at %d: %q", cut, answers)
		}
	}
}

func TestBadLineOfABatchIsADeadLetter(t *testing.T) {
	c := start(t, "")
	sent := strings.Replace(post("/t", "{\"n\":1}\nnot json\n{\"n\":2}\n"), "application/json", "application/x-ndjson", 1)
	if answers := ask(t, c, post("/t", "refused")+sent); statuses(answers) != "400 200" {
		t.Errorf("got %q", answers)
	}
	servertest.WantEvents(t, c, `t {"n":1}`, `t {"n":2}`)
	if dead := c.DeadLetters(1); len(dead) != 1 || dead[0].Record != `{"unmatched_line":"not json"}` {
		t.Errorf("the dead letters are %v", dead)
	}
}

func TestGarbageGetsOneWarningThatHoldsNoSecret(t *testing.T) {
	for _, garbage := range []string{"\x16\x03\x01", "POST /t HTTP/1.1\r\nAuthorization: hunter2\r\nno colon\r\n\r\n", "POST /t HTTP/1.1\r\nAuthorization: hunter2"} {
		c := start(t, "")
		good := servertest.Dial(t, c, "tcp")
		ask(t, c, garbage)
		if answer := good.Send(post("/t", "{}")).Finish(); answer != ok {
			t.Errorf("the other client got %q", answer)
		}
		if log := c.Log(); strings.Count(log, "[warn]") != 1 || strings.Contains(log, "hunter2") {
			t.Errorf("after %q the log is %s", garbage, log)
		}
	}
}

func TestTimes(t *testing.T) {
	for _, c := range []struct {
		settings, target, body, record string
		want                           event.Time
	}{
		{"", "/t?time=1700000000.123", `{"time":"kept"}`, `{"time":"kept"}`, event.Time{Sec: 1700000000, Nsec: 123e6}},
		{"", "/t", `{"time":1700000000.123}`, `{}`, event.Time{Sec: 1700000000, Nsec: 122999906}},
		{"time_key at\nkeep_time_key true", "/t", `{"at":7}`, `{"at":7}`, event.Time{Sec: 7}},
		{"time_format %d.%m.%Y %z", "/t", `{"time":"02.01.1970 +0000"}`, `{}`, event.Time{Sec: 86400}},
	} {
		collector := start(t, "<parse>\n"+c.settings+"\n</parse>")
		ask(t, collector, post(c.target, c.body))
		if got := collector.Await(1)[0]; got.Time != c.want || got.Record != c.record {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}

func TestAnswers(t *testing.T) {
	const listed = "cors_allow_origins https://a.example,https://*.b.example\n"
	for _, c := range []struct{ settings, origin, want string }{
		{"respond_with_empty_img true", "", "image/gif; charset=utf-8\r\nConnection: Keep-Alive\r\nContent-Length: 35\r\n\r\nGIF89a"},
		{"use_204_response true", "", "204 No Content"},
		{"cors_allow_origins *", "https://c.example", "Access-Control-Allow-Origin: *\r\n"},
		{listed + "cors_allow_credentials true", "https://x.b.example", "Origin: https://x.b.example\r\nAccess-Control-Allow-Credentials: true\r\n"},
		{listed, "https://a.example.test", "403 Forbidden"},
		{"cors_allow_origins []", "https://a.example", "403 Forbidden"},
	} {
		if answer := ask(t, start(t, c.settings), post("/t", "{}", "Origin: "+c.origin)); !strings.Contains(answer, c.want) {
			t.Errorf("%+v gives %q", c, answer)
		}
	}
}

// holder is an output that leaves it to the test to say whether events are safe.
type holder struct{}

var held = make(chan func(error), 1)

func (holder) Output(f plugin.Flow, _ *event.Batch) { held <- f.Hold() }

// discard is an output that allocates nothing.
type discard struct{}

func (discard) Output(plugin.Flow, *event.Batch) {}

func init() {
	plugin.RegisterOutput("holder", "", func(plugin.Env, struct{}) (plugin.Output, error) { return holder{}, nil })
	plugin.RegisterOutput("discard", "", func(plugin.Env, struct{}) (plugin.Output, error) { return discard{}, nil })
}

func startWithOutput(t testing.TB, output string) *servertest.Conn {
	return servertest.Dial(t, plugintest.Start(t, strings.Replace(servertest.Config("http", ""), "capture", output, 1)), "tcp")
}

func TestAnswerSaysWhetherTheEventsAreSafe(t *testing.T) {
	conn := startWithOutput(t, "holder").Send(post("/t", "{}"), post("/t", "{}"))
	(<-held)(errors.New("no room in /secret/place"))
	(<-held)(nil)
	if answers := conn.Finish(); statuses(answers) != "503 200" || strings.Contains(answers, "secret") {
		t.Errorf("got %q", answers)
	}
}

func TestRefusedSettings(t *testing.T) {
	for _, settings := range []string{"cors_allow_credentials true", "cors_allow_credentials true\ncors_allow_origins *", `add_tag_prefix ""`} {
		if _, err := plugintest.Build[plugin.Input](plugin.KindInput, "@type http\n"+settings); err == nil {
			t.Errorf("%q is accepted", settings)
		}
	}
}

// roundTrip returns a function that posts body and reads the answer.
func roundTrip(t testing.TB, body string) func() {
	conn := startWithOutput(t, "discard")
	request, answer := []byte(post("/app/web?source=test", body, "Host: logs.example", "User-Agent: test")), make([]byte, len(ok))
	return func() {
		_, _ = conn.Write(request)
		if _, err := io.ReadFull(conn, answer); err != nil || string(answer) != ok {
			t.Fatalf("got %q, %v", answer, err)
		}
	}
}

const typical = `{"time":1700000000,"level":"info","message":"placed an order","user":{"id":7}}`

func BenchmarkRequest(b *testing.B) {
	for name, body := range map[string]string{"one": typical, "thousand": "[" + strings.Repeat(typical+",", 999) + typical + "]"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for request := roundTrip(b, body); b.Loop(); {
				request()
			}
		})
	}
}
