package event

import (
	"bytes"
	"math"
)

// A number is the result of scanning a JSON number.
type number struct {
	end       int
	digits    int64 // all of them, read as one integer
	decimals  int
	valid     bool
	integer   bool
	canonical bool // written as AppendJSON would write it, and digits is exact
}

func scanNumber(text []byte, at int) (n number) {
	const maxFloatDigits = 15 // so few survive the trip through a float64
	negative := at < len(text) && text[at] == '-'
	if negative {
		at++
	}
	first := at
	at, n.digits = scanDigits(text, at, 0)
	whole := at - first
	if whole == 0 || whole > 1 && text[first] == '0' {
		return number{end: first}
	}
	n.integer, n.canonical = true, whole <= maxExactDigits && (n.digits != 0 || !negative)
	if at < len(text) && text[at] == '.' {
		point := at + 1
		at, n.digits = scanDigits(text, point, n.digits)
		if n.decimals = at - point; n.decimals == 0 {
			return number{end: at}
		}
		tiny := text[first] == '0' && bytes.HasPrefix(text[point:at], []byte("0000"))
		n.integer, n.canonical = false, whole+n.decimals <= maxFloatDigits && !tiny && (n.decimals == 1 || text[at-1] != '0')
	}
	if at < len(text) && text[at]|0x20 == 'e' {
		if at++; at < len(text) && (text[at] == '+' || text[at] == '-') {
			at++
		}
		exponent := at
		if at, _ = scanDigits(text, at, 0); at == exponent {
			return number{end: at}
		}
		n.integer, n.canonical = false, false
	}
	n.end, n.valid = at, true
	return n
}

func scanDigits(text []byte, at int, n int64) (end int, value int64) {
	for ; at < len(text) && isDigit(text[at]); at++ {
		n = n*10 + int64(text[at]-'0')
	}
	return at, n
}

// value converts a canonical number. The division is exact to the last bit, because both sides are.
func (n number) value(negative bool) Value {
	sign := int64(1)
	if negative {
		sign = -1
	}
	if n.integer {
		return Int(sign * n.digits)
	}
	return Float(float64(sign) * float64(n.digits) / math.Pow10(n.decimals))
}

// skipCanonical returns the end of the value at text[at:] if it is valid and
// written exactly as AppendJSON would write it, and otherwise 0.
func skipCanonical(text []byte, at, depth int) int {
	if at >= len(text) || depth >= MaxDepth {
		return 0
	}
	switch text[at] {
	case '"':
		return skipCanonicalString(text, at)
	case '{':
		return skipCanonicalObject(text, at+1, depth+1)
	case '[':
		return skipCanonicalArray(text, at+1, depth+1)
	case 't', 'f', 'n':
		for _, word := range [...]string{"true", "false", "null"} {
			if end := at + len(word); end <= len(text) && string(text[at:end]) == word {
				return end
			}
		}
	}
	if n := scanNumber(text, at); n.canonical {
		return n.end
	}
	return 0
}

func skipCanonicalString(text []byte, at int) int {
	for at++; ; at += 2 {
		at += safePrefix(text[at:])
		if follows(text, at, '"') {
			return at + 1
		}
		if !follows(text, at, '\\') || at+1 == len(text) || escapedBytes[text[at+1]] == 0 {
			return 0
		}
	}
}

func skipCanonicalArray(text []byte, at, depth int) int {
	if follows(text, at, ']') {
		return at + 1
	}
	for ; ; at++ {
		if at = skipCanonical(text, at, depth); at > 0 && follows(text, at, ']') {
			return at + 1
		}
		if at == 0 || !follows(text, at, ',') {
			return 0
		}
	}
}

func skipCanonicalObject(text []byte, at, depth int) int {
	if follows(text, at, '}') {
		return at + 1
	}
	var seen keyFilter
	for start := at; follows(text, at, '"'); at++ {
		colon := skipCanonicalString(text, at)
		if colon == 0 || !follows(text, colon, ':') {
			return 0
		}
		// A name that may be a repeat is left for the decoder to settle.
		if seen.add(text[at+1:colon-1]) && (at-start > longestRepeatSearch || bytes.Contains(text[start:at], text[at:colon+1])) {
			return 0
		}
		if at = skipCanonical(text, colon+1, depth); at > 0 && follows(text, at, '}') {
			return at + 1
		}
		if at == 0 || !follows(text, at, ',') {
			return 0
		}
	}
	return 0
}

const longestRepeatSearch = 4 << 10

func follows(text []byte, at int, c byte) bool { return at < len(text) && text[at] == c }
