package ruby

var objectMethods = []method{
	{"==", args1 | quick, func(c *call) Value { return boolean(c.equal(c.self, c.args[0], 0)) }},
	{"!=", args1 | quick, func(c *call) Value { return boolean(!c.equal(c.self, c.args[0], 0)) }},
	{"===", args1 | quick, func(c *call) Value { return boolean(c.takes(c.self, c.args[0])) }},
	{"eql?", args1 | quick, func(c *call) Value { return boolean(c.sameKey(c.self, c.args[0], 0)) }},
	{"!", args0 | quick, func(c *call) Value { return boolean(!c.self.truthy()) }},
	{"<=>", args1 | quick, func(c *call) Value {
		if order, ok := c.compare(c.self, c.args[0], 0); ok {
			return integer(order)
		}
		return null
	}},
	{"nil?", args0 | quick, func(c *call) Value { return boolean(c.self.isNil()) }},
	{"class", args0 | quick, func(c *call) Value { return c.classValue(classOf(c.self)) }},
	{"is_a? kind_of?", args1 | quick, func(c *call) Value { return boolean(c.class(0).includes(c.self)) }},
	{"instance_of?", args1 | quick, func(c *call) Value { return boolean(c.class(0) == classOf(c.self)) }},
	{"respond_to?", args1 | args2 | quick, func(c *call) Value {
		s := c.program.library.methods[string(c.subject(c.args[0]))]
		return boolean(s != nil && s.byKind[c.self.kind()] != nil)
	}},
	{"to_s", args0, func(c *call) Value {
		if c.self.kind() > kindSymbol {
			return c.joined([]byte("#<"), []byte(classOf(c.self).name), []byte(">"))
		}
		return c.str(c.toText(c.self))
	}},
	{"inspect", args0, func(c *call) Value {
		if c.self.kind() > kindSymbol {
			return c.send(c.self, "to_s")
		}
		return c.keep(c.appendInspect(c.arena.Scratch(), c.self, 0))
	}},
	{"itself freeze", args0 | quick, itself},
	{"dup clone", args0, func(c *call) Value { return c.dup(c.self) }},
	{"then yield_self", args0 | quick | needsBlock, func(c *call) Value { return c.yield(c.self) }},
	{"tap", args0 | quick | needsBlock, func(c *call) Value {
		c.yield(c.self)
		return c.self
	}},
}

func (m *machine) dup(v Value) Value {
	switch k := v.kind(); {
	case k == kindString:
		return m.str(v.bytes())
	case k != kindArray && k != kindHash && k != kindTime:
		return v
	case v.obj == nil:
		return m.wrap(v.plain)
	case k != kindTime:
		m.open(v) // the copy shares the members, so they need their identities first
	}
	o := m.newObject(v.kind())
	*o = *v.obj
	o.items, o.index, o.frozen = m.clone(o.items), nil, false
	return Value{obj: o}
}

var comparableMethods = []method{
	{"<", args1, func(c *call) Value { return c.ordered(-1, -1) }},
	{"<=", args1, func(c *call) Value { return c.ordered(-1, 0) }},
	{">", args1, func(c *call) Value { return c.ordered(1, 1) }},
	{">=", args1, func(c *call) Value { return c.ordered(0, 1) }},
	{"between?", args2, func(c *call) Value {
		return boolean(c.order(c.self, c.args[0]) >= 0 && c.order(c.self, c.args[1]) <= 0)
	}},
	{"clamp", args1 | args2, func(c *call) Value {
		bounds := c.args
		if len(bounds) == 1 {
			bounds = c.must(kindRange, bounds[0]).obj.items
		}
		switch low, high := bounds[0], bounds[1]; {
		case !low.isNil() && !high.isNil() && c.order(low, high) > 0:
			return c.raise(argumentError, "min argument must be less than or equal to max argument")
		case !low.isNil() && c.order(c.self, low) < 0:
			return low
		case !high.isNil() && c.order(c.self, high) > 0:
			return high
		}
		return c.self
	}},
}

// ordered reports whether the receiver compares with the argument as low or high says. Nothing is ordered with NaN.
func (c *call) ordered(low, high int) Value {
	order, ok := c.compare(c.self, c.args[0], 0)
	if !ok && (!c.self.isNumber() || !c.args[0].isNumber()) {
		c.incomparable(c.self, c.args[0])
	}
	return boolean(ok && (order == low || order == high))
}

var nilMethods = []method{
	{"to_a", args0, func(c *call) Value { return c.array(nil) }},
	{"to_h", args0, func(c *call) Value { return c.newHash(0) }},
	{"to_i", args0, func(*call) Value { return integer(0) }},
	{"to_f", args0, func(*call) Value { return float(0) }},
	{"=~", args1, itself},
	{"&", args1, func(*call) Value { return boolean(false) }},
	{"| ^", args1, func(c *call) Value { return boolean(c.args[0].truthy()) }},
}

var booleanMethods = []method{
	{"&", args1, func(c *call) Value { return boolean(c.self.truthy() && c.args[0].truthy()) }},
	{"|", args1, func(c *call) Value { return boolean(c.self.truthy() || c.args[0].truthy()) }},
	{"^", args1, func(c *call) Value { return boolean(c.self.truthy() != c.args[0].truthy()) }},
}

var classMethods = []method{
	{"name to_s", args0, func(c *call) Value { return c.strOf(c.self.obj.extra.(*class).name) }},
}

var exceptionMethods = []method{
	{"message to_s", args0, func(c *call) Value { return c.str(c.self.bytes()) }},
	{"inspect", args0, func(c *call) Value {
		return c.joined([]byte("#<"+classOf(c.self).name+": "), c.self.bytes(), []byte(">"))
	}},
}

var exceptionFunctions = []method{
	{"new", args0 | args1, func(c *call) Value { return c.newException(c.self, c.arg(0)) }},
}

func (m *machine) newException(of, message Value) Value {
	m.use(objectSize)
	if message.isNil() {
		message = m.send(of, "name")
	}
	return m.exception(of.obj.extra.(*class), m.toText(message))
}

func raiseException(c *call) Value {
	switch first := c.arg(0); {
	case len(c.args) == 0 && !c.failure.isNil():
		return c.throw(c.failure)
	case len(c.args) == 0:
		return c.raise(runtimeError, "unhandled exception")
	case first.kind() == kindString:
		return c.throw(c.exception(runtimeError, first.bytes()))
	case first.kind() == kindException:
		return c.throw(first)
	case first.kind() == kindClass:
		if exception := c.newException(first, c.arg(1)); exceptionClass.includes(exception) {
			return c.throw(exception)
		}
	}
	return c.raise(typeError, "exception class/object expected")
}
