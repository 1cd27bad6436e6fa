package ruby

import (
	"cmp"
	"slices"
	"strings"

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
		s := &site{name: n.name}
		s.byKind[kindClass] = function
		return c.invocation(n, literal{c.library.constants[module.name]}.compile(c), s)
	}
	receiver, s := n.receiver.compile(c), c.site(n)
	c.admit(n, s.byKind[:])
	switch keys := fixedKeys(n); {
	case n.block != nil || n.safe:
	case keys != nil && n.receiver == (scopeVar{"record"}):
		return fieldAccess(c.program.newPlace(), keys, c.invocation(n, receiver, s))
	case len(keys) == 1:
		return memberAccess(n, s, receiver, keys[0])
	case len(n.args) == 1 && binding(n.name) != 0 && !hasSplat(n.args):
		return operation(n, s, receiver, n.args[0].compile(c))
	}
	return c.invocation(n, receiver, s)
}

// site returns the methods that n may call, and refuses a name that has none.
func (c *compiler) site(n *callNode) *site {
	s := c.library.methods[n.name]
	if s == nil {
		unknown(n.at, "method", n.name, keysOf(c.library.methods))
	}
	return s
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
	case n.receiver == nil || site == nil || site.byKind[kindClass] == nil:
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
			return m.newCall(self, nil, block).dispatch(site)
		}
	}
	if len(n.args) == 1 && !hasSplat(n.args) && !safe {
		argument := n.args[0].compile(c)
		return func(m *machine) Value {
			self, arg := receiver(m), argument(m)
			m.at = at
			return m.newCall(self, nil, block).dispatchWith(site, arg)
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
		result := m.newCall(self, m.stack[base:], block).dispatch(site)
		m.stack = m.stack[:base]
		return result
	}
}

// operation compiles a binary operator, and does the commonest cases on the spot.
func operation(n *callNode, site *site, left, right code) code {
	general := func(m *machine, a, b Value) Value {
		m.at = n.at
		return m.newCall(a, nil, nil).dispatchWith(site, b)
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
