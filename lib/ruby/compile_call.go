package ruby

import (
	"cmp"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/suggest"
)

func (n *callNode) compile(c *compiler) code {
	body := c.call(n)
	if n.block != nil && n.block.breaks {
		return landing(jumpBreak, body)
	}
	return body
}

func (c *compiler) call(n *callNode) code {
	if c.isBareField(n) {
		return c.bareField(n)
	}
	if module, function := c.function(n); function != nil {
		return c.invocation(n, literal{c.library.constants[module.name]}.compile(c), &site{kindClass: function})
	}
	receiver := n.receiver.compile(c)
	site := c.library.methods[n.name]
	if site == nil {
		unknown(n.at, "method", n.name, keysOf(c.library.methods))
	}
	c.admit(n, site[:])
	if len(n.args) == 1 && binding(n.name) != 0 && n.block == nil && !n.safe && !hasSplat(n.args) {
		return operation(n, site, receiver, n.args[0].compile(c))
	}
	general := c.invocation(n, receiver, site)
	if n.block != nil || n.safe {
		return general
	}
	if keys := fixedKeys(n); keys != nil && n.receiver == (scopeVar{"record"}) {
		return fieldAccess(keys, general)
	}
	return general
}

// function finds what a call means if it has no receiver, or a module for one.
func (c *compiler) function(n *callNode) (*class, *method) {
	module, prefix := kernelModule, ""
	if n.receiver != nil {
		named, ok := n.receiver.(constant)
		if !ok || c.constant(named).kind() != kindClass {
			return nil, nil
		}
		module, prefix = c.constant(named).obj.extra.(*class), named.name+"."
	}
	function := c.library.function(module, n.name)
	switch site := c.library.methods[n.name]; {
	case function != nil:
		c.admit(n, []*method{function})
	case n.receiver == nil && n.bare:
		c.unknownVariable(n)
	case n.receiver == nil || site == nil || site[kindClass] == nil:
		var known []string
		for _, name := range namesOf(c.library.functions[module]) {
			known = append(known, prefix+name)
		}
		unknown(n.at, "method", prefix+n.name, known)
	}
	if n.receiver == nil && n.name == "require" {
		checkRequire(n)
	}
	return module, function
}

func (c *compiler) unknownVariable(n *callNode) {
	known := append(namesOf(c.library.functions[kernelModule]), c.program.variables(c.loading)...)
	if !c.loading && suggest.Nearest(n.name, known) == "" {
		refuse(n.at, "unknown variable %q; for the field, write record[%[1]q]", n.name)
	}
	unknown(n.at, "variable or method", n.name, known)
}

// admit refuses a call that none of the candidates can take, and notes what the call may do.
func (c *compiler) admit(n *callNode, candidates []*method) {
	possible := hasSplat(n.args)
	for _, candidate := range candidates {
		if candidate == nil {
			continue
		}
		possible = possible || candidate.traits.accepts(len(n.args))
		c.program.mutating = c.program.mutating || candidate.traits&mutates != 0
		if candidate.traits&loadOnly != 0 && !c.loading || candidate.traits&embeddedOnly != 0 && !c.program.embedded {
			refuse(n.at, `%s is available only while the configuration is read, as in "#{...}"`, n.name)
		}
	}
	if !possible {
		refuse(n.at, "%s with %d arguments is wrong or unsupported", n.name, len(n.args))
	}
}

func hasSplat(args []node) bool {
	return slices.ContainsFunc(args, func(n node) bool {
		_, ok := n.(splat)
		return ok
	})
}

func (c *compiler) invocation(n *callNode, receiver code, site *site) code {
	block, safe, at := c.block(n.block), n.safe, n.at
	if len(n.args) == 0 {
		return func(m *machine) Value {
			self := receiver(m)
			if safe && self.isNil() {
				return null
			}
			m.at = at
			return m.invoke(m.resolve(site, n.name, self), self, nil, block)
		}
	}
	push := c.pusher(n.args)
	return func(m *machine) Value {
		self, base := receiver(m), len(m.stack)
		if safe && self.isNil() {
			return null
		}
		push(m)
		m.at = at
		result := m.invoke(m.resolve(site, n.name, self), self, m.stack[base:], block)
		m.stack = m.stack[:base]
		return result
	}
}

// operation compiles a binary operator, and does the commonest cases on the spot.
func operation(n *callNode, site *site, left, right code) code {
	general := func(m *machine, a, b Value) Value {
		base := len(m.stack)
		m.stack, m.at = append(m.stack, b), n.at
		result := m.invoke(m.resolve(site, n.name, a), a, m.stack[base:], nil)
		m.stack = m.stack[:base]
		return result
	}
	switch op := n.name; binding(op) {
	case bindsSum, bindsProduct:
		return func(m *machine) Value {
			a, b := left(m), right(m)
			if a.isInt() && b.isInt() {
				if result, ok := intArithmetic(op[0], a.plain.Int(), b.plain.Int()); ok {
					return integer(result)
				}
			}
			return general(m, a, b)
		}
	case bindsOrder:
		holds := [...]bool{op[0] == '<', len(op) == 2, op[0] == '>'}
		return func(m *machine) Value {
			a, b := left(m), right(m)
			if a.isInt() && b.isInt() {
				return boolean(holds[1+cmp.Compare(a.plain.Int(), b.plain.Int())])
			}
			return general(m, a, b)
		}
	}
	if n.name == "==" {
		return func(m *machine) Value { return boolean(m.equal(left(m), right(m), 0)) }
	}
	return func(m *machine) Value { return general(m, left(m), right(m)) }
}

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
func fieldAccess(keys []event.Key, general code) code {
	first, rest := keys[0], keys[1:]
	return func(m *machine) Value {
		if m.mutating {
			return general(m)
		}
		m.steps += len(m.fields) / bytesPerStep
		v, _ := m.fields.Get(first)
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

// A block is the code between a method call's braces.
type block struct {
	run func(m *machine, args []Value) Value
}

func (c *compiler) block(n *blockNode) *block {
	switch {
	case n == nil:
		return nil
	case n.method != nil:
		return c.methodBlock(n.method.(*callNode))
	}
	body, spread := n.body.compile(c), c.spreader(n.params)
	if n.hasNext {
		body = landing(jumpNext, body)
	}
	return &block{func(m *machine, args []Value) Value {
		for _, slot := range n.slots {
			m.slots[slot] = null
		}
		if len(n.params) > 1 && len(args) == 1 && args[0].kind() == kindArray {
			args = m.items(args[0])
		}
		spread(m, args)
		return body(m)
	}}
}

func (c *compiler) methodBlock(n *callNode) *block {
	site := c.library.methods[n.name]
	if site == nil {
		unknown(n.at, "method", n.name, keysOf(c.library.methods))
	}
	c.admit(send(n.at, nil, n.name, splat{}), site[:])
	return &block{func(m *machine, args []Value) Value {
		if len(args) == 0 {
			m.raise(argumentError, "no receiver given")
		}
		return m.invoke(m.resolve(site, n.name, args[0]), args[0], args[1:], nil)
	}}
}

// libraries are those of Ruby's that are built in, as far as the tables go.
var libraries = []string{
	"base64", "cgi", "cgi/escape", "cgi/util", "date", "digest", "digest/md5", "digest/sha1", "digest/sha2", "erb", "etc",
	"ipaddr", "json", "openssl", "securerandom", "socket", "time", "uri", "zlib",
}

func checkRequire(n *callNode) {
	name, ok := n.args[0].(literal)
	if !ok || !slices.Contains(libraries, string(name.value.bytes())) {
		refuse(n.at, "only these libraries can be required: %s", strings.Join(libraries, ", "))
	}
}
