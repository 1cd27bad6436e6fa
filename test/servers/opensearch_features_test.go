//go:build servers && linux

package servers

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A feature is one output's settings, the events that it gets, and the documents that should result.
// NAME stands for a name of its own, DIR for a folder with the files of [featureFiles].
type feature struct {
	name     string
	stream   bool
	settings string
	prepare  [][2]string // paths to PUT beforehand, with their bodies
	events   []string
	want     []string          // each document's source, with sorted keys, in sorted order
	then     map[string]string // paths to GET afterwards, with a part of each answer
}

const stamp = `"@timestamp":"2023-11-14T22:13:20.000000000+00:00"`

var existing = [][2]string{{"/NAME/_doc/a", `{"id":"a","n":0,"old":true}`}}

var features = []feature{
	{
		name: "legacy-template", settings: "template_name NAME\ntemplate_file DIR/legacy.json\ncustomize_template {\"PATTERN\":\"NAME\"}",
		events: []string{`"n":1`}, want: []string{`{"n":1}`}, then: map[string]string{"/NAME/_mapping": `"n":{"type":"short"}`},
	},
	{
		name:     "index-template",
		settings: "use_legacy_template false\ntemplate_name NAME\ntemplate_file DIR/composable.json\ncustomize_template {\"PATTERN\":\"NAME\"}",
		events:   []string{`"n":1`}, want: []string{`{"n":1}`}, then: map[string]string{"/NAME/_mapping": `"n":{"type":"byte"}`},
	},
	{
		name: "create", settings: "write_operation create\nid_key id", prepare: existing,
		events: []string{`"id":"a","n":1`, `"id":"b","n":2`}, want: []string{`{"id":"a","n":0,"old":true}`, `{"id":"b","n":2}`},
	},
	{
		name: "update", settings: "write_operation update\nid_key id", prepare: existing,
		events: []string{`"id":"absent","n":2`, `"id":"a","n":1`}, want: []string{`{"id":"a","n":1,"old":true}`},
	},
	{
		name: "upsert", settings: "write_operation upsert\nid_key id\nremove_keys_on_update old", prepare: existing,
		events: []string{`"id":"a","n":1,"old":false`, `"id":"b","n":2,"old":false`},
		want:   []string{`{"id":"a","n":1,"old":true}`, `{"id":"b","n":2,"old":false}`},
	},
	{
		name: "affinity", settings: "write_operation upsert\nid_key id\nlogstash_format true\nlogstash_prefix NAME\ntarget_index_affinity true",
		prepare: [][2]string{{"/NAME-2020.01.01/_doc/a?refresh", `{"old":true}`}},
		events:  []string{`"id":"a"`}, want: []string{`{` + stamp + `,"id":"a","old":true}`},
	},
	{
		name: "pipeline", settings: "pipeline NAME",
		prepare: [][2]string{{"/_ingest/pipeline/NAME", `{"processors":[{"set":{"field":"piped","value":true}}]}`}},
		events:  []string{`"n":1`}, want: []string{`{"n":1,"piped":true}`},
	},
	{
		name: "gzip", settings: "compression_level best_speed\ninclude_index_in_url true\nrouting_key who",
		events: []string{`"who":"é"`}, want: []string{`{"who":"é"}`},
	},
	{
		name: "unasked", settings: "verify_VENDOR_version_at_startup false\nrouting_key n",
		events: []string{`"n":1`}, want: []string{`{"n":1}`},
	},
	{
		name: "too-large", settings: "pipeline NAME",
		prepare: [][2]string{{"/_ingest/pipeline/NAME", `{"processors":[{"remove":{"field":"pad"}}]}`}},
		events:  []string{padded(1, 600), padded(2, 1100), padded(3, 600), padded(4, 600)}, want: []string{`{"n":1}`, `{"n":3}`, `{"n":4}`},
	},
	{
		name: "stream", stream: true, settings: "data_stream_name NAME",
		events: []string{`"n":1`}, want: []string{`{` + stamp + `,"n":1}`}, then: map[string]string{"/_data_stream/NAME": `"template":"NAME_template"`},
	},
	{
		name: "tls", settings: "hosts https://localhost:TLSPORT\npath /search\nuser ann\npassword \"s3cret/@\"\nca_file DIR/cert.pem\n" +
			"client_cert DIR/cert.pem\nclient_key DIR/locked.pem\nclient_key_pass opensesame",
		events: []string{`"n":1`}, want: []string{`{"n":1}`},
	},
}

func padded(n, kilobytes int) string {
	return fmt.Sprintf(`"n":%d,"pad":%q`, n, strings.Repeat("x", kilobytes<<10))
}

func TestOpenSearchFeatures(t *testing.T) {
	for _, major := range []int{2, 3} {
		t.Run(fmt.Sprint("version ", major), func(t *testing.T) {
			search, dir, tlsPort := sharedOpenSearch(t, major), featureFiles(t), freePort(t)
			// The package has no security plugin, so nginx asks for the password and the certificate.
			startNginx(t, dir, tlsPort, fmt.Sprintf(`
    listen 127.0.0.1:%d ssl;
    ssl_certificate cert.pem;
    ssl_certificate_key key.pem;
    ssl_client_certificate cert.pem;
    ssl_verify_client on;
    auth_basic search;
    auth_basic_user_file users;
    location /search/ { proxy_pass http://127.0.0.1:%d/; }`, tlsPort, search.port))
			for pluginType, vendor := range map[string]string{"opensearch": "os", "elasticsearch": "es"} {
				for _, f := range features {
					t.Run(pluginType+"/"+f.name, func(t *testing.T) {
						t.Parallel()
						f.test(t, search, pluginType, strings.NewReplacer("NAME", vendor+"-"+f.name, "DIR", dir, "VENDOR", vendor, "TLSPORT", fmt.Sprint(tlsPort)).Replace)
					})
				}
			}
		})
	}
}

func featureFiles(t *testing.T) (dir string) {
	dir = sharedDir(t)
	writeFile(t, dir, "legacy.json", `{"index_patterns":["PATTERN"],"mappings":{"properties":{"n":{"type":"short"}}}}`)
	writeFile(t, dir, "composable.json", `{"index_patterns":["PATTERN"],"template":{"mappings":{"properties":{"n":{"type":"byte"}}}}}`)
	writeFile(t, dir, "users", "ann:{PLAIN}s3cret/@\n")
	for _, command := range []string{
		"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost",
		"pkcs8 -topk8 -in key.pem -out locked.pem -passout pass:opensesame",
	} {
		cmd := exec.Command("openssl", strings.Fields(command)...)
		cmd.Dir = dir
		output(t, cmd)
	}
	return dir
}

func (f feature) test(t *testing.T, search *openSearch, pluginType string, fill func(string) string) {
	for _, put := range f.prepare {
		must(t, search.call(http.MethodPut, fill(put[0]), put[1], nil))
	}
	var lines strings.Builder
	for _, fields := range f.events {
		fmt.Fprintf(&lines, `{"time":1700000000,%s}`+"\n", fields)
	}
	f.settings = "index_name NAME\n" + f.settings
	if f.stream {
		pluginType += "_data_stream"
	}
	runnel := startRunnel(t, fmt.Sprintf(`
<source>
  @type tail
  path %s
  read_from_head true
  tag app
  <parse>
    @type json
  </parse>
</source>
<match app>
  @type %s
  host 127.0.0.1
  port %d
  %s
  <buffer>
    flush_interval 0.1
    retry_wait 0.1
  </buffer>
</match>`, writeFile(t, t.TempDir(), "app.log", lines.String()), pluginType, search.port, fill(f.settings)))

	runnel.await(t, func() error {
		documents, err := search.documents(fill("NAME*"))
		var got []string
		for _, d := range documents {
			source, _ := json.Marshal(d.Source)
			got = append(got, string(source))
		}
		slices.Sort(got)
		if err == nil && !slices.Equal(got, f.want) {
			return fmt.Errorf("the documents are %v, not %v", got, f.want)
		}
		return err
	})
	for path, want := range f.then {
		var answer json.RawMessage
		must(t, search.call(http.MethodGet, fill(path), "", &answer))
		if !strings.Contains(string(answer), fill(want)) {
			t.Errorf("%s is %s, without %s", fill(path), answer, fill(want))
		}
	}
	runnel.stop(t)
}
