// Package reshape sets and removes fields as <record> sections say. It is what record_transformer and record_reformer share.
package reshape

import (
	"errors"
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// Config holds the parameters that both plugins have. Embed it.
type Config struct {
	Records      []Fields     `section:"record" doc:"The fields to set. All of them see the record as it came in."`
	RenewRecord  bool         `param:"renew_record" doc:"Start from an empty record."`
	KeepKeys     []event.Key  `param:"keep_keys" doc:"The fields that renew_record keeps."`
	RenewTimeKey *event.Key   `param:"renew_time_key" doc:"A field whose value, in seconds since the epoch, becomes the event's time."`
	RemoveKeys   []event.Path `param:"remove_keys" doc:"The fields to remove last of all. Paths such as $.a.b reach nested ones."`
}

// Fields is a <record> section.
type Fields struct {
	Pairs []plugin.TypedPair `param:"*" doc:"A field's name and value, either of which may hold ${...}. A value that starts with { or [ is JSON."`
}

// A Dialect says how templates are read.
type Dialect struct {
	Ruby  bool // ${...} is Ruby
	Typed bool // a value that is a single ${...} keeps its type
	// Reformer chooses record_reformer's ways: a bare name stands for that field, a field whose expression
	// fails or that is kept but missing becomes nil, and a renewed time is in whole seconds.
	Reformer bool
	// Tag, unless it is empty, is the template of the event's new tag. If that gives nil or false, the event is dropped.
	Tag string
}

// A Reshaper changes events. It is safe for concurrent use.
type Reshaper struct {
	config   Config
	reformer bool
	tag      *shape
	fields   []member
	expander expander // nil if every name and value is constant
}

// New compiles the templates.
func New(env plugin.Env, c Config, d Dialect) (*Reshaper, error) {
	b := builder{env: env, typed: d.Typed, expander: newExpander(env, d)}
	if c.KeepKeys != nil && !c.RenewRecord {
		b.errs = append(b.errs, plugin.Invalid("keep_keys", "has an effect only with renew_record true"))
	}
	s := &Reshaper{config: c, reformer: d.Reformer}
	if d.Tag != "" {
		b.param = "tag"
		s.tag = new(b.text(d.Tag, d.Typed))
		if x, ok := b.expander.(*lenientExpander); ok {
			x.hasTag = s.tag.varies()
		}
	}
	s.fields = b.sections(c.Records)
	if b.templates > 0 {
		s.expander = b.expander
	}
	return s, errors.Join(b.errs...)
}

// Apply changes e, or leaves it as it is and marks it as failed or dropped.
func (s *Reshaper) Apply(e *event.Event) {
	if err := s.apply(e); err != nil {
		e.Fail(err)
	}
}

func (s *Reshaper) apply(e *event.Event) (err error) {
	var values []event.Value
	var changed event.Record
	if s.expander != nil {
		if values, changed, err = s.expander.expand(e); err != nil {
			return err
		}
	}
	a, tag := e.Arena(), e.Tag
	if s.tag != nil {
		v := s.tag.fill(a, values)
		if !v.Truthy() {
			e.Drop()
			return nil
		}
		tag = a.Intern(v.Text(a))
	}
	r := setMembers(a, s.start(e, changed), s.fields, values)
	if s.config.RenewTimeKey != nil {
		if err := s.renewTime(e, r); err != nil {
			return err
		}
	}
	for _, path := range s.config.RemoveKeys {
		r = path.Delete(a, r)
	}
	e.Tag = tag
	e.SetRecord(r)
	return nil
}

// start returns the record to set the fields in. Changed is e's record after the expressions ran, if they touched it.
func (s *Reshaper) start(e *event.Event, changed event.Record) event.Record {
	switch {
	case s.config.RenewRecord:
		if changed == nil {
			changed = e.Record()
		}
		r := e.Arena().Record(len(s.config.KeepKeys) + len(s.fields))
		for _, key := range s.config.KeepKeys {
			if v, ok := changed.Get(key); ok || s.reformer {
				r = r.Set(e.Arena(), key, v)
			}
		}
		return r
	case changed != nil:
		return changed
	case s.config.RenewTimeKey != nil: // the event may yet fail
		return e.Record().Clone(e.Arena())
	}
	return e.Edit()
}

func (s *Reshaper) renewTime(e *event.Event, r event.Record) error {
	v, ok := r.Get(*s.config.RenewTimeKey)
	switch kind := v.Kind(); {
	case !ok:
		return nil
	case kind == event.KindNil || kind == event.KindString:
		v = event.Float(v.ToFloat())
	}
	t, ok := event.TimeOfNumber(v)
	if !ok {
		return fmt.Errorf("renew_time_key: the %s in %q is no time in seconds", v.Kind(), s.config.RenewTimeKey)
	}
	e.Time = t
	if s.reformer {
		e.Time.Nsec = 0
	}
	return nil
}
