package opentelemetry_test

import (
	"strings"
	"testing"

	logs "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/proto"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/output/opentelemetry"
)

const relayed = `{"type":"opentelemetry_logs","message":"{\"resourceLogs\":[{\"scopeLogs\":[{\"logRecords\":[{\"spanId\":\"7uGbfsPBsXQ=\"}]}]}]}"}`

var noon = event.Time{Sec: 1700000000, Nsec: 5}

func start(t *testing.T, server *plugintest.HTTPServer, http string, records ...string) *plugintest.Collector {
	c := plugintest.Start(t, "<source>\n@type feed\n</source>\n<match>\n@type opentelemetry\nresource_attributes service.name:shop\n<http>\nendpoint "+server.URL+"\n"+http+
		"\n</http>\n<buffer>\nflush_mode immediate\nretry_wait 0.01\n</buffer>\n</match>")
	if err := c.Send("app", noon, records...); err != nil {
		t.Fatal(err)
	}
	return c
}

func TestRelayedAndOrdinaryEventsShareARequest(t *testing.T) {
	server := plugintest.NewHTTPServer(t)
	c := start(t, server, "encoding json", `{"log":"paid","level":"Warning","cart":{"items":[1,0.5,true,null]}}`, relayed,
		`{"type":"opentelemetry_logs","message":"{}"}`, `{"type":"opentelemetry_logs","message":"{"}`, `{"type":"opentelemetry_traces"}`)
	const want = `{"resourceLogs":[{"scopeLogs":[{"logRecords":[{"spanId":"eee19b7ec3c1b174"}]}]},` +
		`{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"shop"}}]},"scopeLogs":[{"logRecords":[` +
		`{"timeUnixNano":"1700000000000000005","severityNumber":13,"severityText":"Warning","body":{"stringValue":"paid"},"attributes":[` +
		`{"key":"level","value":{"stringValue":"Warning"}},` +
		`{"key":"cart","value":{"kvlistValue":{"values":[{"key":"items","value":{"arrayValue":{"values":[{"intValue":"1"},{"doubleValue":0.5},{"boolValue":true},{}]}}}]}}},` +
		`{"key":"fluent.tag","value":{"stringValue":"app"}}]}]}]}]}`
	if r := server.Await(c, 1)[0]; r.Body != want || r.Target != "/v1/logs" || r.Header.Get("Content-Type") != "application/json" {
		t.Errorf("got %+v", r)
	}
	c.DeadLetters(2)
}

func TestDeepEventDoesNotFailItsChunk(t *testing.T) {
	server := plugintest.NewHTTPServer(t)
	c := start(t, server, "encoding json", strings.Repeat(`{"a":`, 21)+"1"+strings.Repeat("}", 21), `{"log":"next"}`)
	body := server.Await(c, 1)[0].Body
	if strings.Count(body, "kvlistValue") != 18 || !strings.Contains(body, `{"stringValue":"{\"a\":{\"a\":1}}"}`) || !strings.Contains(body, "next") {
		t.Errorf("got %s", body)
	}
}

func TestRecordsAloneMakeARequestOfProtobuf(t *testing.T) {
	server := plugintest.NewHTTPServer(t)
	c := start(t, server, "", `{"log":"`+strings.Repeat("x", 200)+`"}`, `{"a\t":"`+"\xff"+`"}`)
	var request logs.LogsData
	if err := proto.Unmarshal([]byte(server.Await(c, 1)[0].Body), &request); err != nil {
		t.Fatal(err)
	}
	resource := request.GetResourceLogs()[0]
	records := resource.GetScopeLogs()[0].GetLogRecords()
	if resource.GetResource().GetAttributes()[0].GetValue().GetStringValue() != "shop" || len(records) != 2 ||
		len(records[0].GetBody().GetStringValue()) != 200 || records[1].GetAttributes()[0].GetValue().GetStringValue() != "\ufffd" {
		t.Errorf("got %v", &request)
	}
}

func TestAnswers(t *testing.T) {
	const partial = "\x0a\x07\x08\x01\x12\x03old"
	server := plugintest.NewHTTPServer(t, plugintest.Answer{Status: 503}, plugintest.Answer{Status: 200, Body: partial}, plugintest.Answer{Status: 400})
	c := start(t, server, "retryable_response_codes 400,503\nerror_response_as_unrecoverable false", relayed)
	c.Until("the warning", func() bool { return strings.Contains(c.Log(), "rejectedLogRecords") })
	if err := c.Send("app", noon, `{"n":1}`); err != nil {
		t.Fatal(err)
	}
	if letters := c.DeadLetters(1); letters[0].Record != `{"n":1}` || len(server.Await(c, 3)) != 3 {
		t.Errorf("got %+v", letters)
	}
}

func TestEncodeAllocatesNothing(t *testing.T) {
	for _, record := range []string{relayed, `{"message":"paid","level":"info","cart":{"items":[1]}}`} {
		encode := plugintest.EncodeLoop(t, plugintest.MustBuild[plugin.BufferedOutput](t, plugin.KindOutput, "@type opentelemetry"), "app", noon, record)
		if n := testing.AllocsPerRun(100, func() { encode() }); n > 0 {
			t.Errorf("%s: %v allocations", record, n)
		}
	}
}
