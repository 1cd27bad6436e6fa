// Package recordmodifier changes records with Ruby that runs field by field. It is a filter, and an output that also sets the tag.
package recordmodifier

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/lib/ruby"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterFilter("record_modifier", "Sets fields one after another, removes fields, and replaces text.", NewFilter)
	plugin.RegisterOutput("record_modifier", "Changes records as the filter does, and routes them again under a new tag.", NewOutput)
}

// Config holds the parameters of both forms.
type Config struct {
	Records       []Fields      `section:"record" doc:"The fields to set. Each sees those before it."`
	Replacements  []Replacement `section:"replace" doc:"Text to replace, once fields are set and removed."`
	PrepareValue  string        `param:"prepare_value" doc:"Ruby that runs once, at load. The fields can read the @variables that it sets."`
	RemoveKeys    []string      `param:"remove_keys" doc:"The fields to remove. In the filter, paths such as $.a.b reach nested ones."`
	WhitelistKeys []event.Key   `param:"whitelist_keys" doc:"The only fields to keep, in this order, besides those of <record>."`
	CharEncoding  recoding      `param:"char_encoding" doc:"FROM:TO converts every string. A single name changes no bytes."`
}

// Fields is a <record> section.
type Fields struct {
	Pairs []plugin.Pair `param:"*" doc:"A field's name and value. The value may hold Ruby in ${...}."`
}

// Replacement is a <replace> section.
type Replacement struct {
	Key        event.Key `param:"key,required" doc:"The field to change."`
	Expression string    `param:"expression,required" doc:"The pattern, between slashes."`
	With       string    `param:"replace,required" doc:"What each match becomes. It may hold \\1 and \\k<name>."`

	replacer *ruby.Replacer
}

// Prepare compiles the pattern.
func (r *Replacement) Prepare(plugin.Env) error {
	source := r.Expression
	if len(source) > 1 && source[0] == '/' && source[len(source)-1] == '/' {
		source = source[1 : len(source)-1]
	}
	re, err := regex.Compile(source, 0)
	if err != nil {
		return &plugin.ParamError{Param: "expression", Err: err}
	}
	r.replacer = ruby.NewReplacer(re, r.With)
	return nil
}

type modifier struct {
	Config
	program  *ruby.Program
	fields   []field
	computes bool // some field is an expression
	remove   func(*event.Arena, event.Record) event.Record
}

type field struct {
	key event.Key
	template
}

// A template is an expression, or else a constant.
type template struct {
	expression *ruby.Expression
	constant   event.Value
}

// NewFilter compiles the fields.
func NewFilter(env plugin.Env, c Config) (plugin.Filter, error) {
	m, err := newModifier(env, c)
	paths := make([]event.Path, len(c.RemoveKeys))
	for i, name := range c.RemoveKeys {
		if failure := paths[i].UnmarshalText([]byte(name)); failure != nil {
			err = errors.Join(err, &plugin.ParamError{Param: "remove_keys", Err: failure})
		}
	}
	m.remove = func(a *event.Arena, r event.Record) event.Record {
		for _, path := range paths {
			r = path.Delete(a, r)
		}
		return r
	}
	return m, err
}

func newModifier(env plugin.Env, c Config) (*modifier, error) {
	m := &modifier{Config: c, program: ruby.NewProgram(ruby.Scope{Hostname: env.System().Hostname, EventTime: true})}
	var errs []error
	if c.RemoveKeys != nil && c.WhitelistKeys != nil {
		errs = append(errs, plugin.Invalid("whitelist_keys", "cannot be combined with remove_keys"))
	}
	if err := m.program.Prepare(c.PrepareValue); err != nil {
		errs = append(errs, &plugin.ParamError{Param: "prepare_value", Err: err})
	}
	for _, section := range c.Records {
		for _, pair := range section.Pairs {
			value, err := m.compile(pair.Name, pair.Value)
			errs = append(errs, err)
			m.setField(field{event.NewKey(pair.Name), value})
		}
	}
	return m, errors.Join(errs...)
}

func (m *modifier) compile(param, text string) (template, error) {
	if !strings.Contains(text, "${") {
		return template{constant: event.String(text)}, nil
	}
	expression, err := m.program.Template(text, true)
	if err != nil {
		return template{}, &plugin.ParamError{Param: param, Err: err}
	}
	return template{expression: expression}, nil
}

// setField gives a name that comes twice its first place and its last value.
func (m *modifier) setField(f field) {
	m.computes = m.computes || f.expression != nil
	if i := slices.IndexFunc(m.fields, func(known field) bool { return known.key.Equal(f.key) }); i >= 0 {
		m.fields[i] = f
		return
	}
	m.fields = append(m.fields, f)
	if m.WhitelistKeys != nil {
		m.WhitelistKeys = append(m.WhitelistKeys, f.key)
	}
}

func (m *modifier) Filter(_ plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		e := &b.Events[i]
		if r, err := m.modify(e); err != nil {
			e.Fail(err)
		} else {
			e.SetRecord(r)
		}
	}
}

// modify returns a new record, and leaves e as it is.
func (m *modifier) modify(e *event.Event) (event.Record, error) {
	a := e.Arena()
	r, err := m.withFields(e)
	if err != nil {
		return nil, err
	}
	r = m.remove(a, r)
	if m.WhitelistKeys != nil {
		all := r
		r = a.Record(len(m.WhitelistKeys))
		for _, key := range m.WhitelistKeys {
			if v, ok := all.Get(key); ok {
				r = r.Set(a, key, v)
			}
		}
	}
	for i := range m.Replacements {
		if err := m.Replacements[i].apply(a, r); err != nil {
			return nil, fmt.Errorf("<replace> of %q: %w", m.Replacements[i].Key, err)
		}
	}
	m.CharEncoding.apply(a, r)
	return r, nil
}

func (m *modifier) withFields(e *event.Event) (event.Record, error) {
	if !m.computes {
		r := e.Record().Clone(e.Arena())
		for i := range m.fields {
			r = r.Set(e.Arena(), m.fields[i].key, m.fields[i].constant)
		}
		return r, nil
	}
	run := m.program.Begin(e)
	for i := range m.fields {
		f := &m.fields[i]
		v, err := f.constant, error(nil)
		if f.expression != nil {
			v, err = run.Value(f.expression)
		}
		if err == nil {
			err = run.Set(f.key, v)
		}
		if err != nil {
			return nil, err
		}
	}
	return run.Record()
}

func (r *Replacement) apply(a *event.Arena, record event.Record) error {
	i := record.Index(r.Key)
	if i < 0 || record[i].Value.IsNil() {
		return nil
	}
	if kind := record[i].Value.Kind(); kind != event.KindString {
		return fmt.Errorf("the field is no text, but a value of type %s", kind)
	}
	replaced, err := r.replacer.Replace(a, record[i].Value.Bytes())
	record[i].Value = event.Bytes(replaced)
	return err
}
