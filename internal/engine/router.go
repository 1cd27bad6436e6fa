package engine

import (
	"slices"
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

// sameTag counts the leading events that have one tag.
func sameTag(events []event.Event) int {
	for i := 1; i < len(events); i++ {
		if events[i].Tag != events[0].Tag {
			return i
		}
	}
	return len(events)
}

// sameWay counts the leading events that can go together along r, the route of the first.
func (l *label) sameWay(a *event.Arena, r *route, events []event.Event) int {
	n := sameTag(events)
	for r.takesAnyTag() && n < len(events) && l.routeOf(a, events[n].Tag).joins(r) {
		n += sameTag(events[n:])
	}
	return n
}

// separatesTags reports whether r ends in a chunk for each tag, where the order among tags does not show.
func (r *route) separatesTags() bool {
	return r.output != nil && r.output.policy != nil && r.output.policy.ByTag
}

// groupByTag brings each tag's events together, if a few tags alternate, as those of syslog do, and only the order within each counts.
// Filters, encoders and buffers then do their work on a tag once for many events. It may return events as they are.
func (l *label) groupByTag(a *event.Arena, events []event.Event) []event.Event {
	const mostTags = 24
	var starts [mostTags + 1]int
	tags, groups := make([]string, 0, mostTags), a.Alloc(len(events))
	for i := range events {
		group := slices.Index(tags, events[i].Tag)
		if group < 0 {
			if len(tags) == mostTags || !l.routeOf(a, events[i].Tag).separatesTags() {
				return events
			}
			group = len(tags)
			tags = append(tags, events[i].Tag)
		}
		groups[i] = byte(group)
		starts[group+1]++
	}
	for group := range tags {
		starts[group+1] += starts[group]
	}
	grouped := a.Events(len(events))[:len(events)]
	for i, group := range groups {
		grouped[starts[group]] = events[i]
		starts[group]++
	}
	return grouped
}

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
