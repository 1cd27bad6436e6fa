package suite

import (
	"go.yaml.in/yaml/v3"

	"github.com/runnel-log/runnel/event"
)

// An object is a record that a file gives. It is nil if the file gives none.
type object = event.Record

func (r *reader) object(n *yaml.Node) object { return r.nested(n, 0) }

func (r *reader) nested(n *yaml.Node, depth int) object {
	fields := object{}
	r.pairs(n, func(key, value *yaml.Node) {
		fields = append(fields, event.Field{Key: event.NewKey(key.Value), Value: r.value(value, depth+1)})
	})
	return fields
}

// value reads what JSON can hold. So a date is text, and so is a number that JSON would not write, such as 007.
func (r *reader) value(n *yaml.Node, depth int) event.Value {
	n = r.resolve(n)
	switch {
	case depth >= event.MaxDepth:
		r.fail(n, "%v", event.ErrTooDeep)
		r.nodes = mostNodes + 1 // an alias within itself would be met again and again
	case n.Kind == yaml.MappingNode:
		return event.Map(r.nested(n, depth))
	case n.Kind == yaml.SequenceNode:
		var elements []event.Value
		for _, element := range n.Content {
			elements = append(elements, r.value(element, depth+1))
		}
		return event.Array(elements)
	case n.Tag != "!!null":
		if v, err := event.ParseJSON(&r.arena, []byte(n.Value)); err == nil && n.Tag != "!!str" {
			return v
		}
		return event.String(n.Value)
	}
	return event.Value{}
}
