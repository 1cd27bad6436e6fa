package http_test

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	"github.com/runnel-log/runnel/plugin/tlsconf/tlstest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/ltsv"
	_ "github.com/runnel-log/runnel/plugins/format/msgpack"
	_ "github.com/runnel-log/runnel/plugins/output/http"
)

// A sink records requests, and answers with the given statuses and then with 200.
type sink struct {
	*httptest.Server
	mu       sync.Mutex
	statuses []int
	maxBody  int
	requests []request
}

type request struct {
	target string
	header http.Header
	body   string
	status int
}

func newSink(t *testing.T, statuses ...int) *sink {
	s := &sink{statuses: statuses}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	status := http.StatusOK
	if len(s.statuses) > 0 {
		status, s.statuses = s.statuses[0], s.statuses[1:]
	} else if len(body) > cmp.Or(s.maxBody, len(body)) {
		status = http.StatusRequestEntityTooLarge
	}
	s.requests = append(s.requests, request{r.RequestURI, r.Header, string(body), status})
	w.WriteHeader(status)
}

func (s *sink) received() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *sink) await(c *plugintest.Collector, n int) []request {
	c.Until("the requests", func() bool { return len(s.received()) >= n })
	return s.received()
}

// start runs an http output, whose settings are parted by semicolons, and whose chunks are keyed by the field k.
func start(t *testing.T, settings string) *plugintest.Collector {
	return plugintest.Start(t, "<source>\n@type feed\n</source>\n<match app>\n@type http\n"+strings.ReplaceAll(settings, ";", "\n")+`
<buffer k>
  flush_interval 0.01
  retry_wait 0.01
</buffer>
</match>`)
}

func send(t *testing.T, c *plugintest.Collector, records ...string) {
	t.Helper()
	if err := c.Send("app", event.Time{Sec: 1}, records...); err != nil {
		t.Fatal(err)
	}
}

func TestContentTypeFollowsTheFormat(t *testing.T) {
	for settings, want := range map[string][2]string{
		"":                {"application/x-ndjson", "{\"n\":1}\n{\"n\":2}\n"},
		"json_array true": {"application/json", "[{\"n\":1}\n,{\"n\":2}\n]"},
		"<format>;@type ltsv;label_delimiter =;</format>":   {"text/tab-separated-values", "n=1\nn=2\n"},
		"<format>;@type msgpack;</format>":                  {"application/x-msgpack", "\x81\xa1n\x01\x81\xa1n\x02"},
		`content_type a/b;headers {"content-type":"other"}`: {"a/b", "{\"n\":1}\n{\"n\":2}\n"},
	} {
		s := newSink(t)
		c := start(t, "endpoint "+s.URL+";"+settings)
		send(t, c, `{"n":1}`, `{"n":2}`)
		if got := s.await(c, 1)[0]; got.header.Get("Content-Type") != want[0] || got.body != want[1] || strings.Contains(c.Log(), "[warn]") {
			t.Errorf("%s: got %v\n%s", settings, got, c.Log())
		}
	}
}

func TestTransientStatusesAreRetriedByDefault(t *testing.T) {
	s := newSink(t, 408, 429, 500, 502, 504)
	c := start(t, "endpoint "+s.URL)
	send(t, c, `{"n":1}`)
	if last := s.await(c, 6)[5]; last.body != "{\"n\":1}\n" {
		t.Errorf("got %v", last)
	}
}

func TestRefusedChunkIsKeptWithoutSecrets(t *testing.T) {
	for settings, status := range map[string]int{"": 400, "retryable_response_codes 503": 500} {
		s := newSink(t, status)
		c := start(t, "endpoint "+s.URL+`/hunter2?token=hunter2;headers {"X-Key":"hunter2"};<auth>;username a;password hunter2;</auth>;`+settings)
		send(t, c, `{"n":1}`)
		letter := c.DeadLetters(1)[0]
		if letter.Record != `{"n":1}` || !strings.Contains(letter.Reason, http.StatusText(status)) || strings.Contains(letter.Reason+c.Log(), "hunter2") {
			t.Errorf("%q: got %v\n%s", settings, letter, c.Log())
		}
	}
}

func TestRefusedChunkIsCountedAsDroppedIfTold(t *testing.T) {
	c := start(t, "error_response_as_unrecoverable false;endpoint "+newSink(t, 400).URL)
	send(t, c, `{"n":1}`, `{"n":2}`)
	c.Until("two drops", func() bool { return c.Status("http").Dropped == 2 })
}

func TestChunkThatIsTooLargeIsHalved(t *testing.T) {
	s := newSink(t)
	s.maxBody = 20
	c := start(t, "json_array true;endpoint "+s.URL)
	huge := `{"n":"` + strings.Repeat("x", 30) + `"}`
	send(t, c, `{"n":1}`, `{"n":2}`, huge, `{"n":3}`)
	if got := c.DeadLetters(1)[0].Record; got != huge {
		t.Errorf("the dead letter is %s", got)
	}
	c.Until("the rest, in order", func() bool {
		var taken strings.Builder
		for _, r := range s.received() {
			if r.status == http.StatusOK {
				taken.WriteString(r.body)
			}
		}
		return strings.ReplaceAll(taken.String(), "][", ",") == "[{\"n\":1}\n,{\"n\":2}\n,{\"n\":3}\n]"
	})
}

func TestPartsOfAnArrayThatFluentdLeftAreValidJSON(t *testing.T) {
	s, c := newSink(t), plugintest.New(t)
	s.maxBody = 20
	left := c.Dir + "/buffer.q66436c34f2890ea197903588da3d312f.log"
	if err := os.WriteFile(left, []byte("{\"n\":1}\n,{\"n\":2}\n,{\"n\":3}\n,{\"n\":4}\n,"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Start(strings.ReplaceAll("<match **>;@type http;json_array true;endpoint "+s.URL+";<buffer>;@type file;path @DIR@;</buffer>;</match>", ";", "\n"))
	c.Until("all four arrive", func() bool {
		var all []struct{ N int }
		for _, r := range s.received() {
			var part []struct{ N int }
			if err := json.Unmarshal([]byte(r.body), &part); err != nil {
				t.Fatalf("%q: %v", r.body, err)
			} else if r.status == http.StatusOK {
				all = append(all, part...)
			}
		}
		return slices.Equal(all, []struct{ N int }{{1}, {2}, {3}, {4}})
	})
	if found := c.Status("http").Buffer.Recovered; found != 4 {
		t.Errorf("%d events were counted", found)
	}
}

func TestEventsCannotChooseAHostThatIsNotAllowed(t *testing.T) {
	s := newSink(t)
	_, port, _ := strings.Cut(s.Listener.Addr().String(), ":")
	c := start(t, "endpoint http://${k}:"+port+"/;allowed_hosts 127.0.0.1;<auth>;username a;password b;</auth>")
	// Each of these would reach the sink under a name that is not allowed.
	send(t, c, `{"k":"localhost"}`, `{"k":"127.0.0.1@localhost"}`, `{"k":"localhost:`+port+`/127.0.0.1"}`, `{"k":"127.0.0.1"}`)
	c.DeadLetters(3)
	if got := s.await(c, 1); len(got) != 1 || got[0].body != `{"k":"127.0.0.1"}`+"\n" {
		t.Errorf("got %v", got)
	}

	c = start(t, "endpoint http://${k}:"+port+"/")
	send(t, c, `{"k":"127.0.0.1"}`)
	if reason := c.DeadLetters(1)[0].Reason; !strings.Contains(reason, "allowed_hosts") {
		t.Errorf("got %s", reason)
	}
}

func TestValuesStayTextInThePathAndHeaders(t *testing.T) {
	s := newSink(t)
	c := start(t, "endpoint "+s.URL+`/logs/${k}?q=${k};headers_from_placeholders {"X-K":"${k}"}`)
	send(t, c, `{"k":".."}`, `{"k":"a\r\nX-Other: 1"}`, `{"k":"../a b&c=#"}`)
	c.DeadLetters(2)
	const escaped = "..%2Fa%20b%26c%3D%23"
	if got := s.await(c, 1); len(got) != 1 || got[0].target != "/logs/"+escaped+"?q="+escaped || got[0].header.Get("X-K") != "../a b&c=#" {
		t.Errorf("got %v", got)
	}
}

func TestProxy(t *testing.T) {
	proxy, origin := newSink(t), newSink(t)
	c := start(t, "endpoint "+origin.URL+"/in;proxy "+strings.Replace(proxy.URL, "//", "//a:b@", 1))
	send(t, c, `{}`)
	if got := proxy.await(c, 1)[0]; got.target != origin.URL+"/in" || got.header.Get("Proxy-Authorization") != "Basic YTpi" {
		t.Errorf("got %v", got)
	}
}

func TestMutualTLS(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	own, client := authority.Issue(t, "server"), authority.Issue(t, "client")
	s := new(sink)
	s.Server = httptest.NewUnstartedServer(s)
	s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, Certificates: []tls.Certificate{{Certificate: [][]byte{own.Cert.Raw}, PrivateKey: own.Key}}}
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.StartTLS()
	defer s.Close()
	identity := "endpoint " + s.URL + ";tls_client_cert_path " + client.CertPath + ";tls_private_key_path " + client.KeyPath

	c := start(t, identity)
	send(t, c, `{"trusting":false}`)
	c.Until("the server to be doubted", func() bool { return strings.Contains(c.Log(), "unknown authority") })
	c = start(t, identity+";tls_ca_cert_path "+authority.CertPath)
	send(t, c, `{"trusting":true}`)
	if got := s.await(c, 1); len(got) != 1 || got[0].body != `{"trusting":true}`+"\n" {
		t.Errorf("got %v", got)
	}
}

func TestMistakesAreRefusedAtLoad(t *testing.T) {
	const good = "endpoint https://logs.invalid/\n"
	for body, want := range map[string]string{
		"endpoint logs.invalid/in":                                "http://",
		"endpoint http://${tag}/":                                 "chunk key",
		good + "json_array true\n<format>\n@type ltsv\n</format>": "json_array",
		good + "proxy ::":                                         "proxy",
		good + `headers {"a":"b\nc"}`:                             "control character",
		good + "tls_ca_cert_path absent.pem":                      "absent.pem",
		good + "<auth>\nmethod aws_sigv4\n</auth>":                "needs aws_service",
	} {
		if _, err := plugintest.Build[plugin.BufferedOutput](plugin.KindOutput, "@type http\n"+body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func TestEncodeAllocatesNothing(t *testing.T) {
	o := plugintest.MustBuild[plugin.BufferedOutput](t, plugin.KindOutput, "@type http\nendpoint http://logs.invalid/\njson_array true")
	e, w := plugintest.Add(t, event.NewBatch(), event.Time{}, `{"a":[1],"b":"c"}`), new(plugin.Encoder)
	if n := testing.AllocsPerRun(100, func() {
		w.Bytes = w.Bytes[:0]
		w.Begin(e)
		_ = o.Encode(w, e)
	}); n > 0 || len(w.Bytes) == 0 {
		t.Errorf("%v allocations for %s", n, w.Bytes)
	}
}
