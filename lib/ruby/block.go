package ruby

import "slices"

// A block is the code between a method call's braces. It has either a body or a run.
type block struct {
	// A block whose parameters are all plain names has their slots in params, and those of its other variables in locals.
	body           code
	params, locals []int

	run func(m *machine, args []Value) Value
}

func (c *compiler) block(n *blockNode) *block {
	switch {
	case n == nil:
		return nil
	case n.method != nil:
		return c.methodBlock(n.method.(*callNode))
	}
	b := &block{body: n.body.compile(c)}
	if n.hasNext {
		b.body = landing(jumpNext, b.body)
	}
	for _, param := range n.params {
		name, plain := param.(local)
		if !plain {
			return c.spreadingBlock(n, b.body)
		}
		b.params = append(b.params, name.slot)
	}
	b.locals = slices.DeleteFunc(slices.Clone(n.slots), func(slot int) bool { return slices.Contains(b.params, slot) })
	return b
}

// spreadingBlock compiles a block with parameters such as *rest and (key, value).
func (c *compiler) spreadingBlock(n *blockNode, body code) *block {
	spread := c.spreader(n.params)
	return &block{run: func(m *machine, args []Value) Value {
		m.forget(n.slots)
		spread(m, m.blockArguments(args, len(n.params)))
		return body(m)
	}}
}

// methodBlock compiles &:name.
func (c *compiler) methodBlock(n *callNode) *block {
	s := c.site(n)
	c.admit(send(n.at, nil, n.name, splat{}), s.byKind[:])
	return &block{run: func(m *machine, args []Value) Value {
		if len(args) == 0 {
			m.raise(argumentError, "no receiver given")
		}
		return m.newCall(args[0], args[1:], nil).dispatch(s)
	}}
}

func (m *machine) run(b *block, args ...Value) (result Value) {
	m.step(1)
	at := m.at
	if b.body == nil {
		base := len(m.stack)
		m.stack = append(m.stack, args...) // so that args need not be on the heap
		result = b.run(m, m.stack[base:])
		m.stack, m.at = m.stack[:base], at
		return result
	}
	m.forget(b.locals)
	args = m.blockArguments(args, len(b.params))
	for i, slot := range b.params {
		if i < len(args) {
			m.slots[slot] = args[i]
		} else {
			m.slots[slot] = null
		}
	}
	result = b.body(m)
	m.at = at
	return result
}

// blockArguments takes a lone array apart for a block with several parameters.
func (m *machine) blockArguments(args []Value, params int) []Value {
	if params > 1 && len(args) == 1 && args[0].kind() == kindArray {
		return m.items(args[0])
	}
	return args
}

func (m *machine) forget(slots []int) {
	for _, slot := range slots {
		m.slots[slot] = null
	}
}
