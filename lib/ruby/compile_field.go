package ruby

import "github.com/runnel-log/runnel/event"

// fixedKeys returns the keys of x["a"] or x.dig("a", "b"), if they are all literal strings.
func fixedKeys(n *callNode) []event.Key {
	if n.name != "dig" && (n.name != "[]" || len(n.args) != 1) {
		return nil
	}
	var keys []event.Key
	for _, arg := range n.args {
		l, ok := arg.(literal)
		if !ok || l.value.kind() != kindString {
			return nil
		}
		keys = append(keys, event.NewKey(string(l.value.bytes())))
	}
	return keys
}

// fieldAccess reads straight from the event's fields. It leaves all that is unusual to the general call.
func fieldAccess(place int, keys []event.Key, general code) code {
	first, rest := keys[0], keys[1:]
	return func(m *machine) Value {
		if m.mutating {
			return general(m)
		}
		// Most events have their fields in the order of the one before.
		i := m.places[place]
		if uint(i) >= uint(len(m.fields)) || !m.fields[i].Key.Equal(first) {
			m.steps += len(m.fields) / bytesPerStep
			i = m.fields.Index(first)
			if i < 0 {
				return null
			}
			m.places[place] = i
		}
		v := m.fields[i].Value
		for _, key := range rest {
			switch v.Kind() {
			case event.KindNil:
				return null
			case event.KindMap:
				v, _ = m.field(Value{plain: v}, key)
			default:
				return general(m)
			}
		}
		return Value{plain: v}
	}
}

// memberAccess compiles x["a"] or x.dig("a"), and looks into an object of the event on the spot.
func memberAccess(n *callNode, s *site, receiver code, key event.Key) code {
	return func(m *machine) Value {
		self := receiver(m)
		if self.obj == nil && self.kind() == kindHash {
			v, _ := m.field(self, key)
			return Value{plain: v}
		}
		m.at = n.at
		if self.isNil() { // often rescued, and a panic costs less from here
			m.noMethod(n.name, self)
		}
		return m.newCall(self, nil, nil).dispatchWith(s, m.wrap(key.Value()))
	}
}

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
