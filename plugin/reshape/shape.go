package reshape

import (
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// A shape is a value of <record>: a constant, a template, or JSON with templates somewhere inside.
type shape struct {
	constant event.Value
	template int // 1 + the template's place among the expander's values, or 0
	elements []shape
	members  []member
}

type member struct {
	name     event.Key // unless computed is a template
	computed shape
	value    shape
}

func (s *shape) varies() bool { return s.template > 0 || s.elements != nil || s.members != nil }

// fill returns the value, given those of the templates.
func (s *shape) fill(a *event.Arena, values []event.Value) event.Value {
	switch {
	case s.template > 0:
		return values[s.template-1]
	case s.elements != nil:
		elements := a.Values(len(s.elements))
		for i := range s.elements {
			elements = append(elements, s.elements[i].fill(a, values))
		}
		return event.Array(elements)
	case s.members != nil:
		return event.Map(setMembers(a, a.Record(len(s.members)), s.members, values))
	}
	return s.constant
}

// setMembers sets the members in r, given the values of the templates.
func setMembers(a *event.Arena, r event.Record, members []member, values []event.Value) event.Record {
	for i := range members {
		m := &members[i]
		key := m.name
		if m.computed.template > 0 {
			key = event.KeyOf(values[m.computed.template-1].Bytes())
		}
		v := m.value.constant
		if m.value.template > 0 { // the usual cases need no call
			v = values[m.value.template-1]
		} else if m.value.varies() {
			v = m.value.fill(a, values)
		}
		r = r.Set(a, key, v)
	}
	return r
}

// A builder makes shapes, and gives their templates to the expander.
type builder struct {
	env       plugin.Env
	expander  expander
	typed     bool
	arena     event.Arena
	param     string // the field being built
	templates int
	errs      []error
}

// sections builds the fields. A name that is given twice keeps its first place and its last value.
func (b *builder) sections(sections []Fields) []member {
	var fields event.Record
	for _, section := range sections {
		for _, pair := range section.Pairs {
			fields = fields.Set(&b.arena, event.NewKey(pair.Name), b.parse(pair))
		}
	}
	members := make([]member, len(fields))
	for i, field := range fields {
		b.param = field.Key.String()
		members[i] = b.member(field)
	}
	return members
}

func (b *builder) parse(pair plugin.TypedPair) event.Value {
	if pair.Typed != nil {
		return *pair.Typed
	}
	if strings.HasPrefix(pair.Value, "{") || strings.HasPrefix(pair.Value, "[") {
		v, err := event.ParseJSON(&b.arena, []byte(pair.Value))
		if err == nil {
			return v
		}
		b.env.Warn(pair.Name, "is taken as text, although it starts like JSON (%v)", err)
	}
	return event.String(pair.Value)
}

func (b *builder) member(field event.Field) member {
	name := b.text(field.Key.String(), false)
	return member{event.NewKey(string(name.constant.Bytes())), name, b.shape(field.Value)}
}

func (b *builder) shape(v event.Value) (s shape) {
	switch v.Kind() {
	case event.KindString:
		return b.text(string(v.Bytes()), b.typed)
	case event.KindArray:
		for _, element := range v.Array(&b.arena) {
			s.elements = append(s.elements, b.shape(element))
		}
	case event.KindMap:
		for _, field := range v.Map(&b.arena) {
			s.members = append(s.members, b.member(field))
		}
	}
	s.constant = v
	if slices.ContainsFunc(s.elements, func(e shape) bool { return e.varies() }) ||
		slices.ContainsFunc(s.members, func(m member) bool { return m.computed.varies() || m.value.varies() }) {
		return s
	}
	return shape{constant: s.fill(&b.arena, nil)}
}

func (b *builder) text(text string, typed bool) shape {
	constant, err := b.expander.add(b.param, text, typed)
	switch {
	case err != nil:
		b.errs = append(b.errs, &plugin.ParamError{Param: b.param, Err: err})
		return shape{}
	case constant != nil:
		return shape{constant: *constant}
	}
	b.templates++
	return shape{template: b.templates}
}
