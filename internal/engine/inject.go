package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/plugin"
)

// isCalled reports whether name is a source's @id, its name in a Flume agent or in a status, its type or its tag.
func (n *node) isCalled(name string) bool {
	return slices.Contains([]string{firstOf(n.section, "tag"), n.section.Pos.String()}, name) || n.describe().IsCalled(name)
}

// oneSource returns the only one of sources that has a name, or any name if that is empty.
func oneSource(sources []*node, name string) (*node, error) {
	called := where(sources, func(n *node) bool { return name == "" || n.isCalled(name) })
	problem := "several sources could be meant"
	switch len(called) {
	case 1:
		return called[0], nil
	case 0:
		called, problem = sources, fmt.Sprintf("there is no source %q that will do", name)
	}
	for _, n := range called {
		name := cmp.Or(strings.TrimPrefix(n.owner.ID, "source-"), n.section.Pos.String())
		problem += fmt.Sprintf("\n  --source %-24s %s %s", name, strings.TrimPrefix(n.owner.Type, "flume_"), n.owner.Pattern)
	}
	return nil, fmt.Errorf("%s", problem)
}

// An Entrance leads into the pipeline where a source's events do.
type Entrance struct {
	// Tag is the source's own, or "" if it has none that is the same for all its events.
	Tag  string
	node *node
}

// Entrance finds a running source by name.
func (e *Engine) Entrance(source string) (Entrance, error) {
	n, err := oneSource(ofKind(e.current.Load().nodes, plugin.KindInput), source)
	if err != nil {
		return Entrance{}, err
	}
	if tag := firstOf(n.section, "tag"); !strings.ContainsAny(tag, "*$") {
		return Entrance{tag, n}, nil
	}
	return Entrance{node: n}, nil
}

// Emit returns once the events are safe.
func (in Entrance) Emit(ctx context.Context, produce plugin.Producer) error {
	safe := make(chan error, 1)
	emitter{node: in.node, label: in.node.emitsTo}.Stream().Emit(plugin.Ack{Source: plugin.Waiting, Done: func(err error) { safe <- err }}, produce)
	select {
	case err := <-safe:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
