package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/runnel-log/runnel/event"
)

// A Step is what has just become of an event at a node.
type Step string

// The steps.
const (
	Emitted  Step = "emitted"  // a source has brought it in, or a plugin that held it has let it go
	Passed   Step = "passed"   // a filter is done with it
	Received Step = "received" // an output has been given it
	Dropped  Step = "dropped"  // it has been discarded on purpose
	Failed   Step = "failed"   // it goes to @ERROR or the dead letters
	Warned   Step = "warned"   // it goes on, but the plugin could not do its work on it
)

// An observer is shown events on their way. It is called from many goroutines,
// and may neither wait, nor change the events, nor keep them.
type observer interface {
	observe(n *node, step Step, events []event.Event, reason error)
}

// observers is a list that each flow reads once, as it starts.
type observers struct {
	mu   sync.Mutex
	list atomic.Pointer[[]observer] // nil if it is empty
}

func (o *observers) add(added observer) {
	o.change(func(list []observer) []observer { return append(list, added) })
}

func (o *observers) remove(removed observer) {
	o.change(func(list []observer) []observer {
		return slices.DeleteFunc(list, func(other observer) bool { return other == removed })
	})
}

func (o *observers) change(edit func([]observer) []observer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var list []observer
	if old := o.list.Load(); old != nil {
		list = slices.Clone(*old)
	}
	list = edit(list)
	if len(list) == 0 {
		o.list.Store(nil)
	} else {
		o.list.Store(&list)
	}
}

// show is small enough to be inlined, so that without observers it is one test of a pointer.
func (f *flow) show(n *node, step Step, events []event.Event) {
	if f.observers != nil {
		f.showAll(n, step, events, nil)
	}
}

func (f *flow) showOne(n *node, step Step, e *event.Event, reason error) {
	if f.observers != nil {
		f.showAll(n, step, append(f.batch.Arena.Events(1), *e), reason)
	}
}

func (f *flow) showAll(n *node, step Step, events []event.Event, reason error) {
	if len(events) == 0 || n.owner.Type == "" { // runnel's own log is no node of the pipeline
		return
	}
	for _, o := range *f.observers {
		o.observe(n, step, events, reason)
	}
}

// A Sighting is a copy of an event at one step.
type Sighting struct {
	Node   Node
	Step   Step
	Tag    string
	Time   event.Time
	Record []byte // JSON
	Reason string // for Failed and Warned
}

// sight takes e by value, so that decoding its record leaves the pipeline's own packed.
func sight(at Node, step Step, e event.Event, reason error) Sighting {
	s := Sighting{Node: at, Step: step, Tag: e.Tag, Time: e.Time, Record: e.Record().AppendJSON(nil, e.Arena())}
	if reason != nil {
		s.Reason = reason.Error()
	}
	return s
}
