package engine

import (
	"cmp"
	"path/filepath"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// Status describes the plugins in force.
func (e *Engine) Status() (all []plugin.Status) {
	p := e.current.Load()
	for _, n := range p.nodes {
		h := n.home
		s := plugin.Status{
			ID: cmp.Or(n.owner.ID, filepath.Base(h.Path)), Kind: n.kind, Type: n.owner.Type,
			Emitted: h.emitted.Load(), Received: h.received.Load(), Delivered: h.written.Load(),
			Filtered: h.filtered.Load(), Failed: h.failed.Load(), Dropped: h.dropped.Load(),
		}
		s.Takes = func(tag string) bool { return p.label(0, plugin.RootLabel).routeOf(new(event.Arena), tag).output == n }
		if n.section != nil {
			for _, param := range n.section.Params {
				s.Params = append(s.Params, plugin.Pair{Name: param.Name, Value: param.Shown()})
			}
		}
		if dead := h.dead.Load(); dead != nil {
			s.DeadLetters, s.DeadLettersEvicted = dead.Accepted.Load(), dead.Dropped.Load()
		}
		if n.dispatched {
			s.Received = n.target.Written.Load() // the dispatcher counts them as delivered
		}
		if n.buffer != nil {
			status := n.buffer.Status()
			s.Buffer, s.Delivered, s.Dropped = &status, n.buffer.Delivered.Load(), s.Dropped+n.buffer.Dropped.Load()
		}
		all = append(all, s)
	}
	return all
}
