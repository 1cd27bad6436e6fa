package compat

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
)

var (
	filterPath = regexp.MustCompile(`filter_path=[^&]*&?`)
	bulkAction = regexp.MustCompile(`(?m)^\{"(index|create|update|delete)":\{`)
)

// A sink is an HTTP server that records uploads and answers like Elasticsearch 7.
type sink struct {
	*httptest.Server
	mu      sync.Mutex
	replies []reply
	log     strings.Builder
	lines   int
	last    string
}

type reply struct {
	status int
	body   string
}

func newSink() *sink {
	s := &sink{}
	s.Server = httptest.NewServer(s)
	return s
}

func (s *sink) port() string { return s.URL[strings.LastIndex(s.URL, ":")+1:] }

func (s *sink) enqueue(status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies = append(s.replies, reply{status, body})
}

func (s *sink) received() (log string, lines int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String(), s.lines
}

func (s *sink) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Elastic-Product", "Elasticsearch")
	if req.Method == http.MethodGet || req.Method == http.MethodHead {
		if req.URL.Path != "/" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = io.WriteString(w, `{"version":{"number":"7.17.1","build_flavor":"default"},"tagline":"You Know, for Search"}`)
		return
	}
	raw, _ := io.ReadAll(req.Body)
	if req.Header.Get("Content-Encoding") == "gzip" {
		raw = gunzip(raw)
	}
	body := printable(string(raw))
	answer := reply{http.StatusOK, `{"took":1,"errors":false,"acknowledged":true,"items":[` + bulkItems(body) + `]}`}

	s.mu.Lock()
	if len(s.replies) > 0 {
		answer, s.replies = s.replies[0], s.replies[1:]
	}
	// Requests alike share one heading, so that how events are batched does not matter.
	// filter_path only trims the answer, so it does not matter either.
	title := fmt.Appendf(nil, "> %s %s", req.Method, strings.TrimRight(filterPath.ReplaceAllString(req.URL.RequestURI(), ""), "?&"))
	for _, name := range []string{"Content-Encoding", "Authorization", "X-Test"} {
		if value := req.Header.Get(name); value != "" {
			title = fmt.Appendf(title, " [%s: %s]", name, value)
		}
	}
	heading := fmt.Sprintf("%s < %d\n", title, answer.status)
	if heading != s.last {
		s.log.WriteString(heading)
	}
	s.last = heading
	s.log.WriteString(body)
	s.lines += strings.Count(body, "\n")
	s.mu.Unlock()

	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body)
}

// bulkItems reports success for each action in a bulk request.
func bulkItems(body string) string {
	var items []string
	for _, m := range bulkAction.FindAllStringSubmatch(body, -1) {
		items = append(items, `{"`+m[1]+`":{"status":201}}`)
	}
	return strings.Join(items, ",")
}

func gunzip(data []byte) []byte {
	zr, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return []byte("(not gzip)")
	}
	plain, _ := io.ReadAll(zr)
	return plain
}
