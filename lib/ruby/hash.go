package ruby

var hashMethods = []method{
	{"[]", args1 | quick, func(c *call) Value { return c.get(c.self, c.args[0]) }},
	{"dig", someArgs | quick, dig},
	{"fetch", args1 | args2 | quick, func(c *call) Value { return c.fetch(c.args[0], c.args[1:]) }},
	{"key? has_key? include? member?", args1 | quick, func(c *call) Value {
		_, found := c.lookUp(c.self, c.args[0])
		return boolean(found)
	}},
	{"value? has_value?", args1, func(c *call) Value {
		_, found := c.keyOf(c.args[0])
		return boolean(found)
	}},
	{"key", args1, func(c *call) Value {
		key, _ := c.keyOf(c.args[0])
		return key
	}},
	{"size length", args0 | quick, func(c *call) Value { return integer(c.size(c.self)) }},
	{"empty?", args0 | quick, func(c *call) Value { return boolean(c.size(c.self) == 0) }},
	{"keys", args0, func(c *call) Value { return c.column(0) }},
	{"values", args0, func(c *call) Value { return c.column(1) }},
	{"values_at", anyArgs | quick, func(c *call) Value {
		return c.mapped(c.args, func(key Value) Value { return c.get(c.self, key) })
	}},
	{"fetch_values", anyArgs | quick, func(c *call) Value {
		return c.mapped(c.args, func(key Value) Value { return c.fetch(key, nil) })
	}},
	{"each_pair", args0 | enumerates, func(c *call) Value { return c.eachPair(func(k, v Value) { c.yield(c.pair(k, v)) }) }},
	{"each_key", args0 | enumerates, func(c *call) Value { return c.eachPair(func(k, _ Value) { c.yield(k) }) }},
	{"each_value", args0 | enumerates, func(c *call) Value { return c.eachPair(func(_, v Value) { c.yield(v) }) }},
	{"to_hash", args0 | quick, itself},
	{"to_h", args0, func(c *call) Value {
		if c.block == nil {
			return c.self
		}
		return c.rebuilt(func(k, v Value) (Value, Value) { return c.asPair(c.yield(k, v)) })
	}},
	{"invert", args0, func(c *call) Value { return c.rebuilt(func(k, v Value) (Value, Value) { return v, k }) }},
	{"transform_keys", args0 | args1, transformKeys},
	{"transform_values", args0 | enumerates, transformValues},
	{"select filter", args0 | enumerates, selectPairs},
	{"reject", args0 | enumerates, rejectPairs},
	{"compact", args0, compactPairs},
	{"except", anyArgs, func(c *call) Value {
		unwanted := c.setOf(c.args)
		return c.pairsWhere(func(k, _ Value) bool { return c.find(unwanted, k) < 0 })
	}},
	{"slice", anyArgs | quick, func(c *call) Value {
		result := c.newHash(len(c.args))
		for _, key := range c.args {
			if v, found := c.lookUp(c.self, key); found {
				c.store(result.obj, key, v)
			}
		}
		return result
	}},
	{"merge", anyArgs, func(c *call) Value {
		result := c.dup(c.self)
		return c.merge(Value{obj: c.open(result)})
	}},
	{"flatten", args0, func(c *call) Value { return c.arrayOf(c.items(c.self)...) }},

	{"[]= store", args2 | mutates | quick, func(c *call) Value {
		c.store(c.edit(c.self), c.args[0], c.args[1])
		return c.args[1]
	}},
	{"delete", args1 | mutates | quick, func(c *call) Value {
		v, found := c.remove(c.edit(c.self), c.args[0])
		if !found && c.block != nil {
			return c.yield(c.args[0])
		}
		return v
	}},
	{"merge! update", anyArgs | mutates | quick, func(c *call) Value {
		c.edit(c.self)
		return c.merge(c.self)
	}},
	{"replace", args1 | mutates, func(c *call) Value { return c.become(c.dup(c.must(kindHash, c.args[0]))) }},
	{"clear", args0 | mutates, func(c *call) Value { return c.become(c.newHash(0)) }},
	{"transform_keys!", args0 | args1 | mutates, func(c *call) Value { return c.become(transformKeys(c)) }},
	{"transform_values!", args0 | mutates | enumerates, func(c *call) Value { return c.become(transformValues(c)) }},
	{"keep_if", args0 | mutates | enumerates, func(c *call) Value { return c.become(selectPairs(c)) }},
	{"delete_if", args0 | mutates | enumerates, func(c *call) Value { return c.become(rejectPairs(c)) }},
	{"select! filter!", args0 | mutates | enumerates, func(c *call) Value { return c.shrink(selectPairs(c)) }},
	{"reject!", args0 | mutates | enumerates, func(c *call) Value { return c.shrink(rejectPairs(c)) }},
	{"compact!", args0 | mutates, func(c *call) Value { return c.shrink(compactPairs(c)) }},
}

var hashFunctions = []method{
	{"new", args0 | args1, func(c *call) Value {
		hash := c.newHash(0)
		if len(c.args) > 0 || c.block != nil {
			hash.obj.extra = &fallback{c.arg(0), c.block}
		}
		return hash
	}},
	{"[]", anyArgs, func(c *call) Value {
		if len(c.args) == 1 {
			return c.dup(c.send(c.args[0], "to_h"))
		}
		if len(c.args)%2 != 0 {
			c.raise(argumentError, "odd number of arguments for Hash")
		}
		hash := c.newHash(len(c.args) / 2)
		for i := 0; i < len(c.args); i += 2 {
			c.store(hash.obj, c.args[i], c.args[i+1])
		}
		return hash
	}},
}

func dig(c *call) Value {
	v := c.self
	for _, key := range c.args {
		switch v.kind() {
		case kindNil:
			return null
		case kindHash:
			v = c.get(v, key)
		case kindArray:
			v = c.element(v, c.toIndex(key))
		default:
			c.raise(typeError, "%s does not have #dig method", classOf(v).name)
		}
	}
	return v
}

// element returns what an array has at a position, which counts from the end if it is negative.
func (m *machine) element(array Value, i int) Value {
	n := m.size(array)
	if i < 0 {
		i += n
	}
	switch {
	case i < 0 || i >= n:
		return null
	case array.obj == nil:
		return Value{plain: m.elementsOf(array)[i]}
	}
	return m.items(array)[i]
}

func (c *call) fetch(key Value, defaults []Value) Value {
	switch v, found := c.lookUp(c.self, key); {
	case found:
		return v
	case c.block != nil:
		return c.yield(key)
	case len(defaults) > 0:
		return defaults[0]
	}
	return c.raise(keyError, "key not found: %s", c.appendInspect(nil, key, 0))
}

func (c *call) keyOf(wanted Value) (Value, bool) {
	for key, value := range c.pairs(c.self) {
		if c.equal(value, wanted, 0) {
			return key, true
		}
	}
	return null, false
}

// column returns the keys (0) or the values (1).
func (c *call) column(which int) Value {
	items := c.items(c.self)
	list := c.list(len(items) / 2)
	for i := which; i < len(items); i += 2 {
		list = append(list, items[i])
	}
	return c.array(list)
}

// mapped returns an array of what convert makes of each item.
func (m *machine) mapped(items []Value, convert func(Value) Value) Value {
	list := m.list(len(items))
	for _, item := range items {
		list = append(list, convert(item))
	}
	return m.array(list)
}

func (c *call) eachPair(visit func(key, value Value)) Value {
	for key, value := range c.pairs(c.self) {
		visit(key, value)
	}
	return c.self
}

func (m *machine) asPair(v Value) (key, value Value) {
	if v.kind() != kindArray {
		m.raise(typeError, "wrong element type %s (expected array)", classOf(v).name)
	}
	pair := m.items(v)
	if len(pair) != 2 {
		m.raise(argumentError, "element has wrong array length (expected 2, was %d)", len(pair))
	}
	return pair[0], pair[1]
}

func (c *call) rebuilt(convert func(key, value Value) (Value, Value)) Value {
	result := c.newHash(c.size(c.self))
	for key, value := range c.pairs(c.self) {
		key, value = convert(key, value)
		c.store(result.obj, key, value)
	}
	return result
}

func (c *call) pairsWhere(keep func(key, value Value) bool) Value {
	kept := c.list(2 * c.size(c.self))
	for key, value := range c.pairs(c.self) {
		if keep(key, value) {
			kept = c.push(c.push(kept, key), value)
		}
	}
	return c.container(kindHash, kept)
}

func transformKeys(c *call) Value {
	return c.rebuilt(func(k, v Value) (Value, Value) {
		if len(c.args) > 0 {
			if renamed, found := c.lookUp(c.must(kindHash, c.args[0]), k); found {
				return renamed, v
			}
		}
		return c.through(k), v
	})
}

func transformValues(c *call) Value {
	return c.rebuilt(func(k, v Value) (Value, Value) { return k, c.yield(v) })
}

func selectPairs(c *call) Value {
	return c.pairsWhere(func(k, v Value) bool { return c.yield(k, v).truthy() })
}

func rejectPairs(c *call) Value {
	return c.pairsWhere(func(k, v Value) bool { return !c.yield(k, v).truthy() })
}

func compactPairs(c *call) Value { return c.pairsWhere(func(_, v Value) bool { return !v.isNil() }) }

// merge adds the arguments to into, which must be open.
func (c *call) merge(into Value) Value {
	for _, other := range c.args {
		for key, value := range c.pairs(other) {
			if old, found := c.lookUp(into, key); found && c.block != nil {
				value = c.yield(key, old, value)
			}
			c.store(into.obj, key, value)
		}
	}
	return into
}

// become gives the receiver the content of a new value of its kind.
func (c *call) become(content Value) Value {
	if o := c.edit(c.self); o.kind == kindString {
		s := content.bytes()
		o.text = s[:len(s):len(s)]
	} else {
		o.items, o.index = c.items(content), nil
	}
	return c.self
}

// shrink is become, but returns nil if nothing was removed.
func (c *call) shrink(content Value) Value {
	c.edit(c.self)
	if c.size(content) == c.size(c.self) {
		return null
	}
	return c.become(content)
}
