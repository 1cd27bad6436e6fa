package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/lib/tagpattern"
)

// A Tap is a window on a running pipeline. It holds a bounded number of sightings, and misses the rest.
type Tap struct {
	engine  *Engine
	pattern tagpattern.Pattern
	points  []tapPoint

	queue  chan Sighting
	bytes  atomic.Int64 // in the queue
	missed atomic.Int64
}

// A tapPoint chooses the steps to show. It goes by names, which outlast a reload.
type tapPoint func(n *node, step Step) bool

// What a tap holds between two calls of Take. One event may exceed the bytes.
const (
	tapEvents = 1000
	tapBytes  = 4 << 20
)

// TapStages are the words that choose a kind of step for a tap.
var TapStages = []string{"sources", "filters", "outputs", "errors", "dropped", "all"}

func stagePoint(stage string) tapPoint {
	return map[string]tapPoint{
		"sources": func(_ *node, step Step) bool { return step == Emitted },
		"filters": func(_ *node, step Step) bool { return step == Passed },
		"outputs": func(n *node, step Step) bool { return step == Received && n.target != nil },
		"errors":  func(_ *node, step Step) bool { return step == Failed || step == Warned },
		"dropped": func(_ *node, step Step) bool { return step == Dropped },
		"all":     func(*node, Step) bool { return true },
	}[stage]
}

// Tap starts to copy the events whose tags match a pattern. Each of at is a node's id, a plugin's
// type or one of [TapStages]; with none, they are outputs and errors. The tap must be closed.
func (e *Engine) Tap(pattern string, at []string) (t *Tap, err error) {
	t = &Tap{engine: e, queue: make(chan Sighting, tapEvents)}
	if t.pattern, err = tagpattern.Compile(pattern); err != nil {
		return nil, err
	}
	if len(at) == 0 {
		at = []string{"outputs", "errors"}
	}
	for _, name := range at {
		point, err := e.current.Load().tapPoint(name)
		if err != nil {
			return nil, err
		}
		t.points = append(t.points, point)
	}
	e.observers.add(t)
	return t, nil
}

func (p *pipeline) tapPoint(name string) (tapPoint, error) {
	chosen := where(p.nodes, func(n *node) bool { return n.name() == name })
	if stage := stagePoint(name); chosen == nil && stage != nil {
		return stage, nil
	}
	if chosen == nil {
		chosen = where(p.nodes, func(n *node) bool { return n.describe().IsCalled(name) })
	}
	var names []string
	for _, n := range chosen {
		// A sink takes whole chunks from its channel, so its events are seen as they enter that.
		for _, feeder := range p.nodes {
			if n.dispatched && slices.Contains(feeder.stores, n) {
				n = feeder
			}
		}
		if !n.isSecondary {
			names = append(names, n.name())
		}
	}
	switch {
	case chosen == nil:
		known := slices.Clone(TapStages)
		for _, n := range p.nodes {
			known = append(known, n.name())
		}
		return nil, fmt.Errorf("there is no step %q; %s", name, cmp.Or(suggest.Hint(name, known), "the steps are "+strings.Join(known, ", ")))
	case names == nil:
		return nil, fmt.Errorf("%s is a <secondary>, which takes whole chunks; tap its primary output", name)
	}
	return func(n *node, _ Step) bool { return slices.Contains(names, n.name()) }, nil
}

func (t *Tap) observe(n *node, step Step, events []event.Event, reason error) {
	if !slices.ContainsFunc(t.points, func(shows tapPoint) bool { return shows(n, step) }) {
		return
	}
	var at Node
	missed, matches := int64(0), false
	for i := range events {
		if i == 0 || events[i].Tag != events[i-1].Tag {
			matches = t.pattern.Matches(events[i].Tag)
		}
		switch {
		case !matches:
		case missed > 0 || len(t.queue) == tapEvents || t.bytes.Load() >= tapBytes:
			missed++
		default:
			if at.ID == "" {
				at = n.describe()
			}
			s := sight(at, step, events[i], reason)
			select {
			case t.queue <- s:
				t.bytes.Add(int64(len(s.Record)))
			default:
				missed++
			}
		}
	}
	t.missed.Add(missed)
}

// Take returns what the tap holds, and how many events it has missed since the last call.
// How often it is called bounds what the tap costs the pipeline.
func (t *Tap) Take() (seen []Sighting, missed int64) {
	missed = t.missed.Swap(0)
	for range len(t.queue) {
		s := <-t.queue
		t.bytes.Add(-int64(len(s.Record)))
		seen = append(seen, s)
	}
	return seen, missed
}

// Close ends the tap.
func (t *Tap) Close() { t.engine.observers.remove(t) }
