package loki_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/output/loki"
)

var noon = event.Time{Sec: 1700000000, Nsec: 5}

func config(url, settings, buffer string) string {
	return "<source>\n@type feed\n</source>\n<match>\n@type loki\nurl " + url + "\n" + settings + "\n<buffer tag>\nflush_mode immediate\n" + buffer + "\n</buffer>\n</match>"
}

func send(t *testing.T, c *plugintest.Collector, tag string, records ...string) {
	if err := c.Send(tag, noon, records...); err != nil {
		t.Fatal(err)
	}
}

func TestEncode(t *testing.T) {
	for _, test := range []struct{ settings, record, labels, line string }{
		{"<label>\nstatus\nq\n</label>", `{"status":404,"q":"a\"b","n":1}`, `{"status":"404","q":"a\\\"b"}`, `"n=1"`},
		{"extra_labels env:prod\n<label>\nenv\njob\n</label>", `{"env":"test","job":"a","n":1}`, `{"env":"prod","job":"a"}`, `"n=1"`},
		{"drop_single_key true", `{"a":{"b":1}}`, `{}`, `"{\"b\":1}"`},
		{"extract_kubernetes_labels true\nremove_keys kubernetes", `{"kubernetes":{"labels":{"a.b/c":"x"}},"m":"a b"}`, `{"a_b_c":"x"}`, `"m=\"a b\""`},
		{"line_format json", `{"a\"":"é\n","b":"c d","n":[1.5,"x"],"z":null}`, `{}`, `"{\"a\\\"\":\"é\\n\",\"b\":\"c d\",\"n\":[1.5,\"x\"],\"z\":null}"`},
		{"", `{"a":"\\ \"","b":{"c":null}}`, `{}`, `"a=\"\\\\ \\\"\" b=\"{\\\"c\\\" => nil}\""`},
		{"extract_kubernetes_labels true", `{"kubernetes":"none"}`, `{}`, `"kubernetes=none"`},
	} {
		encode := plugintest.EncodeLoop(t, plugintest.MustBuild[plugin.BufferedOutput](t, plugin.KindOutput, "@type loki\nurl http://127.0.0.1\n"+test.settings), "a", noon, test.record)
		if got, want := string(encode()), test.labels+"\n"+`["1700000000000000005",`+test.line+"]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		if n := testing.AllocsPerRun(100, func() { encode() }); n > 0 {
			t.Errorf("%s: %v allocations", test.settings, n)
		}
	}
}

func TestEntriesAreGroupedByStreamInOrderOfTime(t *testing.T) {
	server := plugintest.NewHTTPServer(t)
	c := plugintest.Start(t, strings.Replace(config(server.URL, "<label>\njob\n</label>", ""), "immediate", "interval", 1))
	for i, sec := range []int64{3, 2, 1, 2, 2} {
		record := fmt.Sprintf(`{"job":"%c","n":%d}`, "ab"[i%2], i)
		if err := c.Send("app", event.Time{Sec: sec}, record); err != nil {
			t.Fatal(err)
		}
	}
	c.Flush()
	const want = `{"streams":[{"stream":{"job":"a"},"values":[["1000000000","n=2"],["2000000000","n=4"],["3000000000","n=0"]]},` +
		`{"stream":{"job":"b"},"values":[["2000000000","n=1"],["2000000000","n=3"]]}]}`
	if got := server.Await(c, 1)[0].Body; got != want {
		t.Errorf("got %s", got)
	}
}

func TestTenantThreadAndRenewedToken(t *testing.T) {
	server, token := plugintest.NewHTTPServer(t), filepath.Join(t.TempDir(), "token")
	var c *plugintest.Collector
	for i, secret := range []string{"first", "second"} {
		if err := os.WriteFile(token, []byte(secret+"\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if c == nil {
			c = plugintest.Start(t, config(server.URL, "tenant ${tag[1]}\nbearer_token_file "+token, "flush_thread_count 2"))
		}
		send(t, c, "app.shop", `{"n":1}`)
		r := server.Await(c, i+1)[i]
		if r.Header.Get("X-Scope-OrgID") != "shop" || r.Header.Get("Authorization") != "Bearer "+secret || !strings.Contains(r.Body, `{"stream":{"fluentd_thread":"flush_thread_`) {
			t.Errorf("got %+v", r)
		}
	}
}

func TestRefusedEventsAreKeptWhole(t *testing.T) {
	server := plugintest.NewHTTPServer(t, plugintest.Answer{Status: 400, Body: "entry too far behind"})
	c := plugintest.Start(t, config(server.URL, "<label>\njob\n</label>", ""))
	send(t, c, "a", `{"job":"web","n":1}`)
	if letter := c.DeadLetters(1)[0]; letter.Record != `{"job":"web","n":1}` || !strings.Contains(letter.Reason, "too far behind") {
		t.Errorf("got %+v", letter)
	}
}
