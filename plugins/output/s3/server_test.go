package s3

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/awsauth/awstest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/outfile"
)

var eventTime = event.Time{Sec: 1700000000} // 2023-11-14 22:13:20 UTC

// A server is the bucket "logs". It checks every signature.
type server struct {
	*httptest.Server
	t     *testing.T
	cloud *awstest.Cloud

	mu       sync.Mutex
	objects  map[string]object
	requests []string
	signedBy awstest.Signature
	// meddle, if set, sees each request first, and reports whether it has answered.
	meddle func(w http.ResponseWriter, r *http.Request) bool
}

type object struct {
	content string
	header  http.Header
}

func newServer(t *testing.T) *server {
	s := &server{t: t, cloud: awstest.Isolate(t), objects: map[string]object{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var err error
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		if s.signedBy, err = awstest.Verify(r); err != nil {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, "<Error><Code>SignatureDoesNotMatch</Code><Message>No.</Message><CanonicalRequest>%v</CanonicalRequest></Error>", err)
		} else if s.meddle == nil || !s.meddle(w, r) {
			s.serve(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) serve(w http.ResponseWriter, r *http.Request) {
	key, isObject := strings.CutPrefix(r.URL.Path, "/logs/")
	existing, exists := s.objects[key]
	switch {
	case !isObject:
	case r.Method == http.MethodHead && !exists:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodHead:
		w.Header().Set(originHeader, existing.header.Get(originHeader))
	case exists && r.Header.Get("If-None-Match") == "*":
		w.WriteHeader(http.StatusPreconditionFailed)
	default:
		content, _ := io.ReadAll(r.Body)
		s.objects[key] = object{string(content), r.Header}
	}
}

// config returns a configuration that uploads each event at once. In the settings, semicolons stand for line ends.
func (s *server) config(settings string) string {
	if !strings.Contains(settings, "#no key") {
		settings = "aws_key_id static;aws_sec_key " + awstest.Secret("static") + ";" + settings
	}
	if !strings.Contains(settings, "<buffer") {
		settings += ";" + buffer("time", "timekey 1d")
	}
	return strings.ReplaceAll("<source>;@type feed;</source>;<match **>;@type s3;s3_bucket logs;store_as text;s3_endpoint "+s.URL+";"+settings+";</match>", ";", "\n")
}

func buffer(keys, settings string) string {
	return fmt.Sprintf("<buffer %s>;timekey_use_utc true;flush_mode immediate;chunk_limit_records 1;retry_wait 0.01;%s;</buffer>", keys, settings)
}

// deliver runs a configuration until it has delivered the records.
func (s *server) deliver(settings string, records ...string) *plugintest.Collector {
	s.t.Helper()
	c := plugintest.Start(s.t, s.config(settings))
	send(s.t, c, records...)
	return c
}

func send(t *testing.T, c *plugintest.Collector, records ...string) {
	t.Helper()
	done := func() int64 { return c.Status("s3").Delivered + c.Status("s3").Failed }
	want := done() + int64(len(records))
	if err := c.Send("app.web", eventTime, records...); err != nil {
		t.Fatal(err)
	}
	c.Until("the uploads", func() bool { return done() >= want })
}

func (s *server) keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.objects))
}

func (s *server) object(key string) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[key]
}

func (s *server) expectKeys(want ...string) {
	s.t.Helper()
	if got := s.keys(); !slices.Equal(got, want) {
		s.t.Errorf("the keys are %q, want %q", got, want)
	}
}

func refuse(w http.ResponseWriter, status int, code string) bool {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	return true
}
