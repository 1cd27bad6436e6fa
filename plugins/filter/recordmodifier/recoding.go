package recordmodifier

import (
	"bytes"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
)

// A recoding is the parameter char_encoding. Strings are bytes here, so only a conversion has anything to do.
type recoding struct {
	conversion *charset.Conversion
}

func (r *recoding) UnmarshalText(text []byte) error {
	from, to, converts := bytes.Cut(text, []byte(":"))
	conversion := &charset.Conversion{ReplaceInvalid: true, ReplaceUndefined: true}
	if err := conversion.From.UnmarshalText(from); err != nil || !converts {
		return err
	}
	r.conversion = conversion
	return conversion.To.UnmarshalText(to)
}

// apply converts the values of a record in place. Names stay as they are.
func (r recoding) apply(a *event.Arena, record event.Record) {
	if r.conversion == nil {
		return
	}
	for i := range record {
		record[i].Value = r.convert(a, record[i].Value)
	}
}

func (r recoding) convert(a *event.Arena, v event.Value) event.Value {
	switch v.Kind() {
	case event.KindString:
		converted, _ := r.conversion.Append(a.Scratch(), v.Bytes()) // every failure is replaced
		return event.Bytes(a.Keep(converted))
	case event.KindArray:
		elements := v.Array(a)
		converted := a.Values(len(elements))
		for _, element := range elements {
			converted = append(converted, r.convert(a, element))
		}
		return event.Array(converted)
	case event.KindMap:
		record := v.Map(a).Clone(a)
		r.apply(a, record)
		return event.Map(record)
	}
	return v
}
