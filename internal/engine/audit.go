package engine

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/tagpattern"
	"github.com/runnel-log/runnel/plugin"
)

// Audit builds the plugins of c as Check does, and adds to c's report the mistakes that do not stop a
// start: in the routes, and in the files that sources name. It returns, as notes, what may well be meant.
func (e *Engine) Audit(c *Config) (notes *config.Report) {
	readWhole := !c.Report.Failed()
	a := auditor{pipeline: e.build(c), report: c.Report, notes: new(config.Report)}
	shadowed := a.findShadowed()
	if s := a.survey(); !s.complete() {
		a.notes.Warnf(c.trees[0].Sections[0].Pos, "", "the tags multiply too far to follow them all, so loops and dead ends are not looked for")
	} else if readWhole {
		a.reportLoops(s)
		if ofKind(a.nodes, plugin.KindInput) != nil { // else it is a part of some whole
			a.reportStrays(s)
		}
		if !c.Report.Failed() { // what a broken section would send is unknown
			a.reportUnreached(s, shadowed)
		}
	}
	for _, n := range a.nodes {
		if n.policy != nil && !n.isFlume() {
			a.auditBuffer(n)
		}
		if n.kind == plugin.KindInput {
			a.auditKeyFiles(n.section)
		}
		if own, ok := n.plugin.(plugin.Auditor); ok {
			a.record(n.section, own.Audit()...)
		}
	}
	return a.notes
}

type auditor struct {
	*pipeline
	report, notes *config.Report
}

func (a *auditor) record(s *config.Section, findings ...plugin.Finding) {
	for _, f := range findings {
		report := a.report
		if f.Note {
			report = a.notes
		}
		report.Warnf(s.PosOf(f.Param), f.Hint, "%s", f.Cause)
	}
}

func (a *auditor) labels(visit func(l *label)) {
	for _, labels := range a.workers {
		for _, l := range labels {
			visit(l)
		}
	}
}

// findShadowed reports the rules all of whose tags an earlier <match> takes, whatever the sources are.
func (a *auditor) findShadowed() map[*node]bool {
	shadowed := map[*node]bool{}
	a.labels(func(l *label) {
		for i, r := range l.rules {
			takers := r.takersAmong(l.rules[:i])
			if takers == nil {
				continue
			}
			var names []string
			for _, n := range takers {
				names = append(names, fmt.Sprintf("%s at %s", n.section, n.section.Pos))
			}
			hint := "move it above; the first <match> that fits takes an event, and nothing after that sees it"
			if r.node.kind == plugin.KindOutput && r.node.owner.Pattern == takers[0].owner.Pattern {
				hint = "to send events to both, make each a <store> of one <match> with @type copy"
			}
			shadowed[r.node] = true
			a.report.Warnf(r.node.section.Pos, hint, "%s gets no events: it is shadowed by %s", r.node.section, strings.Join(names, " and "))
		}
	})
	return shadowed
}

// takersAmong returns the outputs of rules that together take every tag of r, or nil if some tag gets past.
func (r rule) takersAmong(rules []rule) (takers []*node) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(earlier rule) bool { return earlier.node.kind != plugin.KindOutput })
	takesAll := func(earlier rule) bool {
		return earlier.pattern == nil || earlier.node.section.Arg == r.node.section.Arg
	}
	if !r.shaped {
		if i := slices.IndexFunc(rules, takesAll); i >= 0 {
			return []*node{rules[i].node}
		}
		return nil
	}
	for _, shape := range r.shapes {
		for _, tag := range shape.Examples() {
			i := slices.IndexFunc(rules, func(earlier rule) bool { return earlier.matchesSurely(shape) && earlier.pattern.Matches(tag) })
			if i < 0 {
				return nil
			}
			if !slices.Contains(takers, rules[i].node) {
				takers = append(takers, rules[i].node)
			}
		}
	}
	return takers
}

func (a *auditor) reportStrays(s *survey) {
	for _, sent := range s.strays() {
		where, hint := "", "they would become dead letters"
		if sent.into.name != plugin.RootLabel {
			where = " in <label " + string(sent.into.name) + ">"
		}
		if near := sent.into.nearMiss(sent.tags); near != nil {
			hint = fmt.Sprintf("in %s, * stands for exactly one part of a tag, and ** for any number", near.section)
		}
		a.report.Warnf(sent.from.section.PosOf("tag"), hint, "no <match>%s takes the events of %s, which have %s", where, sent.from.title(), describeTags(sent.tags))
	}
}

func (a *auditor) reportLoops(s *survey) {
	for _, sent := range s.loops {
		a.report.Warnf(sent.from.section.Pos, "send them to another label, or give them a tag that does not match again",
			"routing loop: events that %s sends on with %s come back to it", sent.from.title(), describeTags(sent.tags))
	}
}

// nearMiss finds an output whose pattern is right but for the number of parts.
func (l *label) nearMiss(tags tagpattern.Shape) *node {
	for _, r := range l.rules {
		wider, err := tagpattern.Compile(strings.TrimRight(r.node.section.Arg, ".*") + ".**")
		if r.node.kind == plugin.KindOutput && err == nil && wider.Matches(tags.Examples()[0]) {
			return r.node
		}
	}
	return nil
}

func describeTags(tags tagpattern.Shape) string {
	switch {
	case tags == tagpattern.Any:
		return "any tag"
	case tags.IsLiteral():
		return "the tag " + string(tags)
	}
	for strings.Contains(string(tags), "***") {
		tags = tagpattern.Shape(strings.ReplaceAll(string(tags), "***", "**"))
	}
	return "tags like " + string(tags)
}

func (a *auditor) reportUnreached(s *survey, shadowed map[*node]bool) {
	a.labels(func(l *label) {
		for _, r := range l.rules {
			switch n := r.node; {
			case s.reached[n.section.Pos] || shadowed[n]:
			case n.isFlume():
				a.report.Warnf(n.section.Pos, "name it among the channels of a source", "no source feeds %s", n.title())
			case !s.entered[l] && l.name != plugin.RootLabel:
				if !slices.ContainsFunc(l.rules, func(r rule) bool { return s.reached[r.node.section.Pos] }) { // by way of another worker
					a.report.Warnf(l.pos, "give a source the parameter @label "+string(l.name), "nothing sends events to <label %s>", l.name)
				}
			case n.kind == plugin.KindFilter:
				a.report.Warnf(n.section.Pos, s.arrivals(l), "no event reaches %s", n.section)
			case r.pattern != nil: // a last <match **> is there for what nobody expects
				a.notes.Warnf(n.section.Pos, s.arrivals(l), "no event reaches %s", n.section)
			}
		}
	})
}

// arrivals says which tags enter a label.
func (s *survey) arrivals(l *label) string {
	const mostShown = 8
	var tags []string
	for _, sent := range s.sendings {
		if sent.into == l && sent.from != nil {
			tags = append(tags, string(sent.tags))
		}
	}
	slices.Sort(tags)
	tags = slices.Compact(tags)
	if len(tags) > mostShown {
		tags = append(tags[:mostShown], "and more")
	}
	if tags == nil {
		return "every source sends its events to a label, and a label has sections of its own"
	}
	return "the tags that arrive here are " + strings.Join(tags, ", ")
}

func (a *auditor) auditBuffer(n *node) {
	b, section := n.policy.Buffering, append(n.section.Named("buffer"), n.section)[0]
	note := func(applies bool, param, cause, hint string) {
		if applies {
			a.record(section, plugin.Finding{Param: param, Cause: "can lose data: " + cause, Hint: hint, Note: true})
		}
	}
	note(b.Type == "memory", "@type", "a memory buffer answers network senders at once, and a crash loses what it holds",
		"remove the type: the default buffer is durable")
	note(b.OverflowAction == "drop_oldest_chunk", "overflow_action", "a full buffer discards its oldest events",
		"remove it: by default a full buffer holds its sources back")
	note(b.DisableChunkBackup, "disable_chunk_backup", "chunks that fail for good are discarded",
		"remove it to keep their events as dead letters")
	limit := "retry_max_times"
	if b.RetryMaxTimes == nil {
		limit = "retry_timeout"
	}
	note((b.RetryTimeout != nil || b.RetryMaxTimes != nil) && !b.RetryForever && n.policy.Secondary == nil, limit,
		"after a long outage the whole queue is given up, and dead letters hold only so much",
		"remove the limit to retry for ever, or add a <secondary>")
}

// keyFiles are the parameters by which sources name certificates and keys, which are read only at the start.
var keyFiles = []string{"ca_path", "cert_path", "private_key_path", "ca_cert_path", "ca_private_key_path", "keystore"}

func (a *auditor) auditKeyFiles(s *config.Section) {
	for _, name := range keyFiles {
		if path := firstOf(s, name); path != "" {
			file, err := os.Open(path)
			file.Close()
			if err != nil {
				a.record(s, plugin.Unreadable(name, err))
			}
		}
	}
	for _, transport := range s.Named("transport") {
		a.auditKeyFiles(transport)
	}
}

func (n *node) isFlume() bool { return strings.HasPrefix(n.owner.Type, "flume_") }

// title names a node in the words of its configuration.
func (n *node) title() string {
	if kind, name, ok := strings.Cut(n.owner.ID, "-"); ok && n.isFlume() {
		return "the " + kind + " " + name
	}
	return "this " + n.owner.Type + " " + cmp.Or(map[plugin.Kind]string{plugin.KindInput: "source"}[n.kind], string(n.kind))
}
