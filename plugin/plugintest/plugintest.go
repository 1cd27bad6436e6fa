// Package plugintest builds plugins from configuration text, and runs whole
// configurations inside a test. Importing it also makes batches overwrite their
// memory when they are reset, which shows up slices that were kept too long.
package plugintest

import (
	"io"
	"log/slog"
	"os"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/config/fluent"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/plugin"
)

func init() { event.Scribble() }

// Build makes one plugin from the body of its section, such as "@type json\ntime_key at".
// The error shows each problem as a user would see it. Of the plugin's Env, only what
// a constructor may use is there: run a plugin that needs more with [Start].
func Build[P any](kind plugin.Kind, body string) (P, error) {
	report, s := new(config.Report), &config.Section{Name: map[plugin.Kind]string{
		plugin.KindInput: "source", plugin.KindParser: "parse", plugin.KindFilter: "filter", plugin.KindFormatter: "format", plugin.KindOutput: "match",
	}[kind]}
	(&fluent.Reader{Report: report}).ReadText(s, "test.conf", body)
	fluent.Modernize(s, report)
	decoder := config.Decoder{Report: report, Env: loadEnv{}, UseLabel: func(plugin.Label, config.Pos) {}}
	built, _ := decoder.Plugin(kind, s, nil).(P)
	return built, report.Err()
}

// MustBuild is Build, but ends the test on an error.
func MustBuild[P any](tb testing.TB, kind plugin.Kind, body string) P {
	tb.Helper()
	built, err := Build[P](kind, body)
	if err != nil {
		tb.Fatal(err)
	}
	return built
}

type loadEnv struct{ plugin.Env }

func (loadEnv) Shared() map[any]any { return map[any]any{} }
func (loadEnv) ID() string          { return "" }
func (loadEnv) Log() *slog.Logger   { return logging.New(io.Discard).Logger("", nil) }

func (loadEnv) System() plugin.System {
	hostname, _ := os.Hostname()
	return plugin.System{Hostname: hostname, Workers: 1, FilePermission: 0o644, DirPermission: 0o755, LogOutput: io.Discard}
}

// Add appends an event whose record is given as JSON.
func Add(tb testing.TB, b *event.Batch, t event.Time, record string) *event.Event {
	tb.Helper()
	r, _, err := event.ParseJSONRecord(b.Arena, []byte(record))
	if r == nil {
		tb.Fatalf("%s is no JSON object: %v", record, err)
	}
	return b.Add(t, r)
}

// An Event is a copy of an event that is easy to compare.
type Event struct {
	Tag    string
	Time   event.Time
	Record string // JSON
	Reason string // of a failed event or a dead letter
}

// Copy returns a copy of e.
func Copy(e *event.Event) Event {
	copied := Event{Tag: e.Tag, Time: e.Time, Record: string(e.Record().AppendJSON(nil, e.Arena()))}
	if e.Err() != nil {
		copied.Reason = e.Err().Error()
	}
	return copied
}

// Records returns the records of events, as JSON.
func Records(events []Event) []string {
	records := make([]string, len(events))
	for i, e := range events {
		records[i] = e.Record
	}
	return records
}
