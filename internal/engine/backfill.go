package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/plugin"
)

// A Backfill reads files through the sources of a plan that has been set aside.
type Backfill struct {
	sources []*node
	readers map[*node]plugin.Backfiller
}

// SetAside makes the plan safe to start beside a collector with the same configuration.
// It then runs no source, and keeps all its state, buffers included, in a scope with the given name.
func (p Plan) SetAside(name string) *Backfill {
	b := &Backfill{readers: map[*node]plugin.Backfiller{}}
	p.config.aside, p.pipeline.system.RootDir = name, ""
	for _, n := range p.pipeline.nodes {
		if reader, ok := n.plugin.(plugin.Backfiller); ok {
			b.sources = append(b.sources, n)
			b.readers[n] = reader
		}
		if n.kind == plugin.KindInput {
			n.plugin = nil
		}
		if n.policy != nil {
			// Files are read faster than any server takes them, which is no reason to lose events.
			n.policy.Path = ""
			n.policy.Traits.FluentdPath = ""
			n.policy.OverflowAction = "block"
		}
	}
	return b
}

// A Reading is a source with the path under which it reads a file.
type Reading struct {
	path   string
	node   *node
	reader plugin.Backfiller
}

// Choose finds the source for a file, by its name if that is not empty. The paths are the file's, and then those that it may
// have had before a rotation. It is read under the first that a source follows, so that tags and path keys come out as they would have.
func (b *Backfill) Choose(name string, paths []string) (Reading, error) {
	if len(b.sources) == 0 {
		return Reading{}, errors.New("the configuration has no source that reads files, such as tail or TAILDIR")
	}
	for _, path := range paths {
		following := where(b.sources, func(n *node) bool { return (name == "" || n.isCalled(name)) && b.readers[n].Follows(path) })
		if len(following) > 0 {
			n, err := oneSource(following, name)
			return Reading{path, n, b.readers[n]}, err
		}
	}
	n, err := oneSource(b.sources, name)
	return Reading{paths[0], n, b.readers[n]}, err
}

// Read returns once all of content has been routed, or ctx ends. The plan must have been started.
func (r Reading) Read(ctx context.Context, content io.Reader) error {
	defer context.AfterFunc(ctx, func() {
		r.node.stopping.Store(true) // so that it waits for no full buffer
		r.node.engine.nudge()
	})()
	return r.reader.Backfill(ctx, emitter{node: r.node, label: r.node.emitsTo}, r.path, content)
}

// RemoveAside deletes the state of a plan that was set aside and has stopped, but for its dead letters.
// It returns those, under the names that the configuration itself has for them.
func (e *Engine) RemoveAside() (kept []Shelf) {
	if e.config.aside == "" || !e.hasRoot {
		return nil
	}
	for _, folder := range e.root.Folders() {
		if filepath.Dir(folder.Path) == e.root.Scope() {
			// What cannot be removed is only untidy.
			_ = os.RemoveAll(filepath.Join(folder.Path, state.Buffer))
			_ = os.RemoveAll(filepath.Join(folder.Path, state.Own))
			folder.RemoveIfEmpty()
		}
	}
	_ = os.Remove(e.root.Scope())
	for _, shelf := range shelvesIn(e.root) {
		shelf.Foreign = true
		if filepath.Dir(shelf.Path) == e.root.Scope() {
			kept = append(kept, shelf)
		}
	}
	return kept
}
