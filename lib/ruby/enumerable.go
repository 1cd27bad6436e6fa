package ruby

import (
	"math"
	"slices"
)

// toList returns the members of anything that has some. Nil has none, and any other value is its own.
func (m *machine) toList(v Value) (list []Value) {
	switch v.kind() {
	case kindNil:
	case kindArray:
		list = m.items(v)
	case kindHash:
		list = m.list(m.size(v))
		for key, value := range m.pairs(v) {
			list = m.push(list, m.pair(key, value))
		}
	case kindRange:
		list = m.rangeItems(v, math.MaxInt)
	case kindEnumerator:
		list = m.enumerated(v)
	default:
		list = m.push(nil, v)
	}
	return list
}

func (c *call) members() []Value { return c.toList(c.self) }

var enumerableMethods = []method{
	{"to_a entries", args0, func(c *call) Value { return c.arrayOf(c.members()...) }},
	{"each", args0 | enumerates, func(c *call) Value { return c.each(c.members(), func(_ int, v Value) { c.yield(v) }) }},
	{"each_with_index", args0 | enumerates, func(c *call) Value {
		return c.each(c.members(), func(i int, v Value) { c.yield(v, integer(i)) })
	}},
	{"each_with_object", args1 | enumerates, eachWithObject},
	{"reverse_each", args0 | enumerates, func(c *call) Value {
		return c.each(c.reversed(c.members()), func(_ int, v Value) { c.yield(v) })
	}},
	{"each_slice", args1 | enumerates, func(c *call) Value {
		for piece := range slices.Chunk(c.members(), c.positive(0)) {
			c.yield(c.arrayOf(piece...))
		}
		return c.self
	}},
	{"each_cons", args1 | enumerates, func(c *call) Value {
		for list, n := c.members(), c.positive(0); len(list) >= n; list = list[1:] {
			c.yield(c.arrayOf(list[:n]...))
		}
		return c.self
	}},
	{"map collect", args0 | enumerates, mapMembers},
	{"flat_map collect_concat", args0 | enumerates, func(c *call) Value { return c.array(c.flatten(nil, mapMembers(c), 1, 0)) }},
	{"filter_map", args0 | enumerates, func(c *call) Value { return c.where(c.items(mapMembers(c)), Value.truthy) }},
	{"select filter find_all", args0 | enumerates, selectMembers},
	{"reject", args0 | enumerates, rejectMembers},
	{"compact", args0, compactMembers},
	{"uniq", args0, uniqueMembers},
	{"grep", args1, func(c *call) Value { return c.grep(true) }},
	{"grep_v", args1, func(c *call) Value { return c.grep(false) }},
	{"partition", args0 | enumerates, func(c *call) Value {
		var others []Value
		chosen := c.where(c.members(), func(v Value) bool {
			holds := c.holds(v)
			if !holds {
				others = c.push(others, v)
			}
			return holds
		})
		return c.arrayOf(chosen, c.array(others))
	}},
	{"find detect", args0 | enumerates, func(c *call) Value {
		list := c.members()
		if i := slices.IndexFunc(list, c.holds); i >= 0 {
			return list[i]
		}
		return null
	}},
	{"find_index", args0 | args1, findIndex},
	{"include? member?", args1, func(c *call) Value { return boolean(slices.ContainsFunc(c.members(), c.wanted)) }},
	{"any?", args0 | args1, func(c *call) Value { return boolean(slices.ContainsFunc(c.members(), c.holds)) }},
	{"none?", args0 | args1, func(c *call) Value { return boolean(!slices.ContainsFunc(c.members(), c.holds)) }},
	{"all?", args0 | args1, func(c *call) Value { return boolean(!slices.ContainsFunc(c.members(), c.fails)) }},
	{"one?", args0 | args1, func(c *call) Value { return boolean(c.size(c.where(c.members(), c.holds)) == 1) }},
	{"count", args0 | args1, func(c *call) Value {
		if len(c.args) == 0 && c.block == nil {
			return integer(len(c.members()))
		}
		return integer(c.size(c.where(c.members(), c.wanted)))
	}},
	{"first", args0 | args1, func(c *call) Value { return c.leading(c.members()) }},
	{"take", args1, func(c *call) Value { return c.leading(c.members()) }},
	{"drop", args1, func(c *call) Value {
		list := c.members()
		return c.arrayOf(list[min(c.count(), len(list)):]...)
	}},
	{"take_while", args0 | enumerates, func(c *call) Value {
		list := c.members()
		return c.arrayOf(list[:c.holding(list)]...)
	}},
	{"drop_while", args0 | enumerates, func(c *call) Value {
		list := c.members()
		return c.arrayOf(list[c.holding(list):]...)
	}},
	{"sort", args0, sortMembers},
	{"sort_by", args0 | enumerates, sortMembersBy},
	{"min", args0 | args1, func(c *call) Value { return c.extreme(c.members(), -1) }},
	{"max", args0 | args1, func(c *call) Value { return c.extreme(c.members(), 1) }},
	{"minmax", args0, func(c *call) Value { return c.arrayOf(c.extreme(c.members(), -1), c.extreme(c.members(), 1)) }},
	{"min_by", args0 | args1 | enumerates, func(c *call) Value { return c.leading(c.sortedBy(1)) }},
	{"max_by", args0 | args1 | enumerates, func(c *call) Value { return c.leading(c.sortedBy(-1)) }},
	{"sum", args0 | args1, sum},
	{"inject reduce", args0 | args1 | args2, inject},
	{"tally", args0, func(c *call) Value {
		counts := c.newHash(0)
		for _, v := range c.members() {
			c.store(counts.obj, v, integer(c.get(counts, v).plain.Int()+1))
		}
		return counts
	}},
	{"group_by", args0 | enumerates, func(c *call) Value {
		groups := c.newHash(0)
		for _, v := range c.members() {
			key := c.yield(v)
			if group, found := c.lookUp(groups, key); found {
				group.obj.items = c.push(group.obj.items, v)
			} else {
				c.store(groups.obj, key, c.arrayOf(v))
			}
		}
		return groups
	}},
	{"to_h", args0, func(c *call) Value {
		hash := c.newHash(0)
		for _, v := range c.members() {
			key, value := c.asPair(c.through(v))
			c.store(hash.obj, key, value)
		}
		return hash
	}},
	{"zip", anyArgs, func(c *call) Value {
		list := c.members()
		rows := c.mapped(list, func(v Value) Value { return c.arrayOf(v) })
		for _, other := range c.args {
			if !enumerableClass.includes(other) {
				c.raise(typeError, "wrong argument type %s (must respond to :each)", classOf(other).name)
			}
			column := c.array(c.toList(other))
			for i, row := range rows.obj.items {
				row.obj.items = c.push(row.obj.items, c.element(column, i))
			}
		}
		return rows
	}},
}

func (c *call) each(list []Value, visit func(int, Value)) Value {
	for i, v := range list {
		visit(i, v)
	}
	return c.self
}

func eachWithObject(c *call) Value {
	c.each(c.members(), func(_ int, v Value) { c.yield(v, c.args[0]) })
	return c.args[0]
}

func (c *call) positive(i int) int {
	n := c.int(i)
	if n < 1 {
		c.raise(argumentError, "invalid size: %d", n)
	}
	return n
}

func (m *machine) reversed(list []Value) []Value {
	list = m.clone(list)
	slices.Reverse(list)
	return list
}

// holds tests a member against the call's pattern or block, or else for being true.
func (c *call) holds(v Value) bool {
	if len(c.args) > 0 {
		return c.takes(c.args[0], v)
	}
	return c.through(v).truthy()
}

func (c *call) fails(v Value) bool { return !c.holds(v) }

// wanted is holds, but compares the argument with ==.
func (c *call) wanted(v Value) bool {
	if len(c.args) > 0 {
		return c.equal(v, c.args[0], 0)
	}
	return c.holds(v)
}

// holding counts the members before the first that fails.
func (c *call) holding(list []Value) int {
	if i := slices.IndexFunc(list, c.fails); i >= 0 {
		return i
	}
	return len(list)
}

func (m *machine) where(list []Value, keep func(Value) bool) Value {
	kept := m.list(len(list))
	for _, v := range list {
		if keep(v) {
			kept = append(kept, v)
		}
	}
	return m.array(kept)
}

func mapMembers(c *call) Value    { return c.mapped(c.members(), c.through) }
func selectMembers(c *call) Value { return c.where(c.members(), c.holds) }
func rejectMembers(c *call) Value { return c.where(c.members(), c.fails) }
func sortMembersBy(c *call) Value { return c.array(c.sortedBy(1)) }
func sortMembers(c *call) Value   { return c.array(c.sorted(c.members(), 1)) }

func compactMembers(c *call) Value {
	return c.where(c.members(), func(v Value) bool { return !v.isNil() })
}

func uniqueMembers(c *call) Value {
	seen := c.newHash(0).obj
	return c.where(c.members(), func(v Value) bool { return c.store(seen, c.through(v), null) })
}

func findIndex(c *call) Value {
	i := slices.IndexFunc(c.members(), c.wanted)
	return when(i >= 0, integer(i))
}

func (c *call) grep(wanted bool) Value {
	var found []Value
	for _, v := range c.members() {
		if c.holds(v) == wanted {
			found = c.push(found, c.through(v))
		}
	}
	return c.array(found)
}

// leading returns the first of a list, or an array of as many as the argument says.
func (c *call) leading(list []Value) Value {
	switch {
	case len(c.args) > 0:
		return c.arrayOf(list[:min(c.count(), len(list))]...)
	case len(list) == 0:
		return null
	}
	return list[0]
}

// rank compares two members, with the block if there is one.
func (c *call) rank(a, b Value) int {
	if c.block == nil {
		return c.order(a, b)
	}
	return c.order(c.yield(a, b), integer(0))
}

func (c *call) sorted(list []Value, direction int) []Value {
	list = c.clone(list)
	slices.SortStableFunc(list, func(a, b Value) int { return direction * c.rank(a, b) })
	return list
}

func (c *call) sortedBy(direction int) []Value {
	list := c.members()
	keys, places := c.items(c.mapped(list, c.through)), c.ints.take(len(list))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(i, j int) int { return direction * c.order(keys[i], keys[j]) })
	for i, place := range places {
		keys[i] = list[place]
	}
	return keys
}

func (c *call) extreme(list []Value, direction int) Value {
	if len(c.args) > 0 || len(list) == 0 {
		return c.leading(c.sorted(list, -direction))
	}
	best := list[0]
	for _, v := range list[1:] {
		if c.rank(v, best) == direction {
			best = v
		}
	}
	return best
}

// sum makes up for the rounding errors of floats, as Ruby does.
func sum(c *call) Value {
	total, lost := integer(0), 0.0
	if len(c.args) > 0 {
		total = c.args[0]
	}
	for _, v := range c.members() {
		v = c.through(v)
		next := c.send(total, "+", v)
		if t := next.plain.Float(); next.kind() == kindFloat && math.Abs(t) <= math.MaxFloat64 && total.isNumber() {
			x, y := c.toFloat(total), c.toFloat(v)
			if math.Abs(x) < math.Abs(y) {
				x, y = y, x
			}
			lost += x - t + y
		}
		total = next
	}
	if lost != 0 {
		return float(total.plain.Float() + lost)
	}
	return total
}

func inject(c *call) Value {
	combine := func(a, b Value) Value { return c.yield(a, b) }
	if c.block == nil {
		operator := string(c.must(kindSymbol, c.arg(max(len(c.args)-1, 0))).bytes())
		if binding(operator) <= bindsAnd && operator != "merge" && operator != "gcd" {
			c.raise(argumentError, "inject takes the symbol of an operator; for :%s, pass a block", operator)
		}
		c.args, combine = c.args[:len(c.args)-1], func(a, b Value) Value { return c.send(a, operator, b) }
	}
	list, total := c.members(), c.arg(0)
	if len(c.args) == 0 && len(list) > 0 {
		total, list = list[0], list[1:]
	}
	for _, v := range list {
		total = combine(total, v)
	}
	return total
}

// newEnumerator stands for a call that has yet to get its block. Its items are the receiver and the arguments.
func (m *machine) newEnumerator(f *method, self Value, args []Value) Value {
	e := m.container(kindEnumerator, m.extend(m.push(nil, self), args))
	e.obj.extra = f
	return e
}

// enumerate makes an enumerator's call, with visit for its block.
func (m *machine) enumerate(e Value, visit func(v Value) Value) Value {
	defer m.leave()
	m.enter()
	visitor := &block{run: func(m *machine, args []Value) Value {
		if len(args) == 1 {
			return visit(args[0])
		}
		return visit(m.arrayOf(args...))
	}}
	return m.newCall(e.obj.items[0], e.obj.items[1:], visitor).invoke(e.obj.extra.(*method))
}

func (m *machine) enumerated(e Value) (list []Value) {
	m.enumerate(e, func(v Value) Value {
		list = m.push(list, v)
		return v
	})
	return list
}

var enumeratorMethods = []method{
	{"with_index", args0 | args1 | enumerates, withIndex},
	{"each_with_index", args0 | enumerates, withIndex},
	{"with_object", args1 | enumerates, eachWithObject},
	{"size", args0, func(c *call) Value { return integer(len(c.members())) }},
}

func withIndex(c *call) Value {
	next := c.intOr(0, 0) - 1
	return c.enumerate(c.self, func(v Value) Value {
		next++
		return c.yield(v, integer(next))
	})
}
