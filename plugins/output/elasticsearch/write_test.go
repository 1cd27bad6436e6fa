package elasticsearch

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
)

var mixedResults = map[string]string{
	`{"n":0}`: "201",
	`{"n":1}`: refused(429, "es_rejected_execution_exception"),
	`{"n":2}`: refused(400, "mapper_parsing_exception"),
	`{"n":3}`: refused(503, "unavailable_shards_exception"),
	`{"n":4}`: refused(409, "version_conflict_engine_exception"),
	`{"n":5}`: refused(404, "document_missing_exception"),
	`{"n":6}`: refused(500, "json_parse_exception"),
	`{"n":7}`: `403,"error":{"type":"cluster_block_exception","reason":"blocked by: [FORBIDDEN/8/index write (api)];"}`,
}

func numbered(n int) (records []string) {
	for i := range n {
		records = append(records, fmt.Sprintf(`{"n":%d}`, i))
	}
	return records
}

func onBulk(answer func(request) (int, string)) func(request) (int, string) {
	return func(r request) (int, string) {
		if r.isBulk() {
			return answer(r)
		}
		return 0, ""
	}
}

func TestEachDocumentHasItsOwnFate(t *testing.T) {
	for settings, want := range map[string]string{
		"elasticsearch": "drxrrxxx",
		"elasticsearch;write_operation create;id_key n":                      "drxrdxxx",
		"elasticsearch;bulk_message_request_threshold 90":                    "drxrrxxx",
		"elasticsearch_data_stream;data_stream_name s":                       "drxrdxxx",
		"opensearch;emit_error_label_event false":                            "dr-rr---",
		"opensearch;unrecoverable_record_types unavailable_shards_exception": "drxxrxrx",
	} {
		s := newServer(t, items(func(document string) string { return mixedResults[document[:6]+"}"] }))
		err := newRig(t, s, settings).send(numbered(8)...)
		if got := fates(8, err); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
		if failures, _ := errors.AsType[plugin.Partial](err); want[2] == 'x' && !strings.Contains(failures[1].Err.Error(), "mapper_parsing_exception: told so") {
			t.Errorf("%s: the reason is %v", settings, failures[1].Err)
		}
	}
}

func TestFailureOfTheWholeRequest(t *testing.T) {
	const ignore = ";ignore_exceptions Elastic::Transport::Transport::Errors::Forbidden"
	for _, test := range []struct {
		settings string
		status   int
		want     string
	}{
		{"", -1, "rr"}, {"", 400, "rr"}, {"", 401, "rr"}, {"", 404, "rr"}, {"", 503, "rr"},
		{ignore, 403, "xx"}, {ignore, 401, "rr"}, {ignore + ";exception_backup false", 403, "--"},
	} {
		for _, form := range []string{"elasticsearch", "elasticsearch;include_index_in_url true"} {
			s := newServer(t, onBulk(func(request) (int, string) { return test.status, "" }))
			err := newRig(t, s, form+test.settings+";hosts "+strings.Replace(s.URL, "//", "//ann:secret@", 1)).send(numbered(2)...)
			if got := fates(2, err); got != test.want || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s%s after %d: %s, %v", form, test.settings, test.status, got, err)
			}
		}
	}
}

func TestRequestThatIsTooLargeIsHalved(t *testing.T) {
	s := newServer(t, onBulk(func(r request) (int, string) {
		if len(r.body) > 100 {
			return http.StatusRequestEntityTooLarge, ""
		}
		return 0, ""
	}))
	records := numbered(9)
	records[4] = `{"n":"` + strings.Repeat("x", 100) + `"}`
	for _, settings := range []string{"elasticsearch", "elasticsearch;include_index_in_url true"} {
		if err := newRig(t, s, settings).send(records...); !errors.Is(err, plugin.ErrTooLarge) {
			t.Errorf("%s: the engine gets %v", settings, err)
		}
	}
	// Once a part is delivered, the engine must not send the chunk again.
	if got := fates(9, newRig(t, s, "elasticsearch;bulk_message_request_threshold 150").send(records...)); got != "ddddxdddd" {
		t.Errorf("got %s", got)
	}
}

func TestActionThatSpoilsTheRequestIsFound(t *testing.T) {
	s := newServer(t, onBulk(func(r request) (int, string) {
		if strings.Contains(r.body, `{"n":5}`) {
			return http.StatusBadRequest, `{"error":{"type":"action_request_validation_exception"}}`
		}
		return 0, ""
	}))
	if got := fates(8, newRig(t, s, "elasticsearch").send(numbered(8)...)); got != "dddddxdd" {
		t.Errorf("got %s", got)
	}
}

func TestLostAnswerResendsTheSameIDs(t *testing.T) {
	answers := []int{-1, 0}
	s := newServer(t, onBulk(func(request) (status int, _ string) {
		status, answers = answers[0], answers[1:]
		return status, ""
	}))
	r := newRig(t, s, "elasticsearch;id_key n")
	if got := fates(2, r.send(numbered(2)...)); got != "rr" {
		t.Fatalf("got %s", got)
	}
	r.mustSend(numbered(2)...)
	if sent := s.uploads(); len(sent) != 2 || sent[0].body != sent[1].body || !strings.Contains(sent[1].body, `"_id":1`) {
		t.Errorf("got %v", sent)
	}
}

func TestOnlyConfiguredServersAreUsedAndTheyTakeTurns(t *testing.T) {
	first, second, gone := newServer(t, nil), newServer(t, nil), newServer(t, nil)
	gone.Close()
	r := newRig(t, nil, "elasticsearch;reload_connections true;reload_after 2;hosts "+gone.URL+","+first.URL+","+second.URL)
	for range 20 {
		r.mustSend(`{}`)
	}
	if len(first.uploads()) != 10 || len(second.uploads()) != 10 || len(first.requests)+len(second.requests) != 21 {
		t.Errorf("the servers got %d and %d requests", len(first.requests), len(second.requests))
	}
}

func TestTypeIsSentOnlyWhereItIsAccepted(t *testing.T) {
	for version, want := range map[string]string{
		`"number":"6.8.23"`:                             `,"_type":"access","_routing":1`,
		`"number":"7.17.1"`:                             `,"_type":"_doc","routing":1`,
		`"number":"8.15.0"`:                             `,"routing":1`,
		`"number":"9.0.0"`:                              `,"routing":1`,
		`"number":"1.3.0","distribution":"opensearch"`:  `,"_type":"_doc","routing":1`,
		`"number":"2.19.1","distribution":"opensearch"`: `,"routing":1`,
	} {
		s := newServer(t, nil)
		s.version = version
		newRig(t, s, "elasticsearch;type_name access;routing_key n").mustSend(`{"n":1}`)
		got := s.uploads()[0]
		if got.body != `{"index":{"_index":"fluentd"`+want+"}}\n{\"n\":1}\n" || got.header.Get("Content-Type") != "application/x-ndjson" {
			t.Errorf("%s: got %v", version, got)
		}
	}
}

func TestServerThatHidesItsVersionStillGetsData(t *testing.T) {
	for _, status := range []int{-1, 200, 403, 503} {
		s := newServer(t, func(r request) (int, string) {
			switch {
			case !r.isBulk():
				return status, "no"
			case !strings.Contains(r.body, "_type"):
				return http.StatusBadRequest, "action_request_validation_exception: type is missing"
			}
			return 0, ""
		})
		r := newRig(t, s, "elasticsearch")
		if got := fates(1, r.send(`{}`)) + fates(1, r.send(`{}`)); got != "rd" {
			t.Errorf("after %d: %s\n%s", status, got, s.transcript())
		}
	}
}

func TestWrongAssumptionOfTheVersionIsCorrected(t *testing.T) {
	s := newServer(t, func(r request) (int, string) {
		if strings.Contains(r.body, "_type") {
			return http.StatusBadRequest, "Action/metadata line [1] contains an unknown parameter [_type]"
		}
		return 0, ""
	})
	r := newRig(t, s, "elasticsearch;verify_es_version_at_startup false")
	if got := fates(1, r.send(`{}`)) + fates(1, r.send(`{}`)); got != "rd" || len(s.requests) != 2 {
		t.Errorf("got %s after %v", got, s.requests)
	}
}

func TestIndexInURLStaysOneName(t *testing.T) {
	s := newServer(t, nil)
	err := newRig(t, s, "elasticsearch;include_index_in_url true;target_index_key i;<metadata>;include_chunk_id true;</metadata>").
		send(`{"i":"a"}`, `{"i":"../b?c"}`, `{"i":".."}`, `{"i":""}`, `{"i":"a"}`)
	const entry = "{\"index\":{}}\n" + `{"chunk_id":"0123456789abcdef0123456789abcdef"}` + "\n"
	if got := s.transcript(); got != "POST /a/_bulk\n"+entry+entry+"POST /..%2Fb%3Fc/_bulk\n"+entry || fates(5, err) != "ddxxd" {
		t.Errorf("got %s after\n%s", fates(5, err), got)
	}
}

func TestEventsMayChooseTheServerButNothingElse(t *testing.T) {
	first, second := newServer(t, nil), newServer(t, nil)
	address := func(s *server) string { return strings.TrimPrefix(s.URL, "http://") }
	to := func(address string) string { return fmt.Sprintf(`{"to":%q}`, address) }
	err := newRig(t, nil, "elasticsearch_dynamic;hosts ${record['to']};remove_keys to").
		send(to(address(first)), to(address(second)), to(address(first)+"/path"), to(address(first)+","+address(second)), to(address(first)))
	const entry = `{"index":{"_index":"fluentd"}}` + "\n{}\n"
	if fates(5, err) != "ddxxd" || first.transcript() != "POST /_bulk\n"+entry+entry || second.transcript() != "POST /_bulk\n"+entry {
		t.Errorf("got %s after\n%s\n%s", fates(5, err), first.transcript(), second.transcript())
	}

	r := newRig(t, nil, "elasticsearch;host ${tag}")
	r.tag = address(second)
	r.mustSend(`{}`)
	r.tag = "ann:x@" + address(second)
	if got := fates(1, r.send(`{}`)); got != "x" || len(second.uploads()) != 2 {
		t.Errorf("got %s after\n%s", got, second.transcript())
	}
}

func TestUpdateGoesToTheIndexThatHasTheDocument(t *testing.T) {
	s := newServer(t, func(r request) (int, string) {
		if r.line == "POST /logstash-%2A/_search" && strings.Contains(r.body, `["0","1"]`) {
			return http.StatusOK, `{"hits":{"hits":[{"_id":"1","_index":"logstash-newer"},{"_id":"1","_index":"logstash-older"}]}}`
		}
		return 0, ""
	})
	newRig(t, s, "elasticsearch;logstash_format true;write_operation update;id_key n;target_index_affinity true").mustSend(numbered(2)...)
	got := strings.Split(s.uploads()[1].body, "\n")
	if !slices.Contains(got, `{"update":{"_index":"logstash-2023.11.14","_id":0}}`) || !slices.Contains(got, `{"update":{"_index":"logstash-older","_id":1}}`) {
		t.Errorf("got %s", s.transcript())
	}
}
