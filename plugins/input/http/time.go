package http

import (
	"errors"
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

// TimeConfig is a <parse> section without a type.
type TimeConfig struct {
	parsing.Options `defaults:"time_key=time"`
}

// A timeRule finds the time in the records that the input decodes itself. It is a parser in name only.
type timeRule struct {
	parsing.Options
	formatted bool
}

func newTimeRule(env plugin.Env, c TimeConfig) (plugin.Parser, error) {
	for _, name := range []string{"types", "null_value_pattern", "null_empty_string"} {
		if env.Given(name) {
			env.Warn(name, "has no effect unless <parse> names a @type, such as json")
		}
	}
	return &timeRule{c.Options, env.Given("time_type") || env.Given("time_format")}, nil
}

func (*timeRule) Parse(*event.Batch, []byte) error {
	return errors.New("the in_http parser works only in the http input")
}

// apply moves the time from e's record to e.
func (t *timeRule) apply(e *event.Event) error {
	if t.TimeKey == nil {
		return nil
	}
	v, found := e.Record().Get(*t.TimeKey)
	if v.Truthy() {
		time, err := t.parse(e.Arena(), v)
		if err != nil {
			return fmt.Errorf("field %s: %w", t.TimeKey, err)
		}
		e.Time = time
	}
	if found && !t.KeepTimeKey {
		e.Delete(*t.TimeKey)
	}
	return nil
}

func (t *timeRule) parse(a *event.Arena, v event.Value) (event.Time, error) {
	if t.formatted {
		return t.TimeParser.Parse(a, v)
	}
	time, ok := event.TimeOfNumber(v)
	if !ok {
		return time, fmt.Errorf("%.100q is not a number of seconds since 1970; to read other times, set time_format in <parse>", v.Text(a))
	}
	return time, nil
}
