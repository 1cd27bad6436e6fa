package flume

import (
	"cmp"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/suggest"
	"github.com/runnel-log/runnel/plugin/flume"
)

type translator struct {
	*Agent
	report *config.Report
	root   *config.Section

	channels []*component
	fed      map[string]bool              // the channels that have a source
	groups   map[string][]*config.Section // the <group> sections of each channel
}

func (a *Agent) translate(all []*config.Param, report *config.Report) *config.Section {
	t := translator{Agent: a, report: report, root: &config.Section{Name: "ROOT"}, fed: map[string]bool{}, groups: map[string][]*config.Section{}}
	own := a.own(all, report)
	if len(own) == 0 && report.Failed() {
		return t.root
	}
	t.channels = t.components(&own, "channels", channel)
	for _, c := range t.components(&own, "configfilters", configFilter) {
		t.typeOf(c)
	}
	for _, c := range t.components(&own, "sources", source) {
		t.source(c)
	}
	t.sinks(t.components(&own, "sinks", sink), t.components(&own, "sinkgroups", sinkGroup))
	for _, c := range t.channels {
		t.channel(c)
	}
	for _, p := range own {
		list, _, _ := strings.Cut(p.Name, ".")
		report.Warnf(p.Pos, suggest.Hint(list, lists), "an agent has no %q, so this line has no effect", list)
	}
	if len(t.root.Sections) == 0 && !report.Failed() {
		report.Errorf(config.Pos{}, "list them in "+a.Name+".sources, .channels and .sinks", "the agent %s has no channel with a source or a sink", a.Name)
	}
	return t.root
}

// typeOf takes the type of c, and returns its alias, or "" after reporting a problem.
func (t *translator) typeOf(c *component) string {
	p := c.take("type")
	if p == nil {
		t.report.Errorf(c.pos, "", "%s needs the key \"type\"", c)
		return ""
	}
	return t.aliasOf(c.kind, p)
}

// section returns a section with the keys that c has left.
func (t *translator) section(name, arg string, c *component) *config.Section {
	s := &config.Section{Name: name, Arg: arg, Pos: c.pos, Title: c.String()}
	for _, p := range c.keys {
		if strings.HasPrefix(p.Name, "@") { // the engine would obey it
			t.report.Warnf(p.Pos, "", "%s has no parameter %q", c, p.Name)
		} else {
			s.Params = append(s.Params, new(*p))
		}
	}
	return s
}

// plugin returns the section of the plugin that stands in for c.
func (t *translator) plugin(name, arg, alias string, c *component) *config.Section {
	s := t.section(name, arg, c)
	s.Title = "the " + strings.TrimSuffix(alias, "_channel") + " " + string(c.kind)
	set(s, "@type", "flume_"+alias)
	set(s, "@id", string(c.kind)+"-"+c.name)
	if strings.HasPrefix(alias, "kafka") {
		t.addJavaSecurity(s)
	}
	t.addGlobalSSL(s, c.kind)
	return s
}

func set(s *config.Section, name, value string) {
	s.Put(&config.Param{Name: name, Value: value, Pos: s.Pos})
}

func (t *translator) addLabel(name string, pos config.Pos, rules ...*config.Section) {
	t.root.Sections = append(t.root.Sections, &config.Section{Name: "label", Arg: name, Pos: pos, Sections: rules})
}

func (t *translator) addInput(s *config.Section, name, label string) {
	if p := s.Param("tag"); p != nil {
		t.report.Warnf(p.Pos, "", "%s has no parameter \"tag\"", s.Title)
	}
	set(s, "tag", "flume."+t.Name+"."+name)
	set(s, "@label", label)
	t.root.Sections = append(t.root.Sections, s)
}

// channelsOf takes the key in which c names its channels, and returns it with only those that exist, or else nil.
func (t *translator) channelsOf(c *component, key, mistaken string) *config.Param {
	p := c.take(key)
	if p == nil {
		hint := ""
		if wrong := c.take(mistaken); wrong != nil {
			c.pos, hint = wrong.Pos, "write "+key+", not "+mistaken
		}
		t.report.Errorf(c.pos, hint, "%s needs the key %q", c, key)
		return nil
	}
	names := namesIn(p)
	if c.kind == sink {
		names = []string{p.Value}
	}
	existing := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return named(t.channels, name) == nil })
	for _, name := range names {
		if !slices.Contains(existing, name) {
			known := namesOf(t.channels)
			hint := cmp.Or(suggest.Hint(name, known), "the channels are: "+cmp.Or(strings.Join(known, ", "), "none"))
			t.report.Add(config.Problem{Pos: p.Pos, Cause: "there is no channel \"" + name + "\"", Hint: hint, Warning: len(existing) > 0})
		}
	}
	p.Value = strings.Join(existing, " ")
	if p.Value == "" {
		return nil
	}
	return p
}

func (t *translator) source(c *component) {
	var rules []*config.Section
	for _, i := range t.components(&c.keys, "interceptors", interceptor) {
		if alias := t.typeOf(i); alias != "" {
			i.name = c.name + "." + i.name
			rules = append(rules, t.plugin("filter", "**", alias, i))
		}
	}
	choice := &component{kind: selector, name: c.name, pos: c.pos, keys: c.under("selector")}
	alias := t.typeOf(c)
	channels := t.channelsOf(c, "channels", "channel")
	for _, name := range namesIn(channels) {
		t.fed[name] = true
	}
	if match := t.selector(choice, channels); match != nil {
		rules = append(rules, match)
	}
	label := "@source-" + c.name
	t.addLabel(label, c.pos, rules...)
	if alias != "" {
		t.addInput(t.plugin("source", "", alias, c), c.name, label)
	}
}

func (t *translator) selector(c *component, channels *config.Param) *config.Section {
	alias := "replicating"
	if p := c.take("type"); p != nil {
		c.pos, alias = p.Pos, t.aliasOf(selector, p)
	}
	if alias == "" || channels == nil {
		return nil
	}
	s := t.plugin("match", "**", alias, c)
	s.Put(channels)
	if p := s.Param("policy"); p != nil {
		p.Value = strings.ToLower(p.Value)
	}
	return s
}

// sinks sorts the sinks into groups, and those by channel. A lone sink is a group of one.
func (t *translator) sinks(sinks, groups []*component) {
	groupOf := map[string]*component{}
	for _, g := range groups {
		t.readGroup(g, sinks, groupOf)
	}
	type place struct {
		group   *component
		channel string
	}
	placed := map[place]*config.Section{}
	for _, c := range sinks {
		alias, from := t.typeOf(c), t.channelsOf(c, "channel", "channels")
		if alias == "" || from == nil {
			continue
		}
		at := place{cmp.Or(groupOf[c.name], &component{kind: sinkGroup, name: c.name, pos: c.pos}), from.Value}
		if placed[at] == nil {
			for other := range placed {
				if other.group == at.group {
					t.report.Warnf(from.Pos, "", "%s has sinks on several channels; each channel is drained by its own, whatever the others do", at.group)
				}
			}
			placed[at] = t.section("group", "", at.group)
			t.groups[at.channel] = append(t.groups[at.channel], placed[at])
		}
		s := t.plugin("sink", c.name, alias, c)
		if alias == "hdfs" && t.ConfDir != "" && s.Param("hdfs.confDir") == nil {
			set(s, "hdfs.confDir", t.ConfDir)
		}
		placed[at].Sections = append(placed[at].Sections, s)
	}
}

// readGroup notes the members of g, and resolves the types that it names.
func (t *translator) readGroup(g *component, sinks []*component, groupOf map[string]*component) {
	members := g.take("sinks")
	if members == nil {
		t.report.Errorf(g.pos, "", "%s needs the key \"sinks\"", g)
	}
	for _, name := range namesIn(members) {
		switch {
		case named(sinks, name) == nil:
			t.report.Warnf(members.Pos, suggest.Hint(name, namesOf(sinks)), "there is no sink %q", name)
		case groupOf[name] != nil:
			t.report.Errorf(members.Pos, "", "the sink %s is in %s already", name, groupOf[name])
		default:
			groupOf[name] = g
		}
	}
	t.resolveType(g, "processor.type", processor)
	t.resolveType(g, "processor.selector", sinkSelector)
}

// resolveType replaces the type that a key of c names with its alias. After a problem it leaves the key out.
func (t *translator) resolveType(c *component, key string, of kind) {
	p := c.take(key)
	if p == nil {
		return
	}
	p.Value = t.aliasOf(of, p)
	if p.Value != "" {
		c.keys = append(c.keys, p)
	}
}

func (t *translator) channel(c *component) {
	alias, groups, label := t.typeOf(c), t.groups[c.name], string(flume.ChannelLabel(c.name))
	switch {
	case alias == "":
		c.keys = nil // go on with a stand-in, to find the problems of its sinks too
		t.addBuffer(label, "memory", c, groups)
	case !t.fed[c.name] && groups == nil:
		if !t.report.Failed() {
			t.report.Warnf(c.pos, "", "%s has neither a source nor a sink, so it is left out", c)
		}
	case alias == "kafka":
		t.kafkaChannel(label, c, groups)
	default:
		if groups == nil && !t.report.Failed() {
			t.report.Warnf(c.pos, "", "%s has no sink, so it will fill up and hold its sources back", c)
		}
		t.addBuffer(label, alias, c, groups)
	}
}

func (t *translator) addBuffer(label, alias string, c *component, groups []*config.Section) *config.Section {
	s := t.plugin("match", "**", alias, c)
	s.Sections = groups
	t.addLabel(label, c.pos, s)
	return s
}

// fetchedEvents is how many events of a Kafka channel may be on their way to its sinks.
const fetchedEvents = "100000"

// kafkaChannel is an output for the sources and an input for the sinks. Between that input and the
// sinks stands a memory channel, which acknowledges an event, and so its offset, once it is delivered.
func (t *translator) kafkaChannel(label string, c *component, groups []*config.Section) {
	if t.fed[c.name] {
		out, buffer := t.plugin("match", "**", "kafka_channel", c), &config.Section{Name: "buffer", Pos: c.pos}
		set(out, "@id", "producer-"+c.name)
		set(buffer, "flush_mode", "immediate")
		set(buffer, "retry_max_interval", "5s")
		out.Sections = append(out.Sections, buffer)
		t.addLabel(label, c.pos, out)
	}
	if groups != nil {
		in, fetched := t.plugin("source", "", "kafka_channel", c), "@fetched-"+c.name
		set(in, "@id", "consumer-"+c.name)
		t.addInput(in, c.name, fetched)
		set(t.addBuffer(fetched, "memory", &component{kind: channel, name: c.name, pos: c.pos}, groups), "capacity", fetchedEvents)
	}
}
