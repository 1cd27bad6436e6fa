package ruby

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// A directive is one %... of a format.
type directive struct {
	left, zeros, alternate bool
	plus                   string // stands before a number that is not negative
	width, precision       int    // the precision is -1 if none is given
}

type formatter struct {
	*machine
	rest []byte
	args []Value
	next int
}

// format is sprintf.
func (m *machine) format(layout []byte, args []Value) Value {
	f, buf := formatter{m, layout, args, 0}, m.arena.Scratch()
	for {
		before, after, found := bytes.Cut(f.rest, []byte("%"))
		buf = append(buf, before...)
		f.rest = after
		if !found {
			return m.keep(buf)
		}
		m.step(4)
		buf = f.appendDirective(buf)
	}
}

func (f *formatter) argument(i int) Value {
	if i < 0 || i >= len(f.args) {
		f.raise(argumentError, "too few arguments")
	}
	return f.args[i]
}

func (f *formatter) take() Value {
	f.next++
	return f.argument(f.next - 1)
}

func (f *formatter) number() (n int) {
	for ; len(f.rest) > 0 && isDigit(f.rest[0]); f.rest = f.rest[1:] {
		n = min(n*10+digitValue(f.rest[0]), math.MaxInt32)
	}
	return n
}

func (f *formatter) skip(c byte) bool {
	found := len(f.rest) > 0 && f.rest[0] == c
	if found {
		f.rest = f.rest[1:]
	}
	return found
}

func (f *formatter) named(closer byte) Value {
	end := bytes.IndexByte(f.rest, closer)
	if end < 0 || len(f.args) != 1 || f.args[0].kind() != kindHash {
		f.raise(argumentError, "a name in a format needs its closing bracket, and one hash")
	}
	v, found := f.lookUp(f.args[0], symbol(f.rest[:end]))
	if !found {
		f.raise(keyError, "key<%s> not found", f.rest[:end])
	}
	f.rest = f.rest[end+1:]
	return v
}

func (f *formatter) appendDirective(dst []byte) []byte {
	d, chosen := directive{precision: -1}, false
	var v Value
	for len(f.rest) > 0 {
		if c := f.rest[0]; c != '0' && isDigit(c) {
			if n := f.number(); f.skip('$') {
				v, chosen = f.argument(n-1), true
			} else {
				d.width = n
			}
			continue
		}
		c := f.rest[0]
		f.rest = f.rest[1:]
		switch c {
		case '%':
			return append(dst, c)
		case '<':
			v, chosen = f.named('>'), true
		case '{':
			return f.appendValue(dst, d, 's', f.named('}'))
		default:
			if f.modify(&d, c) {
				continue
			}
			if !chosen {
				v = f.take()
			}
			return f.appendValue(dst, d, c, v)
		}
	}
	f.raise(argumentError, "incomplete format specifier; use %%%% (double %%) instead")
	return nil
}

// modify applies c to d, if it is a flag or starts a width or precision.
func (f *formatter) modify(d *directive, c byte) bool {
	switch {
	case c == '-':
		d.left = true
	case c == '0':
		d.zeros = true
	case c == '#':
		d.alternate = true
	case c == '+':
		d.plus = "+"
	case c == ' ':
		if d.plus == "" {
			d.plus = " "
		}
	case c == '*':
		n := f.toIndex(f.take())
		d.width, d.left = max(n, -n), d.left || n < 0
	case c == '.' && f.skip('*'):
		d.precision = max(f.toIndex(f.take()), -1)
	case c == '.':
		d.precision = f.number()
	default:
		return false
	}
	return true
}

func (f *formatter) appendValue(dst []byte, d directive, verb byte, v Value) []byte {
	f.fits(len(dst) + d.width + d.precision)
	var s []byte
	switch verb {
	case 'd', 'i', 'u', 'x', 'X', 'o', 'b', 'B':
		return f.appendInteger(dst, d, verb, v)
	case 'f', 'e', 'E', 'g', 'G':
		return f.appendFloat(dst, d, verb, v)
	case 's':
		s = f.toText(v)
	case 'p':
		s = f.send(v, "inspect").bytes()
	case 'c':
		if v.kind() != kindString {
			v = f.send(integer(f.toIndex(v)), "chr", text("UTF-8"))
		}
		s, d.precision = v.bytes(), 1
	default:
		f.raise(argumentError, "malformed format string - %%%c", verb)
	}
	if d.precision >= 0 {
		s = s[:skipChars(s, d.precision)]
	}
	f.fits(len(dst) + len(s))
	d.zeros = false
	return d.pad(dst, "", "", 0, s)
}

// pad appends a sign, a prefix, so many zeros and a body, filled to the width.
func (d directive) pad(dst []byte, sign, prefix string, zeros int, body []byte) []byte {
	missing := d.width - len(sign) - len(prefix) - zeros - countChars(body)
	if d.zeros && !d.left && missing > 0 {
		zeros, missing = zeros+missing, 0
	}
	if !d.left {
		dst, missing = appendRepeated(dst, ' ', missing), 0
	}
	dst = appendRepeated(append(append(dst, sign...), prefix...), '0', zeros)
	return appendRepeated(append(dst, body...), ' ', missing)
}

func appendRepeated(dst []byte, c byte, n int) []byte {
	for range n {
		dst = append(dst, c)
	}
	return dst
}

func (d directive) cutSign(number []byte) (sign string, digits []byte) {
	if number[0] == '-' {
		return "-", number[1:]
	}
	return d.plus, number
}

// converted applies Integer() or Float() to v.
func (f *formatter) converted(v Value, convert func(call) (Value, bool)) Value {
	c := call{machine: f.machine, args: f.push(nil, v)}
	return c.strictly(convert)
}

func (f *formatter) appendInteger(dst []byte, d directive, verb byte, v Value) []byte {
	base, prefix := 10, ""
	if i := strings.IndexByte("xXobB", verb); i >= 0 {
		base, prefix = [...]int{16, 16, 8, 2, 2}[i], [...]string{"0x", "0X", "0", "0b", "0B"}[i]
	}
	if !v.isInt() {
		v = f.converted(v, strictInteger)
	}
	sign, digits := d.cutSign(f.send(v, "to_s", integer(base)).bytes())
	if sign == "-" && base != 10 && d.plus == "" {
		f.raise(argumentError, "a negative number needs the + flag with %%%c", verb)
	}
	if verb == 'X' {
		digits = f.upper(digits)
	}
	if !d.alternate || digits[0] == '0' {
		prefix = ""
	}
	d.zeros = d.zeros && d.precision < 0
	return d.pad(dst, sign, prefix, max(d.precision-len(digits), 0), digits)
}

func (f *formatter) appendFloat(dst []byte, d directive, verb byte, v Value) []byte {
	if d.precision < 0 {
		d.precision = 6
	}
	f.step(d.precision)
	var number []byte
	switch x := f.converted(v, strictFloat).plain.Float(); {
	case verb == 'f' && (v.kind() == kindBigInt || v.kind() == kindRational):
		number = []byte(f.toRat(v).FloatString(min(d.precision, maxIntBits)))
	case math.IsNaN(x) || math.IsInf(x, 0):
		number, d.zeros = bytes.TrimPrefix(strconv.AppendFloat(nil, x, 'f', 0, 64), []byte("+")), false
	case verb|0x20 == 'g':
		number = f.keep(appendGeneral(f.arena.Scratch(), x, verb, max(d.precision, 1))).bytes()
	default:
		number = f.keep(strconv.AppendFloat(f.arena.Scratch(), x, verb, d.precision, 64)).bytes()
	}
	sign, digits := d.cutSign(number)
	return d.pad(dst, sign, "", 0, digits)
}

// appendGeneral is C's %g. Go's takes the exponent form sooner when there are few digits.
func appendGeneral(dst []byte, x float64, verb byte, precision int) []byte {
	dst = strconv.AppendFloat(dst, x, verb-'g'+'e', precision-1, 64)
	mark := bytes.IndexAny(dst, "eE")
	exponent, _ := strconv.Atoi(string(dst[mark+1:]))
	if -4 <= exponent && exponent < precision {
		dst = strconv.AppendFloat(dst[:0], x, 'f', precision-1-exponent, 64)
		mark = len(dst)
	}
	if digits := dst[:mark]; bytes.IndexByte(digits, '.') >= 0 {
		return append(bytes.TrimSuffix(bytes.TrimRight(digits, "0"), []byte(".")), dst[mark:]...)
	}
	return dst
}
