package monitoragent_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/input/monitoragent"
	_ "github.com/runnel-log/runnel/plugins/input/tail"
	_ "github.com/runnel-log/runnel/plugins/output/http"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
)

const watched = `
<source>
  @type monitor_agent
  bind 127.0.0.1
  port %d
  %s
</source>
<source>
  @type tail
  @id in
  path @DIR@/a.log
  read_from_head true
  tag a
  <parse>
    @type none
  </parse>
</source>
<match a>
  @type http
  @id out
  endpoint http://bob:hunter22@127.0.0.1:%d/
  headers {"X-Key":"hunter22"}
  <buffer>
    flush_mode immediate
    flush_at_shutdown false
  </buffer>
</match>
<match figures>
  @type capture
</match>`

// start runs a collector whose output has failed to write two events, and returns a way to ask its monitor.
func start(t *testing.T, params string) (*plugintest.Collector, func(path string) string) {
	c, port := plugintest.New(t), plugintest.FreePort(t)
	if err := os.WriteFile(filepath.Join(c.Dir, "a.log"), []byte("one\ntwo\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Start(fmt.Sprintf(watched, port, params, plugintest.FreePort(t)))
	c.Until("a write fails", func() bool { return c.Status("out").Buffer.Retries > 0 })
	return c, func(path string) string {
		response, err := http.Get(fmt.Sprint("http://127.0.0.1:", port, path))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // a short body fails the comparison
		return string(body)
	}
}

// expect checks that text holds each part, or for one that starts with !, that it does not.
func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, absent := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == absent {
			t.Errorf("%s does not hold for:\n%s", part, text)
		}
	}
}

func TestAnswers(t *testing.T) {
	_, get := start(t, "")
	expect(t, get("/api/plugins.json?@id=in"), `{"plugins":[{"plugin_id":"in","plugin_category":"input","type":"tail","output_plugin":false,"retry_count":null,"emit_records":2,`,
		`"opened_file_count":1`, `"tracked_file_count":1`, `"unread_bytes":`, `!"out"`)
	for _, query := range []string{"tag=a", "@type=http", "id=out&with_config=true&with_retry=true"} {
		expect(t, get("/api/plugins.json?"+query), `"plugin_id":"out"`, `"output_plugin":true`, `"buffer_queue_length":1`, `"buffered_records":2`, `"troubles":1`,
			`!"plugin_id":"in"`, `!"config"`, `!"retry"`, "!refused")
	}
	expect(t, get("/api/plugins?@id=in"), "plugin_id:in\tplugin_category:input\ttype:tail\t")
	expect(t, get("/api/plugins.json?@id=none&debug=1"), "{\n  \"plugins\": []\n}")
	expect(t, get("/api/config.json"), fmt.Sprintf(`{"pid":%d,`, os.Getpid()))
	expect(t, get("/api/other"), "404")
}

func TestTheConfigurationIsShownWithoutSecrets(t *testing.T) {
	_, get := start(t, "include_config true\ninclude_retry true")
	expect(t, get("/api/plugins.json"), `"endpoint":"http://xxxxxx@127.0.0.1:`, `"headers":"xxxxxx"`, `"retry":{"start":"`, "!hunter22")
}

func TestFiguresAsEvents(t *testing.T) {
	c, _ := start(t, "tag figures\nemit_interval 0.01")
	c.Until("the output's figures are an event", func() bool {
		return strings.Contains(strings.Join(plugintest.Records(c.Captured()), ""), `"buffered_records":2`)
	})
}

func TestTransportTLSServesHTTPS(t *testing.T) {
	port := plugintest.FreePort(t)
	plugintest.Start(t, fmt.Sprintf("<source>\n@type monitor_agent\nbind 127.0.0.1\nport %d\n<transport tls>\ninsecure true\n</transport>\n</source>", port))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	response, err := client.Get(fmt.Sprint("https://127.0.0.1:", port, "/api/plugins.json"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), `"monitor_agent"`) {
		t.Errorf("got %s", body)
	}
}

func TestAWorkersNumberIsAddedToThePort(t *testing.T) {
	port := plugintest.FreePort(t)
	plugintest.Start(t, fmt.Sprintf("<system>\nworkers 2\n</system>\n<worker 1>\n<source>\n@type monitor_agent\nbind 127.0.0.1\nport %d\n</source>\n</worker>", port-1))
	response, err := http.Get(fmt.Sprint("http://127.0.0.1:", port, "/api/config.json"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // a short body fails the comparison
	expect(t, string(body), `"workers":2`)
}
