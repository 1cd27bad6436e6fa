package prometheus_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/input/prometheus"
	_ "github.com/runnel-log/runnel/plugins/input/tail"
	_ "github.com/runnel-log/runnel/plugins/output/null"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
)

func get(t *testing.T, format string, args ...any) (int, string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get(fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

func endpoint(port int, more string) string {
	return fmt.Sprintf("<source>\n@type prometheus\nbind 127.0.0.1\nport %d\n%s\n</source>\n", port, more)
}

const monitored = `
<source>
  @type prometheus_monitor
</source>
<source>
  @type prometheus_monitor
  interval 10
</source>
<source>
  @type prometheus_output_monitor
  gauge_all false
  <labels>
    w w${worker_id}
  </labels>
</source>
<source>
  @type prometheus_tail_monitor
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
  @type null
  @id out
  <buffer time>
    timekey 1d
    timekey_wait 1d
  </buffer>
</match>`

func TestMonitors(t *testing.T) {
	c, port := plugintest.New(t), plugintest.FreePort(t)
	path := filepath.Join(c.Dir, "a.log")
	if err := os.WriteFile(path, []byte("one\ntwo\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	config := endpoint(port, "content_encoding gzip") + monitored
	c.Start(config)
	var page string
	c.Until("the lines are safe", func() bool {
		_, page = get(t, "http://127.0.0.1:%d/metrics", port)
		return strings.Contains(page, `fluentd_tail_file_position{plugin_id="in",type="tail",path="`+path+`"} 8.0`)
	})
	for _, line := range []string{
		`fluentd_status_buffer_queue_length{plugin_id="out",plugin_category="output",type="null"} 0.0`,
		`fluentd_status_buffer_oldest_timekey{plugin_id="out"`,
		"# TYPE fluentd_output_status_emit_records counter",
		`fluentd_output_status_emit_records{w="w0",plugin_id="out",type="null"} 2.0`,
		`fluentd_output_status_emit_count{w="w0",plugin_id="out",type="null"} 1.0`,
		`fluentd_output_status_buffer_stage_length{w="w0",plugin_id="out",type="null"} 1.0`,
		`fluentd_output_status_buffer_available_space_ratio{w="w0",plugin_id="out",type="null"} 100.0`,
		`fluentd_tail_file_opened{plugin_id="in",type="tail",path="` + path + `"} 1.0`,
	} {
		if n := strings.Count(page, line); n != 1 {
			t.Errorf("%s stands %d times in:\n%s", line, n, page)
		}
	}

	if err := c.Reload(strings.Replace(config, "@id out", "@id renamed", 1)); err != nil {
		t.Fatal(err)
	}
	if _, page := get(t, "http://127.0.0.1:%d/aggregated_metrics", port); strings.Contains(page, `"out"`) || !strings.Contains(page, `"renamed"`) {
		t.Errorf("after a reload, the page is:\n%s", page)
	}
}

func TestPathsAndTheOldSSLSection(t *testing.T) {
	port := plugintest.FreePort(t)
	plugintest.Start(t, endpoint(port, "metrics_path /m\n<ssl>\nenable true\n</ssl>"))
	for path, want := range map[string]int{"/m": 200, "/healthz": 200, "/readyz": 200, "/metrics": 404} {
		if code, _ := get(t, "https://127.0.0.1:%d%s", port, path); code != want {
			t.Errorf("%s gives %d, not %d", path, code, want)
		}
	}
}

func TestFurtherWorkersPortsAreUpAndCountNothingTwice(t *testing.T) {
	port := 0
	for port == 0 {
		next := plugintest.FreePort(t)
		if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", next-1)); err == nil {
			l.Close()
			port = next - 1
		}
	}
	plugintest.Start(t, "<system>\nworkers 2\n</system>\n"+endpoint(port, `@id "metrics#{worker_id}"`))
	_, first := get(t, "http://127.0.0.1:%d/metrics", port)
	if code, second := get(t, "http://127.0.0.1:%d/metrics", port+1); code != 200 || second != "" || !strings.Contains(first, "metrics1") {
		t.Errorf("the second port gives %d %q, and the first:\n%s", code, second, first)
	}
}

func TestAMonitorHasNoRecord(t *testing.T) {
	err := plugintest.New(t).Check("<source>\n@type prometheus_monitor\n<labels>\nl $.a\n</labels>\n</source>")
	if err == nil || !strings.Contains(err.Error(), "no record") {
		t.Errorf("got %v", err)
	}
}
