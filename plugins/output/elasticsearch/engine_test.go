package elasticsearch

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

// collect runs the output within the engine. Events whose tag is not app are captured.
func collect(t *testing.T, s *server, settings, rest string) *plugintest.Collector {
	return plugintest.Start(t, "<source>\n@type feed\n</source>\n<match app>\n@id search\nhosts "+s.URL+"\n@type "+strings.ReplaceAll(settings, ";", "\n")+`
<buffer>
  flush_interval 0.01
  retry_wait 0.01
</buffer>
</match>
<match **>
  @type capture
</match>
`+rest)
}

func feed(t *testing.T, c *plugintest.Collector, records ...string) {
	t.Helper()
	if err := c.Send("app", eventTime, records...); err != nil {
		t.Fatal(err)
	}
}

func (s *server) documents() (documents []string) {
	for _, r := range s.uploads() {
		if r.isBulk() {
			documents = append(documents, r.documents()...)
		}
	}
	return documents
}

func TestOnlyFailedDocumentsAreResentAndRejectedOnesKeepTheirRecord(t *testing.T) {
	seen := map[string]bool{}
	s := newServer(t, items(func(document string) string {
		document = document[:6] + "}"
		if !seen[document] {
			seen[document] = true
			return mixedResults[document]
		}
		return "201"
	}))
	c := collect(t, s, "elasticsearch;logstash_format true", "")
	feed(t, c, numbered(4)...)
	letters := c.DeadLetters(1)
	c.Until("the second request", func() bool { return len(s.documents()) >= 6 })
	c.Stop()
	var order []byte
	for _, document := range s.documents() {
		order = append(order, document[5])
	}
	if l := letters[0]; string(order) != "012313" || l.Record != `{"n":2}` || l.Time != eventTime || !strings.Contains(l.Reason, "mapper_parsing_exception") {
		t.Errorf("sent %s, and kept %v", order, letters)
	}
}

func TestStartsWhileTheClusterIsDownAndSetsUpBeforeWriting(t *testing.T) {
	var up atomic.Bool
	var refusals atomic.Int32
	s := newServer(t, func(request) (int, string) {
		if !up.Load() {
			refusals.Add(1)
			return http.StatusServiceUnavailable, ""
		}
		return 0, ""
	})
	s.version = `"number":"7.17.1"`
	c := collect(t, s, "elasticsearch;template_name t;template_file "+templateFile(t, "{}"), "")
	feed(t, c, `{"n":1}`)
	c.Until("several attempts", func() bool { return refusals.Load() > 4 })
	up.Store(true)
	c.Until("the document", func() bool { return len(s.documents()) > 0 })
	if got := s.transcript(); !strings.HasPrefix(got, "PUT /_template/t\n{}\nPOST /_bulk\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestRetryTagTakesWhatMayBeRetried(t *testing.T) {
	s := newServer(t, items(func(document string) string { return mixedResults[document[7:14]] }))
	c := collect(t, s, "elasticsearch;retry_tag again;write_operation upsert;id_key n", "")
	feed(t, c, `{"n":0}`, `{"n":2}`, `{"n":3}`)
	want := []plugintest.Event{{Tag: "again", Time: eventTime, Record: `{"n":3}`}}
	if got := c.Await(1); !slices.Equal(got, want) || c.DeadLetters(1)[0].Record != `{"n":2}` {
		t.Errorf("got %v", got)
	}
	c.Stop()
	if len(s.documents()) != 3 {
		t.Errorf("sent %v", s.documents())
	}
}

func TestUnreadableTimeIsReportedAndTheEventSent(t *testing.T) {
	s := newServer(t, nil)
	c := collect(t, s, "elasticsearch;logstash_format true;time_key at", "<label @ERROR>\n<match **>\n@type capture\n</match>\n</label>")
	feed(t, c, `{"at":"soon"}`)
	c.Until("the document", func() bool { return slices.Contains(s.documents(), `{"at":"soon",`+ownStamp+`}`) })
	got := c.Await(1)[0]
	if got.Tag != "Fluent::ElasticsearchOutput::TimeParser.error" || got.Record != `{"tag":"app","time":1700000000,"format":null,"value":"soon"}` {
		t.Errorf("got %v", got)
	}
}

func TestLogHoldsNoSecret(t *testing.T) {
	s := newServer(t, func(request) (int, string) { return http.StatusUnauthorized, "" })
	s.URL = strings.Replace(s.URL, "//", "//ann:hunter2@", 1)
	c := collect(t, s, `elasticsearch;with_transporter_log true;user bo;password hunter2;api_key id:hunter2;custom_headers {"X-Key":"hunter2"}`, "")
	feed(t, c, `{}`)
	c.Until("two attempts", func() bool { return len(s.documents()) > 1 })
	if log := c.Log(); !strings.Contains(log, "401") || strings.Contains(log, "hunter2") {
		t.Errorf("the log is\n%s", log)
	}
}
