// Package parsing holds the options that every <parse> section has.
//
// A parser embeds [Options] in its parameter struct, and ends its Parse with [Options.Add].
// One that knows its keys at load uses a [Schema] instead.
package parsing

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

// Options are the parameters that all parsers share. They may be copied once prepared.
type Options struct {
	TimeKey     *event.Key `param:"time_key" doc:"The field that holds the event's time."`
	KeepTimeKey bool       `param:"keep_time_key" doc:"Leave the time field in the record."`
	timeopt.Parsing
	Estimate    bool            `param:"estimate_current_event" default:"true" doc:"Give the present time to an event that has none of its own."`
	Types       plugin.Hash     `param:"types" doc:"Conversions, as field:type: string, integer, float, bool, array[:delimiter] or time[:zone][:format]."`
	NullPattern *regex.Regexp   `param:"null_value_pattern" doc:"A string that matches this becomes null."`
	NullEmpty   bool            `param:"null_empty_string" doc:"An empty string becomes null."`
	_           plugin.Unneeded `param:"timeout" doc:"Parsing is bounded by a step limit, not by the clock."`

	conversions []conversion
}

// Prepare compiles the conversions.
func (o *Options) Prepare(env plugin.Env) error {
	// Where times are numbers by default, as in JSON, a format says that they are not.
	if o.TimeType != timeopt.String && o.TimeFormat != "" && !env.Given("time_type") {
		o.TimeType = timeopt.String
		if err := o.Parsing.Prepare(env); err != nil {
			return err
		}
	}
	if len(o.TimeFallbacks) > 0 && o.TimeType != timeopt.Mixed {
		env.Warn("time_format_fallbacks", "they are tried only with time_type mixed")
	}
	o.conversions = nil // a copy may be prepared again, with other types
	for _, field := range o.Types {
		convert, err := o.newConverter(env, field.Value)
		if err != nil {
			return plugin.Invalid("types", "field %q: %w", field.Name, err)
		}
		o.conversions = append(o.conversions, conversion{event.NewKey(field.Name), convert})
	}
	return nil
}

// Now returns the time of an event that has none of its own.
func (o *Options) Now(b *event.Batch) event.Time {
	if o.Estimate {
		return b.Now()
	}
	return event.NoTime
}

// Add takes the time out of r, converts the other fields, and adds the event to b. It takes over r.
func (o *Options) Add(b *event.Batch, r event.Record) error {
	t, r, err := o.takeTime(b, r)
	if err == nil && o.Converts() {
		err = o.Convert(b.Arena, r)
	}
	if err == nil {
		b.Add(t, r)
	}
	return err
}

func (o *Options) takeTime(b *event.Batch, r event.Record) (event.Time, event.Record, error) {
	i := -1
	if o.TimeKey != nil {
		i = r.Index(*o.TimeKey)
	}
	if i < 0 {
		return o.Now(b), r, nil
	}
	t, err := o.TimeParser.Parse(b.Arena, r[i].Value)
	switch {
	case o.KeepTimeKey:
	case i == 0: // the usual place, from which nothing need move
		r = r[1:]
	default:
		r = append(r[:i], r[i+1:]...)
	}
	return t, r, err
}

// Converts reports whether [Options.Convert] has anything to do.
func (o *Options) Converts() bool { return o.conversions != nil || o.findsNulls() }

func (o *Options) findsNulls() bool { return o.NullEmpty || o.NullPattern != nil }

// Convert applies the null rules and the types to r, in place. [Options.Add] calls it.
func (o *Options) Convert(a *event.Arena, r event.Record) error {
	if o.findsNulls() {
		for i := range r {
			if r[i].Value.Kind() != event.KindString {
				continue
			}
			if null, err := o.isNull(r[i].Value.Bytes()); err != nil {
				return err
			} else if null {
				r[i].Value = event.Value{}
			}
		}
	}
	for _, c := range o.conversions {
		if i := r.Index(c.key); i >= 0 && r[i].Value.Truthy() {
			r[i].Value = c.convert(a, r[i].Value)
		}
	}
	return nil
}

func (o *Options) isNull(text []byte) (bool, error) {
	if o.NullEmpty && len(text) == 0 {
		return true, nil
	}
	if o.NullPattern == nil {
		return false, nil
	}
	return o.NullPattern.Match(text)
}

// WarnUnused warns about those of the named options that are set, for a parser that, as in Fluentd, does not apply them.
func WarnUnused(env plugin.Env, names ...string) {
	for _, name := range names {
		if env.Given(name) {
			env.Warn(name, "this parser does not apply %s, and neither does Fluentd's", name)
		}
	}
}

// IsBlank reports whether text is an empty line.
func IsBlank(text []byte) bool {
	return len(text) == 0 || string(text) == "\n" || string(text) == "\r\n"
}

// Chomp removes one line end, as Ruby's chomp does.
func Chomp(text []byte) []byte {
	if n := len(text); n > 0 && text[n-1] == '\n' {
		text = text[:n-1]
	}
	if n := len(text); n > 0 && text[n-1] == '\r' {
		text = text[:n-1]
	}
	return text
}
