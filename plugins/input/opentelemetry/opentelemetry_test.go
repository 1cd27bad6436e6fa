package opentelemetry_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/otlp"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/input/opentelemetry"
)

// The output "unsafe" reports every batch as lost.
func init() {
	plugin.RegisterOutput("unsafe", "", func(plugin.Env, struct{}) (plugin.Output, error) { return unsafeOutput{}, nil })
}

type unsafeOutput struct{}

func (unsafeOutput) Output(f plugin.Flow, _ *event.Batch) { f.Hold()(errors.New("the disk is gone")) }

func withRecord(fields string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{` + fields + `}]}]}]}`
}

func start(t *testing.T, output string) (c *plugintest.Collector, url string) {
	port := strconv.Itoa(plugintest.FreePort(t))
	return plugintest.Start(t, "<source>\n@type opentelemetry\ntag otel.${type}\n<http>\nbind 127.0.0.1\nport "+port+
		"\nbody_size_limit 2k\ndecompression_size_limit 4k\n</http>\n</source>\n<match>\n@type "+output+"\n</match>"), "http://127.0.0.1:" + port
}

func post(t *testing.T, url, contentType, encoding, body string) string {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Close, request.Header = true, http.Header{"Content-Type": {contentType}, "Content-Encoding": {encoding}}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	text, _ := io.ReadAll(answer.Body)
	return fmt.Sprint(answer.StatusCode, " ", string(text))
}

func gzipped(text string) string { return string(compress.Append(nil, compress.Gzip, []byte(text))) }

func TestRequests(t *testing.T) {
	c, url := start(t, "capture")
	json := withRecord(`"spanId":"eee19b7ec3c1b174","severityNumber":9,"unknown":1`)
	protobuf, _ := otlp.AppendProtobuf(nil, new(event.Arena), otlp.Request, []byte(json))
	for _, test := range []struct{ path, contentType, encoding, body, want string }{
		{"/v1/traces", otlp.JSON, "", "{}", `404 {"message":"only logs`},
		{"/v1/logs", "text/plain", "", json, "415 "},
		{"/v1/logs", otlp.JSON, "br", json, "400 "},
		{"/v1/logs", otlp.JSON, "gzip", json, "400 "},
		{"/v1/logs", otlp.JSON, "", withRecord(`"body":1`), `400 {"message":"resourceLogs: scopeLogs: logRecords: body`},
		{"/v1/logs", otlp.Protobuf, "", "\x0a\xff\xff\xff\xff\x07", "400 \x12"},
		{"/v1/logs", otlp.JSON, "", json + strings.Repeat(" ", 2048), "413 "},
		{"/v1/logs", otlp.JSON, "gzip", gzipped(json + strings.Repeat(" ", 4096)), "413 "},
		{"/v1/logs", otlp.Protobuf, "gzip", gzipped(strings.Repeat("\x0a\x02\x0a\x00", 500)), "413 "},
		{"/v1/logs", otlp.JSON, "", "{}", "200 {}"},
		{"/v1/logs", otlp.JSON + "; charset=utf-8", "", json, "200 {}"},
		{"/v1/logs", otlp.Protobuf, "gzip", gzipped(string(protobuf)), "200 "},
	} {
		if got := post(t, url+test.path, test.contentType, test.encoding, test.body); !strings.HasPrefix(got, test.want) {
			t.Errorf("%.60q: got %q, want %q", test.body, got, test.want)
		}
	}
	events := c.Await(2)
	for i, id := range []string{"eee19b7ec3c1b174", "7uGbfsPBsXQ="} {
		want := `{"type":"opentelemetry_logs","message":` + strconv.Quote(withRecord(`"severityNumber":"SEVERITY_NUMBER_INFO","spanId":"`+id+`"`)) + "}"
		if events[i].Tag != "otel.logs" || events[i].Record != want {
			t.Errorf("got %+v, want %s", events[i], want)
		}
	}
}

func TestUnsafeLogsAreNotAcknowledged(t *testing.T) {
	_, url := start(t, "unsafe")
	if got := post(t, url+otlp.LogsPath, otlp.JSON, "", withRecord("")); !strings.HasPrefix(got, "503 ") || strings.Contains(got, "disk") {
		t.Errorf("got %s", got)
	}
}

func TestGRPCIsRefused(t *testing.T) {
	if _, err := plugintest.Build[plugin.Input](plugin.KindInput, "@type opentelemetry\ntag a\n<grpc>\n</grpc>"); err == nil || !strings.Contains(err.Error(), "http/protobuf") {
		t.Errorf("got %v", err)
	}
}
