package ruby

import (
	"bytes"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

var numericMethods = []method{
	{"+", args1, func(c *call) Value { return c.arithmetic('+', c.self, c.args[0]) }},
	{"-", args1, func(c *call) Value { return c.arithmetic('-', c.self, c.args[0]) }},
	{"*", args1, func(c *call) Value { return c.arithmetic('*', c.self, c.args[0]) }},
	{"/", args1, func(c *call) Value { return c.arithmetic('/', c.self, c.args[0]) }},
	{"% modulo", args1, func(c *call) Value { return c.arithmetic('%', c.self, c.args[0]) }},
	{"** pow", args1, power},
	{"+@", args0, itself},
	{"-@", args0, func(c *call) Value { return c.arithmetic('*', c.self, integer(-1)) }},
	{"fdiv", args1, func(c *call) Value { return c.arithmetic('/', float(c.toFloat(c.self)), c.args[0]) }},
	{"div", args1, quotient},
	{"divmod", args1, func(c *call) Value { return c.arrayOf(quotient(c), c.arithmetic('%', c.self, c.args[0])) }},
	{"remainder", args1, func(c *call) Value {
		r := c.arithmetic('%', c.self, c.args[0])
		if c.sign(r) != 0 && c.sign(c.self)*c.sign(c.args[0]) < 0 {
			return c.arithmetic('-', r, c.args[0])
		}
		return r
	}},
	{"abs magnitude", args0, func(c *call) Value {
		if c.self.kind() == kindFloat {
			return float(math.Abs(c.self.plain.Float()))
		}
		return c.arithmetic('*', c.self, integer(c.sign(c.self)))
	}},
	{"zero?", args0, func(c *call) Value { return boolean(c.equal(c.self, integer(0), 0)) }},
	{"positive?", args0, func(c *call) Value { return boolean(c.sign(c.self) > 0) }},
	{"negative?", args0, func(c *call) Value { return boolean(c.sign(c.self) < 0) }},
	{"nonzero?", args0, func(c *call) Value { return when(!c.equal(c.self, integer(0), 0), c.self) }},
	{"integer?", args0, func(c *call) Value { return boolean(seconds(c.self).isInteger()) }},
	{"finite?", args0, func(c *call) Value { return boolean(math.Abs(c.self.plain.Float()) <= math.MaxFloat64) }},
	{"infinite?", args0, func(c *call) Value { return when(math.IsInf(c.self.plain.Float(), 0), integer(c.sign(c.self))) }},
	{"to_i to_int", args0, func(c *call) Value { return c.rounded(c.self, 0, roundToZero) }},
	{"to_f", args0, func(c *call) Value { return float(c.toFloat(c.self)) }},
	{"to_r", args0, func(c *call) Value { return c.fromRat(c.toRat(c.self)) }},
	{"floor", args0 | args1, func(c *call) Value { return c.rounded(c.self, c.intOr(0, 0), roundDown) }},
	{"ceil", args0 | args1, func(c *call) Value { return c.rounded(c.self, c.intOr(0, 0), roundUp) }},
	{"truncate", args0 | args1, func(c *call) Value { return c.rounded(c.self, c.intOr(0, 0), roundToZero) }},
	{"round", args0 | args1 | args2, func(c *call) Value {
		how := roundHalfUp
		if half := c.option(c.options("half"), "half", symbolOf("up")); half.is("even") {
			how = roundHalfEven
		} else if !half.is("up") {
			c.raise(argumentError, "unknown or unsupported rounding mode: %s", c.toText(half))
		}
		return c.rounded(c.self, c.intOr(0, 0), how)
	}},
	{"step", args1 | args2 | enumerates, func(c *call) Value {
		if len(c.args) == 1 {
			return c.walk(c.self, c.args[0], integer(1), false)
		}
		return c.walk(c.self, c.args[0], c.args[1], false)
	}},
}

// when returns v if the condition holds, and otherwise nil.
func when(condition bool, v Value) Value {
	if condition {
		return v
	}
	return null
}

func (m *machine) sign(v Value) int {
	order, _ := m.compare(v, integer(0), 0)
	return order
}

func quotient(c *call) Value {
	if c.equal(c.args[0], integer(0), 0) {
		c.raise(zeroDivisionError, "divided by 0")
	}
	return c.rounded(c.arithmetic('/', c.self, c.args[0]), 0, roundDown)
}

// walk yields the numbers from first to last, or without end if last is nil.
func (c *call) walk(first, last, stride Value, exclusive bool) Value {
	direction := c.order(stride, integer(0))
	if direction == 0 {
		c.raise(argumentError, "step can't be 0")
	}
	if last.kind() == kindFloat {
		first = float(c.toFloat(first))
	}
	for i := 0; ; i++ {
		v := c.arithmetic('+', first, c.arithmetic('*', stride, integer(i)))
		if !last.isNil() {
			if order := c.order(v, last); order == direction || order == 0 && exclusive {
				return c.self
			}
		}
		c.yield(v)
	}
}

var integerMethods = []method{
	{"to_s inspect", args0 | args1, func(c *call) Value {
		base := c.base(c.intOr(0, 10))
		if n := seconds(c.self); n.isInt() {
			return c.keep(strconv.AppendInt(c.arena.Scratch(), n.plain.Int(), base))
		} else if base == 10 {
			return c.str(n.bytes())
		}
		return c.keep(c.toBig(c.self).Append(c.arena.Scratch(), base))
	}},
	{"chr", args0 | args1, func(c *call) Value {
		switch n := c.toIndex(c.self); {
		case len(c.args) == 1 && n <= utf8.MaxRune && utf8.ValidRune(rune(max(n, -1))):
			return c.keep(utf8.AppendRune(c.arena.Scratch(), rune(n)))
		case n < 0 || n > math.MaxUint8:
			return c.raise(rangeError, "%d out of char range", n)
		default:
			return c.keep(append(c.arena.Scratch(), byte(n)))
		}
	}},
	{"ord", args0, itself},
	{"size", args0, func(c *call) Value { return integer(max(8, len(c.toBig(c.self).Bytes()))) }},
	{"even?", args0, func(c *call) Value { return boolean(c.sign(c.arithmetic('%', c.self, integer(2))) == 0) }},
	{"odd?", args0, func(c *call) Value { return boolean(c.sign(c.arithmetic('%', c.self, integer(2))) != 0) }},
	{"succ next", args0, func(c *call) Value { return c.arithmetic('+', c.self, integer(1)) }},
	{"pred", args0, func(c *call) Value { return c.arithmetic('-', c.self, integer(1)) }},
	{"&", args1, func(c *call) Value { return c.bitwise(c.self.plain.Int()&c.args[0].plain.Int(), (*big.Int).And) }},
	{"|", args1, func(c *call) Value { return c.bitwise(c.self.plain.Int()|c.args[0].plain.Int(), (*big.Int).Or) }},
	{"^", args1, func(c *call) Value { return c.bitwise(c.self.plain.Int()^c.args[0].plain.Int(), (*big.Int).Xor) }},
	{"~", args0, func(c *call) Value { return c.arithmetic('-', integer(-1), c.self) }},
	{"<<", args1, func(c *call) Value { return c.shifted(c.self, c.int(0)) }},
	{">>", args1, func(c *call) Value { return c.shifted(c.self, -c.int(0)) }},
	{"[]", args1, func(c *call) Value {
		if c.int(0) < 0 {
			return integer(0)
		}
		return c.arithmetic('%', c.shifted(c.self, -c.int(0)), integer(2))
	}},
	{"bit_length", args0, func(c *call) Value {
		n := c.toBig(c.self)
		if n.Sign() < 0 {
			n.Not(n)
		}
		return integer(n.BitLen())
	}},
	{"gcd", args1, func(c *call) Value { return c.fromBig(new(big.Int).GCD(nil, nil, c.toBig(c.self), c.toBig(c.args[0]))) }},
	{"digits", args0, func(c *call) Value {
		if c.sign(c.self) < 0 {
			c.raise(mathDomainError, "out of domain")
		}
		var list []Value
		for _, digit := range slices.Backward(c.toText(c.self)) {
			list = c.push(list, integer(digitValue(digit)))
		}
		return c.array(list)
	}},
	{"times", args0 | enumerates, func(c *call) Value { return c.walk(integer(0), c.self, integer(1), true) }},
	{"upto", args1 | enumerates, func(c *call) Value { return c.walk(c.self, integer(c.int(0)), integer(1), false) }},
	{"downto", args1 | enumerates, func(c *call) Value { return c.walk(c.self, integer(c.int(0)), integer(-1), false) }},
}

func (m *machine) base(n int) int {
	if n < 2 || n > 36 {
		m.raise(argumentError, "invalid radix %d", n)
	}
	return n
}

func (c *call) bitwise(small int64, op func(z, x, y *big.Int) *big.Int) Value {
	if c.self.isInt() && c.args[0].isInt() {
		return integer(small)
	}
	return c.fromBig(op(new(big.Int), c.toBig(c.self), c.toBig(c.args[0])))
}

func (m *machine) shifted(v Value, left int) Value {
	switch n := v.plain.Int(); {
	case v.isInt() && left <= 0:
		return integer(n >> -left)
	case v.isInt() && n<<left>>left == n:
		return integer(n << left)
	case left <= 0:
		return m.fromBig(new(big.Int).Rsh(m.toBig(v), uint(-left)))
	}
	m.allowBits(left)
	return m.fromBig(new(big.Int).Lsh(m.toBig(v), uint(left)))
}

var floatMethods = []method{
	{"nan?", args0, func(c *call) Value { return boolean(math.IsNaN(c.self.plain.Float())) }},
}

var rationalMethods = []method{
	{"to_s", args0, func(c *call) Value { return c.strOf(c.toRat(c.self).String()) }},
	{"inspect", args0, func(c *call) Value { return c.strOf("(" + c.toRat(c.self).String() + ")") }},
	{"numerator", args0, func(c *call) Value { return c.fromBig(c.toRat(c.self).Num()) }},
	{"denominator", args0, func(c *call) Value { return c.fromBig(c.toRat(c.self).Denom()) }},
}

// An EventTime also has the methods of an integer.
var eventTimeMethods = []method{
	{"sec", args0, func(c *call) Value { return seconds(c.self) }},
	{"nsec", args0, func(c *call) Value { return integer(int(c.self.plain.Time().Nsec)) }},
	{"to_r", args0, func(c *call) Value { return c.fromRat(exactSeconds(c.self.plain.Time().Std())) }},
	{"to_time", args0, func(c *call) Value { return c.newTime(c.self.plain.Time().Std()) }},
}

func exactSeconds(t time.Time) *big.Rat {
	r := big.NewRat(int64(t.Nanosecond()), 1e9)
	return r.Add(r, new(big.Rat).SetInt64(t.Unix()))
}

var mathFunctions = []method{
	{"sqrt", args1, func(c *call) Value { return float(math.Sqrt(c.notNegative(0))) }},
	{"cbrt", args1, func(c *call) Value { return float(math.Cbrt(c.toFloat(c.args[0]))) }},
	{"exp", args1, func(c *call) Value { return float(math.Exp(c.toFloat(c.args[0]))) }},
	{"log2", args1, func(c *call) Value { return float(math.Log2(c.notNegative(0))) }},
	{"log10", args1, func(c *call) Value {
		x := c.notNegative(0)
		if exponent := math.Round(math.Log10(x)); math.Abs(exponent) < 300 && math.Pow10(int(exponent)) == x {
			return float(exponent) // Go's is a little short at some powers of ten, which floor would show
		}
		return float(math.Log10(x))
	}},
	{"log", args1 | args2, func(c *call) Value {
		if len(c.args) == 2 {
			return float(math.Log(c.notNegative(0)) / math.Log(c.notNegative(1)))
		}
		return float(math.Log(c.notNegative(0)))
	}},
	{"sin", args1, func(c *call) Value { return float(math.Sin(c.toFloat(c.args[0]))) }},
	{"cos", args1, func(c *call) Value { return float(math.Cos(c.toFloat(c.args[0]))) }},
	{"atan2", args2, func(c *call) Value { return float(math.Atan2(c.toFloat(c.args[0]), c.toFloat(c.args[1]))) }},
	{"hypot", args2, func(c *call) Value { return float(math.Hypot(c.toFloat(c.args[0]), c.toFloat(c.args[1]))) }},
}

func (c *call) notNegative(i int) float64 {
	f := c.toFloat(c.args[i])
	if f < 0 {
		c.raise(mathDomainError, "Numerical argument is out of domain")
	}
	return f
}

// scanInteger reads the integer that s starts with, and returns what follows it.
// With base 0, a prefix such as 0x sets the base. It reports false if there is no digit.
func (m *machine) scanInteger(s []byte, base int) (n Value, rest []byte, ok bool) {
	s = skipBlanks(s)
	negative := len(s) > 0 && s[0] == '-'
	if negative || len(s) > 0 && s[0] == '+' {
		s = s[1:]
	}
	s, base = cutBase(s, base)
	var small uint64
	end, large := 0, false
	for ; end < len(s); end++ {
		if digit := digitValue(s[end]); digit < base {
			high, low := bits.Mul64(small, uint64(base))
			small, large = low+uint64(digit), large || high != 0 || low > math.MaxInt64-36
		} else if s[end] != '_' || end == 0 || end+1 == len(s) || digitValue(s[end+1]) >= base {
			break
		}
	}
	n = integer(int64(small))
	if large {
		m.allowBits(end * 3)
		parsed, _ := new(big.Int).SetString(string(bytes.ReplaceAll(s[:end], []byte("_"), nil)), base)
		n = m.fromBig(parsed)
	}
	if negative {
		n = m.arithmetic('-', integer(0), n)
	}
	return n, s[end:], end > 0
}

func cutBase(s []byte, base int) ([]byte, int) {
	if len(s) > 2 && s[0] == '0' {
		if i := bytes.IndexByte([]byte("bodx"), s[1]|0x20); i >= 0 {
			if named := [...]int{2, 8, 10, 16}[i]; base == 0 || base == named {
				return s[2:], named
			}
		}
	}
	switch {
	case base != 0:
		return s, base
	case len(s) > 1 && s[0] == '0':
		return s, 8
	}
	return s, 10
}
