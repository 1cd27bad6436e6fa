package elasticsearch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// TestMain picks a zone other than UTC, in which mixing the two up shows.
func TestMain(m *testing.M) {
	_ = os.Setenv("TZ", "Asia/Tokyo")
	m.Run()
}

const (
	plainAction = `{"index":{"_index":"fluentd"}} `
	ownStamp    = `"@timestamp":"2023-11-15T07:13:20.123456789+09:00"`
)

func TestEncode(t *testing.T) {
	for _, test := range []struct{ settings, records, want string }{
		{"elasticsearch;logstash_format true;logstash_prefix É-${tag[1]}", `{}`, `{"index":{"_index":"é-web-2023.11.14"}} {` + ownStamp + `}`},
		{
			"elasticsearch;flatten_hashes true", `{"a_b":1,"a":{"b":2,"none":{},"":{"c":[{}]}}}`,
			plainAction + `{"a_b":2,"a__c":[{}]}`,
		},
		{
			"elasticsearch;target_index_key to.index", `{"to":{"index":"A\"\n"}} {"to":{"index":null}}`,
			`{"index":{"_index":"a\"\n"}} {"to":{}} ` + plainAction + `{"to":{"index":null}}`,
		},
		{
			"elasticsearch;default_elasticsearch_version 5;target_type_key t;parent_key p", `{"t":"own","p":1} {}`,
			`{"index":{"_index":"fluentd","_type":"own","_parent":1}} {"p":1} {"index":{"_index":"fluentd","_type":"fluentd"}} {}`,
		},
		{
			"elasticsearch;write_operation upsert;id_key id;remove_keys_on_update a;remove_keys_on_update_key skip", `{"id":1,"a":1,"b":2,"skip":["b"]}`,
			`{"update":{"_index":"fluentd","_id":1}} {"doc":{"id":1,"a":1},"upsert":{"id":1,"a":1,"b":2}}`,
		},
		{
			"opensearch;write_operation update;id_key id;remove_keys id;suppress_doc_wrap true", `{"id":1,"script":"x"}`,
			`{"update":{"_index":"fluentd","_id":1}} {"script":"x"}`,
		},
		{
			"elasticsearch_data_stream;data_stream_name s;include_tag_key true;id_key id", `{"id":"a"} {"@timestamp":"as-is"}`,
			`{"create":{"_id":"a"}} {"id":"a","tag":"app.web",` + ownStamp + `} {"create":{}} {"@timestamp":"as-is","tag":"app.web"}`,
		},
		{
			"opensearch_data_stream;data_stream_name s;include_tag_key true;time_precision 3", `{"@timestamp":"2020-01-02T03:04:05Z"}`,
			`{"create":{}} {"@timestamp":"2020-01-02T03:04:05.000+00:00","tag":"app.web"}`,
		},
		{
			"elasticsearch_dynamic;delimiter p.;index_name ${tag_parts[1]}-${record['i']};write_operation ${record['op']};id_key ${record['i']}",
			`{"i":"op","op":"create"} {"i":"b","op":"index"}`,
			`{"create":{"_index":"web-op","_id":"create"}} {"i":"op","op":"create"} {"index":{"_index":"web-b"}} {"i":"b","op":"index"}`,
		},
		{
			"elasticsearch_dynamic;logstash_dateformat %Y.%m;index_name ${@logstash_prefix}-${Time.at(0).getutc.strftime(@logstash_dateformat)}", `{}`,
			`{"index":{"_index":"logstash-1970.01"}} {}`,
		},
		{
			"elasticsearch_dynamic;include_timestamp true;time_key at", `{"at":"2020-01-02"}`,
			plainAction + `{"at":"2020-01-02","@timestamp":"2020-01-02"}`,
		},
	} {
		c, err := newRig(t, newServer(t, nil), test.settings).encode(strings.Fields(test.records)...)
		if got := strings.Join(strings.Fields(c.String()), " "); got != test.want || err != nil {
			t.Errorf("%s:\n got %s, %v\nwant %s", test.settings, got, err, test.want)
		}
	}
}

func TestTimesKeepTheirZones(t *testing.T) {
	for format, times := range map[string][][2]string{
		"": {
			{`"2021-03-04T23:30:00.25-02:00"`, "2021-03-04T23:30:00.250-02:00"},
			{`"2021-03-04T23:30:00.5-02:00"`, "2021-03-04T23:30:00.500-02:00"},
			{`"2021-03-05T01:30:00.5Z"`, "2021-03-05T01:30:00.500+00:00"},
			{`"2021-03-05T10:30:00.5+09:00"`, "2021-03-05T10:30:00.500+09:00"},
			{`"2021-03-05T10:30:00.5"`, "2021-03-05T10:30:00.500+00:00"},
			{`"2021-03-05"`, "2021-03-05T00:00:00.000+00:00"},
			{`1600000000.1`, "2020-09-13T21:26:40.100+09:00"},
			{`"soon"`, "2023-11-15T07:13:20.123+09:00"},
			{`null`, "2023-11-15T07:13:20.123+09:00"},
		},
		"%Y-%m-%d %H:%M": {{`"2021-03-05 10:30"`, "2021-03-05T10:30:00.000+09:00"}, {`1600000000.1`, "2020-09-13T21:26:00.000+09:00"}},
		"%F %T":          {{`"2021-03-05 10:30:00"`, "2021-03-05T10:30:00.000+00:00"}},
		"%FT%T%:z":       {{`"2021-03-05T10:30:00-03:00"`, "2021-03-05T10:30:00.000-03:00"}},
	} {
		r := newRig(t, newServer(t, nil), "elasticsearch;include_timestamp true;time_precision 3;time_key at;remove_keys at;time_key_format "+format)
		var records, want []string
		for _, at := range times {
			records = append(records, `{"at":`+at[0]+`}`)
			want = append(want, strings.TrimSpace(plainAction), `{"@timestamp":"`+at[1]+`"}`)
		}
		if c, err := r.encode(records...); !slices.Equal(strings.Fields(c.String()), want) || err != nil {
			t.Errorf("format %q: got\n%s%v\nwant\n%s", format, c, err, want)
		}
	}
}

func TestEventThatWouldSpoilTheRequestFailsAlone(t *testing.T) {
	wide := []byte(`{"` + strings.Repeat("k", 100_000) + `":{`)
	for i := range 200 {
		wide = fmt.Appendf(wide, `"%d":0,`, i)
	}
	for settings, bad := range map[string][]string{
		"elasticsearch;id_key k":                          {`{"k":""}`, `{"k":{}}`, `{"k":"` + strings.Repeat("x", 513) + `"}`},
		"elasticsearch;routing_key k":                     {`{"k":[1]}`},
		"elasticsearch;target_index_key k":                {`{"k":7}`},
		"elasticsearch;write_operation create;id_key k":   {`{}`},
		"elasticsearch;flatten_hashes true":               {string(wide) + `"":0}}`},
		"elasticsearch_dynamic;index_name ${record['k']}": {`{}`, `{"k":"../x"}`, `{"k":"a,b"}`, `{"k":"a\nb"}`},
	} {
		for _, record := range bad {
			c, err := newRig(t, newServer(t, nil), settings).encode(`{"k":"a"}`, record, `{"k":"a"}`)
			if err == nil || errors.Is(err, event.ErrDropped) || c.Len() != 2 || string(c.entries[0]) != string(c.entries[1]) {
				t.Errorf("%s with %.40s: %v\n%.300s", settings, record, err, c)
			}
		}
	}
}

func TestEventWithoutIDIsDroppedOnlyIfTold(t *testing.T) {
	r := newRig(t, newServer(t, nil), "elasticsearch;write_operation update;id_key k;emit_error_for_missing_id false")
	if _, err := r.encode(`{}`); !errors.Is(err, event.ErrDropped) {
		t.Errorf("got %v", err)
	}
}

func TestTagCannotSteerTheIndex(t *testing.T) {
	r := newRig(t, newServer(t, nil), "elasticsearch;index_name logs-${tag}")
	for _, r.tag = range []string{"../x", "a/b", "a\nb", `a"}}`, "*"} {
		if c, err := r.encode(`{}`); err == nil {
			t.Errorf("the tag %q gives %s", r.tag, c)
		}
	}
}

func TestMistakesAreRefusedAtLoad(t *testing.T) {
	for settings, param := range map[string]string{
		"elasticsearch;user ann":                                   "user",
		"elasticsearch;write_operation delete":                     "write_operation",
		"elasticsearch;time_precision -1":                          "time_precision",
		"elasticsearch;cloud_id nonsense":                          "cloud_id",
		"elasticsearch;index_name ${chunk_id}":                     "index_name",
		"elasticsearch;index_prefix old":                           "index_prefix",
		`elasticsearch;custom_headers {"a b":"c"}`:                 "custom_headers",
		"elasticsearch_dynamic;index_name ${record[}":              "index_name",
		"elasticsearch_data_stream;data_stream_name Upper":         "data_stream_name",
		"opensearch_data_stream;data_stream_name _x":               "data_stream_name",
		"opensearch;<endpoint>;url a.invalid;region r;</endpoint>": "url",
	} {
		if _, err := build(t, "@type "+strings.ReplaceAll(settings, ";", "\n")); err == nil || !strings.Contains(err.Error(), param) {
			t.Errorf("%s: %v", settings, err)
		}
	}
}

var hotPaths = map[string]string{
	"logstash":     "elasticsearch;logstash_format true;include_tag_key true",
	"placeholders": "elasticsearch;index_name ${tag};id_key code;remove_keys code",
	"time_key":     "elasticsearch;logstash_format true;time_key at",
	"flatten":      "elasticsearch;flatten_hashes true;target_index_key user",
	"dynamic":      "elasticsearch_dynamic;logstash_format true;logstash_prefix ${record['pod']['namespace']}",
}

// encodeLoop returns a function that encodes one event, a thousand of which share a second.
func encodeLoop(t testing.TB, settings string) func() {
	r := newRig(t, newServer(t, nil), settings)
	record := r.batch(`{"remote":"192.0.2.1","user":"ann","method":"GET","path":"/cart?id=4","code":"200","size":"777",` +
		`"agent":"Mozilla/5.0 (X11; Linux x86_64)","at":"2021-03-04T23:30:00.25-02:00","pod":{"namespace":"shop"}}`).Events[0].Record()
	b, w, n := r.batch(), plugin.Encoder{Key: r.key()}, int64(0)
	return func() {
		n++
		if n%100 == 0 {
			b.Reset()
			w.Bytes = w.Bytes[:0]
		}
		e := b.Add(event.Time{Sec: eventTime.Sec + n/1000, Nsec: int32(n % 1000)}, record)
		w.Begin(e)
		if err := r.Encode(&w, e); err != nil {
			t.Fatal(err)
		}
	}
}

func TestEncodeAllocatesNothing(t *testing.T) {
	for name, settings := range hotPaths {
		if n := testing.AllocsPerRun(5000, encodeLoop(t, settings)); n > 0 {
			t.Errorf("%s: %v allocations an event", name, n)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	for name, settings := range hotPaths {
		b.Run(name, func(b *testing.B) {
			for encode := encodeLoop(b, settings); b.Loop(); {
				encode()
			}
		})
	}
}
