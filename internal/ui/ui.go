// Package ui serves the web page of runnel ui, and carries its questions to the collector.
package ui

import (
	"crypto/subtle"
	"embed"
	"encoding/json"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"

	"github.com/runnel-log/runnel/internal/admin"
)

//go:embed page
var files embed.FS

// policy lets the page load and ask only its own server, and makes it an error to turn text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page, which holds no data, to anyone on loopback, and the collector's answers to those with the token.
// The token travels in a header: a cookie would also go to every other port of the host.
func Handler(collector admin.Collector, token string) http.Handler {
	api := http.NewServeMux()
	for _, route := range []string{"GET /status", "GET /dead-letters", "POST /dead-letters/replay", "POST /flush"} {
		api.Handle(route, relay(collector, "application/json", func(w http.ResponseWriter, answer io.Reader) {
			_, _ = io.Copy(w, answer) // one side has gone if this fails
		}))
	}
	api.Handle("GET /tap", relay(collector, "application/x-ndjson", copyTap))
	page, _ := fs.Sub(files, "page") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(page))
	mux.Handle("/api/", withToken(token, http.StripPrefix("/api", api)))
	return fromOwnPage(mux)
}

// fromOwnPage turns away other sites: those that call it from their pages, and those whose names have been made to resolve to loopback.
// The port is not checked, since a tunnel may change it.
func fromOwnPage(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		if !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, host) || origin != "" && origin != "http://"+r.Host {
			http.Error(w, "only its own page on loopback may ask", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func withToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "open the whole address that runnel ui printed, with the token after its #", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func relay(collector admin.Collector, contentType string, pass func(http.ResponseWriter, io.Reader)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, err := collector.Open(r.Context(), r.Method, r.URL.Path, r.URL.Query())
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer answer.Close()
		w.Header().Set("Content-Type", contentType)
		pass(w, answer)
	})
}

// shownBytes is how much of a record the page gets.
const shownBytes = 8 << 10

// copyTap sends each record as text, since a browser would round its large integers and reorder its keys.
func copyTap(w http.ResponseWriter, tap io.Reader) {
	in, out := json.NewDecoder(tap), json.NewEncoder(w)
	for http.NewResponseController(w).Flush() == nil {
		var seen admin.Seen
		if in.Decode(&seen) != nil {
			return
		}
		text := string(seen.Record[:min(len(seen.Record), shownBytes)])
		if len(seen.Record) > shownBytes {
			text += "..."
		}
		seen.Record, _ = json.Marshal(text) // any string can be encoded
		_ = out.Encode(seen)                // the flush fails too if the browser has gone
	}
}
