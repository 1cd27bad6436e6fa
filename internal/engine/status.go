package engine

import (
	"cmp"
	"path/filepath"

	"github.com/runnel-log/runnel/plugin"
)

// Status describes the plugins in force.
func (e *Engine) Status() (all []plugin.Status) {
	for _, n := range e.current.Load().nodes {
		h := n.home
		s := plugin.Status{
			ID: cmp.Or(n.owner.ID, filepath.Base(h.Path)), Kind: n.kind, Type: n.owner.Type,
			Emitted: h.emitted.Load(), Received: h.received.Load(), Delivered: h.written.Load(),
			Filtered: h.filtered.Load(), Failed: h.failed.Load(), Dropped: h.dropped.Load(),
		}
		if n.section != nil {
			for _, p := range n.section.Params {
				s.Params = append(s.Params, plugin.Pair{Name: p.Name, Value: p.Shown()})
			}
		}
		if dead := h.dead.Load(); dead != nil {
			s.DeadLetters, s.DeadLettersEvicted = dead.Accepted.Load(), dead.Dropped.Load()
		}
		if n.buffer != nil {
			status := n.buffer.Status()
			s.Buffer, s.Delivered, s.Dropped = &status, n.buffer.Delivered.Load(), s.Dropped+n.buffer.Dropped.Load()
		}
		all = append(all, s)
	}
	return all
}
