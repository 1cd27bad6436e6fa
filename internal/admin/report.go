package admin

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/plugin"
)

// A Report is what status, top and the web page show.
type Report struct {
	Identity
	At      time.Time     `json:"at"`
	OK      bool          `json:"ok"`      // no plugin has a trouble
	Plugins []Figures     `json:"plugins"` // in the order in which events reach them
	Edges   []engine.Edge `json:"edges"`
}

// Figures describe one plugin. The counts are of events, since the start.
type Figures struct {
	engine.Node
	In          int64   `json:"in"`
	Out         int64   `json:"out"`
	InRate      float64 `json:"in_per_second"`
	OutRate     float64 `json:"out_per_second"`
	Filtered    int64   `json:"filtered"`
	Failed      int64   `json:"failed"`
	Dropped     int64   `json:"dropped"`
	DeadLetters int64   `json:"dead_letters"`

	UnreadBytes *int64           `json:"unread_bytes,omitempty"`
	Buffer      *BufferFigures   `json:"buffer,omitempty"`
	Measures    map[string]int64 `json:"measures,omitempty"`

	Troubles    []string  `json:"troubles,omitempty"` // what is wrong at present
	Warnings    []string  `json:"warnings,omitempty"` // what has gone wrong, or may have
	Notes       []string  `json:"notes,omitempty"`
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// BufferFigures describe a buffer.
type BufferFigures struct {
	Events       int64     `json:"events"`
	Bytes        int64     `json:"bytes"`
	LimitBytes   int64     `json:"limit_bytes"`
	AgeSeconds   float64   `json:"age_seconds"`
	Writes       int64     `json:"writes"`
	Retries      int64     `json:"retries"`
	Writing      bool      `json:"writing"`
	FailingSince time.Time `json:"failing_since,omitzero"`
	NextRetry    time.Time `json:"next_retry,omitzero"`
}

func newReport(id Identity, all []plugin.Status, graph engine.Graph) Report {
	r := Report{Identity: id, At: time.Now(), OK: true, Edges: graph.Edges}
	for _, node := range inFlowOrder(graph) {
		// A reload may have come between the two.
		if i := slices.IndexFunc(all, func(s plugin.Status) bool { return s.ID == node.ID }); i >= 0 {
			r.Plugins = append(r.Plugins, figuresOf(node, &all[i]))
			r.OK = r.OK && len(all[i].Troubles) == 0
		}
	}
	return r
}

// inFlowOrder puts each node after those that feed it, as far as loops allow.
// What no source reaches goes after the rest, and the router last.
func inFlowOrder(g engine.Graph) []engine.Node {
	waiting := map[string]engine.Node{}
	for _, n := range g.Nodes {
		waiting[n.ID] = n
	}
	var backward []engine.Node
	var visit func(id string)
	visit = func(id string) {
		n, ok := waiting[id]
		if !ok {
			return
		}
		delete(waiting, id)
		for _, e := range slices.Backward(g.Edges) {
			if e.From == id {
				visit(e.To)
			}
		}
		backward = append(backward, n)
	}
	// reachedFrom takes the waiting nodes of one kind, with all that they lead to.
	reachedFrom := func(kind plugin.Kind) []engine.Node {
		backward = nil
		for _, n := range slices.Backward(g.Nodes) {
			if n.Kind == kind {
				visit(n.ID)
			}
		}
		slices.Reverse(backward)
		return backward
	}
	router := reachedFrom("") // taken first, so that no source brings it along
	return slices.Concat(reachedFrom(plugin.KindInput), reachedFrom(plugin.KindFilter), reachedFrom(plugin.KindOutput), router)
}

func figuresOf(node engine.Node, s *plugin.Status) Figures {
	node.Type, node.Kind = strings.TrimPrefix(node.Type, "flume_"), cmp.Or(node.Kind, "router")
	f := Figures{
		Node: node, In: s.Entered(), Out: s.Passed(), Filtered: s.Filtered, Failed: s.Failed, Dropped: s.Dropped, DeadLetters: s.DeadLetters,
		Measures: map[string]int64{}, LastError: s.LastError, LastErrorAt: s.LastErrorAt,
	}
	for _, m := range s.Measures {
		if m.Name == plugin.UnreadBytes {
			f.UnreadBytes = &m.Value
		} else {
			f.Measures[m.Name] = m.Value
		}
	}
	for _, t := range s.Troubles {
		f.Troubles = append(f.Troubles, t.Text)
	}
	if b := s.Buffer; b != nil {
		f.Buffer = &BufferFigures{
			Events: b.Events, Bytes: b.Bytes(), LimitBytes: b.Limit, AgeSeconds: b.Age().Round(time.Millisecond).Seconds(),
			Writes: b.Writes, Retries: b.Retries, Writing: !b.WritingSince.IsZero(), FailingSince: b.FailingSince, NextRetry: b.NextRetry,
		}
	}
	f.remarkOn(s)
	return f
}

// remarkOn puts into words what the figures mean.
func (f *Figures) remarkOn(s *plugin.Status) {
	if s.HoldsDeadLetters {
		f.Warnings = append(f.Warnings, "it holds dead letters; runnel dead-letters shows and replays them")
	}
	if lost := s.Dropped + s.DeadLettersEvicted; lost > 0 {
		f.Warnings = append(f.Warnings, fmt.Sprint("events lost to a limit: ", lost))
	}
	if files, follows := s.Measure("tracked_file_count"); follows && files == 0 && len(s.Troubles) == 0 {
		f.Warnings = append(f.Warnings, "no file matches its path")
	}
	switch b := s.Buffer; {
	case b == nil:
	case !b.FailingSince.IsZero():
		f.Notes = append(f.Notes, fmt.Sprintf("failing for %s; the next attempt is in %s", Span(time.Since(b.FailingSince)), Span(time.Until(b.NextRetry))))
	case b.Writes == 0 && !b.NextFlush.IsZero() && b.WritingSince.IsZero():
		f.Notes = append(f.Notes, fmt.Sprintf("its first write is due in %s; runnel status --flush tries it now", Span(time.Until(b.NextFlush))))
	}
}

// Span writes a length of time with its two largest units.
func Span(d time.Duration) string {
	switch s := int(max(d, 0).Round(time.Second).Seconds()); {
	case s < 60:
		return fmt.Sprintf("%ds", s)
	case s < 60*60:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	case s < 24*60*60:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd%02dh", s/86400, s/3600%24)
	}
}

// RatesSince sets the rates to what has happened since an earlier report.
func (r *Report) RatesSince(earlier Report) {
	seconds := r.At.Sub(earlier.At).Seconds()
	if seconds <= 0 || !r.Started.Equal(earlier.Started) {
		return
	}
	rate := func(now, before int64) float64 { return math.Round(10*float64(max(now-before, 0))/seconds) / 10 }
	for i := range r.Plugins {
		f := &r.Plugins[i]
		if j := slices.IndexFunc(earlier.Plugins, func(old Figures) bool { return old.ID == f.ID }); j >= 0 {
			f.InRate, f.OutRate = rate(f.In, earlier.Plugins[j].In), rate(f.Out, earlier.Plugins[j].Out)
		}
	}
}
