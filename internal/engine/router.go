package engine

import (
	"sync/atomic"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/tagpattern"
	"github.com/runnel-log/runnel/plugin"
)

// A pipeline is one loaded configuration. Its routes never change.
type pipeline struct {
	system    System
	trees     []*config.Section // one for each worker
	workers   []map[plugin.Label]*label
	nodes     []*node // every plugin, inner ones first
	unmatched *node   // keeps the dead letters that no plugin failed on

	flows   atomic.Int32
	retired atomic.Bool
}

// A label is a list of <filter> and <match> sections.
type label struct {
	name   plugin.Label
	worker int
	pos    config.Pos
	rules  []rule
	routes event.Local[map[string]*route]
}

type rule struct {
	pattern tagpattern.Pattern
	node    *node
	shapes  []tagpattern.Shape // of the pattern, for a survey
	shaped  bool               // they are all of it
}

// A route is the way of one tag through a label.
type route struct {
	filters []*node
	output  *node // nil if no <match> takes the tag
}

// takesAnyTag reports whether r leads straight to an encoder. Filters and other outputs get one tag at a time.
func (r *route) takesAnyTag() bool {
	return len(r.filters) == 0 && r.output != nil && r.output.target != nil
}

func (r *route) joins(other *route) bool { return len(r.filters) == 0 && r.output == other.output }

const (
	mostRoutes       = 16 << 10
	longestCachedTag = 1 << 10
)

// routeOf caches in the arena, so that it needs no lock.
func (l *label) routeOf(a *event.Arena, tag string) *route {
	cache := l.routes.In(a)
	if r := (*cache)[tag]; r != nil {
		return r
	}
	r := new(route)
	for _, rule := range l.rules {
		if !rule.pattern.Matches(tag) {
			continue
		}
		if rule.node.kind == plugin.KindOutput {
			r.output = rule.node
			break
		}
		r.filters = append(r.filters, rule.node)
	}
	if *cache == nil || len(*cache) >= mostRoutes {
		*cache = map[string]*route{}
	}
	if len(tag) <= longestCachedTag {
		(*cache)[tag] = r
	}
	return r
}

// label finds a label, and falls back on the top level for one that a reload has removed.
func (p *pipeline) label(worker int, name plugin.Label) *label {
	labels := p.workers[min(worker, len(p.workers)-1)]
	if l := labels[name]; l != nil {
		return l
	}
	return labels[plugin.RootLabel]
}
