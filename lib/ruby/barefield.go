package ruby

import "github.com/runnel-log/runnel/event"

func (c *compiler) isBareField(n *callNode) bool {
	return c.program.scope.BareFields && n.receiver == nil && n.bare && c.library.function(kernelModule, n.name) == nil
}

// bareField reads the field that n names. Unlike with record[name], it is an error if there is none.
func (c *compiler) bareField(n *callNode) code {
	if n.name == "tags" {
		return scopeVar{"tag_parts"}.compile(c)
	}
	key, read := event.NewKey(n.name), send(n.at, scopeVar{"record"}, "[]", textNode(n.name)).compile(c)
	return func(m *machine) Value {
		v := read(m)
		if v.kind() == kindNil && m.fields.Index(key) < 0 {
			return m.raise(nameError, "there is neither a variable nor a field %q", n.name)
		}
		return v
	}
}
