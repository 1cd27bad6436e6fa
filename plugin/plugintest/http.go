package plugintest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// An HTTPServer records the requests of an output.
type HTTPServer struct {
	// URL has no slash at its end.
	URL string

	mu       sync.Mutex
	answers  []Answer
	requests []Request
}

// An Answer is what an [HTTPServer] replies.
type Answer struct {
	Status int
	Body   string
}

// A Request is what an [HTTPServer] received.
type Request struct {
	Target string
	Header http.Header
	Body   string
}

// NewHTTPServer serves on loopback until the test ends. It gives the answers in turn, and then 200.
func NewHTTPServer(tb testing.TB, answers ...Answer) *HTTPServer {
	s := &HTTPServer{answers: answers}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	tb.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *HTTPServer) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // a test sees that it is cut short
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, Request{r.RequestURI, r.Header, string(body)})
	if len(s.answers) > 0 {
		w.WriteHeader(s.answers[0].Status)
		_, _ = io.WriteString(w, s.answers[0].Body)
		s.answers = s.answers[1:]
	}
}

// Await returns the requests once there are at least n.
func (s *HTTPServer) Await(c *Collector, n int) (requests []Request) {
	c.Until("the requests", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		requests = slices.Clone(s.requests)
		return len(requests) >= n
	})
	return requests
}
