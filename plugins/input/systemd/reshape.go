package systemd

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterFilter("systemd_entry", "Renames the fields of journal entries, as the <entry> section of the systemd input does.", NewFilter)
}

// Shape is the parameters that rename the fields of an entry.
type Shape struct {
	FieldMap  plugin.Hash `param:"field_map" doc:"New names, as {\"MESSAGE\":\"log\",\"_PID\":[\"pid\",\"process\"]}. Values that get the same name are joined with a blank."`
	Strict    bool        `param:"field_map_strict" doc:"Keep only the fields in field_map."`
	Strip     bool        `param:"fields_strip_underscores" doc:"Take the leading underscores off the other names."`
	Lowercase bool        `param:"fields_lowercase" doc:"Put the other names in lower case."`

	mapped  event.Record // the fields in field_map
	targets []target
}

// A target is a new name, with the fields that it gets.
type target struct {
	key     event.Key
	sources []event.Key
}

// Prepare turns field_map round.
func (s *Shape) Prepare(env plugin.Env) error {
	a := new(event.Arena)
	for _, pair := range s.FieldMap {
		names, err := event.ParseJSON(a, []byte(pair.Value))
		if err != nil || names.Kind() != event.KindArray {
			names = event.String(pair.Value)
		}
		s.mapped = s.mapped.Set(a, event.NewKey(pair.Name), names)
	}
	if s.Strict && len(s.mapped) == 0 {
		env.Warn("field_map_strict", "leaves no fields, since field_map is empty")
	}
	for _, f := range s.mapped {
		for _, name := range listOf(a, f.Value) {
			if name.Kind() != event.KindString {
				return plugin.Invalid("field_map", "the new name of %s must be a string or an array of strings", f.Key)
			}
			if key := event.NewKey(name.String()); !slices.ContainsFunc(s.targets, func(t target) bool { return t.key.Equal(key) }) {
				s.targets = append(s.targets, target{key, s.sourcesOf(env, a, name)})
			}
		}
	}
	return nil
}

func (s *Shape) sourcesOf(env plugin.Env, a *event.Arena, name event.Value) (sources []event.Key) {
	for _, f := range s.mapped {
		named := slices.ContainsFunc(listOf(a, f.Value), func(v event.Value) bool { return v.Equal(a, name) })
		if !named && f.Value.Kind() == event.KindString && bytes.Contains(f.Value.Bytes(), name.Bytes()) {
			named = true
			env.Warn("field_map", "as in the gem, %q also gets %s, since it is a part of %q; write [%[3]q] to prevent that", name, f.Key, f.Value)
		}
		if named {
			sources = append(sources, f.Key)
		}
	}
	return sources
}

// listOf returns the elements of an array, and any other value as the only one.
func listOf(a *event.Arena, v event.Value) []event.Value {
	if v.Kind() == event.KindArray {
		return v.Array(a)
	}
	return []event.Value{v}
}

// matchUpperCase lets field_map name the journal's fields in any case.
func (s *Shape) matchUpperCase() {
	for _, t := range s.targets {
		for i, key := range t.sources {
			t.sources[i] = event.NewKey(strings.ToUpper(key.String()))
		}
	}
}

func (s *Shape) changesNothing() bool {
	return len(s.mapped) == 0 && !s.Strict && !s.Strip && !s.Lowercase
}

// apply returns the renamed fields of r: those in field_map, and then the others.
func (s *Shape) apply(a *event.Arena, r event.Record) event.Record {
	out := a.Record(len(s.targets) + len(r))
	for _, t := range s.targets {
		var joined event.Value
		for _, source := range t.sources {
			v, _ := r.Get(source)
			joined = join(a, joined, v)
		}
		if !joined.IsNil() {
			out = out.Add(a, t.key, joined)
		}
	}
	if s.Strict {
		return out
	}
	var seen nameFilter
	for i := range out {
		seen.add(out[i].Key.Bytes())
	}
	for i := range r {
		if s.mapped.Index(r[i].Key) >= 0 {
			continue
		}
		key, v := s.rename(a, r[i].Key), r[i].Value
		if seen.add(key.Bytes()) {
			if earlier := out.Index(key); earlier >= 0 {
				out[earlier].Value = join(a, v, out[earlier].Value)
				continue
			}
		}
		if v.IsNil() {
			v = event.String("")
		}
		out = out.Add(a, key, v)
	}
	return out
}

// A nameFilter spares most searches for a name that two fields have been given.
type nameFilter [256]bool

// add reports whether the name may have been added before.
func (f *nameFilter) add(name []byte) bool {
	hash := byte(len(name))
	if len(name) > 0 {
		hash += 7*name[0] + 31*name[len(name)-1]
	}
	seen := f[hash]
	f[hash] = true
	return seen
}

func (s *Shape) rename(a *event.Arena, key event.Key) event.Key {
	name := key.Bytes()
	for s.Strip && len(name) > 0 && name[0] == '_' {
		name = name[1:]
	}
	if s.Lowercase {
		name = toLower(a, name)
	}
	return event.KeyOf(name)
}

func toLower(a *event.Arena, name []byte) []byte {
	lower := a.Alloc(len(name))[:len(name)]
	var allBits byte
	for i, c := range name {
		allBits |= c
		if c-'A' <= 'Z'-'A' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	if allBits >= utf8.RuneSelf {
		return bytes.ToLower(name)
	}
	return lower
}

// join puts a blank between two values, unless one is nil.
func join(a *event.Arena, first, second event.Value) event.Value {
	switch {
	case first.IsNil():
		return second
	case second.IsNil():
		return first
	}
	return event.Bytes(a.Keep(second.AppendText(append(first.AppendText(a.Scratch(), a), ' '), a)))
}

type filter struct{ Shape }

// NewFilter returns the systemd_entry filter.
func NewFilter(_ plugin.Env, s Shape) (plugin.Filter, error) { return &filter{s}, nil }

func (f *filter) Filter(_ plugin.Flow, b *event.Batch) {
	if f.changesNothing() {
		return
	}
	for i := range b.Events {
		e := &b.Events[i]
		e.SetRecord(f.apply(b.Arena, e.Record()))
	}
}
