package ruby

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/runnel-log/runnel/event"
)

// seconds returns an EventTime's whole seconds, which stand for it in arithmetic, and any other value as it is.
func seconds(v Value) Value {
	if v.kind() == kindEventTime {
		return integer(v.plain.Time().Sec)
	}
	return v
}

func (m *machine) toFloat(v Value) float64 {
	switch {
	case v.kind() == kindRational:
		f, _ := m.toRat(v).Float64()
		return f
	case !v.isNumber():
		m.raise(typeError, "can't convert %s into Float", describe(v))
	}
	return v.plain.ToFloat()
}

func (m *machine) toBig(v Value) *big.Int {
	v = seconds(v)
	if v.isInt() {
		return big.NewInt(v.plain.Int())
	}
	digits := m.must(kindBigInt, v).bytes()
	m.allowBits(len(digits) * 3)
	n, _ := new(big.Int).SetString(string(digits), 10)
	return n
}

// allowBits accounts for an operation on a big number.
func (m *machine) allowBits(n int) {
	if n > maxIntBits {
		m.raise(rangeError, "a number has more than %d bits", maxIntBits)
	}
	m.step(20 + n/4)
}

func (m *machine) fromBig(n *big.Int) Value {
	if n.IsInt64() {
		return integer(n.Int64())
	}
	m.allowBits(n.BitLen())
	m.use(n.BitLen() / 3)
	return Value{plain: event.BigInt(n.Append(nil, 10))}
}

func (m *machine) toRat(v Value) *big.Rat {
	switch v.kind() {
	case kindRational:
		return v.obj.extra.(*big.Rat)
	case kindFloat:
		return new(big.Rat).SetFloat64(m.finite(v.plain.Float()))
	}
	return new(big.Rat).SetInt(m.toBig(v))
}

func (m *machine) fromRat(r *big.Rat) Value {
	size := r.Num().BitLen() + r.Denom().BitLen()
	m.allowBits(size)
	m.use(size / 8)
	o := m.newObject(kindRational)
	o.extra = r
	return Value{obj: o}
}

func (m *machine) finite(f float64) float64 {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		m.raise(floatDomainError, "%s", m.toText(float(f)))
	}
	return f
}

// whole converts a float with no fraction to an integer.
func (m *machine) whole(f float64) Value {
	if math.Abs(f) < math.MaxInt64 {
		return integer(int64(f))
	}
	return m.fromBig(m.toRat(float(f)).Num())
}

func (m *machine) compareNumbers(a, b Value) (order int, ok bool) {
	const exactInFloat = 1 << 53
	if a.kind() == kindEventTime && b.kind() == kindEventTime {
		return a.plain.Time().Std().Compare(b.plain.Time().Std()), true
	}
	a, b = seconds(a), seconds(b)
	x, y := m.toFloat(a), m.toFloat(b)
	switch {
	case math.IsNaN(x) || math.IsNaN(y):
		return 0, false
	case a.kind() != kindFloat && b.kind() != kindFloat:
	case x != y, math.Abs(x) < exactInFloat, math.IsInf(x, 0):
		return cmp.Compare(x, y), true
	}
	return m.toRat(a).Cmp(m.toRat(b)), true
}

// arithmetic applies + - * / or % to two numbers.
func (m *machine) arithmetic(op byte, a, b Value) Value {
	if !b.isNumber() {
		m.raise(typeError, "%s can't be coerced into %s", describe(b), classOf(a).name)
	}
	a, b = seconds(a), seconds(b)
	if a.isInt() && b.isInt() {
		if n, ok := intArithmetic(op, a.plain.Int(), b.plain.Int()); ok {
			return integer(n)
		}
	}
	if a.kind() == kindFloat || b.kind() == kindFloat {
		if op == '%' && m.toFloat(b) == 0 {
			m.raise(zeroDivisionError, "divided by 0")
		}
		return float(floatArithmetic(op, m.toFloat(a), m.toFloat(b)))
	}
	exact := m.ratArithmetic(op, m.toRat(a), m.toRat(b))
	if a.isInteger() && b.isInteger() {
		return m.fromBig(floorOf(exact))
	}
	return m.fromRat(exact)
}

// intArithmetic fails on overflow and on division by zero.
func intArithmetic(op byte, x, y int64) (n int64, ok bool) {
	switch {
	case op == '+':
		return x + y, (x+y > x) == (y > 0)
	case op == '-':
		return x - y, (x-y < x) == (y > 0)
	case op == '*':
		high, low := bits.Mul64(uint64(max(x, -x)), uint64(max(y, -y)))
		return x * y, high == 0 && low <= math.MaxInt64
	case y == 0 || x == math.MinInt64:
		return 0, false
	}
	quotient, remainder := x/y, x%y
	if remainder != 0 && (remainder < 0) != (y < 0) {
		quotient--
		remainder += y
	}
	if op == '/' {
		return quotient, true
	}
	return remainder, true
}

func floatArithmetic(op byte, x, y float64) float64 {
	switch op {
	case '+':
		return x + y
	case '-':
		return x - y
	case '*':
		return x * y
	case '/':
		return x / y
	}
	remainder := math.Mod(x, y)
	if remainder*y < 0 {
		remainder += y
	}
	return remainder
}

func (m *machine) ratArithmetic(op byte, x, y *big.Rat) *big.Rat {
	m.step(20)
	z := new(big.Rat)
	switch {
	case op == '+':
		return z.Add(x, y)
	case op == '-':
		return z.Sub(x, y)
	case op == '*':
		return z.Mul(x, y)
	case y.Sign() == 0:
		m.raise(zeroDivisionError, "divided by 0")
	}
	z.Quo(x, y)
	if op == '/' {
		return z
	}
	return z.Sub(x, z.Mul(z.SetInt(floorOf(z)), y))
}

func floorOf(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }

func power(c *call) Value {
	base, exponent := seconds(c.self), seconds(c.args[0])
	if !exponent.isNumber() {
		c.raise(typeError, "%s can't be coerced into %s", describe(exponent), classOf(base).name)
	}
	if base.kind() == kindFloat || !exponent.isInteger() {
		x, y := c.toFloat(base), c.toFloat(exponent)
		if x < 0 && y != math.Trunc(y) {
			c.raise(mathDomainError, "complex numbers are not supported")
		}
		if x == 10 && y == math.Trunc(y) && math.Abs(y) < 300 {
			return float(math.Pow10(int(y)))
		}
		return float(math.Pow(x, y))
	}
	n := c.toIndex(exponent)
	if x := base.plain.Int(); base.isInt() && 0 <= n && n < 64 {
		result, ok := int64(1), true
		for i := 0; i < n && ok; i++ {
			result, ok = intArithmetic('*', result, x)
		}
		if ok {
			return integer(result)
		}
	}
	r, times := c.toRat(base), big.NewInt(int64(max(n, -n)))
	c.allowBits(max(r.Num().BitLen()+r.Denom().BitLen()-2, 0) * min(max(n, -n), maxIntBits+1))
	result := new(big.Rat).SetFrac(new(big.Int).Exp(r.Num(), times, nil), new(big.Int).Exp(r.Denom(), times, nil))
	if n < 0 {
		result = c.ratArithmetic('/', big.NewRat(1, 1), result)
	}
	if base.isInteger() && result.IsInt() {
		return c.fromBig(result.Num())
	}
	return c.fromRat(result)
}

// A rounding is a way to lose digits.
type rounding uint8

const (
	roundDown rounding = iota
	roundUp
	roundToZero
	roundHalfUp
	roundHalfEven
)

func (how rounding) float(f float64) float64 {
	return [...]func(float64) float64{math.Floor, math.Ceil, math.Trunc, math.Round, math.RoundToEven}[how](f)
}

func (how rounding) exact(r *big.Rat) *big.Int {
	n := floorOf(r)
	rest := new(big.Rat).Sub(r, new(big.Rat).SetInt(n))
	half := rest.Cmp(big.NewRat(1, 2))
	var up bool
	switch how {
	case roundUp:
		up = true
	case roundToZero:
		up = r.Sign() < 0
	case roundHalfUp:
		up = half > 0 || half == 0 && r.Sign() > 0
	case roundHalfEven:
		up = half > 0 || half == 0 && n.Bit(0) == 1
	}
	if up && rest.Sign() != 0 {
		n.Add(n, big.NewInt(1))
	}
	return n
}

// rounded keeps so many decimal digits of a number; a negative count reaches before the point.
func (m *machine) rounded(v Value, digits int, how rounding) Value {
	v = seconds(v)
	switch {
	case v.isInteger() && digits >= 0:
		return v
	case v.kind() == kindFloat && digits == 0:
		return m.whole(how.float(v.plain.Float()))
	case v.kind() == kindFloat && digits > 0:
		return float(m.roundedFloat(v.plain.Float(), digits, how))
	}
	scaled := m.roundedRat(m.toRat(v), digits, how)
	if digits > 0 {
		return m.fromRat(scaled)
	}
	return m.fromBig(scaled.Num())
}

func (m *machine) roundedRat(r *big.Rat, digits int, how rounding) *big.Rat {
	size := min(max(digits, -digits), maxIntBits)
	m.allowBits(size * 3)
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(size)), nil))
	if digits < 0 {
		scale.Inv(scale)
	}
	kept := new(big.Rat).SetInt(how.exact(new(big.Rat).Mul(r, scale)))
	return kept.Quo(kept, scale)
}

// roundedFloat corrects for the error of scaling, so that 0.29.floor(2) stays 0.29.
func (m *machine) roundedFloat(f float64, digits int, how rounding) float64 {
	const significant, longestScale = 17, 14
	_, exponent := math.Frexp(f)
	wholeDigits := exponent / 4
	if exponent <= 0 {
		wholeDigits = exponent/3 - 1
	}
	if f == 0 || math.IsNaN(f) || math.IsInf(f, 0) || digits >= significant-wholeDigits {
		return f
	}
	if digits > longestScale {
		f, _ = m.roundedRat(m.toRat(float(f)), digits, how).Float64()
		return f
	}
	scale := math.Pow10(digits)
	n, away := how.float(f*scale), math.Copysign(1, f)
	switch {
	case how == roundHalfUp && math.Abs((n+away/2)/scale) <= math.Abs(f):
		n += away
	case (how == roundDown || how == roundToZero && f > 0) && (n+1)/scale <= f:
		n++
	case (how == roundUp || how == roundToZero && f < 0) && (n-1)/scale >= f:
		n--
	}
	return n / scale
}
