package engine

import (
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/plugin"
)

// Status describes the plugins in force.
func (e *Engine) Status() (all []plugin.Status) {
	p := e.current.Load()
	for _, n := range p.nodes {
		s := n.status()
		s.Takes = func(tag string) bool { return p.label(0, plugin.RootLabel).routeOf(new(event.Arena), tag).output == n }
		all = append(all, s)
	}
	return all
}

func (n *node) status() plugin.Status {
	h := n.home
	s := plugin.Status{
		ID: n.name(), Kind: n.kind, Type: n.owner.Type, Plugin: n.plugin,
		Emitted: h.emitted.Load(), Received: h.received.Load(), Batches: h.batches.Load(), Delivered: h.written.Load(),
		Filtered: h.filtered.Load(), Failed: h.failed.Load(), Dropped: h.dropped.Load(),
	}
	if n.section != nil {
		for _, param := range n.section.Params {
			s.Params = append(s.Params, plugin.Pair{Name: param.Name, Value: param.Shown()})
		}
	}
	if dead := h.dead.Load(); dead != nil {
		s.DeadLetters, s.DeadLettersEvicted = dead.Accepted.Load(), dead.Dropped.Load()
		s.HoldsDeadLetters = !dead.Status().Empty()
	} else if dir := h.dir(state.DeadLetters); dir != "" {
		s.HoldsDeadLetters = buffer.HasChunks(dir)
	}
	if n.dispatched || n.isSecondary {
		s.Received = n.target.Written.Load() // the buffer's owner counts them as delivered
	}
	if n.buffer != nil {
		status := n.buffer.Status()
		s.Buffer, s.Delivered, s.Dropped = &status, n.buffer.Delivered.Load(), s.Dropped+n.buffer.Dropped.Load()
	}
	if measurer, ok := n.plugin.(plugin.Measurer); ok {
		s.Measures = measurer.Measures()
	}
	n.describeTroubles(&s)
	return s
}

// DeadLetterShelves lists the dead letters that this configuration has on disk.
func (e *Engine) DeadLetterShelves() []Shelf {
	return slices.DeleteFunc(shelvesIn(e.root), func(s Shelf) bool { return !s.Dead || s.Foreign })
}
