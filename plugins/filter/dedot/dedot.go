// Package dedot takes the dots out of the names of fields.
package dedot

import (
	"bytes"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterFilter("dedot", "Replaces the dots in the names of fields, which Elasticsearch would take for nesting.", New)
}

// Config is the filter's parameters.
type Config struct {
	Enabled   bool   `param:"de_dot" default:"true" doc:"If false, events pass unchanged."`
	Separator string `param:"de_dot_separator" default:"_" doc:"What stands for a dot."`
	Nested    bool   `param:"de_dot_nested" doc:"Also rename the fields of inner objects, and of objects in arrays."`
}

type filter struct{ Config }

// New returns the filter.
func New(_ plugin.Env, c Config) (plugin.Filter, error) {
	if c.Enabled && strings.Contains(c.Separator, ".") {
		return nil, plugin.Invalid("de_dot_separator", "cannot hold a dot")
	}
	return &filter{c}, nil
}

func (f *filter) Filter(_ plugin.Flow, b *event.Batch) {
	for i := 0; f.Enabled && i < len(b.Events); i++ {
		e := &b.Events[i]
		e.SetRecord(f.rename(b.Arena, e.Edit()))
	}
}

// rename changes r.
func (f *filter) rename(a *event.Arena, r event.Record) event.Record {
	renamed := false
	for i := range r {
		if name := r[i].Key.Bytes(); bytes.IndexByte(name, '.') >= 0 {
			r[i].Key, renamed = f.key(a, name), true
		}
		if f.Nested {
			r[i].Value = f.within(a, r[i].Value)
		}
	}
	if renamed {
		return r.Dedupe()
	}
	return r
}

func (f *filter) key(a *event.Arena, name []byte) event.Key {
	text := a.Scratch()
	for _, c := range name {
		if c == '.' {
			text = append(text, f.Separator...)
		} else {
			text = append(text, c)
		}
	}
	return event.KeyOf(a.Keep(text))
}

func (f *filter) within(a *event.Arena, v event.Value) event.Value {
	if encoded := v.Encoded(); encoded != nil && bytes.IndexByte(encoded, '.') < 0 {
		return v
	}
	switch v.Kind() {
	case event.KindMap:
		return event.Map(f.rename(a, v.Map(a).Clone(a)))
	case event.KindArray:
		elements := v.Array(a)
		elements = append(a.Values(len(elements)), elements...)
		for i, element := range elements {
			if element.Kind() == event.KindMap { // as in the gem, an array in an array stays as it is
				elements[i] = f.within(a, element)
			}
		}
		return event.Array(elements)
	}
	return v
}
