package engine

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/lib/tagpattern"
	"github.com/runnel-log/runnel/plugin"
)

// A builder makes a pipeline of a configuration's trees. It opens nothing.
type builder struct {
	engine   *Engine
	report   *config.Report
	pipeline *pipeline

	worker int
	labels map[plugin.Label]*label
	built  map[string]*node // by place and text: workers share the sections that read the same for them
	ids    map[string]config.Pos
	paths  map[string]config.Pos
	shared map[any]any
}

// A scope is what a plugin's section stands in.
type scope struct {
	label      plugin.Label
	emitsTo    plugin.Label
	pattern    string
	primary    *plugin.Buffering // within <secondary>
	dispatched bool              // within a plugin.Dispatcher
}

func (e *Engine) build(c *Config) *pipeline {
	p := &pipeline{system: c.System, trees: c.trees}
	b := builder{engine: e, report: c.Report, pipeline: p, built: map[string]*node{}, ids: map[string]config.Pos{}, paths: map[string]config.Pos{}}
	b.shared = map[any]any{}
	for worker, tree := range c.trees {
		b.worker = worker
		b.buildWorker(tree)
	}
	p.unmatched = &node{engine: e, owner: state.Owner{Kind: "router", Type: "unmatched"}}
	p.unmatched.logTo(e.log.Logger("#0 ", nil))
	p.nodes = append(p.nodes, p.unmatched)
	return p
}

func (b *builder) buildWorker(tree *config.Section) {
	sections := b.sectionsOfWorker(tree)
	root := &label{name: plugin.RootLabel, worker: b.worker}
	b.labels = map[plugin.Label]*label{root.name: root}
	b.pipeline.workers = append(b.pipeline.workers, b.labels)
	defined := map[*config.Section]*label{}
	for _, s := range sections {
		if s.Name == "label" {
			defined[s] = b.defineLabel(s)
		}
	}
	for _, s := range sections {
		switch s.Name {
		case "source":
			if n := b.node(plugin.KindInput, s, scope{label: root.name, emitsTo: root.name, pattern: firstOf(s, "tag", "port")}); n != nil {
				b.checkShared(n, tree)
				b.checkPositionFile(s)
			}
		case "label":
			for _, sub := range s.Sections {
				b.addRule(defined[s], sub)
			}
			b.report.Unused(s, directives("filter", "match"), s.String())
		default:
			b.addRule(root, s)
		}
	}
	b.report.Unused(tree, directives("source", "filter", "match", "label", "system", "worker"), "the top level")
}

func firstOf(s *config.Section, names ...string) string {
	for _, name := range names {
		if p := s.Param(name); p != nil {
			return p.Value
		}
	}
	return ""
}

func directives(names ...string) (fields []config.Field) {
	for _, name := range names {
		fields = append(fields, config.Field{Name: name, IsSection: true})
	}
	return fields
}

// sectionsOfWorker returns the shared sections, then those of the <worker> sections that name this worker.
func (b *builder) sectionsOfWorker(tree *config.Section) []*config.Section {
	names := []string{"source", "filter", "match", "label"}
	sections, workers := tree.Named(names...), b.pipeline.system.Workers
	for _, s := range tree.Named("worker") {
		s.Use()
		from, to, isRange := strings.Cut(s.Arg, "-")
		first, err := strconv.Atoi(from)
		last := first
		if isRange && err == nil {
			last, err = strconv.Atoi(to)
		}
		if err != nil || first > last || last >= workers {
			b.report.Errorf(s.Pos, "set workers in <system>", "%s must name a worker, or a range of them, from 0 to %d", s, workers-1)
		}
		for _, sub := range s.Sections {
			if !slices.Contains(names, sub.Name) {
				b.report.Errorf(sub.Pos, suggest.Hint(sub.Name, names), "<worker> cannot hold <%s>", sub.Name)
			}
		}
		if first <= b.worker && b.worker <= last {
			sections = append(sections, s.Named(names...)...)
		}
	}
	return sections
}

// checkShared refuses what Fluentd would run once for each worker and cannot.
func (b *builder) checkShared(n *node, tree *config.Section) {
	if n.owner.Type == "tail" && b.pipeline.system.Workers > 1 && slices.Contains(tree.Sections, n.section) {
		b.report.Errorf(n.section.Pos, "put it in a <worker> section, or remove workers: runnel uses every core anyway", "several workers cannot share a tail input")
	}
}

// positionParams are the names under which inputs take a position file.
var positionParams = []string{"pos_file", "positionFile"}

func (b *builder) checkPositionFile(s *config.Section) {
	for _, name := range positionParams {
		if p := s.Param(name); p != nil && p.Value != "" {
			path, _ := filepath.Abs(p.Value)
			if first, taken := b.paths[path]; taken && (first != p.Pos || b.worker == 0) {
				b.report.Errorf(p.Pos, "give each source its own", "the position file %s is taken at %s", p.Value, first)
			} else {
				b.paths[path] = p.Pos
			}
		}
	}
}

func (b *builder) defineLabel(s *config.Section) *label {
	s.Use()
	l := &label{name: plugin.Label(s.Arg), worker: b.worker, pos: s.Pos}
	switch {
	case l.name == "":
		b.report.Errorf(s.Pos, "write it as in <label @NAME>", "<label> needs a name")
	case l.name == plugin.RootLabel:
		b.report.Errorf(s.Pos, "choose another name", "@ROOT is the name of the top level")
	case b.labels[l.name] != nil:
		b.report.Errorf(s.Pos, "merge the two sections", "%s is defined twice", s)
	default:
		b.labels[l.name] = l
	}
	return l
}

func (b *builder) useLabel(name plugin.Label, pos config.Pos) {
	if name == "" || b.labels[name] != nil {
		return
	}
	var known []string
	for _, name := range slices.Sorted(maps.Keys(b.labels)) {
		known = append(known, string(name))
	}
	b.report.Errorf(pos, cmp.Or(suggest.Hint(string(name), known), "add a section <label "+string(name)+">"), "there is no label %s", name)
}

func (b *builder) addRule(l *label, s *config.Section) {
	kind, ok := map[string]plugin.Kind{"filter": plugin.KindFilter, "match": plugin.KindOutput}[s.Name]
	if !ok {
		return
	}
	pattern, err := tagpattern.Compile(s.Arg)
	if err != nil {
		b.report.Errorf(s.Pos, "", "%v", err)
	}
	in := scope{label: l.name, emitsTo: l.name, pattern: strings.Join(strings.Fields(s.Arg), " ")}
	n := b.node(kind, s, in)
	if n == nil { // the pipeline will never run, but a stand-in lets its routes be checked all the same
		n = &node{kind: kind, section: s, owner: state.Owner{Pattern: in.pattern}}
	}
	if err == nil {
		shapes, complete := tagpattern.Shapes(s.Arg)
		l.rules = append(l.rules, rule{pattern, n, shapes, complete})
	}
}

// node builds the plugin of a section. It returns nil after reporting a problem.
func (b *builder) node(kind plugin.Kind, s *config.Section, in scope) *node {
	s.Use()
	sys := b.pipeline.system
	text := s.Fingerprint()
	key := fmt.Sprintf("%p %s %v %s", s.Pos.File, s.Pos, in.label, text)
	if n, ok := b.built[key]; ok && b.worker > 0 {
		return n
	}
	n := &node{
		engine: b.engine, kind: kind, section: s, label: in.label, emitsTo: cmp.Or(plugin.Label(s.Take("@label")), in.emitsTo),
		owner:  state.Owner{ID: s.Take("@id"), Kind: string(kind), Type: firstOf(s, "@type"), Label: string(in.label), Pattern: in.pattern, Settings: state.Digest(text)},
		system: b.engine.systemFor(sys, b.worker), shared: b.shared,
	}
	b.useLabel(plugin.Label(s.Take("@label")), s.PosOf("@label"))
	b.nameNode(n)
	secondaries := s.Named("secondary")
	spec, _ := plugin.Lookup(kind, n.owner.Type)
	if spec.Buffered {
		for _, sub := range secondaries {
			sub.Use()
		}
	}
	decoder := config.Decoder{Report: b.report, Env: n, Strict: sys.StrictValues, Buffering: in.primary}
	decoder.UseLabel = func(name plugin.Label, pos config.Pos) {
		b.useLabel(name, pos)
		n.namedLabels = append(n.namedLabels, name)
	}
	decoder.NewStore = func(sub *config.Section) plugin.Store {
		if inner := b.node(plugin.KindOutput, sub, scope{label: in.label, emitsTo: n.emitsTo, pattern: in.pattern, dispatched: spec.Buffered}); inner != nil {
			n.stores = append(n.stores, inner)
			return store{inner}
		}
		return nil
	}
	var options OutputOptions
	if kind == plugin.KindOutput {
		decoder.DecodeShared(s, &options)
	}
	b.built[key], n.plugin = nil, decoder.Plugin(kind, s, nil)
	if n.plugin == nil {
		return nil
	}
	n.parser = decoder.Parser
	if kind == plugin.KindOutput {
		b.finishOutput(n, options, secondaries, in)
		n.dispatchTo(n.stores)
	}
	if kind == plugin.KindInput && sys.WithoutSource {
		n.plugin = nil // its folder stays claimed, and its parser replays its dead letters
	}
	b.built[key], b.pipeline.nodes = n, append(b.pipeline.nodes, n)
	return n
}

// nameNode checks the node's @id, and gives it a logger.
func (b *builder) nameNode(n *node) {
	s, prefix := n.section, fmt.Sprintf("#%d [%s] ", b.worker, cmp.Or(n.owner.ID, n.owner.Type))
	if id, pos := n.owner.ID, s.PosOf("@id"); id != "" {
		if first, taken := b.ids[id]; taken && (first != pos || b.worker == 0) {
			b.report.Errorf(pos, "", "the @id %q is taken at %s", id, first)
		} else {
			b.ids[id] = pos
		}
	}
	var level *logging.Level
	if name := s.Take("@log_level"); name != "" {
		level = new(logging.Level)
		if err := level.UnmarshalText([]byte(name)); err != nil {
			b.report.Errorf(s.PosOf("@log_level"), "", "@log_level: %v", err)
		}
	}
	n.logTo(b.engine.log.Logger(prefix, level))
}
