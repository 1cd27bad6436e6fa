// Package parser is the filter that parses one field of each event.
package parser

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() {
	plugin.RegisterFilter("parser", "Parses the text in one field, and makes the result the record or adds it to the record.", New)
}

// Config is the filter's parameters.
type Config struct {
	Key            event.Path    `param:"key_name,required" doc:"The field to parse, which may be a path such as $.a.b."`
	ReserveData    bool          `param:"reserve_data" doc:"Keep the event's other fields, and let an event whose text does not match go on."`
	ReserveTime    bool          `param:"reserve_time" doc:"Keep the event's time instead of taking the parser's."`
	RemoveKey      bool          `param:"remove_key_name_field" doc:"With reserve_data, remove the field once it is parsed."`
	KeyPrefix      string        `param:"inject_key_prefix" doc:"Text to put before the name of each parsed field."`
	HashValueField *event.Key    `param:"hash_value_field" doc:"Put the parsed fields in an object of this name."`
	ReplaceInvalid bool          `param:"replace_invalid_sequence" doc:"Replace invalid UTF-8 with question marks before parsing."`
	EmitInvalid    bool          `param:"emit_invalid_record_to_error" default:"true" doc:"Send an event that cannot be parsed to @ERROR or the dead letters. If false, it is dropped unless reserve_data lets it go on."`
	Parser         plugin.Parser `section:"parse,required" doc:"How to parse the field."`
}

type filter struct {
	Config
	errMissing error
	parsed     event.Local[event.Batch]
}

// New returns the filter.
func New(_ plugin.Env, c Config) (plugin.Filter, error) {
	return &filter{Config: c, errMissing: parsing.Mismatch(fmt.Errorf("%s does not exist", c.Key))}, nil
}

func (f *filter) Filter(flow plugin.Flow, b *event.Batch) {
	parsed := f.parsed.In(b.Arena)
	*parsed = event.Batch{Arena: b.Arena, Tag: b.Tag, Events: parsed.Events}
	var grown []event.Event // the new b.Events, once an event has become several
	for i := range b.Events {
		e := &b.Events[i]
		parsed.Events = parsed.Events[:0]
		switch err := f.parse(parsed, e); {
		case err != nil:
			f.refuse(flow, e, err)
		case len(parsed.Events) == 1:
			f.apply(flow, e, &parsed.Events[0])
		case len(parsed.Events) > 1:
			if grown == nil {
				grown = append(b.Arena.Events(len(b.Events)), b.Events[:i]...)
			}
			grown = f.multiply(flow, grown, e, parsed.Events)
			continue
		case f.ReserveData: // a blank line, or an empty array
			e.SetRecord(f.combine(e, nil, f.RemoveKey))
		default:
			e.Drop()
		}
		if grown != nil {
			grown = append(withRoom(b.Arena, grown, 1), *e)
		}
	}
	if grown != nil {
		b.Events = grown
	}
	if cap(parsed.Events) > maxKeptEvents {
		parsed.Events = nil
	}
}

// maxKeptEvents stops one huge array from holding memory for good.
const maxKeptEvents = 1024

func (f *filter) parse(parsed *event.Batch, e *event.Event) error {
	v, _ := e.Get(f.Key)
	switch v.Kind() {
	case event.KindNil:
		return f.errMissing
	case event.KindString:
		text := v.Bytes()
		if f.ReplaceInvalid && !utf8.Valid(text) {
			text = charset.AppendScrubbed(e.Arena().Alloc(len(text))[:0], text)
		}
		return plugin.Parse(f.Parser, parsed, text)
	}
	if p, ok := f.Parser.(parsing.ValueParser); ok {
		return p.ParseValue(parsed, v)
	}
	return fmt.Errorf("%s cannot be parsed: its type is %s, not string", f.Key, v.Kind())
}

// refuse deals with an event that could not be parsed. As in Fluentd, reserve_data lets
// it go on if its text is missing or of another format, but not if, say, its time is bad.
func (f *filter) refuse(flow plugin.Flow, e *event.Event, reason error) {
	switch {
	case f.ReserveData && errors.Is(reason, plugin.ErrNoMatch):
		if f.EmitInvalid {
			flow.Reject(e, reason)
		}
		if f.HashValueField != nil {
			e.SetRecord(f.combine(e, nil, false))
		}
	case f.EmitInvalid:
		e.Fail(reason)
	case f.ReserveData: // Fluentd drops the event, though it was asked to keep it
		e.Fail(fmt.Errorf("%w in spite of emit_invalid_record_to_error false: %w", plugin.ErrKeep, reason))
	default:
		e.Drop()
	}
}

// apply gives e what one parsed event holds.
func (f *filter) apply(flow plugin.Flow, e, parsed *event.Event) {
	if err := parsed.Err(); err != nil {
		f.refuse(flow, e, err)
		return
	}
	if !f.ReserveTime && parsed.Time != event.NoTime {
		e.Time = parsed.Time
	}
	e.SetRecord(f.combine(e, parsed.Edit(), f.RemoveKey))
}

// multiply appends to events a copy of e for each parsed event. However many of those failed, e is refused once.
func (f *filter) multiply(flow plugin.Flow, events []event.Event, e *event.Event, parsed []event.Event) []event.Event {
	events = withRoom(e.Arena(), events, len(parsed))
	refused := false
	for i := range parsed {
		failed := parsed[i].Err() != nil
		if !failed || !refused {
			events = append(events, e.Share())
			f.apply(flow, &events[len(events)-1], &parsed[i])
		}
		refused = refused || failed
	}
	return events
}

func withRoom(a *event.Arena, events []event.Event, n int) []event.Event {
	if cap(events)-len(events) < n {
		return append(a.Events(2*len(events)+n), events...)
	}
	return events
}

// combine returns the new record of e. It takes over fields, and leaves e's own record as it is.
func (f *filter) combine(e *event.Event, fields event.Record, removeKey bool) event.Record {
	a := e.Arena()
	if f.KeyPrefix != "" {
		for i := range fields {
			name := fields[i].Key.Bytes()
			prefixed := a.Alloc(len(f.KeyPrefix) + len(name))
			copy(prefixed, f.KeyPrefix)
			copy(prefixed[len(f.KeyPrefix):], name)
			fields[i].Key = event.KeyOf(prefixed)
		}
	}
	if f.HashValueField != nil {
		fields = a.Record(1).Add(a, *f.HashValueField, event.Map(fields))
	}
	if !f.ReserveData {
		return fields
	}
	own := e.Record()
	r := append(a.Record(len(own)+len(fields)), own...)
	if removeKey {
		r = f.Key.Delete(a, r)
	}
	return r.Merge(fields)
}
