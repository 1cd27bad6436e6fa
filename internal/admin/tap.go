package admin

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/runnel-log/runnel/internal/engine"
)

// A Seen is an event at one step, or else word of how many such a tap has missed.
type Seen struct {
	Node   engine.Node     `json:"node,omitzero"`
	Step   engine.Step     `json:"step,omitempty"`
	Tag    string          `json:"tag,omitempty"`
	Time   string          `json:"time,omitempty"` // RFC 3339
	Record json.RawMessage `json:"record,omitempty"`
	Reason string          `json:"reason,omitempty"`
	Missed int64           `json:"missed,omitempty"`
}

// SeenOf returns a sighting in the form that is sent and printed.
func SeenOf(s engine.Sighting) Seen {
	return Seen{Node: s.Node, Step: s.Step, Tag: s.Tag, Time: s.Time.Std().UTC().Format(time.RFC3339Nano), Record: s.Record, Reason: s.Reason}
}

// tapPeriod is how often a tap is emptied.
const tapPeriod = 100 * time.Millisecond

// tapHandler streams one [Seen] a line until the client leaves. The query's pattern and at are those of [engine.Engine.Tap].
func tapHandler(e *engine.Engine) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		tap, err := e.Tap(r.URL.Query().Get("pattern"), r.URL.Query()["at"])
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		defer tap.Close()
		w.Header().Set("Content-Type", "application/x-ndjson")
		lines := json.NewEncoder(w)
		lines.SetEscapeHTML(false)
		for ticks := time.Tick(tapPeriod); http.NewResponseController(w).Flush() == nil; {
			select {
			case <-r.Context().Done():
				return
			case <-ticks:
			}
			seen, missed := tap.Take()
			for _, s := range seen {
				_ = lines.Encode(SeenOf(s)) // the flush fails too if the client has gone
			}
			if missed > 0 {
				_ = lines.Encode(Seen{Missed: missed})
			}
		}
	}
}
