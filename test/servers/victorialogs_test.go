//go:build servers && linux

package servers

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// victoriaLogs is a running VictoriaLogs.
type victoriaLogs struct {
	*process
	url string
}

func startVictoriaLogs(t *testing.T, port int) *victoriaLogs {
	address := fmt.Sprint("127.0.0.1:", port)
	v := &victoriaLogs{url: "http://" + address}
	v.process = start(t, exec.Command(filepath.Join(os.Getenv("RUNNEL_SERVERS"), "victorialogs", "victoria-logs"),
		"-httpListenAddr="+address, "-storageDataPath="+t.TempDir(), "-retentionPeriod=100y"))
	v.awaitPort(t, port)
	return v
}

// expect waits until a query gives one row with the wanted fields.
func (v *victoriaLogs) expect(t *testing.T, query string, want map[string]string) {
	t.Helper()
	v.await(t, func() error {
		answer, err := http.PostForm(v.url+"/select/logsql/query", url.Values{"query": {query}})
		must(t, err)
		defer answer.Body.Close()
		text, err := io.ReadAll(answer.Body)
		must(t, err)
		var row map[string]string
		if err := json.Unmarshal(text, &row); err != nil {
			return fmt.Errorf("%s gave %q", query, text)
		}
		for name, value := range want {
			if row[name] != value {
				return fmt.Errorf("%s gave %s, in which %s is not %q", query, text, name, value)
			}
		}
		return nil
	})
}

// One file goes to Loki's API, and through a second runnel to OTLP's. The server starts late.
func TestVictoriaLogsReceivesLokiAndOTLP(t *testing.T) {
	const lines = 5000
	var text strings.Builder
	for n := range lines {
		fmt.Fprintf(&text, "2024-05-06T07:08:09.%09dZ %s order \"%d\" é\n", n, []string{"INFO", "WARN"}[n%2], n)
	}
	port, relayPort := freePort(t), freePort(t)
	const buffer = "<buffer>\nflush_interval 0.1\nretry_max_interval 0.2\n</buffer>"
	relay := startRunnel(t, fmt.Sprintf(`
		<source>
			@type opentelemetry
			tag otel.${type}
			<http>
				bind 127.0.0.1
				port %d
			</http>
		</source>
		<match otel.logs>
			@type opentelemetry
			<http>
				endpoint http://127.0.0.1:%d/insert/opentelemetry
				compress gzip
			</http>
			%s
		</match>`, relayPort, port, buffer))
	startRunnel(t, fmt.Sprintf(`
		<source>
			@type tail
			path %s
			read_from_head true
			tag shop
			<parse>
				@type grok
				grok_pattern %%{TIMESTAMP_ISO8601:time} %%{LOGLEVEL:level} (?<message>order "%%{INT:n:integer}" .*)
			</parse>
		</source>
		<match shop>
			@type copy
			<store>
				@type loki
				url http://127.0.0.1:%d/insert
				compress gzip
				extra_labels via:loki
				remove_keys n
				drop_single_key true
				<label>
					level
				</label>
				%[4]s
			</store>
			<store>
				@type opentelemetry
				resource_attributes via:otlp
				<http>
					endpoint http://127.0.0.1:%[3]d
					encoding json
					compress gzip
				</http>
				%[4]s
			</store>
		</match>`, writeFile(t, t.TempDir(), "shop.log", text.String()), port, relayPort, buffer))
	relay.awaitLog(t, "connection refused")

	v := startVictoriaLogs(t, port)
	for _, via := range []string{"loki", "otlp"} {
		v.expect(t, `{via="`+via+`"} | stats count() all, count_uniq(_msg) different`, map[string]string{"all": fmt.Sprint(lines), "different": fmt.Sprint(lines)})
	}
	const stamp, message = "2024-05-06T07:08:09.000004321Z", `order "4321" é`
	v.expect(t, `{via="loki"} 4321`, map[string]string{"_time": stamp, "_msg": message, "_stream": `{level="WARN",via="loki"}`})
	v.expect(t, `{via="otlp"} 4321`, map[string]string{"_time": stamp, "_msg": message, "n": "4321", "level": "WARN", "fluent.tag": "shop"})
}
