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
		return toFloat, nil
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

func toFloat(a *event.Arena, v event.Value) event.Value {
	// The JSON decoder is quicker on a plain decimal, and remembers its text, which saves formatting it again.
	if text := v.Bytes(); isPlainDecimal(text) {
		if f, err := event.ParseJSON(a, text); err == nil {
			return f
		}
	}
	return event.Float(v.ToFloat())
}

// isPlainDecimal reports whether text is digits around one point, with no needless zero in front.
func isPlainDecimal(text []byte) bool {
	point := bytes.IndexByte(text, '.')
	for i, c := range text {
		if c-'0' > 9 && i != point {
			return false
		}
	}
	return 0 < point && point < len(text)-1 && (point == 1 || text[0] != '0')
}

func toBool(a *event.Arena, v event.Value) event.Value {
	text := v.Text(a)
	is := func(word string) bool { return len(text) == len(word) && bytes.EqualFold(text, []byte(word)) }
	return event.Bool(is("true") || is("yes") || is("1"))
}

func toArray(s Splitter) converter {
	return func(a *event.Arena, v event.Value) event.Value {
		text, count := v.Text(a), 0 // empty pieces at the end do not count
		for n, rest, more := 1, text, true; more; n++ {
			var piece []byte
			piece, rest, more = s.Cut(rest)
			if len(piece) > 0 {
				count = n
			}
		}
		elements := a.Values(count)[:count]
		for i := range elements {
			var piece []byte
			piece, text, _ = s.Cut(text)
			elements[i] = event.Bytes(piece)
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
