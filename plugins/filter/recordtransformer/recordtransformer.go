// Package recordtransformer adds, computes and removes the fields of records.
package recordtransformer

import (
	"errors"
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterFilter("record_transformer", "Adds, computes and removes fields.", New)
}

// Config holds the parameters.
type Config struct {
	Records      []Fields     `section:"record" doc:"The fields to set. All of them see the record as it came in."`
	EnableRuby   bool         `param:"enable_ruby" doc:"Evaluate ${...} as Ruby. Without it, only tag, tag_parts[N], tag_prefix[N], tag_suffix[N], hostname, time and record[\"name\"] are known."`
	AutoTypecast bool         `param:"auto_typecast" default:"true" doc:"Keep the type of a value that is a single ${...}, rather than make it text."`
	RenewRecord  bool         `param:"renew_record" doc:"Start from an empty record."`
	KeepKeys     []event.Key  `param:"keep_keys" doc:"The fields that renew_record keeps."`
	RenewTimeKey *event.Key   `param:"renew_time_key" doc:"A field whose value, in seconds since the epoch, becomes the event's time."`
	RemoveKeys   []event.Path `param:"remove_keys" doc:"The fields to remove last of all. Paths such as $.a.b reach nested ones."`
}

// Fields is a <record> section.
type Fields struct {
	Pairs []plugin.Pair `param:"*" doc:"A field's name and value, either of which may hold ${...}. A value that starts with { or [ is JSON."`
}

type filter struct {
	Config
	fields   []member
	expander expander // nil if every name and value is constant
}

// New compiles the templates.
func New(env plugin.Env, c Config) (plugin.Filter, error) {
	b := builder{env: env, typed: c.AutoTypecast, expander: newExpander(env, c.EnableRuby)}
	if c.KeepKeys != nil && !c.RenewRecord {
		b.errs = append(b.errs, plugin.Invalid("keep_keys", "has an effect only with renew_record true"))
	}
	f := &filter{Config: c, fields: b.sections(c.Records)}
	if b.templates > 0 {
		f.expander = b.expander
	}
	return f, errors.Join(b.errs...)
}

func (f *filter) Filter(_ plugin.Flow, b *event.Batch) {
	for i := range b.Events {
		e := &b.Events[i]
		if err := f.transform(e); err != nil {
			e.Fail(err)
		}
	}
}

// transform changes e only if it succeeds.
func (f *filter) transform(e *event.Event) (err error) {
	var values []event.Value
	var changed event.Record
	if f.expander != nil {
		if values, changed, err = f.expander.expand(e); err != nil {
			return err
		}
	}
	a, r := e.Arena(), f.start(e, changed)
	for i := range f.fields {
		field := &f.fields[i]
		r = r.Set(a, field.key(values), field.value.fill(a, values))
	}
	if f.RenewTimeKey != nil {
		if err := f.renewTime(e, r); err != nil {
			return err
		}
	}
	for _, path := range f.RemoveKeys {
		r = path.Delete(a, r)
	}
	e.SetRecord(r)
	return nil
}

// start returns the record to set the fields in. Changed is e's record after the expressions ran, if they touched it.
func (f *filter) start(e *event.Event, changed event.Record) event.Record {
	switch {
	case f.RenewRecord:
		if changed == nil {
			changed = e.Record()
		}
		r := e.Arena().Record(len(f.KeepKeys) + len(f.fields))
		for _, key := range f.KeepKeys {
			if v, ok := changed.Get(key); ok {
				r = r.Set(e.Arena(), key, v)
			}
		}
		return r
	case changed != nil:
		return changed
	case f.RenewTimeKey != nil: // the event may yet fail
		return e.Record().Clone(e.Arena())
	}
	return e.Edit()
}

func (f *filter) renewTime(e *event.Event, r event.Record) error {
	v, ok := r.Get(*f.RenewTimeKey)
	switch kind := v.Kind(); {
	case !ok:
		return nil
	case kind == event.KindNil || kind == event.KindString:
		v = event.Float(v.ToFloat())
	}
	t, ok := event.TimeOfNumber(v)
	if !ok {
		return fmt.Errorf("renew_time_key: the %s in %q is no time in seconds", v.Kind(), f.RenewTimeKey)
	}
	e.Time = t
	return nil
}
