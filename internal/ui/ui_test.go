package ui_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/internal/admin"
	"github.com/runnel-log/runnel/internal/ui"
)

func TestWhoMayAsk(t *testing.T) {
	const relayed = http.StatusBadGateway // no collector is running
	handler := ui.Handler(admin.InStateFolder(t.TempDir()), "right")
	for _, c := range []struct {
		request, host, origin, token string
		want                         int
	}{
		{"GET /", "127.0.0.1:1", "", "", http.StatusOK},
		{"GET /main.js", "[::1]:2", "http://[::1]:2", "", http.StatusOK},
		{"GET /api/status", "localhost:3", "", "right", relayed},
		{"POST /api/flush", "localhost:3", "http://localhost:3", "right", relayed},
		{"GET /api/status", "localhost:3", "", "", http.StatusUnauthorized},
		{"GET /api/tap?token=right", "localhost:3", "", "righ", http.StatusUnauthorized},
		{"GET /", "rebound.example:3", "", "", http.StatusForbidden},
		{"GET /api/status", "localhost.example", "", "right", http.StatusForbidden},
		{"POST /api/flush", "localhost:3", "http://localhost:4", "right", http.StatusForbidden},
		{"POST /api/flush", "localhost:3", "null", "right", http.StatusForbidden},
		{"GET /api/flush", "localhost:3", "", "right", http.StatusMethodNotAllowed},
		{"POST /api/dead-letters/purge", "localhost:3", "", "right", http.StatusNotFound},
		{"POST /api/send", "localhost:3", "", "right", http.StatusNotFound},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
		r.Host, r.Header = c.host, http.Header{"Origin": {c.origin}, "Authorization": {"Bearer " + c.token}}
		handler.ServeHTTP(w, r)
		if w.Code != c.want || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: got %d %v", c, w.Code, w.Header())
		}
	}
}
