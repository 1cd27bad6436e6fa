package parsing

import (
	"errors"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// ErrNotObject is the error for data that is well formed but holds no record.
var ErrNotObject = Mismatch(errors.New("expected an object or an array of objects"))

// Mismatch marks err as a case of [plugin.ErrNoMatch]: the text is not of the parser's
// format at all, as opposed to being a record with a fault such as a bad time.
func Mismatch(err error) error { return mismatch{err} }

type mismatch struct{ error }

func (m mismatch) Is(target error) bool { return target == plugin.ErrNoMatch }
func (m mismatch) Unwrap() error        { return m.error }

// AddValue adds the event of an object, or those of an array of objects.
// An element that gives no event fails alone, and is added as unparsed.
func (o *Options) AddValue(b *event.Batch, v event.Value) error {
	a := b.Arena
	if v.Kind() == event.KindMap {
		return o.Add(b, v.Map(a).Clone(a))
	}
	elements := v.Array(a)
	if v.Kind() != event.KindArray || len(elements) > 0 && !slices.ContainsFunc(elements, isObject) {
		return ErrNotObject
	}
	for _, element := range elements {
		err := ErrNotObject
		if isObject(element) {
			err = o.Add(b, element.Map(a).Clone(a))
		}
		if err != nil {
			b.AddUnparsed(a.Keep(element.AppendJSON(a.Scratch(), a)), err)
		}
	}
	return nil
}

func isObject(v event.Value) bool { return v.Kind() == event.KindMap }

// A ValueParser is a parser that also takes values other than text, which the parser filter may find in a field.
type ValueParser interface {
	plugin.Parser
	// ParseValue is Parse for a value that is not a string.
	ParseValue(b *event.Batch, v event.Value) error
}
