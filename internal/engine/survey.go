package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/tagpattern"
	"github.com/runnel-log/runnel/plugin"
)

// A survey follows every tag that a pipeline's sources can give, with no event.
type survey struct {
	pipeline *pipeline
	links    []link
	reached  map[config.Pos]bool // by place, since each worker may have its own copy of a section
	entered  map[*label]bool
	sendings []sending
	loops    []sending // that bring events back to an output which has sent them on

	trials int // of a tag against a pattern
	linked map[link]bool
	taken  map[sending]bool // by some <match>
}

// A link is a step that events can take.
type link struct{ from, to *node }

// A sending is events entering a label.
type sending struct {
	from  *node // nil for runnel's log and for failed events
	into  *label
	tags  tagpattern.Shape
	basis basis
}

// A basis is why events with some tags are thought to be sent.
type basis uint8

const (
	known    basis = iota
	supposed       // they would be, if a source of many tags gave one that some pattern singles out
	guessed        // the sender does not say what it sends
	unmeant        // they have the tag a, which a.** matches too
)

// A trail is the outputs that events have passed.
type trail struct {
	outputs []*node
	certain int // from this one on, all of the events have gone the same way
	basis   basis
}

// mostTrials ends the survey of a configuration whose tags multiply without end, after about a second.
const mostTrials = 5_000_000

func (p *pipeline) survey() *survey {
	s := &survey{pipeline: p, reached: map[config.Pos]bool{}, entered: map[*label]bool{}, linked: map[link]bool{}, taken: map[sending]bool{}}
	inputs := ofKind(p.nodes, plugin.KindInput)
	for _, n := range inputs {
		why := guessed
		if _, says := n.plugin.(plugin.Tagger); says {
			why = known
		}
		for _, tag := range n.tags() {
			s.send(sending{n, p.label(n.system.WorkerID, n.emitsTo), tagpattern.Shape(tag), why}, trail{})
		}
	}
	for worker, labels := range p.workers {
		s.send(sending{nil, p.label(worker, plugin.LogLabel), "fluent.*", guessed}, trail{})
		for name, l := range labels {
			if name == plugin.ErrorLabel || inputs == nil { // a file without sources is a part of some whole
				s.send(sending{nil, l, tagpattern.Any, guessed}, trail{})
			}
		}
	}
	return s
}

func (s *survey) complete() bool { return s.trials < mostTrials }

func (s *survey) send(sent sending, past trail) {
	if _, done := s.taken[sent]; done || !s.complete() {
		return
	}
	s.taken[sent], s.entered[sent.into], s.sendings = false, true, append(s.sendings, sent)
	for _, tags := range sent.into.divide(sent.tags) {
		for _, example := range tags.Examples() {
			if !s.complete() {
				return
			}
			for _, output := range s.route(sent, tags, example, past) {
				s.taken[sent] = true
				s.arrive(sent, output, tags, past)
			}
		}
	}
}

// arrive follows on from an output the part of a sending that has the given tags, unless it runs in a circle.
func (s *survey) arrive(sent sending, r rule, tags tagpattern.Shape, past trail) {
	output := r.node
	onward := trail{append(slices.Clip(past.outputs), output), past.certain, sent.basis}
	if sent.basis == guessed || tags != sent.tags || !r.matchesSurely(tags) {
		onward.certain, onward.basis = len(past.outputs), supposed
	}
	if sent.basis == unmeant || tags != sent.tags && slices.Contains(strings.Fields(output.section.Arg), string(tags)+".**") {
		onward.certain, onward.basis = len(past.outputs), unmeant
	}
	if slices.Contains(past.outputs[onward.certain:], output) {
		s.loops = append(s.loops, sent)
	} else if visits := where(past.outputs, func(n *node) bool { return n == output }); len(visits) < 2 {
		s.leave(output, sent.into.worker, tags, onward)
	}
}

// strays returns the sendings that no <match> takes. Of those that are only supposed, one is enough, and only if all of their sender's fail.
func (s *survey) strays() (strays []sending) {
	for i, sent := range s.sendings {
		isAlike := func(other sending) bool {
			return other.from == sent.from && other.into == sent.into && other.basis < guessed
		}
		switch {
		case s.taken[sent] || sent.basis >= guessed:
		case sent.basis == known:
			strays = append(strays, sent)
		case slices.IndexFunc(s.sendings, isAlike) == i && !slices.ContainsFunc(s.sendings, func(other sending) bool { return isAlike(other) && s.taken[other] }):
			strays = append(strays, sent)
		}
	}
	return strays
}

// divide returns tags, and each part of them that one of the label's rules singles out.
// As far as is quick, it also adds the parts that several do together.
func (l *label) divide(tags tagpattern.Shape) []tagpattern.Shape {
	const mostPairs = 100_000
	parts, has := []tagpattern.Shape{tags}, map[tagpattern.Shape]bool{tags: true}
	for _, r := range l.rules {
		for _, part := range parts[:min(len(parts), max(mostPairs/len(l.rules)/len(l.rules), 1))] {
			for _, shape := range r.shapes {
				for _, common := range part.Intersect(shape) {
					if !has[common] {
						parts = append(parts, common)
						has[common] = true
					}
				}
			}
		}
	}
	return parts
}

// matchesSurely reports whether the examples of tags show what the rule's pattern does with all of them.
func (r rule) matchesSurely(tags tagpattern.Shape) bool { return r.shaped || tags.IsLiteral() }

// route takes one example of tags through a label, and returns the outputs that may take it.
func (s *survey) route(sent sending, tags tagpattern.Shape, example string, past trail) (outputs []rule) {
	last := []*node{sent.from}
	for _, r := range sent.into.rules {
		n, sure := r.node, r.matchesSurely(tags)
		s.trials++
		if sure && !r.pattern.Matches(example) {
			continue
		}
		s.link(n, last...)
		switch {
		case n.kind == plugin.KindOutput && sure:
			return append(outputs, r)
		case n.kind == plugin.KindOutput:
			outputs = append(outputs, r)
			continue
		case sure:
			last = nil
		}
		last = append(last, n)
		for _, name := range n.namedLabels { // such as the one for a timeout
			s.send(sending{n, s.pipeline.label(sent.into.worker, name), tags, guessed}, past)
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
		fixed := rerouter.Hops(tagpattern.Any.Examples()[0]) // a hop that is among these too does not depend on the tag
		for _, hop := range rerouter.Hops(string(tags)) {
			why := past.basis
			if slices.Contains(fixed, hop) {
				why = known
			}
			s.send(sending{n, s.pipeline.label(worker, cmp.Or(hop.Label, n.emitsTo)), tagpattern.Shape(hop.Tag), why}, past)
		}
	} else if passesOn && n.stores == nil {
		for _, name := range append([]plugin.Label{n.emitsTo}, n.namedLabels...) {
			s.send(sending{n, s.pipeline.label(worker, name), tagpattern.Any, guessed}, past)
		}
	}
}

func (s *survey) link(to *node, from ...*node) {
	if to.section != nil {
		s.reached[to.section.Pos] = true
	}
	for _, from := range from {
		if l := (link{from, to}); from != nil && !s.linked[l] {
			s.linked[l], s.links = true, append(s.links, l)
		}
	}
}
