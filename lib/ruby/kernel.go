package ruby

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
)

var kernelFunctions = []method{
	{"Integer", args1 | args2 | args3, func(c *call) Value { return c.strictly(strictInteger) }},
	{"Float", args1 | args2, func(c *call) Value { return c.strictly(strictFloat) }},
	{"String", args1, func(c *call) Value { return c.str(c.toText(c.args[0])) }},
	{"Array", args1, func(c *call) Value {
		if c.args[0].kind() == kindArray {
			return c.args[0]
		}
		return c.array(c.toList(c.args[0]))
	}},
	{"Rational", args1 | args2, func(c *call) Value {
		r := c.rational(c.args[0])
		if len(c.args) == 2 {
			r = c.ratArithmetic('/', r, c.rational(c.args[1]))
		}
		return c.fromRat(r)
	}},
	{"URI", args1, parseURI},
	{"format sprintf", someArgs, func(c *call) Value { return c.format(c.text(0), c.args[1:]) }},
	{"raise fail", args0 | args1 | args2, raiseException},
	{"rand", args0 | args1, random},
	{"loop", args0 | needsBlock, func(c *call) Value {
		for {
			c.yield()
		}
	}},
	{"require", args1, func(*call) Value { return boolean(true) }},
	{"use_nil", args0 | embeddedOnly, func(*call) Value { panic(loadSignal{ErrUseNil}) }},
	{"use_default", args0 | embeddedOnly, func(*call) Value { panic(loadSignal{ErrUseDefault}) }},
}

var socketFunctions = []method{
	{"gethostname", args0, func(c *call) Value { return c.strOf(c.program.scope.Hostname) }},
	{"ip_address_list", args0 | loadOnly, ownAddresses},
}

var etcFunctions = []method{
	{"nprocessors", args0, func(*call) Value { return integer(runtime.NumCPU()) }},
}

var processFunctions = []method{
	{"pid", args0, func(*call) Value { return integer(os.Getpid()) }},
}

var randomFunctions = []method{
	{"rand", args0 | args1, random},
}

// strictly converts the first argument, and obeys "exception: false".
func (c *call) strictly(convert func(c call) (Value, bool)) Value {
	loud := len(c.args) == 1 || c.option(c.options("exception"), "exception", boolean(true)).truthy()
	switch v, ok := convert(*c); {
	case ok:
		return v
	case !loud:
		return null
	case c.args[0].kind() == kindString:
		return c.raise(argumentError, "invalid value for %s(): %s", classOf(v).name, c.appendInspect(nil, c.args[0], 0))
	default:
		return c.raise(typeError, "can't convert %s into %s", describe(c.args[0]), classOf(v).name)
	}
}

func strictInteger(c call) (Value, bool) {
	switch v := c.args[0]; {
	case v.kind() == kindString:
		base := c.intOr(1, 0)
		if base != 0 {
			c.base(base)
		}
		n, rest, ok := c.scanInteger(v.bytes(), base)
		return n, ok && len(skipBlanks(rest)) == 0
	case len(c.args) > 1:
		c.raise(argumentError, "base specified for non string value")
	case v.isNumber() || v.kind() == kindTime:
		return c.send(v, "to_i"), true
	}
	return integer(0), false
}

func strictFloat(c call) (Value, bool) {
	switch v := c.args[0]; {
	case v.isNumber() || v.kind() == kindTime:
		return c.send(v, "to_f"), true
	case v.kind() != kindString:
	case isDecimal(bytes.Trim(v.bytes(), blanks)):
		return c.send(v, "to_f"), true
	case bytes.ContainsAny(v.bytes(), "xX"):
		n, ok := strictInteger(call{machine: c.machine, args: c.args[:1]})
		return float(c.toFloat(n)), ok
	}
	return float(0), false
}

// isDecimal reports whether s is all one number, such as -1_000.5e3.
func isDecimal(s []byte) bool {
	at := 0
	skip := func(set string) bool {
		found := at < len(s) && bytes.IndexByte([]byte(set), s[at]) >= 0
		if found {
			at++
		}
		return found
	}
	digits := func() bool {
		start := at
		for at < len(s) && (isDigit(s[at]) || s[at] == '_' && at > start && at+1 < len(s) && isDigit(s[at+1])) {
			at++
		}
		return at > start
	}
	skip("+-")
	ok := digits()
	if skip(".") {
		ok = digits() || ok
	}
	if ok && skip("eE") {
		skip("+-")
		ok = digits()
	}
	return ok && at == len(s)
}

func (m *machine) rational(v Value) *big.Rat {
	if v.kind() != kindString {
		return m.toRat(v)
	}
	r, size := m.scanRational(v.bytes())
	if size == 0 || size < len(v.bytes()) {
		m.raise(argumentError, "invalid value for convert(): %s", m.appendInspect(nil, v, 0))
	}
	return r
}

// scanRational reads the 3/4 or 0.75 that s starts with.
func (m *machine) scanRational(s []byte) (r *big.Rat, size int) {
	numerator, rest, ok := m.scanInteger(s, 10)
	r = m.toRat(numerator)
	if !ok {
		return r, 0
	}
	if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
		fraction := rest[1 : len(rest)-len(bytes.TrimLeft(rest[1:], "0123456789"))]
		m.allowBits(len(fraction) * 3)
		part, _ := new(big.Rat).SetString(string(fraction) + "e-" + strconv.Itoa(len(fraction)))
		if skipBlanks(s)[0] == '-' {
			part.Neg(part)
		}
		r, rest = r.Add(r, part), rest[1+len(fraction):]
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' && !isSpace(rest[1]) {
		if exponent, after, ok := m.scanInteger(rest[1:], 10); ok {
			r, rest = r.Mul(r, m.toRat(m.send(integer(10), "**", exponent))), after
		}
	}
	if len(rest) > 1 && rest[0] == '/' && isDigit(rest[1]) {
		var denominator Value
		denominator, rest, _ = m.scanInteger(rest[1:], 10)
		r = m.ratArithmetic('/', r, m.toRat(denominator))
	}
	return r, len(s) - len(rest)
}

type fastSource struct{}

func (fastSource) Uint64() uint64 { return rand.Uint64() }

func random(c *call) Value { return c.random(fastSource{}) }

func (c *call) random(source rand.Source) Value {
	low, high, inclusive := integer(0), c.arg(0), 0
	if high.kind() == kindRange {
		if !high.obj.flag {
			inclusive = 1
		}
		low, high = high.obj.items[0], high.obj.items[1]
	} else if high.isNil() || c.sign(high) == 0 {
		high = float(1)
	}
	if !low.isInt() || !high.isInt() {
		return float(c.toFloat(low) + rand.New(source).Float64()*(c.toFloat(high)-c.toFloat(low)))
	}
	if span := c.toIndex(high) - c.toIndex(low) + inclusive; span > 0 {
		return integer(c.toIndex(low) + rand.New(source).IntN(span))
	}
	return null
}
