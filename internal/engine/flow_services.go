package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/plugin"
)

// This file is what plugins may ask of a flow, and of the outputs within them.

var errLoop = fmt.Errorf("the event has been routed %d times, so its route is a loop", plugin.MaxHops)

func (f *flow) Route(name plugin.Label, events []event.Event) {
	before := f.place
	if name == "" {
		name = f.node.emitsTo
	}
	f.hops++
	if f.hops > plugin.MaxHops {
		for i := range events {
			f.showOne(f.node, Failed, &events[i], errLoop)
			f.deadLetter(f.node, &events[i], errLoop)
		}
	} else {
		// The router compacts and marks what it is given, and the plugin's caller looks at these again.
		own := append(f.batch.Arena.Events(len(events)), events...)
		f.label, f.viaError = f.pipeline.label(f.label.worker, name), f.viaError || name == plugin.ErrorLabel
		f.dispatch(own, false)
	}
	f.place = before
}

func (f *flow) RouteIfRoom(name plugin.Label, events []event.Event) {
	before := f.optional
	f.optional = true
	f.Route(name, events)
	f.optional = before
}

func (f *flow) Reject(e *event.Event, reason error) {
	f.showOne(f.node, Warned, e, reason)
	f.node.home.failed.Add(1)
	if !f.sendToError(e) {
		f.node.log.Debug("an event goes on in spite of an error", "tag", e.Tag, "error", reason)
	}
}

func (f *flow) Source() plugin.Source { return f.receipt.Source() }

func (f *flow) InOrder() {
	if f.previous != nil {
		<-f.previous
		f.previous = nil
	}
}

func (f *flow) Hold() (release func(error)) {
	held := append(slices.Clone(f.watches), f.whole)
	for _, r := range held {
		r.Hold()
	}
	return func(err error) {
		for _, r := range held {
			r.Release(err)
		}
	}
}

// WhenSafe keeps its receipt apart from the whole. Otherwise, while a filter
// always has some event open, each batch would wait for the next without end.
func (f *flow) WhenSafe(done func(error)) {
	watch, outer := buffer.NewReceipt(plugin.Ack{Done: done}), f.receipt
	f.watches = append(f.watches, watch)
	f.receipt = buffer.NewReceipt(plugin.Ack{Source: outer.Source(), Done: func(err error) {
		watch.Release(err)
		outer.Release(err)
	}})
}

// A store is an output within another.
type store struct{ *node }

func (s store) Offer(from plugin.Flow, events []event.Event) (failures []error) {
	f := from.(*flow)
	if len(events) == 0 {
		return nil
	}
	shared := f.batch.Arena.Events(len(events))
	for i := range events {
		shared = append(shared, events[i].Share())
	}
	if !f.offer(s.node, shared) {
		return nil
	}
	for i := range shared {
		if err := shared[i].Err(); errors.Is(err, event.ErrDropped) {
			s.home.filtered.Add(1)
			f.show(s.node, Dropped, shared[i:i+1])
		} else if err != nil {
			failures = append(failures, make([]error, len(events)-len(failures))...)
			failures[i] = err
		}
	}
	return failures
}

func (s store) Reject(f plugin.Flow, e *event.Event, reason error) { f.(*flow).fail(s.node, e, reason) }
