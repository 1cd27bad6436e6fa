package engine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/plugin"
)

// A Graph is the plugins of a pipeline, and the ways that events can take between them.
type Graph struct {
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

// A Node describes a plugin.
type Node struct {
	ID      string       `json:"id"`              // that of its plugin.Status
	Named   bool         `json:"named,omitempty"` // the id is an @id
	Kind    plugin.Kind  `json:"kind"`            // empty for the router, which keeps the events that no <match> takes
	Type    string       `json:"type"`
	Label   plugin.Label `json:"label,omitempty"`   // that it stands in
	Section string       `json:"section,omitempty"` // its opening tag, in a file of Fluentd
	Place   string       `json:"place,omitempty"`   // its file and line
}

// An Edge leads from one node to the next, by their ids. Failed events, which go from any node to @ERROR, have none.
type Edge struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Secondary bool   `json:"secondary,omitempty"` // it carries only what From has given up on
}

// Graph describes the pipeline in force.
func (e *Engine) Graph() Graph {
	p := e.current.Load()
	links := p.survey().links
	g := Graph{Edges: []Edge{}}
	for _, n := range p.nodes {
		g.Nodes = append(g.Nodes, n.describe())
		for _, inner := range n.stores {
			if !slices.Contains(links, link{n, inner}) { // no source reaches n
				links = append(links, link{n, inner})
			}
		}
		if secondary := p.secondaryOf(n); secondary != nil {
			links = append(links, link{n, secondary})
		}
	}
	for _, l := range links {
		g.Edges = append(g.Edges, Edge{l.from.name(), l.to.name(), l.to.isSecondary})
	}
	return g
}

func (p *pipeline) secondaryOf(primary *node) *node {
	for _, n := range p.nodes {
		if n.isSecondary && primary.policy != nil && primary.policy.Secondary == n.target {
			return n
		}
	}
	return nil
}

// name returns the node's @id, or else a name that lasts through restarts.
func (n *node) name() string {
	if n.home == nil { // it has not been started
		return n.owner.ID
	}
	return cmp.Or(n.owner.ID, filepath.Base(n.home.Path))
}

func (n *node) describe() Node {
	d := Node{ID: n.name(), Named: n.owner.ID != "", Kind: n.kind, Type: n.owner.Type, Label: n.label}
	if n.section != nil {
		d.Place = n.section.Pos.String()
	}
	if n.section != nil && !n.isFlume() {
		d.Section = n.section.String()
	}
	return d
}

// Title names the node for people: by its type and @id, or as a Flume component.
func (d Node) Title() string {
	kind, isFlume := strings.CutPrefix(d.Type, "flume_")
	switch {
	case isFlume:
		return kind + " " + strings.Replace(d.ID, "-", " ", 1)
	case !d.Named:
		return d.Type
	}
	return d.Type + " " + d.ID
}

// IsCalled reports whether name is the node's id or type, or for a Flume component its name or type in the agent's file.
func (d Node) IsCalled(name string) bool {
	kind, isFlume := strings.CutPrefix(d.Type, "flume_")
	_, component, _ := strings.Cut(d.ID, "-")
	return name == d.ID || name == d.Type || isFlume && (name == component || strings.EqualFold(name, kind))
}
