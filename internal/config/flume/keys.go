package flume

import (
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/suggest"
)

// keys are the properties under one prefix, named without it. Whatever gives them a meaning takes them out.
type keys []*config.Param

// take removes and returns a key, or returns nil.
func (k *keys) take(name string) *config.Param {
	i := slices.IndexFunc(*k, func(p *config.Param) bool { return p.Name == name })
	if i < 0 {
		return nil
	}
	p := (*k)[i]
	*k = slices.Delete(*k, i, i+1)
	return p
}

// under removes and returns the keys that start with name and a dot.
func (k *keys) under(name string) (inner keys) {
	*k = slices.DeleteFunc(*k, func(p *config.Param) bool {
		rest, ok := strings.CutPrefix(p.Name, name+".")
		if ok {
			inner = append(inner, &config.Param{Name: rest, Value: p.Value, Pos: p.Pos})
		}
		return ok
	})
	return inner
}

// namesIn returns the names that a key lists, each once. The key may be nil.
func namesIn(p *config.Param) (names []string) {
	if p == nil {
		return nil
	}
	for name := range strings.FieldsSeq(p.Value) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// A component is a source, channel, sink or the like, with the keys that have yet to be given a meaning.
type component struct {
	kind kind
	name string
	pos  config.Pos
	keys
}

func (c *component) String() string { return "the " + string(c.kind) + " " + c.name }

// components takes a list such as "sources" out of k, with the keys of each of its members.
func (t *translator) components(k *keys, list string, of kind) (found []*component) {
	listed := k.take(list)
	names, members := namesIn(listed), k.under(list)
	for _, name := range names {
		c := &component{kind: of, name: name, keys: members.under(name)}
		if len(c.keys) == 0 {
			t.report.Warnf(listed.Pos, "", "%s has no keys, so it is left out", c)
			continue
		}
		c.pos = c.keys[max(slices.IndexFunc(c.keys, func(p *config.Param) bool { return p.Name == "type" }), 0)].Pos
		found = append(found, c)
	}
	var strays []string
	for _, p := range members {
		if name, _, _ := strings.Cut(p.Name, "."); !slices.Contains(strays, name) {
			strays = append(strays, name)
			t.report.Warnf(p.Pos, suggest.Hint(name, names), "%q is not in the list of %s, so its keys have no effect", name, list)
		}
	}
	return found
}

func named(components []*component, name string) *component {
	if i := slices.IndexFunc(components, func(c *component) bool { return c.name == name }); i >= 0 {
		return components[i]
	}
	return nil
}

func namesOf(components []*component) (names []string) {
	for _, c := range components {
		names = append(names, c.name)
	}
	return names
}
