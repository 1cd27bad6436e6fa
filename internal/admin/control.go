// Package admin lets other programs watch and steer a running collector:
// through sockets that only its owner can open, and through Fluentd's HTTP RPC.
package admin

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/lib/webserve"
	"github.com/runnel-log/runnel/plugin"
)

// An Identity says which collector is meant.
type Identity struct {
	PID     int       `json:"pid"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	// Config is the absolute path of its configuration, or of its agent files with blanks between them.
	Config string `json:"config"`
	Agent  string `json:"agent,omitempty"`
}

// IdentityOf describes this process, were it to run source.
func IdentityOf(source engine.Source) Identity {
	id := Identity{PID: os.Getpid(), Version: plugin.Version, Started: time.Now()}
	files := []string{source.Path}
	if source.Agent != nil {
		files, id.Agent = source.Agent.Files, source.Agent.Name
	}
	for _, file := range files {
		absolute, _ := filepath.Abs(file) // without a working folder, the file could not have been read
		id.Config = strings.TrimSpace(id.Config + " " + absolute)
	}
	return id
}

func (id Identity) String() string {
	if id.Agent != "" {
		return "agent " + id.Agent + " of " + id.Config
	}
	return id.Config
}

// ServeControl answers on two sockets until stop is called: one in the state folder, and one where
// [Running] looks. A container may have room for only one of them, so it is an error only if both fail.
func ServeControl(e *engine.Engine, source engine.Source) (stop func(), err error) {
	id := IdentityOf(source)
	var sockets []socket
	folder, err := ownRuntimeFolder()
	if err == nil {
		// The name outlasts a restart, so that a viewer finds the collector again.
		sockets = append(sockets, socket{folder, state.Digest(id.String() + "\n" + e.StateFolder())[:16] + socketSuffix})
	}
	if e.StateFolder() != "" {
		sockets = append(sockets, socket{e.StateFolder(), controlSocket})
	}
	var stops []func()
	handler := controlHandler(e, id)
	for _, s := range sockets {
		l, failure := s.listen()
		if failure != nil {
			err = errors.Join(err, failure)
			continue
		}
		stops = append(stops, s.remove, webserve.Local(l, handler))
	}
	if stops != nil {
		err = nil
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}, err
}

// probeTime is how long a server may take to accept a connection.
const probeTime = 3 * time.Second

func controlHandler(e *engine.Engine, id Identity) http.Handler {
	mux := http.NewServeMux()
	answer := func(route string, do func(r *http.Request) (any, error)) {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			result, err := do(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result) // the client has gone if this fails
		})
	}
	answer("GET /identity", func(*http.Request) (any, error) { return id, nil })
	answer("GET /status", func(*http.Request) (any, error) { return newReport(id, e.Status(), e.Graph()), nil })
	answer("GET /dead-letters", func(*http.Request) (any, error) { return latestLetters(e.DeadLetterShelves()) })
	answer("POST /dead-letters/replay", func(r *http.Request) (any, error) { return e.Sweep(r.URL.Query()["plugin"], true) })
	answer("POST /dead-letters/purge", func(r *http.Request) (any, error) { return e.Sweep(r.URL.Query()["plugin"], false) })
	answer("POST /flush", func(*http.Request) (any, error) {
		e.Flush()
		return struct{}{}, nil
	})
	answer("POST /probe", func(r *http.Request) (any, error) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTime)
		defer cancel()
		e.Probe(ctx)
		return struct{}{}, nil
	})
	answer("POST /send", func(r *http.Request) (any, error) { return struct{}{}, inject(e, r) })
	mux.Handle("GET /tap", tapHandler(e))
	return mux
}
