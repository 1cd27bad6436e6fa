package inject

import (
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

// Extract is the <extract> section.
type Extract struct {
	TagKey      *event.Key `param:"tag_key" doc:"The field that holds the event's tag."`
	KeepTagKey  bool       `param:"keep_tag_key" doc:"Leave the tag's field in the record."`
	TimeKey     *event.Key `param:"time_key" doc:"The field that holds the event's time, unless the parser has found one."`
	KeepTimeKey bool       `param:"keep_time_key" doc:"Leave the time's field in the record."`
	TimeType    string     `param:"time_type" default:"float" enum:"float,unixtime,string" doc:"What the time is: seconds since 1970 with or without a fraction, or text. With time_format, the default is string."`
	timeOptions

	parser *timeopt.Parser
}

// Prepare compiles the time's parser.
func (x *Extract) Prepare(env plugin.Env) (err error) {
	if x.TimeKey != nil {
		x.parser, err = x.options().NewParser(env, x.TimeType)
	}
	return err
}

// Time moves the time from e's record to e, if e has none yet. After an error e is as it was.
func (x *Extract) Time(e *event.Event) error {
	if x.TimeKey == nil || e.Time != event.NoTime {
		return nil
	}
	v, found := e.Record().Get(*x.TimeKey)
	if !found {
		return nil
	}
	t, err := x.parser.Parse(e.Arena(), v)
	if err != nil {
		return fmt.Errorf("field %s: %w", x.TimeKey, err)
	}
	e.Time = t
	if !x.KeepTimeKey {
		e.Delete(*x.TimeKey)
	}
	return nil
}

// Tag takes the tag out of e's record, and reports whether there was one.
func (x *Extract) Tag(e *event.Event) (tag []byte, found bool) {
	if x.TagKey == nil {
		return nil, false
	}
	v, found := e.Record().Get(*x.TagKey)
	if found && !x.KeepTagKey {
		e.Delete(*x.TagKey)
	}
	return v.Text(e.Arena()), found
}
