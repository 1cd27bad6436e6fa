package ruby

func (m *machine) newRange(first, last Value, exclusive bool) Value {
	if _, ok := m.compare(first, last, 0); !ok && !first.isNil() && !last.isNil() {
		m.raise(argumentError, "bad value for range")
	}
	r := m.container(kindRange, append(m.list(2), first, last))
	r.obj.flag = exclusive
	return r
}

func (v Value) bounds() (first, last Value, exclusive bool) {
	return v.obj.items[0], v.obj.items[1], v.obj.flag
}

var rangeMethods = []method{
	{"begin", args0, func(c *call) Value { return c.self.obj.items[0] }},
	{"end", args0, func(c *call) Value { return c.self.obj.items[1] }},
	{"first", args0 | args1, func(c *call) Value {
		if len(c.args) == 0 {
			return c.self.obj.items[0]
		}
		return c.array(c.rangeItems(c.self, c.count()))
	}},
	{"last", args0 | args1, func(c *call) Value {
		if len(c.args) == 0 {
			return c.self.obj.items[1]
		}
		return c.send(c.array(c.members()), "last", c.args[0])
	}},
	{"size", args0, func(c *call) Value { return integer(len(c.members())) }},
	{"exclude_end?", args0, func(c *call) Value { return boolean(c.self.obj.flag) }},
	{"include? member?", args1, func(c *call) Value { return boolean(c.covers(c.self, c.args[0])) }},
	{"cover?", args1, func(c *call) Value {
		if c.args[0].kind() == kindRange {
			c.raise(argumentError, "cover? of a range is not supported")
		}
		return boolean(c.covers(c.self, c.args[0]))
	}},
	{"step", args1 | enumerates, func(c *call) Value {
		first, last, exclusive := c.self.bounds()
		if !first.isNumber() {
			c.raise(typeError, "can't iterate from %s", classOf(first).name)
		}
		return c.walk(first, last, c.args[0], exclusive)
	}},
	{"to_s", args0, func(c *call) Value { return c.showRange(c.toText) }},
	{"inspect", args0, func(c *call) Value {
		return c.showRange(func(v Value) []byte {
			if v.isNil() {
				return nil
			}
			return c.appendInspect(nil, v, 0)
		})
	}},
}

func (c *call) showRange(show func(Value) []byte) Value {
	first, last, exclusive := c.self.bounds()
	dots := []byte("...")
	if !exclusive {
		dots = dots[:2]
	}
	return c.joined(show(first), dots, show(last))
}

func (m *machine) covers(r, v Value) bool {
	first, last, exclusive := r.bounds()
	if order, ok := m.compare(first, v, 0); !first.isNil() && (!ok || order > 0) {
		return false
	}
	order, ok := m.compare(v, last, 0)
	return last.isNil() || ok && (order < 0 || order == 0 && !exclusive)
}

// rangeItems returns the members of a range of integers or strings, up to a number of them.
func (m *machine) rangeItems(r Value, most int) []Value {
	first, last, exclusive := r.bounds()
	var items []Value
	switch {
	case first.isInteger():
		for v := first; len(items) < most && m.covers(r, v); v = m.arithmetic('+', v, integer(1)) {
			items = m.push(items, v)
		}
	case first.kind() != kindString:
		m.raise(typeError, "can't iterate from %s", classOf(first).name)
	case len(first.bytes()) < len(last.bytes()) || m.order(first, last) <= 0:
		for v := m.str(first.bytes()); len(items) < most && len(v.bytes()) <= len(last.bytes()); v = m.send(v, "succ") {
			done := m.equal(v, last, 0)
			if !done || !exclusive {
				items = m.push(items, v)
			}
			if done {
				break
			}
		}
	}
	return items
}

// span resolves the arguments of x[start, length] or x[range] against a size.
// The end may lie beyond the size, and so may the start, which makes the span not ok.
func (c *call) span(args []Value, size int) (start, end int, ok bool) {
	position := func(v Value, absent int) int {
		if v.isNil() && len(args) == 1 {
			return absent
		}
		n := c.toIndex(v)
		if n < 0 {
			return n + size
		}
		return n
	}
	if len(args) == 2 {
		start = position(args[0], 0)
		end = start + c.toIndex(args[1])
		return start, end, 0 <= start && start <= size && start <= end
	}
	first, last, exclusive := args[0].bounds()
	start, end = position(first, 0), position(last, size)
	if !exclusive {
		end++
	}
	return start, max(start, end), 0 <= start && start <= size
}
