package parsing

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

// A converter changes a value's type. It never gets nil or false, which stay as they are.
type converter func(a *event.Arena, v event.Value) event.Value

type conversion struct {
	key     event.Key
	convert converter
}

func (o *Options) newConverter(env plugin.Env, definition string) (converter, error) {
	name, option, hasOption := strings.Cut(definition, ":")
	switch name {
	case "string":
		return toString, nil
	case "integer":
		return func(a *event.Arena, v event.Value) event.Value { return v.ToInt(a) }, nil
	case "float":
		return func(_ *event.Arena, v event.Value) event.Value { return event.Float(v.ToFloat()) }, nil
	case "bool":
		return toBool, nil
	case "array":
		if !hasOption {
			option = ","
		}
		return toArray(NewSplitter(option)), nil
	case "time":
		return o.toTime(env, option)
	}
	return nil, fmt.Errorf("%q is not one of string, integer, float, bool, array and time", name)
}

func toString(a *event.Arena, v event.Value) event.Value {
	if v.Kind() == event.KindString {
		return v
	}
	return event.Bytes(v.Text(a))
}

func toBool(a *event.Arena, v event.Value) event.Value {
	text := v.Text(a)
	return event.Bool(bytes.EqualFold(text, []byte("true")) || len(text) == 3 && bytes.EqualFold(text, []byte("yes")) || string(text) == "1")
}

func toArray(s Splitter) converter {
	return func(a *event.Arena, v event.Value) event.Value {
		text, count := v.Text(a), 0
		for range s.Split(text, 0) {
			count++
		}
		elements := a.Values(count)
		for piece := range s.Split(text, 0) {
			elements = append(elements, event.Bytes(piece))
		}
		for len(elements) > 0 && len(elements[len(elements)-1].Bytes()) == 0 {
			elements = elements[:len(elements)-1]
		}
		return event.Array(elements)
	}
}

// toTime takes [zone:]format, where the format may also be a time_type. What does not parse becomes nil.
func (o *Options) toTime(env plugin.Env, option string) (converter, error) {
	options := o.Options
	options.Timezone, options.TimeFormat = timefmt.Zone{}, option
	if zone, format, _ := strings.Cut(option, ":"); options.Timezone.UnmarshalText([]byte(zone)) == nil {
		options.TimeFormat = format
	}
	timeType := timeopt.String
	switch options.TimeFormat {
	case timeopt.String, timeopt.Unixtime, timeopt.Float, timeopt.Mixed:
		timeType, options.TimeFormat = options.TimeFormat, ""
	}
	parser, err := options.NewParser(env, timeType)
	return func(a *event.Arena, v event.Value) event.Value {
		if t, err := parser.Parse(a, v); err == nil {
			return event.Timestamp(t)
		}
		return event.Value{}
	}, err
}
