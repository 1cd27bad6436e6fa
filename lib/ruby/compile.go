package ruby

import (
	"slices"

	"github.com/runnel-log/runnel/lib/suggest"
)

type compiler struct {
	program *Program
	library *library
	loading bool // the code runs once, while the configuration is read
}

func (c *compiler) temporary() local { return local{c.program.newSlot()} }

func (c *compiler) all(nodes []node) []code {
	codes := make([]code, len(nodes))
	for i, n := range nodes {
		if n != nil {
			codes[i] = n.compile(c)
		}
	}
	return codes
}

// unknown refuses a name, and suggests the nearest known one.
func unknown(at int, what, name string, known []string) {
	slices.Sort(known)
	if hint := suggest.Hint(name, known); hint != "" {
		refuse(at, "unknown or unsupported %s %q; %s", what, name, hint)
	}
	refuse(at, "unknown or unsupported %s %q", what, name)
}

func (n refusal) compile(*compiler) code {
	refuse(n.at, "%s", n.reason)
	return nil
}

func (n splat) compile(c *compiler) code {
	return refusal{n.at, "* spreads values only in a list"}.compile(c)
}

func (n literal) compile(*compiler) code {
	v := n.value
	if v.kind() == kindString {
		return func(m *machine) Value { return m.wrap(v.plain) }
	}
	return func(*machine) Value { return v }
}

func (n constant) compile(c *compiler) code { return literal{c.constant(n)}.compile(c) }

func (c *compiler) constant(n constant) Value {
	if n.name == "ENV" {
		return c.program.environment()
	}
	v, ok := c.library.constants[n.name]
	if !ok {
		unknown(n.at, "constant", n.name, append(keysOf(c.library.constants), "ENV"))
	}
	return v
}

func (n interpolation) compile(c *compiler) code {
	type part struct {
		before []byte
		value  code
	}
	var parts []part
	var text []byte // since the last part
	for _, piece := range n.parts {
		if l, ok := piece.(literal); ok && l.value.kind() == kindString {
			text = append(text, l.value.bytes()...)
		} else {
			parts = append(parts, part{text, piece.compile(c)})
			text = nil
		}
	}
	return func(m *machine) Value {
		buf := m.arena.Scratch()
		for i := range parts {
			if len(parts[i].before) > 0 {
				buf = append(buf, parts[i].before...)
			}
			buf = m.appendText(buf, parts[i].value(m))
		}
		if len(text) > 0 {
			buf = append(buf, text...)
		}
		return m.keep(buf)
	}
}

func (n regexpNode) compile(c *compiler) code {
	source := n.source.compile(c)
	return func(m *machine) Value { return m.regexpOf(source(m).bytes(), n.flags) }
}

// list compiles values, and says which of them are spread with *.
func (c *compiler) list(list []node) (codes []code, spreads []bool) {
	codes, spreads = make([]code, len(list)), make([]bool, len(list))
	for i, n := range list {
		if s, ok := n.(splat); ok {
			n, spreads[i] = s.value, true
		}
		codes[i] = n.compile(c)
	}
	return codes, spreads
}

// pusher returns a function that pushes the values of a list on the stack, with its splats spread.
func (c *compiler) pusher(list []node) func(m *machine) {
	codes, spreads := c.list(list)
	return func(m *machine) {
		for i, code := range codes {
			if v := code(m); spreads[i] {
				items := m.toList(v)
				m.use(len(items) * valueSize)
				m.stack = append(m.stack, items...)
			} else {
				m.stack = append(m.stack, v)
			}
		}
	}
}

// isFixed reports whether n is made of literals alone.
func isFixed(n node) bool {
	varies := func(n node) bool { return !isFixed(n) }
	switch n := n.(type) {
	case literal:
		return true
	case arrayNode:
		return !slices.ContainsFunc(n.items, varies)
	case hashNode:
		return !slices.ContainsFunc(n.pairs, varies)
	case rangeNode:
		return isFixed(n.first) && isFixed(n.last)
	}
	return false
}

// shared makes a fixed array, hash or range once, for programs that cannot change it.
func (c *compiler) shared(n node, build code) code {
	if c.loading || !isFixed(n) {
		return build
	}
	v, err := c.program.loadMachine().evaluate(func(m *machine) Value { return m.freeze(build(m), 0) })
	if err != nil {
		return build
	}
	return func(m *machine) Value {
		if m.mutating {
			return build(m)
		}
		return v
	}
}

func (n arrayNode) compile(c *compiler) code {
	push := c.pusher(n.items)
	return c.shared(n, func(m *machine) Value {
		base := len(m.stack)
		push(m)
		array := m.arrayOf(m.stack[base:]...)
		m.stack = m.stack[:base]
		return array
	})
}

func (n hashNode) compile(c *compiler) code {
	pairs := c.all(n.pairs)
	return c.shared(n, func(m *machine) Value {
		hash := m.newHash(len(pairs) / 2)
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] != nil {
				m.store(hash.obj, pairs[i](m), pairs[i+1](m))
			} else if other := pairs[i+1](m); !other.isNil() {
				for key, value := range m.pairs(other) {
					m.store(hash.obj, key, value)
				}
			}
		}
		return hash
	})
}

func (n rangeNode) compile(c *compiler) code {
	first, last := n.first.compile(c), n.last.compile(c)
	return c.shared(n, func(m *machine) Value { return m.newRange(first(m), last(m), n.exclusive) })
}

func (n sequence) compile(c *compiler) code {
	statements := c.all(n.statements)
	if len(statements) == 1 {
		return statements[0]
	}
	return func(m *machine) (last Value) {
		for _, statement := range statements {
			last = statement(m)
		}
		return last
	}
}

func (n conjunction) compile(c *compiler) code {
	left, right := n.left.compile(c), n.right.compile(c)
	return func(m *machine) Value {
		if v := left(m); !v.truthy() {
			return v
		}
		return right(m)
	}
}

func (n disjunction) compile(c *compiler) code {
	left, right := n.left.compile(c), n.right.compile(c)
	return func(m *machine) Value {
		if v := left(m); v.truthy() {
			return v
		}
		return right(m)
	}
}

func (n negation) compile(c *compiler) code {
	operand := n.operand.compile(c)
	return func(m *machine) Value { return boolean(!operand(m).truthy()) }
}

func (n conditional) compile(c *compiler) code {
	test, then, otherwise := n.test.compile(c), n.then.compile(c), n.otherwise.compile(c)
	return func(m *machine) Value {
		if test(m).truthy() {
			return then(m)
		}
		return otherwise(m)
	}
}

// matcher returns a function that reports whether any of the patterns takes a value, as === decides.
func (c *compiler) matcher(patterns []node) func(m *machine, v Value) bool {
	codes, spreads := c.list(patterns)
	return func(m *machine, v Value) bool {
		takes := func(pattern Value) bool { return m.takes(pattern, v) }
		for i, code := range codes {
			pattern := code(m)
			if spreads[i] && slices.ContainsFunc(m.toList(pattern), takes) || !spreads[i] && takes(pattern) {
				return true
			}
		}
		return false
	}
}

func (n caseNode) compile(c *compiler) code {
	if n.subject == nil {
		chain := n.otherwise
		for _, b := range slices.Backward(n.branches) {
			test := b.patterns[0]
			for _, other := range b.patterns[1:] {
				test = disjunction{test, other}
			}
			chain = conditional{test, b.body, chain}
		}
		return chain.compile(c)
	}
	subject, choose, otherwise := n.subject.compile(c), c.chooser(n.branches), n.otherwise.compile(c)
	return func(m *machine) Value {
		if body := choose(m, subject(m)); body != nil {
			return body(m)
		}
		return otherwise(m)
	}
}

// chooser returns a function that finds the first branch to take a value, and gives its variable that value.
func (c *compiler) chooser(branches []branch) func(m *machine, v Value) code {
	type choice struct {
		takes func(*machine, Value) bool
		set   setter
		body  code
	}
	choices := make([]choice, len(branches))
	for i, b := range branches {
		if b.patterns == nil {
			b.patterns = []node{constant{name: "StandardError"}}
		}
		choices[i] = choice{c.matcher(b.patterns), c.setter(b.variable), b.body.compile(c)}
	}
	return func(m *machine, v Value) code {
		for _, choice := range choices {
			if choice.takes(m, v) {
				choice.set(m, v)
				return choice.body
			}
		}
		return nil
	}
}

func (n whileNode) compile(c *compiler) code {
	test, body := n.test.compile(c), n.body.body.compile(c)
	if n.body.hasNext {
		body = landing(jumpNext, body)
	}
	return landing(jumpBreak, func(m *machine) Value {
		for skipTest := n.bodyFirst; skipTest || test(m).truthy(); skipTest = false {
			m.step(1)
			body(m)
		}
		return null
	})
}

func (n beginNode) compile(c *compiler) code {
	body := n.body.compile(c)
	if n.rescues != nil {
		body = c.rescuer(body, n)
	}
	if n.ensure == nil {
		return body
	}
	ensure := n.ensure.compile(c)
	return func(m *machine) Value {
		defer func() {
			jumped := m.jumped
			ensure(m)
			m.jumped = jumped
		}()
		return body(m)
	}
}

func (c *compiler) rescuer(body code, n beginNode) code {
	choose, otherwise := c.chooser(n.rescues), c.all([]node{n.otherwise})[0]
	return func(m *machine) Value {
		v, exception := m.attempt(body)
		switch {
		case exception == nil && otherwise != nil:
			return otherwise(m)
		case exception == nil:
			return v
		}
		m.failure = Value{obj: exception}
		if handler := choose(m, m.failure); handler != nil {
			return handler(m)
		}
		panic(exception)
	}
}

func (n jumpNode) compile(c *compiler) code {
	value := n.value.compile(c)
	return func(m *machine) Value {
		m.jumped = value(m)
		panic(n.kind)
	}
}

func (n definedNode) compile(c *compiler) code {
	operand := n.operand
	if group, ok := operand.(sequence); ok && len(group.statements) == 1 {
		operand = group.statements[0]
	}
	answer := textNode("expression")
	switch operand := operand.(type) {
	case local, scopeVar:
		answer = textNode("local-variable")
	case instance:
		answer = conditional{send(operand.at, operand, "nil?"), nilNode, textNode("instance-variable")}
	case constant:
		if _, known := c.library.constants[operand.name]; !known && operand.name != "ENV" {
			return nilNode.compile(c)
		}
		answer = textNode("constant")
	case *callNode:
		answer = textNode("method")
		if operand.receiver != nil {
			responds := send(operand.at, operand.receiver, "respond_to?", textNode(operand.name))
			answer = rescued(conditional{responds, answer, nilNode}, nilNode)
		} else if c.library.function(kernelModule, operand.name) == nil {
			answer = nilNode
		}
	}
	return answer.compile(c)
}
