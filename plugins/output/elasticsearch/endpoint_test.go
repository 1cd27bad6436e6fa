package elasticsearch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/runnel-log/runnel/plugin/awsauth/awstest"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func TestEndpointSigns(t *testing.T) {
	const key, role = "access_key_id own;secret_access_key secret-of-own", "assume_role_arn arn:aws:iam::1:role/logs"
	token := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(token, []byte("jwt"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ output, endpoint, want string }{
		{"opensearch", key, "{own  eu-west-1 es}"},
		{"opensearch;compression_level best_speed;include_index_in_url true;index_name é+1;user a;password b", key + ";aws_service_name aoss", "{own  eu-west-1 aoss}"},
		{"opensearch_data_stream;data_stream_name logs", "", "{env  eu-west-1 es}"},
		{"opensearch", role, "{role token-of-role eu-west-1 es}"},
		{"opensearch", role + ";assume_role_web_identity_token_file " + token, "{web token-of-web eu-west-1 es}"},
	} {
		var mu sync.Mutex
		var signers []string
		collector := startSigning(t, c.output, c.endpoint, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			signature, err := awstest.Verify(r)
			signers = append(signers, fmt.Sprint(signature))
			if err != nil || r.Header.Get("X-Amz-Content-Sha256") == "" {
				t.Errorf("%s %s: %v", r.Method, r.URL, err)
			}
			fmt.Fprint(w, `{"errors":false,"version":{"number":"2.19.0","distribution":"opensearch"}}`)
		})
		collector.Until("the delivery", func() bool { return collector.Status("out").Delivered == 1 })
		collector.Stop()
		mu.Lock()
		if strings.ReplaceAll(strings.Join(signers, ""), c.want, "") != "" {
			t.Errorf("%s: signed by %v, want %s", c.endpoint, signers, c.want)
		}
		mu.Unlock()
	}
}

func TestRefusedSignatureKeepsEventsAndSecrets(t *testing.T) {
	c := startSigning(t, "opensearch", "assume_role_arn arn:aws:iam::1:role/logs", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "No match. The Canonical String should have been "+r.Header.Get("X-Amz-Security-Token"), http.StatusForbidden)
	})
	c.Until("a retry", func() bool { return c.Status("out").Buffer.Retries > 0 && strings.Contains(c.Log(), "No match") })
	if strings.Contains(c.Log(), "token-of-role") || c.Status("out").Failed > 0 {
		t.Errorf("%d events failed, and the log is:\n%s", c.Status("out").Failed, c.Log())
	}
}

// startSigning sends one event to a mock of Amazon OpenSearch Service.
func startSigning(t *testing.T, output, endpoint string, serve http.HandlerFunc) *plugintest.Collector {
	awstest.Isolate(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "env")
	t.Setenv("AWS_SECRET_ACCESS_KEY", awstest.Secret("env"))
	domain := httptest.NewServer(serve)
	t.Cleanup(domain.Close)
	c := plugintest.Start(t, strings.ReplaceAll(fmt.Sprintf("<source>;@type feed;</source>;<match **>;@id out;@type %s;"+
		"<endpoint>;url %s/;region eu-west-1;%s;</endpoint>;<buffer tag>;flush_mode immediate;</buffer>;</match>", output, domain.URL, endpoint), ";", "\n"))
	if err := c.Send("app", eventTime, `{"n":1}`); err != nil {
		t.Fatal(err)
	}
	return c
}
