package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
)

// A Rehearsal takes sample events through the real routes and filters, with no effect: no plugin is
// opened or run, and stand-ins replace the outputs. It belongs to one goroutine, and must be ended.
type Rehearsal struct {
	engine     *Engine
	pipeline   *pipeline
	ends       map[*node]func(plugin.Emitter) // of the plugins that may hold events back
	untried    map[*node]bool
	explainers map[*regex.Regexp]*regex.Explainer
	turns      []Turn // of the sample at hand
	encoding   int    // the turn of the next event that a stand-in will encode
}

// A Trace is all that became of one sample.
type Trace struct {
	Line  int    // of the sample text, from 1; 0 if the event has no line of its own
	Text  []byte // that line
	Turns []Turn
}

// A Turn is one step of a trace.
type Turn struct {
	Sighting
	// Final is set if the node is an output that would deliver the event.
	Final bool
	// Sinks are the outputs that take from the node, if it is a channel.
	Sinks []Node
	// Formatted is what the output's <format> makes of the event, if it has one.
	Formatted []byte
	// Untried is set if the plugin could not work without files, sockets or commands.
	Untried bool
	// Unparsed is the text that a parser failed on. Mismatches say where, for each of its patterns.
	Unparsed   []byte
	Mismatches []regex.Mismatch
}

// Held is the step of an event that a filter keeps, to pass it on with later ones. Only a rehearsal has it.
const Held Step = "held"

// ConfigOf returns the configuration that consists of some sections.
func ConfigOf(sections ...*config.Section) *Config {
	c := &Config{Report: new(config.Report), trees: []*config.Section{{Name: "ROOT", Sections: sections}}}
	c.readSystem(c.trees[0], nil)
	return c
}

// Rehearse builds the plugins of c. An error in the configuration is a [config.Report].
func Rehearse(c *Config) (*Rehearsal, error) {
	c.System.WithoutSource = false
	e := New(logging.New(io.Discard), buffer.NewPool())
	r := &Rehearsal{engine: e, pipeline: e.build(c), ends: map[*node]func(plugin.Emitter){}, untried: map[*node]bool{}}
	r.explainers = map[*regex.Regexp]*regex.Explainer{}
	if err := c.Report.Err(); err != nil {
		return nil, err
	}
	e.deadLetterTarget = newDeadLetterTarget(deadLetterMemory)
	e.current.Store(r.pipeline)
	e.observers.add(r)
	for i, folder := range (state.Root{}).Assign(r.pipeline.owners()) {
		r.pipeline.nodes[i].home = &home{Folder: folder} // without its lock, nothing uses the folder
	}
	for _, n := range r.pipeline.nodes {
		if err := r.cast(n); err != nil {
			return nil, fmt.Errorf("%s: the %s %s cannot start: %w", n.section.Pos, n.owner.Type, n.kind, err)
		}
	}
	return r, nil
}

// cast readies a filter or an output for its part, or gives that to a stand-in.
func (r *Rehearsal) cast(n *node) error {
	_, opens := n.plugin.(plugin.Opener)
	rehearser, rehearses := n.plugin.(plugin.Rehearser)
	switch {
	case n.kind != plugin.KindFilter && n.kind != plugin.KindOutput:
		return nil
	case n.target != nil:
		_, r.untried[n] = n.plugin.(plugin.Rerouter)
		n.direct, n.target = true, &buffer.Target{Output: r.standInFor(n.target.Output)}
		return nil
	case rehearses:
		end, err := rehearser.Rehearse()
		if end != nil {
			r.ends[n] = end
		}
		return err
	case opens || n.isRunner():
		n.plugin, r.untried[n] = idle{}, true
	}
	return nil
}

// idle is a filter that changes nothing, and an output that does nothing.
type idle struct{}

func (idle) Filter(plugin.Flow, *event.Batch) {}
func (idle) Output(plugin.Flow, *event.Batch) {}

// A standIn formats events as an output would, and notes the result.
type standIn struct {
	plugin.BufferedOutput
	rehearsal *Rehearsal
	formats   bool
}

func (r *Rehearsal) standInFor(out plugin.BufferedOutput) plugin.BufferedOutput {
	_, asksServer := out.(plugin.Negotiator)
	return standIn{out, r, out.Buffering().Traits.Formatted && !asksServer}
}

func (s standIn) Write(context.Context, plugin.Chunk) error { return nil }

func (s standIn) Encode(w *plugin.Encoder, e *event.Event) error {
	r, start := s.rehearsal, len(w.Bytes)
	turn := &r.turns[r.encoding]
	r.encoding++
	if s.formats {
		if err := s.BufferedOutput.Encode(w, e); err != nil {
			return err
		}
	}
	turn.Final, turn.Formatted = true, slices.Clone(w.Bytes[start:])
	return nil
}

func (r *Rehearsal) observe(n *node, step Step, events []event.Event, reason error) {
	if step == Dropped && r.ends[n] != nil {
		step = Held // it has become part of another
	}
	r.encoding = len(r.turns)
	for i := range events {
		t := Turn{Sighting: sight(n.describe(), step, events[i], reason), Untried: r.untried[n]}
		for _, sink := range where(n.stores, func(inner *node) bool { return inner.dispatched && step == Received }) {
			t.Sinks = append(t.Sinks, sink.describe())
		}
		if errors.Is(reason, plugin.ErrNoMatch) || reason != nil && n.kind == plugin.KindInput {
			r.explain(&t, n, events[i])
		}
		r.turns = append(r.turns, t)
	}
}

// explain finds the text that n's parser failed on, and where its patterns stopped.
func (r *Rehearsal) explain(t *Turn, n *node, e event.Event) {
	field := event.UnparsedKey.String()
	if n.kind == plugin.KindFilter {
		field = firstOf(n.section, "key_name")
	}
	path, err := event.ParsePath(field)
	text, _ := e.Get(path)
	if err != nil || text.Kind() != event.KindString {
		return
	}
	t.Unparsed = append([]byte{}, text.Bytes()...)
	if parser, ok := n.parser.(plugin.PatternParser); ok {
		for _, pattern := range parser.Patterns(t.Unparsed) {
			if r.explainers[pattern] == nil {
				r.explainers[pattern] = regex.NewExplainer(pattern)
			}
			if mismatch, ok := r.explainers[pattern].Explain(t.Unparsed); ok {
				t.Mismatches = append(t.Mismatches, mismatch)
			}
		}
	}
}

// play takes one event from a node into a label.
func (r *Rehearsal) play(from emitter, sample *event.Event) []Turn {
	from.Stream().Emit(plugin.Ack{Source: plugin.Unrepeatable}, func(b *event.Batch, _ func()) {
		b.Tag = sample.Tag
		b.Add(sample.Time, sample.Record().Clone(b.Arena)).Fail(sample.Err())
	})
	return r.takeTurns()
}

func (r *Rehearsal) takeTurns() (turns []Turn) {
	turns, r.turns = r.turns, nil
	return turns
}

// End makes the plugins hand over the events that they hold, and returns what became of those.
func (r *Rehearsal) End() (traces []Trace) {
	for _, n := range r.pipeline.nodes {
		if end := r.ends[n]; end != nil {
			end(emitter{node: n, label: n.emitsTo})
		}
		if turns := r.takeTurns(); turns != nil {
			traces = append(traces, Trace{Turns: turns})
		}
	}
	for _, n := range r.pipeline.nodes {
		_ = n.home.close(context.Background()) // it can only complain of dead letters that are lost, as they should be
	}
	return traces
}
