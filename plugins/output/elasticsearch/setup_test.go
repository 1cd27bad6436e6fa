package elasticsearch

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func templateFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "template.json")
	if err := os.WriteFile(path, []byte("\ufeff"+text+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSetupComesOnceBeforeTheDocuments(t *testing.T) {
	const (
		template = ";template_name t;template_file FILE"
		policy   = "\n" + defaultPolicy + "\n"
	)
	for settings, want := range map[string]string{
		`elasticsearch;template_name t-${tag[1]};template_file FILE;customize_template {"NAME":"X-${tag[0]}"};templates {"more":"FILE"}`: `PUT /_template/t-web
{"index_patterns":["x-app"]}
PUT /_template/more
{"index_patterns":["NAME"]}
`,
		"elasticsearch;rollover_index true;deflector_alias now;index_date_pattern ''" + template: `PUT /_template/t
{"index_patterns":["NAME"]}
PUT /%3Cfluentd-default-000001%3E
{"aliases":{"now":{"is_write_index":true}}}
`,
		`elasticsearch;enable_ilm true;index_name my-logs;ilm_policy {"policy":{}}` + template: `PUT /_ilm/policy/logstash-policy
{"policy":{}}
PUT /_template/my-logs
{"index_patterns":"my-logs-*","settings":{"index.lifecycle.name":"logstash-policy","index.lifecycle.rollover_alias":"my-logs"},"order":52}
PUT /%3Cmy-logs-default-%7Bnow%2Fd%7D-000001%3E
{"aliases":{"my-logs":{"is_write_index":true}}}
`,
		"elasticsearch;enable_ilm true;logstash_format true;ilm_policy_id p;use_legacy_template false" + template: "PUT /_ilm/policy/p" + policy + `PUT /_index_template/logstash-2023.11.14
{"index_patterns":"logstash-default-2023.11.14-*","template":{"settings":{"index.lifecycle.name":"p","index.lifecycle.rollover_alias":"logstash-2023.11.14"}},"priority":103}
PUT /%3Clogstash-default-2023.11.14-000001%3E
{"aliases":{"logstash-2023.11.14":{"is_write_index":true}}}
`,
		"elasticsearch_data_stream;data_stream_name ${tag[1]}": "PUT /_ilm/policy/web_policy" + policy + `PUT /_index_template/web_template
{"index_patterns":["web*"],"data_stream":{},"template":{"settings":{"index.lifecycle.name":"web_policy"}}}
PUT /_data_stream/web
`,
		"opensearch_data_stream;data_stream_name s": `PUT /_index_template/s_template
{"index_patterns":["s*"],"data_stream":{}}
`,
		"opensearch_data_stream;data_stream_name s;template_file FILE": `PUT /_index_template/s_template
{"index_patterns":["NAME"]}
`,
	} {
		s := newServer(t, nil)
		r := newRig(t, s, strings.ReplaceAll(settings, "FILE", templateFile(t, "{\r\n \"index_patterns\": [\"NAME\"]}")))
		r.mustSend(`{}`)
		r.mustSend(`{}`)
		if got, after, _ := strings.Cut(s.transcript(), "POST "); got != want || strings.Contains(after, "PUT") {
			t.Errorf("%s: got\n%swant\n%s", settings, s.transcript(), want)
		}
	}
}

func TestExistingTemplateIsKeptUnlessTold(t *testing.T) {
	for overwrite, want := range map[string]int{"false": 1, "true": 2} {
		s := newServer(t, func(request) (int, string) { return http.StatusOK, "{}" })
		newRig(t, s, "opensearch;template_name t;template_overwrite "+overwrite+";template_file "+templateFile(t, "{}")).mustSend(`{}`)
		if len(s.uploads()) != want {
			t.Errorf("template_overwrite %s:\n%s", overwrite, s.transcript())
		}
	}
}

func TestDocumentsWaitForTheirTemplate(t *testing.T) {
	for settings, want := range map[string]string{
		"": "rrrd",
		";fail_on_putting_template_retry_exceed false;max_retry_putting_template 1": "rddd",
	} {
		refusals := 3
		s := newServer(t, func(r request) (int, string) {
			if strings.HasPrefix(r.line, "PUT") && refusals > 0 {
				refusals--
				return http.StatusServiceUnavailable, ""
			}
			return 0, ""
		})
		r, got := newRig(t, s, "elasticsearch;template_name t;template_file "+templateFile(t, "{}")+settings), ""
		for range 4 {
			got += fates(1, r.send(`{}`))
		}
		if got != want || strings.Count(s.transcript(), "_bulk") != strings.Count(want, "d") {
			t.Errorf("%q: got %s after\n%s", settings, got, s.transcript())
		}
	}
}

func TestBadTemplateFileStopsTheStart(t *testing.T) {
	for _, path := range []string{templateFile(t, "{"), templateFile(t, "[]"), t.TempDir() + "/absent"} {
		if _, err := build(t, "@type elasticsearch\ntemplate_name t\ntemplate_file "+path); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v", err)
		}
	}
}
