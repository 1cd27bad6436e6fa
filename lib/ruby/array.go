package ruby

import (
	"math/rand/v2"
	"slices"
)

var arrayMethods = []method{
	{"[] slice", args1 | args2 | quick, func(c *call) Value { return c.sliceOf(c.self) }},
	{"at", args1 | quick, func(c *call) Value { return c.element(c.self, c.int(0)) }},
	{"dig", someArgs | quick, dig},
	{"fetch", args1 | args2 | quick, func(c *call) Value {
		switch i, n := c.int(0), c.size(c.self); {
		case -n <= i && i < n:
			return c.element(c.self, i)
		case c.block != nil:
			return c.yield(c.args[0])
		case len(c.args) == 1:
			c.raise(indexError, "index %d outside of array bounds: %d...%d", i, -n, n)
		}
		return c.args[1]
	}},
	{"values_at", anyArgs | quick, func(c *call) Value { return c.valuesAt(c.self) }},
	{"first", args0 | args1 | quick, func(c *call) Value { return c.leading(c.members()) }},
	{"last", args0 | args1 | quick, func(c *call) Value {
		if len(c.args) == 0 {
			return c.element(c.self, -1)
		}
		list := c.members()
		return c.arrayOf(list[max(len(list)-c.count(), 0):]...)
	}},
	{"sample", args0 | quick, func(c *call) Value { return c.element(c.self, rand.IntN(max(c.size(c.self), 1))) }},
	{"size length", args0 | quick, func(c *call) Value { return integer(c.size(c.self)) }},
	{"empty?", args0 | quick, func(c *call) Value { return boolean(c.size(c.self) == 0) }},
	{"to_a to_ary", args0 | quick, itself},
	{"index", args0 | args1, findIndex},
	{"rindex", args0 | args1, func(c *call) Value {
		i := slices.IndexFunc(c.reversed(c.members()), c.wanted)
		return when(i >= 0, integer(c.size(c.self)-1-i))
	}},
	{"assoc", args1, func(c *call) Value {
		for _, v := range c.members() {
			if v.kind() == kindArray && c.size(v) > 0 && c.wanted(c.element(v, 0)) {
				return v
			}
		}
		return null
	}},
	{"each_index", args0 | enumerates, func(c *call) Value { return c.walk(integer(0), integer(c.size(c.self)), integer(1), true) }},
	{"join", args0 | args1, join},
	{"reverse", args0, reverseMembers},
	{"rotate", args0 | args1, func(c *call) Value {
		list := c.members()
		n, _ := intArithmetic('%', int64(c.intOr(0, 1)), int64(len(list)))
		return c.array(c.extend(c.extend(c.list(len(list)), list[n:]), list[:n]))
	}},
	{"shuffle", args0, func(c *call) Value {
		list := c.clone(c.members())
		rand.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		return c.array(list)
	}},
	{"product", args1, func(c *call) Value {
		var pairs []Value
		for _, a := range c.members() {
			for _, b := range c.otherArray(0) {
				pairs = c.push(pairs, c.pair(a, b))
			}
		}
		return c.array(pairs)
	}},
	{"flatten", args0 | args1, flattenMembers},
	{"transpose", args0, func(c *call) Value {
		rows := c.members()
		for _, row := range rows {
			if c.size(c.must(kindArray, row)) != c.size(rows[0]) {
				c.raise(indexError, "element size differs")
			}
		}
		if len(rows) == 0 {
			return c.array(nil)
		}
		return c.send(rows[0], "zip", rows[1:]...)
	}},
	{"+", args1, func(c *call) Value { return c.array(c.withOthers()) }},
	{"*", args1, func(c *call) Value {
		if c.args[0].kind() == kindString {
			return join(c)
		}
		list, times := c.members(), min(c.count(), maxMemory)
		result := c.list(len(list) * times)
		for len(result) < cap(result) {
			result = append(result, list...)
		}
		return c.array(result)
	}},
	{"- difference", args1, func(c *call) Value {
		unwanted := c.setOf(c.otherArray(0))
		return c.where(c.members(), func(v Value) bool { return c.find(unwanted, v) < 0 })
	}},
	{"& intersection", args1, intersection},
	{"intersect?", args1, func(c *call) Value { return boolean(c.size(intersection(c)) > 0) }},
	{"| union", someArgs, func(c *call) Value { return c.send(c.array(c.withOthers()), "uniq") }},
	{"pack", args1, pack},

	{"<<", args1 | mutates | quick, func(c *call) Value { return c.splice(c.size(c.self), 0, c.args) }},
	{"push append", anyArgs | mutates | quick, func(c *call) Value { return c.splice(c.size(c.self), 0, c.args) }},
	{"unshift prepend", anyArgs | mutates, func(c *call) Value { return c.splice(0, 0, c.args) }},
	{"concat", anyArgs | mutates | quick, func(c *call) Value {
		for i := range c.args {
			c.splice(c.size(c.self), 0, c.clone(c.otherArray(i)))
		}
		return c.self
	}},
	{"insert", someArgs | mutates, func(c *call) Value {
		at := c.int(0)
		if len(c.args) == 1 {
			return c.self
		} else if at < 0 {
			at += c.size(c.self) + 1
		}
		return c.splice(at, 0, c.args[1:])
	}},
	{"[]=", args2 | args3 | mutates | quick, setElements},
	{"pop", args0 | args1 | mutates | quick, func(c *call) Value {
		taken, n := c.send(c.self, "last", c.args...), min(c.intOr(0, 1), c.size(c.self))
		c.splice(c.size(c.self)-n, n, nil)
		return taken
	}},
	{"shift", args0 | args1 | mutates | quick, func(c *call) Value {
		taken, o := c.leading(c.members()), c.edit(c.self)
		o.items = o.items[min(c.intOr(0, 1), len(o.items)):]
		return taken
	}},
	{"delete", args1 | mutates, func(c *call) Value {
		return when(!c.shrink(c.where(c.members(), func(v Value) bool { return !c.wanted(v) })).isNil(), c.args[0])
	}},
	{"delete_at", args1 | mutates, func(c *call) Value { return c.send(c.self, "slice!", integer(c.int(0))) }},
	{"slice!", args1 | args2 | mutates, func(c *call) Value {
		taken := c.sliceOf(c.self)
		if len(c.args) == 1 && c.args[0].kind() != kindRange {
			c.args = c.push(c.push(nil, c.args[0]), integer(1))
		}
		if start, end, ok := c.span(c.args, c.size(c.self)); ok {
			c.splice(start, end-start, nil)
		}
		return taken
	}},
	{"replace", args1 | mutates, func(c *call) Value { return c.become(c.arrayOf(c.otherArray(0)...)) }},
	{"clear", args0 | mutates, func(c *call) Value { return c.become(c.array(nil)) }},
	{"map! collect!", args0 | mutates | enumerates, func(c *call) Value { return c.become(mapMembers(c)) }},
	{"reverse!", args0 | mutates, func(c *call) Value { return c.become(reverseMembers(c)) }},
	{"sort!", args0 | mutates, func(c *call) Value { return c.become(sortMembers(c)) }},
	{"sort_by!", args0 | mutates | enumerates, func(c *call) Value { return c.become(sortMembersBy(c)) }},
	{"keep_if", args0 | mutates | enumerates, func(c *call) Value { return c.become(selectMembers(c)) }},
	{"delete_if", args0 | mutates | enumerates, func(c *call) Value { return c.become(rejectMembers(c)) }},
	{"select! filter!", args0 | mutates | enumerates, func(c *call) Value { return c.shrink(selectMembers(c)) }},
	{"reject!", args0 | mutates | enumerates, func(c *call) Value { return c.shrink(rejectMembers(c)) }},
	{"compact!", args0 | mutates, func(c *call) Value { return c.shrink(compactMembers(c)) }},
	{"uniq!", args0 | mutates, func(c *call) Value { return c.shrink(uniqueMembers(c)) }},
	{"flatten!", args0 | args1 | mutates, func(c *call) Value {
		nested := slices.ContainsFunc(c.members(), arrayClass.includes)
		return when(nested && c.intOr(0, 1) != 0, c.become(flattenMembers(c)))
	}},
}

var arrayFunctions = []method{
	{"new", args0 | args1 | args2, func(c *call) Value {
		if len(c.args) == 0 {
			return c.array(nil)
		}
		list := c.list(c.count())
		for i := range cap(list) {
			list = append(list, c.arg(1))
			if c.block != nil {
				list[i] = c.yield(integer(i))
			}
		}
		return c.array(list)
	}},
}

func (c *call) otherArray(i int) []Value {
	items := c.items(c.must(kindArray, c.args[i]))
	c.step(len(items))
	return items
}

func (c *call) withOthers() []Value {
	list := c.clone(c.members())
	for i := range c.args {
		list = c.extend(list, c.otherArray(i))
	}
	return list
}

func (c *call) sliceOf(array Value) Value {
	if len(c.args) == 1 && c.args[0].kind() != kindRange {
		return c.element(array, c.int(0))
	}
	list := c.items(array)
	start, end, ok := c.span(c.args, len(list))
	if !ok {
		return null
	}
	return c.arrayOf(list[start:min(end, len(list))]...)
}

func (c *call) valuesAt(array Value) Value {
	var list []Value
	for i, arg := range c.args {
		if arg.kind() != kindRange {
			list = c.push(list, c.element(array, c.int(i)))
			continue
		}
		start, end, ok := c.span(c.args[i:i+1], c.size(array))
		if arg.obj.items[1].isNil() {
			end = c.size(array)
		}
		for ; ok && start < end; start++ {
			list = c.push(list, c.element(array, start))
		}
	}
	return c.array(list)
}

// splice replaces count elements from start on with others. A start beyond the end is reached with nils.
func (c *call) splice(start, count int, others []Value) Value {
	o := c.edit(c.self)
	if start < 0 || count < 0 {
		c.raise(indexError, "index or length too small for array")
	}
	if need := max(start, len(o.items)) + len(others); need > cap(o.items) {
		o.items = append(c.list(need+len(o.items)), o.items...)
	}
	for len(o.items) < start {
		o.items = append(o.items, null)
	}
	if count != len(others) {
		c.step((len(o.items) - start) / bytesPerStep)
	}
	o.items = slices.Replace(o.items, start, min(start+count, len(o.items)), others...)
	return c.self
}

func setElements(c *call) Value {
	last := len(c.args) - 1
	value := c.args[last]
	if last == 1 && c.args[0].kind() != kindRange {
		at := c.int(0)
		if at < 0 {
			at += c.size(c.self)
		}
		c.splice(at, 1, c.args[last:])
		return value
	}
	others := c.args[last:]
	if value.kind() == kindArray {
		others = c.clone(c.items(value))
	}
	start, end, _ := c.span(c.args[:last], c.size(c.self))
	c.splice(start, end-start, others)
	return value
}

func reverseMembers(c *call) Value { return c.array(c.reversed(c.members())) }

func flattenMembers(c *call) Value { return c.array(c.flatten(nil, c.self, c.intOr(0, -1), 0)) }

// flatten adds an array's elements to list, and goes so many levels into them; a negative number means all.
func (m *machine) flatten(list []Value, array Value, levels, depth int) []Value {
	m.descend(depth)
	for _, v := range m.items(array) {
		if v.kind() == kindArray && levels != 0 {
			list = m.flatten(list, v, levels-1, depth+1)
		} else {
			list = m.push(list, v)
		}
	}
	return list
}

func intersection(c *call) Value {
	wanted, seen := c.setOf(c.otherArray(0)), c.newHash(0).obj
	return c.where(c.members(), func(v Value) bool { return c.find(wanted, v) >= 0 && c.store(seen, v, null) })
}

func join(c *call) Value {
	return c.keep(c.appendJoined(c.arena.Scratch(), c.self, c.textOr(0, ""), 0))
}

func (m *machine) appendJoined(dst []byte, array Value, separator []byte, depth int) []byte {
	m.descend(depth)
	for i, v := range m.items(array) {
		m.step(1)
		if i > 0 {
			dst = m.appendBytes(dst, separator)
		}
		if v.kind() == kindArray {
			dst = m.appendJoined(dst, v, separator, depth+1)
		} else {
			dst = m.appendText(dst, v)
		}
	}
	return dst
}
