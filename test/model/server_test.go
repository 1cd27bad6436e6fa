package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
)

// A record is one numbered event. Its fate says where it must end.
type record struct {
	N    int  `json:"n"`
	Fate fate `json:"fate"`
}

type fate string

const (
	indexed  fate = "indexed"
	filtered fate = "filtered"
	rejected fate = "rejected" // by the server
	unparsed fate = "unparsed"
)

type health int

const (
	healthy health = iota
	down
	overloaded // it turns away every third document
)

// A server is as much of Elasticsearch as the model needs.
type server struct {
	mu      sync.Mutex
	health  health
	offered int
	stored  map[int]int // how often each event has been
}

func (s *server) set(h health) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.health = h
}

func (s *server) copies(n int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stored[n]
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil || s.health == down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Method == http.MethodPost:
		var items []string
		lines := strings.Split(string(body), "\n")
		for i := 1; i < len(lines); i += 2 {
			items = append(items, `{"index":`+s.index(lines[i])+"}")
		}
		fmt.Fprintf(w, `{"errors":true,"items":[%s]}`, strings.Join(items, ","))
	default:
		fmt.Fprint(w, `{"version":{"number":"8.15.0"}}`)
	}
}

func (s *server) index(document string) (result string) {
	var r record
	s.offered++
	switch {
	case json.Unmarshal([]byte(document), &r) != nil || r.Fate == rejected:
		return `{"status":400,"error":{"type":"mapper_parsing_exception","reason":"no"}}`
	case s.health == overloaded && s.offered%3 == 0:
		return `{"status":429,"error":{"type":"es_rejected_execution_exception","reason":"busy"}}`
	}
	s.stored[r.N]++
	return `{"status":201}`
}
