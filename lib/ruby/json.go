package ruby

import (
	"bytes"
	"encoding/json"

	"github.com/runnel-log/runnel/event"
)

var jsonMethods = []method{
	{"to_json", args0, func(c *call) Value { return c.toJSON(c.self) }},
}

var jsonFunctions = []method{
	{"parse", args1 | args2, parseJSON},
	{"load", args1, func(c *call) Value {
		if len(c.textOr(0, "")) == 0 {
			return null
		}
		return parseJSON(c)
	}},
	{"generate dump", args1, func(c *call) Value { return c.toJSON(c.args[0]) }},
	{"pretty_generate", args1, func(c *call) Value {
		compact := c.toJSON(c.args[0]).bytes()
		c.fits(len(compact) * event.MaxDepth)
		pretty := bytes.NewBuffer(c.arena.Scratch())
		c.check(jsonWriterError, json.Indent(pretty, compact, "", "  "))
		return c.keep(pretty.Bytes())
	}},
}

var yajlFunctions = []method{
	{"load", args1, parseJSON},
	{"dump", args1, func(c *call) Value { return c.toJSON(c.args[0]) }},
}

var yajlParserFunctions = []method{{"parse", args1, parseJSON}}

var yajlEncoderFunctions = []method{{"encode", args1, func(c *call) Value { return c.toJSON(c.args[0]) }}}

func (m *machine) toJSON(v Value) Value {
	return m.keep(m.export(v, 0).AppendJSON(m.arena.Scratch(), m.arena))
}

// parseJSON accepts quirks_mode, which has had no effect since Ruby 2.4.
func parseJSON(c *call) Value {
	symbolize := len(c.args) > 1 && c.option(c.options("symbolize_names", "quirks_mode"), "symbolize_names", null).truthy()
	c.use(len(c.text(0)) * decodedPerByte)
	parsed, err := event.ParseJSON(c.arena, c.text(0))
	c.check(jsonParserError, err)
	if symbolize {
		return c.symbolized(c.wrap(parsed))
	}
	return c.wrap(parsed)
}

func (m *machine) symbolized(v Value) Value {
	if v.kind() != kindArray && v.kind() != kindHash {
		return v
	}
	o := m.open(v)
	for i, item := range o.items {
		if v.kind() == kindHash && i%2 == 0 {
			o.items[i] = symbol(item.bytes())
		} else {
			o.items[i] = m.symbolized(item)
		}
	}
	return Value{obj: o}
}
