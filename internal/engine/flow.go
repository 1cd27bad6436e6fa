package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/plugin"
)

// A flow takes the events of one producer through the routes and into the buffers. It is a [plugin.Flow].
type flow struct {
	origin   emitter
	pipeline *pipeline
	receipt  *buffer.Receipt // what buffers hold: whole, or after WhenSafe a part of it
	whole    *buffer.Receipt
	watches  []*buffer.Receipt // of the filters that the events at hand have passed
	previous turn              // of the stream's last batch, until that has been waited for
	rejected bool              // the events come out of a buffer
	ownLog   bool              // the events are runnel's log lines, which may neither wait nor cause more

	deadLetters int64 // how many it has made
	observers   *[]observer

	place
	batch *event.Batch
	views []*event.Batch // what plugins see of the batch: one for each that is being called
	depth int
	loads []pendingLoad
	pass  func() // f.passBatch, made once
}

// A place is where on their way the events at hand are.
type place struct {
	label    *label
	node     *node
	filters  int // how many they have passed in this label
	hops     int
	viaError bool
	optional bool // see RouteIfRoom
}

type pendingLoad struct {
	buffer *buffer.Buffer
	load   *buffer.Load
}

const (
	// largestLoad bounds what a flow encodes before it lets the buffer have it.
	largestLoad = 1 << 20
	// cachedLoad is what it hands over if that takes no wait and causes no sync, while the bytes are in the processor's cache.
	cachedLoad = 64 << 10
)

var flows = sync.Pool{New: func() any {
	f := &flow{batch: event.NewBatch()}
	f.pass = f.passBatch
	return f
}}

func (e *Engine) newFlow(origin emitter, ack plugin.Ack) *flow {
	f := flows.Get().(*flow)
	f.origin, f.pipeline, f.receipt = origin, e.enter(origin.node), buffer.NewReceipt(ack)
	f.place = place{label: f.pipeline.label(origin.node.system.WorkerID, origin.label), node: origin.node}
	f.whole, f.observers = f.receipt, e.observers.list.Load()
	f.viaError = origin.label == plugin.ErrorLabel
	return f
}

func (f *flow) run(produce plugin.Producer) {
	f.produce(produce)
	f.passBatch()
	f.finish()
}

func (f *flow) produce(produce plugin.Producer) {
	defer func() {
		if crash := recover(); crash != nil {
			f.receipt.Fail(f.origin.node.crashed(crash))
			f.batch.Reset()
		}
	}()
	produce(f.batch, f.pass)
}

func (n *node) crashed(crash any) error {
	err := fmt.Errorf("the plugin crashed: %v", crash)
	n.log.Error("the plugin crashed, which is a bug in runnel", "error", fmt.Errorf("%v\n%s", crash, debug.Stack()))
	return err
}

func (f *flow) passBatch() {
	b, source := f.batch, f.origin.node
	if len(b.Events) > 0 {
		for i := range b.Events {
			if b.Events[i].Time == event.NoTime {
				b.Events[i].Time = b.Now()
			}
		}
		source.home.emitted.Add(int64(len(b.Events)))
		events := f.sift(source, b.Events)
		f.show(source, Emitted, events)
		f.dispatch(events, f.origin.onward)
	}
	b.Reset()
}

// finish puts the encoded events in their buffers, and ends the flow.
func (f *flow) finish() {
	f.commit()
	f.pipeline.flows.Add(-1)
	receipt := f.receipt
	f.batch.Reset()
	f.batch.Tag = ""
	*f = flow{batch: f.batch, views: f.views, loads: f.loads, pass: f.pass}
	flows.Put(f)
	receipt.Release(nil)
}

func (f *flow) commit() {
	f.InOrder()
	for _, p := range f.loads {
		p.buffer.Append(p.load, f.receipt, f)
	}
	clear(f.loads)
	f.loads = f.loads[:0]
}

// hasTurn reports whether the stream's earlier batches have finished.
func (f *flow) hasTurn() bool {
	select {
	case <-f.previous:
		return true
	default:
		return f.previous == nil
	}
}

// dispatch sends each run of events with one tag, or one straight way into a buffer, down its route in the current label.
func (f *flow) dispatch(events []event.Event, onward bool) {
	a, mixed := f.batch.Arena, sameTag(events) < len(events)
	if mixed {
		events = f.label.groupByTag(a, events)
	}
	for len(events) > 0 {
		r, n, skip := f.label.routeOf(a, events[0].Tag), len(events), 0
		if mixed {
			n = f.label.sameWay(a, r, events)
		}
		if onward {
			skip = slices.Index(r.filters, f.origin.node) + 1
		}
		upstream := len(f.watches)
		f.follow(r, skip, events[:n:n])
		events, f.watches = events[n:], f.watches[:upstream]
	}
}

// follow takes events along a route, leaving out its first filters.
func (f *flow) follow(r *route, skip int, events []event.Event) {
	for f.filters = skip; f.filters < len(r.filters); f.filters++ {
		n := r.filters[f.filters]
		events = f.sift(n, f.call(n, events))
		if len(events) == 0 {
			return
		}
		f.show(n, Passed, events)
	}
	if r.output != nil {
		f.deliver(r.output, events)
		return
	}
	for i := range events {
		f.showOne(f.pipeline.unmatched, Failed, &events[i], errUnmatched)
		f.deadLetter(f.pipeline.unmatched, &events[i], errUnmatched)
	}
}

var errUnmatched = errors.New("no patterns matched")

func (f *flow) deliver(output *node, events []event.Event) {
	if f.offer(output, events) {
		f.sift(output, events)
	}
}

// offer gives events to an output. It reports whether any may be marked as failed or dropped.
func (f *flow) offer(n *node, events []event.Event) bool {
	f.show(n, Received, events)
	n.home.batches.Add(1)
	if n.target == nil {
		f.call(n, events)
		return true
	}
	n.home.received.Add(int64(len(events)))
	if n.direct {
		f.InOrder()
		n.home.written.Add(int64(len(events) - n.target.WriteNow(context.Background(), events)))
		return true
	}
	if f.optional {
		f.InOrder()
		if lost := len(events) - n.buffer.AppendIfRoom(n.target, events); lost > 0 {
			n.CountDropped(lost)
			n.log.Warn("the buffer is full, so events for which it is optional are dropped", "events", lost)
		}
		return true
	}
	load := f.loadFor(n.buffer, n.target)
	if f.ownLog && n.buffer.IsFull() || n.policy.OverflowAction == "throw_exception" && n.buffer.Refuses(f.Source(), load.Size()) {
		for i := range events {
			events[i].Fail(buffer.ErrFull)
		}
		return true
	}
	failed := load.Encode(events, f.viaError)
	if size := load.Size(); size > largestLoad || size > cachedLoad && f.Source() == plugin.Rereadable && f.hasTurn() {
		f.commit()
	}
	return failed > 0
}

func (f *flow) loadFor(b *buffer.Buffer, t *buffer.Target) *buffer.Load {
	for _, p := range f.loads {
		if p.buffer == b {
			return p.load
		}
	}
	load := t.NewLoad()
	f.loads = append(f.loads, pendingLoad{b, load})
	return load
}

// call runs a filter or a plugin.Output, and returns the events as it left them.
func (f *flow) call(n *node, events []event.Event) (result []event.Event) {
	if f.depth == len(f.views) {
		f.views = append(f.views, new(event.Batch))
	}
	view, before, depth := f.views[f.depth], f.place, f.depth
	*view = event.Batch{Arena: f.batch.Arena, Events: events, Tag: events[0].Tag}
	f.node, f.depth = n, depth+1
	n.home.received.Add(int64(len(events)))
	defer func() {
		if crash := recover(); crash != nil {
			err := n.crashed(crash)
			for i := range events {
				events[i].Fail(err)
			}
			result = events
		}
		f.place, f.depth = before, depth
	}()
	if n.kind == plugin.KindFilter {
		n.plugin.(plugin.Filter).Filter(f, view)
	} else {
		n.plugin.(plugin.Output).Output(f, view)
	}
	return view.Events
}

// sift settles the events that n has marked, and returns the rest.
func (f *flow) sift(n *node, events []event.Event) []event.Event {
	kept, dropped := 0, 0
	for i := range events {
		switch e := &events[i]; {
		case e.Err() == nil:
			if kept != i {
				events[kept] = *e
			}
			kept++
		case errors.Is(e.Err(), event.ErrDropped):
			dropped++
			f.show(n, Dropped, events[i:i+1])
		default:
			f.fail(n, e, e.Err())
		}
	}
	if dropped > 0 {
		n.home.filtered.Add(int64(dropped))
	}
	return events[:kept:kept]
}

// fail sends a copy of an event that n failed on to @ERROR, or else to n's dead letters.
func (f *flow) fail(n *node, e *event.Event, reason error) {
	n.home.failed.Add(1)
	f.showOne(n, Failed, e, reason)
	switch {
	case n.kind != plugin.KindInput && !errors.Is(reason, plugin.ErrKeep) && f.sendToError(e):
	case f.Source() == plugin.Waiting && !f.rejected && errors.Is(reason, buffer.ErrFull):
		f.receipt.Fail(reason) // the sender still has the event
	default:
		f.deadLetter(n, e, reason)
	}
}

// sendToError routes a copy of e through @ERROR, and reports whether it could.
func (f *flow) sendToError(e *event.Event) bool {
	errorLabel := f.pipeline.workers[f.label.worker][plugin.ErrorLabel]
	if errorLabel == nil || f.viaError || f.ownLog {
		return false
	}
	failed := append(f.batch.Arena.Events(1), e.Share())
	failed[0].Fail(nil)
	before := f.place
	f.label, f.viaError = errorLabel, true
	f.dispatch(failed, false)
	f.place = before
	return true
}

func (f *flow) Rejected() bool { return f.rejected }

func (f *flow) Stopping() bool {
	return f.ownLog || f.pipeline.retired.Load() || f.origin.node.stopping.Load()
}

// reject is a buffer's way back into the router.
func (n *node) reject(b *event.Batch, final bool, done func(error)) {
	f := n.engine.newFlow(emitter{node: n, label: n.label}, plugin.Ack{Source: plugin.Waiting, Done: done})
	f.rejected, f.viaError = true, final
	f.sift(n, b.Events)
	f.finish()
}
