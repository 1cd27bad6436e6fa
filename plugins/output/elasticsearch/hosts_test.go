package elasticsearch

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin/httpclient"
)

func TestFormsOfHosts(t *testing.T) {
	c := new(config)
	c.Connection = Connection{Scheme: "https", Port: 9200, Path: "es/", User: "%{bo}", Password: "%{p@ss}"}
	for text, want := range map[string][3]string{
		"a":                               {"https://a:9200/es", "bo", "p@ss"},
		"a:1":                             {"https://a:1/es", "bo", "p@ss"},
		"::1":                             {"https://[::1]:9200/es", "bo", "p@ss"},
		"[::1]:7":                         {"https://[::1]:7/es", "bo", "p@ss"},
		"http://a":                        {"http://a/es", "bo", "p@ss"},
		"http://ann:p%40@a:1/own/":        {"http://a:1/own", "ann", "p@"},
		"http://%{j+hn}:%{p@/}:#%}@a/own": {"http://a/own", "j+hn", "p@/}:#%"},
	} {
		parsed, err := c.parseCluster(" " + text + " ,")
		if err != nil || len(parsed.nodes) != 1 {
			t.Fatalf("%s: %v, %v", text, parsed, err)
		}
		n := parsed.nodes[0]
		if got := n.scheme + "://" + n.address + n.path; got != want[0] || n.authorization != httpclient.BasicAuth(want[1], want[2]) {
			t.Errorf("%s: got %s with %s, want %v", text, got, n.authorization, want)
		}
	}
	for _, text := range []string{"", "a,,b", "ftp://ann:secret@a", "http://ann:secret@a:port", "http://ann:secret%@a"} {
		if _, err := c.parseCluster(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestCloudID(t *testing.T) {
	for inside, want := range map[string]string{
		"cloud.example$abc$kibana":      "https://abc.cloud.example:443",
		"cloud.example:9243$abc$kibana": "https://abc.cloud.example:9243",
		"cloud.example":                 "",
	} {
		if got, _ := cloudURL("name:" + base64.StdEncoding.EncodeToString([]byte(inside))); got != want {
			t.Errorf("%s: got %q", inside, got)
		}
	}
}

func TestTLSSettingsApplyToAHostFromRuby(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"errors":false}`) }))
	defer server.Close()
	t.Setenv("SERVER", server.URL)
	newRig(t, nil, "elasticsearch_dynamic;hosts ${ENV['SERVER']};ssl_verify false").mustSend(`{"a":1}`)
}
