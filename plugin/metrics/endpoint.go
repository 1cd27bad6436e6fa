package metrics

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/webserve"
	"github.com/runnel-log/runnel/plugin"
)

// An Endpoint answers scrapes at its paths, and probes at /healthz and /readyz.
type Endpoint struct {
	Plugins func() []plugin.Status
	Paths   []string
	Gzip    bool // for the clients that accept it
	Blank   bool // scrapes get an empty page
}

// Serve answers on l until stop is called.
func (e Endpoint) Serve(l net.Listener) (stop func()) { return webserve.Public(l, e) }

func (e Endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := r.URL.Path; {
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "use GET", http.StatusMethodNotAllowed)
	case slices.Contains(e.Paths, path):
		e.scrape(w, r)
	case path == "/healthz":
		e.probe(w, plugin.Halted, "has halted")
	case path == "/readyz":
		e.probe(w, plugin.Blocked, "cannot take events")
	default:
		http.NotFound(w, r)
	}
}

func (e Endpoint) scrape(w http.ResponseWriter, r *http.Request) {
	page, out := new(Page), io.Writer(w)
	if !e.Blank {
		page = Scrape(e.Plugins())
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	if e.Gzip && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipper := compress.NewWriter(compress.Gzip, w)
		defer zipper.Close()
		out = zipper
	}
	_, _ = page.WriteTo(out) // the client has gone if this fails
}

// probe fails if a plugin has a trouble with the given effect. It leaves the cause out, since anyone may ask.
func (e Endpoint) probe(w http.ResponseWriter, effect plugin.Effect, complaint string) {
	var lines []string
	for _, s := range e.Plugins() {
		if slices.ContainsFunc(s.Troubles, func(t plugin.Trouble) bool { return t.Effect == effect }) {
			lines = append(lines, s.ID+" "+complaint+"; see runnel status")
		}
	}
	if len(lines) > 0 {
		http.Error(w, strings.Join(lines, "\n"), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
