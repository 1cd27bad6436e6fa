package engine

import (
	"cmp"
	"slices"

	"github.com/runnel-log/runnel/lib/tagpattern"
	"github.com/runnel-log/runnel/plugin"
)

// A survey follows every tag that a pipeline's sources can give, with no event.
type survey struct {
	pipeline *pipeline
	links    []link
	reached  map[*node]bool
	entered  map[*label]bool
	strays   []sending // that no <match> takes
	loops    []sending // that bring events back to an output which has sent them on

	linked map[link]bool
	done   map[sending]bool
}

// A link is a step that events can take.
type link struct{ from, to *node }

// A sending is events entering a label.
type sending struct {
	from  *node // nil for runnel's log and for failed events
	into  *label
	tags  tagpattern.Shape
	guess bool // the sender does not say what it sends
}

// A trail is the outputs that events have passed.
type trail struct {
	outputs []*node
	certain int // from this one on, all of the events have gone the same way
}

// mostSendings ends the survey of a configuration whose tags multiply without end.
const mostSendings = 20_000

func (p *pipeline) survey() *survey {
	s := &survey{pipeline: p, reached: map[*node]bool{}, entered: map[*label]bool{}, linked: map[link]bool{}, done: map[sending]bool{}}
	for _, n := range ofKind(p.nodes, plugin.KindInput) {
		tags := []string{string(tagpattern.Any)}
		tagger, knows := n.plugin.(plugin.Tagger)
		if knows {
			tags = tagger.Tags()
		}
		for _, tag := range tags {
			s.send(sending{n, p.label(n.system.WorkerID, n.emitsTo), tagpattern.Shape(tag), !knows}, trail{})
		}
	}
	for worker, labels := range p.workers {
		s.send(sending{nil, p.label(worker, plugin.LogLabel), "fluent.*", true}, trail{})
		if l := labels[plugin.ErrorLabel]; l != nil {
			s.send(sending{nil, l, tagpattern.Any, true}, trail{})
		}
	}
	return s
}

func (s *survey) complete() bool { return len(s.done) < mostSendings }

func (s *survey) send(sent sending, past trail) {
	if s.done[sent] || !s.complete() {
		return
	}
	s.done[sent], s.entered[sent.into] = true, true
	taken := false
	for _, tags := range sent.into.divide(sent.tags) {
		for _, example := range tags.Examples() {
			for _, output := range s.route(sent, tags, example, past) {
				taken = true
				onward := trail{append(slices.Clip(past.outputs), output), past.certain}
				if sent.guess || tags != sent.tags || !output.matchesSurely(tags) {
					onward.certain = len(past.outputs)
				}
				if at := slices.Index(past.outputs[onward.certain:], output); at >= 0 {
					s.loops = append(s.loops, sent)
				} else if len(where(past.outputs, func(n *node) bool { return n == output })) < 2 {
					s.leave(output, sent.into.worker, tags, onward)
				}
			}
		}
	}
	if !taken && !sent.guess {
		s.strays = append(s.strays, sent)
	}
}

// divide returns tags, and each part of them that some of the label's rules single out.
func (l *label) divide(tags tagpattern.Shape) []tagpattern.Shape {
	const mostParts = 2000
	parts := []tagpattern.Shape{tags}
	for _, r := range l.rules {
		shapes, _ := tagpattern.Shapes(r.node.section.Arg)
		for _, part := range parts[:min(len(parts), 1+mostParts/len(l.rules))] {
			for _, shape := range shapes {
				for _, common := range part.Intersect(shape) {
					if !slices.Contains(parts, common) {
						parts = append(parts, common)
					}
				}
			}
		}
	}
	return parts
}

// matchesSurely reports whether the examples of tags show what n's pattern does with all of them.
func (n *node) matchesSurely(tags tagpattern.Shape) bool {
	_, complete := tagpattern.Shapes(n.section.Arg)
	return complete || tags.IsLiteral()
}

// route takes one example of tags through a label, and returns the outputs that may take it.
func (s *survey) route(sent sending, tags tagpattern.Shape, example string, past trail) (outputs []*node) {
	last := []*node{sent.from}
	for _, r := range sent.into.rules {
		n, sure := r.node, r.node.matchesSurely(tags)
		if sure && !r.pattern.Matches(example) {
			continue
		}
		s.link(n, last...)
		switch {
		case n.kind == plugin.KindOutput && sure:
			return append(outputs, n)
		case n.kind == plugin.KindOutput:
			outputs = append(outputs, n)
			continue
		case sure:
			last = nil
		}
		last = append(last, n)
		for _, name := range n.namedLabels { // such as the one for a timeout
			s.send(sending{n, s.pipeline.label(sent.into.worker, name), tags, true}, past)
		}
	}
	if sent.from != nil {
		s.link(s.pipeline.unmatched, last...)
	}
	return outputs
}

// leave follows events from an output into its stores, and back into the router.
func (s *survey) leave(n *node, worker int, tags tagpattern.Shape, past trail) {
	for _, inner := range n.stores {
		s.link(inner, n)
		s.leave(inner, worker, tags, past)
	}
	_, passesOn := n.plugin.(plugin.Output)
	if rerouter, ok := n.plugin.(plugin.Rerouter); ok {
		for _, hop := range rerouter.Hops(string(tags)) {
			s.send(sending{n, s.pipeline.label(worker, cmp.Or(hop.Label, n.emitsTo)), tagpattern.Shape(hop.Tag), false}, past)
		}
	} else if passesOn && n.stores == nil {
		for _, name := range append([]plugin.Label{n.emitsTo}, n.namedLabels...) {
			s.send(sending{n, s.pipeline.label(worker, name), tagpattern.Any, true}, past)
		}
	}
}

func (s *survey) link(to *node, from ...*node) {
	s.reached[to] = true
	for _, from := range from {
		if l := (link{from, to}); from != nil && !s.linked[l] {
			s.linked[l], s.links = true, append(s.links, l)
		}
	}
}
