// Package awstest keeps tests away from real AWS, and checks signatures as a server would, without the SDK.
package awstest

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Cloud stands in for STS, for EC2's metadata service and for a container's credentials endpoint.
// Each hands out the key that is named after it: role, web, instance or container.
type Cloud struct {
	*httptest.Server

	mu       sync.Mutex
	requests []url.Values
	lifetime time.Duration
}

// Secret returns the secret of any key.
func Secret(keyID string) string { return "secret-of-" + keyID }

// Isolate removes AWS's settings from the environment, turns the metadata service
// off, and points it and every other service at the result.
func Isolate(t testing.TB) *Cloud {
	c := &Cloud{lifetime: time.Hour}
	c.Server = httptest.NewServer(http.HandlerFunc(c.serve))
	t.Cleanup(c.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.EqualFold(name, "NO_PROXY") {
			t.Setenv(name, "")
		}
	}
	none := filepath.Join(t.TempDir(), "none")
	t.Setenv("AWS_CONFIG_FILE", none)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", none)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", c.URL)
	t.Setenv("AWS_ENDPOINT_URL", c.URL)
	t.Setenv("AWS_ENDPOINT_URL_STS", c.URL) // the SDK's chain does not heed the general one
	t.Setenv("HTTPS_PROXY", c.URL)          // so that whatever is still meant for another host ends here
	return c
}

// SetLifetime says how long the keys that are handed out from now on last.
func (c *Cloud) SetLifetime(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lifetime = d
}

// Requests returns what STS has been asked. SignedBy holds the key and the region of a request that was signed.
func (c *Cloud) Requests() []url.Values {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests
}

func (c *Cloud) serve(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	expiry := time.Now().Add(c.lifetime).UTC().Format(time.RFC3339)
	asJSON := func(key string) {
		fmt.Fprintf(w, `{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Token":"token-of-%[1]s","Expiration":%[3]q}`, key, Secret(key), expiry)
	}
	switch r.URL.Path {
	case "/container":
		asJSON("container")
	case "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
		fmt.Fprint(w, "pass")
	case "/latest/meta-data/iam/security-credentials/":
		fmt.Fprint(w, "logger")
	case "/latest/meta-data/iam/security-credentials/logger":
		asJSON("instance")
	default:
		signed, err := Verify(r)
		_ = r.ParseForm() // a form that is malformed has no action
		action := r.Form.Get("Action")
		key := map[string]string{"AssumeRole": "role", "AssumeRoleWithWebIdentity": "web"}[action]
		if key == "" || key == "role" && err != nil {
			http.Error(w, "refused", http.StatusForbidden)
			return
		}
		if err == nil {
			r.Form.Set("SignedBy", signed.KeyID+" "+signed.Region)
		}
		c.requests = append(c.requests, r.Form)
		fmt.Fprintf(w, "<%sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>token-of-%[2]s</SessionToken>"+
			"<Expiration>%[4]s</Expiration></Credentials></%[1]sResult></%[1]sResponse>", action, key, Secret(key), expiry)
	}
}

// A Signature says who signed a request, and for what.
type Signature struct{ KeyID, Token, Region, Service string }

// Verify checks a request's Signature Version 4 against [Secret]. The body can still be read afterwards.
func Verify(r *http.Request) (Signature, error) {
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	parts := regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^/]+)/(\d{8}/([^/]+)/([^/]+)/aws4_request), SignedHeaders=(\S+), Signature=(\w+)$`).
		FindStringSubmatch(r.Header.Get("Authorization"))
	if err != nil || parts == nil {
		return Signature{}, cmp.Or(err, errors.New("the request is not signed"))
	}
	s, scope, names := Signature{parts[1], r.Header.Get("X-Amz-Security-Token"), parts[3], parts[4]}, parts[2], parts[5]
	for name := range r.Header {
		name = strings.ToLower(name)
		if strings.HasPrefix(name, "x-amz-") && !strings.Contains(names, name) {
			return s, fmt.Errorf("the header %s is not signed", name)
		}
	}
	path := r.URL.EscapedPath()
	if s.Service == "s3" {
		path = r.URL.Path
	}
	lines := []string{r.Method, strings.ReplaceAll(escape(url.QueryEscape(path)), "%2F", "/"), escape(r.URL.Query().Encode())}
	for name := range strings.SplitSeq(names, ";") {
		value := strings.Join(strings.Fields(r.Header.Get(name)), " ")
		if name == "host" {
			value = r.Host
		}
		lines = append(lines, name+":"+value)
	}
	canonical := strings.Join(append(lines, "", names, digest(body)), "\n")
	key := []byte("AWS4" + Secret(s.KeyID))
	for _, text := range append(strings.Split(scope, "/"), strings.Join([]string{"AWS4-HMAC-SHA256", r.Header.Get("X-Amz-Date"), scope, digest([]byte(canonical))}, "\n")) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	if hex.EncodeToString(key) != parts[6] {
		return s, fmt.Errorf("the signature does not match. The Canonical String for this request should have been %q", canonical)
	}
	return s, nil
}

func escape(query string) string { return strings.ReplaceAll(query, "+", "%20") }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
