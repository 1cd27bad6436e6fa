package ruby

import (
	"maps"
	"slices"
	"strings"
)

// A method is one row in a class's table.
type method struct {
	names  string // separated by blanks
	traits traits
	run    func(c *call) Value
}

// traits say how many arguments a method takes, and what else there is to know about it.
type traits uint16

const (
	args0 traits = 1 << iota
	args1
	args2
	args3
	argsMore

	mutates      // it changes a string, array or hash
	hasBang      // it has a twin, with ! after its name, that changes the string
	quick        // its time does not grow with its receiver
	enumerates   // without a block it returns an enumerator
	needsBlock   // without a block it fails
	loadOnly     // it reads files
	embeddedOnly // it belongs to "#{...}"

	someArgs = args1 | args2 | args3 | argsMore
	anyArgs  = args0 | someArgs
)

func (t traits) accepts(args int) bool { return t&(args0<<min(args, 4)) != 0 }

func (f *method) name() string {
	name, _, _ := strings.Cut(f.names, " ")
	return name
}

// A site holds what one name means for each kind of receiver.
type site struct {
	name   string
	byKind [numKinds]*method
}

// noMethod allocates nothing, since "rescue nil" makes it a common path.
func (m *machine) noMethod(name string, self Value) Value {
	message := append(append(append(m.arena.Scratch(), "undefined method '"...), name...), "' for "...)
	if self.kind() <= kindBool {
		message = self.plain.AppendInspect(message, m.arena)
	} else {
		message = append(append(message, "an instance of "...), classOf(self).name...)
	}
	return m.throw(m.exception(noMethodError, m.arena.Keep(message)))
}

// newCall returns a call for [call.dispatch] or [call.invoke] to make. It is reused once that has returned.
func (m *machine) newCall(self Value, args []Value, b *block) *call {
	if m.active == len(m.calls) {
		m.calls = append(m.calls, &call{machine: m})
	}
	c := m.calls[m.active]
	c.self, c.args, c.block = self, args, b
	return c
}

// dispatch invokes the method that the receiver has at a site.
func (c *call) dispatch(s *site) Value {
	f := s.byKind[c.self.kind()]
	if f == nil {
		c.noMethod(s.name, c.self)
	}
	return c.invoke(f)
}

func (c *call) invoke(f *method) Value {
	m := c.machine
	if !f.traits.accepts(len(c.args)) {
		m.raise(argumentError, "wrong number of arguments for %s (given %d)", f.name(), len(c.args))
	}
	if c.block == nil && f.traits&(enumerates|needsBlock) != 0 {
		if f.traits&needsBlock != 0 {
			m.raise(argumentError, "%s needs a block", f.name())
		}
		return m.newEnumerator(f, c.self, c.args)
	}
	work := 1
	if f.traits&quick == 0 {
		work += c.self.weight()
	}
	for i := range c.args {
		work += len(c.args[i].bytes()) / bytesPerStep
	}
	m.step(work)
	m.active++
	result := f.run(c)
	m.active--
	return result
}

// dispatchWith is dispatch for a call with one argument.
func (c *call) dispatchWith(s *site, arg Value) Value {
	m, base := c.machine, len(c.stack)
	m.stack = append(m.stack, arg)
	c.args = m.stack[base:]
	result := c.dispatch(s)
	m.stack = m.stack[:base]
	return result
}

// weight is the steps that one pass over v takes. Opening a value is accounted for as memory.
func (v Value) weight() int {
	if v.opened() {
		return len(v.obj.items) + len(v.obj.text)/bytesPerStep
	}
	return len(v.plain.Bytes()) / bytesPerStep
}

// send calls a method by a name that the tables or the configuration give, never an event.
func (m *machine) send(self Value, name string, args ...Value) Value {
	s := m.program.library.methods[name]
	if s == nil {
		m.noMethod(name, self)
	}
	defer m.leave()
	m.enter()
	base := len(m.stack)
	m.stack = append(m.stack, args...)
	result := m.newCall(self, m.stack[base:], nil).dispatch(s)
	m.stack = m.stack[:base]
	return result
}

// A call is what a method is given.
type call struct {
	*machine
	self  Value
	args  []Value
	block *block
}

// arg returns an argument, or nil if there are fewer.
func (c *call) arg(i int) Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return null
}

// text returns an argument that must be a string.
func (c *call) text(i int) []byte { return c.must(kindString, c.arg(i)).bytes() }

func (c *call) textOr(i int, absent string) []byte {
	if c.arg(i).isNil() {
		return text(absent).bytes()
	}
	return c.text(i)
}

// int returns an argument that must be a number.
func (c *call) int(i int) int { return c.toIndex(c.arg(i)) }

func (c *call) intOr(i, absent int) int {
	if i >= len(c.args) {
		return absent
	}
	return c.int(i)
}

// count returns the first argument, which must be a number and not negative.
func (c *call) count() int {
	n := c.int(0)
	if n < 0 {
		c.raise(argumentError, "negative size: %d", n)
	}
	return n
}

// options takes the keyword arguments off the end of the call. Any but the known ones are an error.
func (c *call) options(known ...string) Value {
	last := c.arg(max(len(c.args)-1, 0))
	if last.kind() != kindHash {
		return null
	}
	for key := range c.pairs(last) {
		if !slices.ContainsFunc(known, key.is) {
			c.raise(argumentError, "unknown or unsupported keyword: %s", c.toText(key))
		}
	}
	c.args = c.args[:len(c.args)-1]
	return last
}

// option returns one of the keyword arguments that options returned.
func (m *machine) option(options Value, name string, absent Value) Value {
	if !options.isNil() {
		if v, ok := m.lookUp(options, symbolOf(name)); ok {
			return v
		}
	}
	return absent
}

// yield runs the call's block.
func (c *call) yield(args ...Value) Value { return c.run(c.block, args...) }

// through is yield, or v itself if there is no block.
func (c *call) through(v Value) Value {
	if c.block == nil {
		return v
	}
	return c.yield(v)
}

// must returns v, which has to be of the given kind.
func (m *machine) must(k kind, v Value) Value {
	if v.kind() != k {
		m.cannotConvert(v, kindClasses[k])
	}
	return v
}

func (m *machine) cannotConvert(v Value, wanted *class) {
	m.raise(typeError, "no implicit conversion of %s into %s", describe(v), wanted.name)
}

// describe names v's type as Ruby's messages do.
func describe(v Value) string {
	if v.kind() <= kindBool {
		return string(v.plain.AppendInspect(nil, nil))
	}
	return classOf(v).name
}

// toIndex converts a number to a position or size. It stays far enough from overflow to add a few.
func (m *machine) toIndex(v Value) int {
	const largest = 1 << 60
	if !v.isInt() {
		if !v.isNumber() {
			m.cannotConvert(v, integerClass)
		}
		v = m.send(v, "to_i")
		if !v.isInt() {
			m.raise(rangeError, "bignum too big to convert into 'long'")
		}
	}
	return int(max(-largest, min(v.plain.Int(), largest)))
}

func itself(c *call) Value { return c.self }

func namesOf(table []method) []string {
	var names []string
	for _, f := range table {
		names = append(names, strings.Fields(f.names)...)
	}
	return names
}

func keysOf[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
