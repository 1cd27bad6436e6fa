//go:build servers && linux

package servers

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const measuredPipeline = `
<source>
  @type prometheus
  bind 127.0.0.1
  port %d
  content_encoding gzip
  <transport tls>
    insecure true
  </transport>
</source>
<source>
  @type prometheus_monitor
</source>
<source>
  @type prometheus_output_monitor
  <labels>
    env test
  </labels>
</source>
<source>
  @type prometheus_tail_monitor
</source>
<source>
  @type tail
  @id files
  path app.log
  read_from_head true
  tag app
  <parse>
    @type ltsv
  </parse>
</source>
<filter app>
  @type prometheus
  <metric>
    name app_seconds
    type histogram
    desc A "desc" with \ in it.
    key took
    buckets 1,10,100
    <labels>
      user $.user
    </labels>
  </metric>
</filter>
<match app>
  @type null
  @id stuck
  never_flush true
  <buffer>
    @type memory
    flush_mode immediate
    flush_at_shutdown false
  </buffer>
</match>`

const scrapeConfig = `
global: {scrape_interval: 1s, scrape_timeout: 1s}
scrape_configs:
- {job_name: source, scheme: https, tls_config: {insecure_skip_verify: true}, static_configs: [{targets: ["127.0.0.1:%d"]}]}
- {job_name: flag, static_configs: [{targets: ["127.0.0.1:%d"]}]}
`

func TestPrometheusScrapes(t *testing.T) {
	sourcePort, flagPort, port := freePort(t), freePort(t), freePort(t)
	c := &collector{dir: t.TempDir()}
	writeFile(t, c.dir, "fluent.conf", fmt.Sprintf(measuredPipeline, sourcePort))
	writeFile(t, c.dir, "app.log", "user:ann\ttook:0.5\nuser:ann\ttook:50\nuser:\"} 1\\\xff\ttook:2\n")
	c.process = start(t, c.command(t, "--metrics", fmt.Sprint(flagPort)))
	c.awaitLog(t, "is now running")
	config := writeFile(t, c.dir, "prometheus.yml", fmt.Sprintf(scrapeConfig, sourcePort, flagPort))
	prometheus := start(t, exec.Command("prometheus", "--config.file", config,
		"--storage.tsdb.path", filepath.Join(c.dir, "tsdb"), "--web.listen-address", fmt.Sprint("127.0.0.1:", port)))

	for query, want := range map[string]string{
		`sum(up)`: "2",
		`app_seconds_bucket{job="source",user="ann",le="10"}`:                                     "1",
		`app_seconds_bucket{job="flag",user="ann",le="100.0"}`:                                    "2",
		`app_seconds_sum{job="source",user="\"} 1\\\uFFFD"}`:                                      "2",
		`fluentd_output_status_emit_records{job="source",env="test",plugin_id="stuck"}`:           "3",
		`fluentd_status_retry_count{job="source",plugin_category="output",type="null"} > bool 0`:  "1",
		`count(fluentd_tail_file_inode{job="source",plugin_id="files",path="app.log"} > 0)`:       "1",
		`runnel_events_in_total{job="flag",plugin_id="files"}`:                                    "3",
		`runnel_buffer_events{job="flag",plugin_id="stuck"} + runnel_troubles{plugin_id="stuck"}`: "4",
	} {
		prometheus.await(t, func() error { return expectSample(port, query, want) })
	}
}

func expectSample(port int, query, want string) error {
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/api/v1/query?query=%s", port, url.QueryEscape(query)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct{ Result []struct{ Value [2]any } }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	if samples := answer.Data.Result; len(samples) != 1 || samples[0].Value[1] != want {
		return fmt.Errorf("%s is %v, not %s %s", query, samples, want, answer.Error)
	}
	return nil
}

// The collector runs without root's right to read everything.
func TestStatusNamesForbiddenFilesAndFolders(t *testing.T) {
	c := &collector{dir: sharedDir(t)}
	writeFile(t, c.dir, "fluent.conf", "<source>\n@type tail\npath app.log,closed/*.log\ntag a\n<parse>\n@type none\n</parse>\n</source>")
	file, folder := writeFile(t, c.dir, "app.log", "a line\n"), filepath.Join(c.dir, "closed")
	must(t, os.Mkdir(folder, 0o700))
	cmd := c.command(t)
	unprivileged(t, cmd, c.dir)
	must(t, errors.Join(os.Chmod(file, 0), os.Chmod(folder, 0)))
	c.process = start(t, cmd)
	c.awaitLog(t, "is now running")

	text, err := c.command(t, "status").CombinedOutput()
	for _, want := range []string{"cannot read app.log: permission denied", "open closed: permission denied"} {
		if err == nil || !strings.Contains(string(text), want) {
			t.Errorf("want a failure that says %q, got %v:\n%s", want, err, text)
		}
	}
}
