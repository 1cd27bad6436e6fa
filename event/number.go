package event

import (
	"bytes"
	"math"
	"strconv"
)

// ToInt converts v as Ruby's to_i does: a float is truncated, and a string
// gives the number that it starts with, or 0. The result is an Int or a BigInt.
func (v Value) ToInt(a *Arena) Value {
	switch v.kind {
	case KindInt, KindBigInt:
		return v
	case KindTime:
		return Int(v.Time().Sec)
	case KindString:
		return leadingInt(a, v.raw())
	case KindFloat:
		if f := v.Float(); math.Abs(f) < math.MaxInt64 {
			return Int(int64(f))
		}
		return leadingInt(a, strconv.AppendFloat(nil, v.Float(), 'f', 0, 64))
	}
	return Int(0)
}

// ToFloat converts v as Ruby's to_f does: a string gives the number that it starts with, or 0.
func (v Value) ToFloat() float64 {
	switch v.kind {
	case KindInt:
		return float64(v.Int())
	case KindTime:
		return v.Time().Float()
	case KindString, KindBigInt:
		return leadingFloat(v.raw())
	}
	return v.Float()
}

// maxExactDigits is the most decimal digits that always fit an int64.
const maxExactDigits = 18

func leadingInt(a *Arena, text []byte) Value {
	var n int64
	i := 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		n = n*10 + int64(text[i]-'0')
	}
	if i == len(text) && i <= maxExactDigits {
		return Int(n)
	}
	var space [32]byte
	sign, rest := cutSign(space[:0], text)
	for len(rest) > 1 && rest[0] == '0' && isDigit(rest[1]) {
		rest = rest[1:]
	}
	number, _ := cutDigits(sign, rest)
	if len(number) == len(sign) {
		return Int(0)
	}
	if n, err := strconv.ParseInt(string(number), 10, 64); err == nil {
		return Int(n)
	}
	return BigInt(a.Copy(number))
}

func leadingFloat(text []byte) float64 {
	var space [32]byte
	number, rest := cutSign(space[:0], text)
	if digits := bytes.TrimPrefix(rest, []byte(".")); len(digits) == 0 || !isDigit(digits[0]) {
		return 0 // not -0, even after a minus
	}
	number, rest = cutDigits(append(number, '0'), rest)
	if len(rest) > 0 && rest[0] == '.' {
		number, rest = cutDigits(append(number, '.'), rest[1:])
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' && rest[1] > ' ' {
		marked, exponent := cutSign(append(number, 'e'), rest[1:])
		if len(exponent) > 0 && isDigit(exponent[0]) {
			number, _ = cutDigits(marked, exponent)
		}
	}
	f, _ := strconv.ParseFloat(string(number), 64) // out of range gives an infinity, as in Ruby
	return f
}

// cutSign skips blanks and a sign, and appends the sign to dst if it is a minus.
func cutSign(dst, text []byte) (sign, rest []byte) {
	text = bytes.TrimLeft(text, " \t\n\v\f\r")
	switch {
	case len(text) > 0 && text[0] == '-':
		return append(dst, '-'), text[1:]
	case len(text) > 0 && text[0] == '+':
		return dst, text[1:]
	}
	return dst, text
}

// cutDigits moves the leading digits of text to dst. One underscore may stand between two.
func cutDigits(dst, text []byte) (digits, rest []byte) {
	for len(text) > 0 && isDigit(text[0]) {
		dst = append(dst, text[0])
		text = text[1:]
		if len(text) > 1 && text[0] == '_' && isDigit(text[1]) {
			text = text[1:]
		}
	}
	return dst, text
}

func isDigit(c byte) bool { return c-'0' < 10 }
