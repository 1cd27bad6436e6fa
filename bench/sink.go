//go:build linux

package main

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/lib/decompress"
)

// bucket is the one that the sink has, as S3.
const bucket = "bench"

// A sink tallies what arrives over HTTP (it answers like Elasticsearch, S3 and HttpFS), over Forward, or in a folder.
type sink struct {
	tally         *tally
	http, forward net.Listener
	down          atomic.Bool // while set, uploads are answered with 503
	closed        atomic.Bool
}

func listen() net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	return l
}

func portOf(l net.Listener) string { return strconv.Itoa(l.Addr().(*net.TCPAddr).Port) }

func newSink(t *tally, folder string) *sink {
	s := &sink{tally: t, http: listen(), forward: listen()}
	go http.Serve(s.http, s) //nolint:errcheck // it ends only when it is closed
	go s.serveForward()
	go s.follow(folder)
	return s
}

func (s *sink) close() {
	s.closed.Store(true)
	s.http.Close()
	s.forward.Close()
}

func (s *sink) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Elastic-Product", "Elasticsearch")
	switch {
	case req.Method == http.MethodHead && strings.HasPrefix(req.URL.Path, "/"+bucket+"/"):
		w.WriteHeader(http.StatusNotFound)
	case req.Method != http.MethodPost && req.Method != http.MethodPut:
		_, _ = io.WriteString(w, `{"version":{"number":"7.17.1","build_flavor":"default"},"tagline":"You Know, for Search"}`)
	case s.down.Load():
		_, _ = io.Copy(io.Discard, req.Body)
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		body := &stream{tally: s.tally}
		if content, err := decompress.Sniff(req.Body); err == nil { // a sender may be killed at any time
			_, _ = io.Copy(body, content)
			content.Close()
		}
		if req.URL.Path == "/_bulk" {
			items := strings.Repeat(`,{"index":{"status":201}}`, max(1, body.lines/2))
			_, _ = io.WriteString(w, `{"took":1,"errors":false,"items":[`+items[1:]+`]}`)
		}
	}
}

func (s *sink) serveForward() {
	for {
		conn, err := s.forward.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			ack := func(token []byte) { _, _ = conn.Write(append([]byte("\x81\xa3ack"), token...)) }
			_, _ = io.Copy(&stream{tally: s.tally, onChunk: ack}, conn)
		}()
	}
}

func (s *sink) follow(folder string) {
	type followed struct {
		file   *os.File
		stream *stream
	}
	files := map[string]followed{}
	for ; !s.closed.Load(); time.Sleep(20 * time.Millisecond) {
		paths, _ := filepath.Glob(filepath.Join(folder, "*.log"))
		for _, path := range paths {
			if _, ok := files[path]; !ok {
				file, err := os.Open(path)
				check(err)
				defer file.Close()
				files[path] = followed{file, &stream{tally: s.tally}}
			}
			_, _ = io.Copy(files[path].stream, files[path].file)
		}
	}
}
