package event

import (
	"bytes"
	"math"
)

// A number is the result of scanning a JSON number.
// It has no more than four fields, so that it stays in registers.
type number struct {
	end      int
	digits   int64 // all of them, read as one integer
	decimals int
	shape    shape
}

type shape uint8

// An exact number is written as AppendJSON would write it, and its digits are all kept.
const (
	notNumber shape = iota
	otherInteger
	otherFloat
	exactInteger
	exactFloat
)

func scanNumber(text []byte, at int) (n number) {
	const maxFloatDigits = 15 // so few survive the trip through a float64
	negative := follows(text, at, '-')
	if negative {
		at++
	}
	first := at
	at, n.digits = scanDigits(text, at, 0)
	whole := at - first
	if whole == 0 || whole > 1 && text[first] == '0' {
		return number{end: first}
	}
	n.shape = otherInteger
	if whole <= maxExactDigits && (n.digits != 0 || !negative) {
		n.shape = exactInteger
	}
	if follows(text, at, '.') {
		point := at + 1
		at, n.digits = scanDigits(text, point, n.digits)
		n.decimals = at - point
		if n.decimals == 0 {
			return number{end: at}
		}
		tiny := text[first] == '0' && n.decimals >= 4 && string(text[point:point+4]) == "0000"
		n.shape = otherFloat
		if whole+n.decimals <= maxFloatDigits && !tiny && (n.decimals == 1 || text[at-1] != '0') {
			n.shape = exactFloat
		}
	}
	if at < len(text) && text[at]|0x20 == 'e' {
		at++
		if follows(text, at, '+') || follows(text, at, '-') {
			at++
		}
		exponent := at
		at, _ = scanDigits(text, at, 0)
		if at == exponent {
			return number{end: at}
		}
		n.shape = otherFloat
	}
	n.end = at
	return n
}

func scanDigits(text []byte, at int, n int64) (end int, value int64) {
	for ; at < len(text) && isDigit(text[at]); at++ {
		n = n*10 + int64(text[at]-'0')
	}
	return at, n
}

// value converts an exact number. The division is exact to the last bit, because both sides are.
func (n number) value(negative bool) Value {
	sign := int64(1)
	if negative {
		sign = -1
	}
	if n.shape == exactInteger {
		return Int(sign * n.digits)
	}
	return Float(float64(sign) * float64(n.digits) / math.Pow10(n.decimals))
}

// skipCanonical returns the end of the value at text[at:] if it is valid and
// written exactly as AppendJSON would write it, and otherwise 0.
func (d *jsonDecoder) skipCanonical(at, depth int) int {
	text := d.text
	if at >= len(text) || depth >= MaxDepth {
		return 0
	}
	switch text[at] {
	case '"':
		return d.skipCanonicalString(at)
	case '{':
		return d.skipCanonicalObject(at+1, depth+1)
	case '[':
		return d.skipCanonicalArray(at+1, depth+1)
	case 't', 'f', 'n':
		for _, word := range [...]string{"true", "false", "null"} {
			if end := at + len(word); end <= len(text) && string(text[at:end]) == word {
				return end
			}
		}
	}
	if n := scanNumber(text, at); n.shape >= exactInteger {
		return n.end
	}
	return 0
}

func (d *jsonDecoder) skipCanonicalString(at int) int {
	text := d.text
	for at++; ; at += 2 {
		if end := d.stops.skip(at); follows(text, end, '"') {
			return end + 1
		}
		at = d.safeEnd(at)
		if follows(text, at, '"') {
			return at + 1
		}
		if !follows(text, at, '\\') || at+1 == len(text) || escapedBytes[text[at+1]] == 0 {
			return 0
		}
	}
}

func (d *jsonDecoder) skipCanonicalArray(at, depth int) int {
	text := d.text
	if follows(text, at, ']') {
		return at + 1
	}
	for ; ; at++ {
		at = d.skipCanonical(at, depth)
		if at > 0 && follows(text, at, ']') {
			return at + 1
		}
		if at == 0 || !follows(text, at, ',') {
			return 0
		}
	}
}

func (d *jsonDecoder) skipCanonicalObject(at, depth int) int {
	text := d.text
	if follows(text, at, '}') {
		return at + 1
	}
	var seen keyFilter
	for start := at; follows(text, at, '"'); at++ {
		colon := d.skipCanonicalString(at)
		if colon == 0 || !follows(text, colon, ':') {
			return 0
		}
		// A name that may be a repeat is left for the decoder to settle.
		if seen.add(hashOf(text[at+1:colon-1])) && (at-start > longestRepeatSearch || bytes.Contains(text[start:at], text[at:colon+1])) {
			return 0
		}
		at = d.skipCanonical(colon+1, depth)
		if at > 0 && follows(text, at, '}') {
			return at + 1
		}
		if at == 0 || !follows(text, at, ',') {
			return 0
		}
	}
	return 0
}

const longestRepeatSearch = 4 << 10

func follows(text []byte, at int, c byte) bool { return uint(at) < uint(len(text)) && text[at] == c }
