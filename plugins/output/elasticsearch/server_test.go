package elasticsearch

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A server imitates a cluster: it records requests, has nothing installed, and takes all documents.
type server struct {
	*httptest.Server
	version string
	// answer may take a request over by returning a status.
	answer func(r request) (status int, body string)

	mu       sync.Mutex
	requests []request
}

type request struct {
	line   string // the method and the path
	header http.Header
	body   string
}

func (r request) isBulk() bool { return strings.HasSuffix(r.line, "/_bulk") }

func (r request) documents() (documents []string) {
	for i, line := range strings.Split(r.body, "\n") {
		if i%2 == 1 {
			documents = append(documents, line)
		}
	}
	return documents
}

func newServer(t testing.TB, answer func(request) (int, string)) *server {
	s := &server{version: `"number":"8.15.0"`, answer: answer}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	r := request{req.Method + " " + req.URL.EscapedPath(), req.Header, string(body)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	var status int
	var answer string
	if s.answer != nil {
		status, answer = s.answer(r)
	}
	switch {
	case status < 0:
		panic(http.ErrAbortHandler)
	case status != 0:
	case r.line == "GET /":
		answer = `{"version":{` + s.version + `}}`
	case req.Method == http.MethodGet:
		status = http.StatusNotFound
	default:
		answer = `{"errors":false}`
	}
	w.WriteHeader(cmp.Or(status, http.StatusOK))
	_, _ = io.WriteString(w, answer)
}

// uploads returns the requests other than GET.
func (s *server) uploads() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r request) bool { return strings.HasPrefix(r.line, "GET ") })
}

// transcript returns the uploads as text.
func (s *server) transcript() string {
	var text strings.Builder
	for _, r := range s.uploads() {
		fmt.Fprintf(&text, "%s\n%s", r.line, r.body)
		if r.body != "" && !strings.HasSuffix(r.body, "\n") {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// items answers a bulk request with the result that each document gets from fate.
func items(fate func(document string) string) func(request) (int, string) {
	return func(r request) (int, string) {
		if !r.isBulk() {
			return 0, ""
		}
		var results []string
		operation, _, _ := strings.Cut(r.body[1:], ":")
		for _, document := range r.documents() {
			results = append(results, fmt.Sprintf(`{%s:{"status":%s}}`, operation, fate(document)))
		}
		return http.StatusOK, `{"errors":true,"items":[` + strings.Join(results, ",") + `]}`
	}
}

func refused(status int, kind string) string {
	return fmt.Sprintf(`%d,"error":{"type":%q,"reason":"told so"}`, status, kind)
}
