package timefmt

import "encoding/binary"

func isDigit(c byte) bool    { return c-'0' < 10 }
func isLetter(c byte) bool   { return c|0x20-'a' < 26 }
func isSpace(c byte) bool    { return c == ' ' || c-'\t' <= '\r'-'\t' }
func isSign(c byte) bool     { return c == '+' || c == '-' }
func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' }

func lower(c byte) byte {
	if c-'A' < 26 {
		return c | 0x20
	}
	return c
}

// byteAt returns text[at], or 0 beyond either end.
func byteAt(text []byte, at int) byte {
	if uint(at) < uint(len(text)) {
		return text[at]
	}
	return 0
}

// skip returns the first position from at whose byte is not in the class.
func skip(text []byte, at int, class func(byte) bool) int {
	for at < len(text) && class(text[at]) {
		at++
	}
	return at
}

// hasWord reports whether text starts with word, in any case.
func hasWord(text []byte, word string) bool {
	if len(text) < len(word) {
		return false
	}
	for i := range len(word) {
		if lower(text[i]) != lower(word[i]) {
			return false
		}
	}
	return true
}

func isWord(text []byte, word string) bool { return len(text) == len(word) && hasWord(text, word) }

// findName returns which of the names text starts with, whole or abbreviated, and its length there, or 0.
func findName(text []byte, names []string) (index, size int) {
	if len(text) < abbreviated {
		return 0, 0
	}
	a, b, c := text[0]&^0x20, text[1]|0x20, text[2]|0x20
	for i, name := range names {
		if name[0] == a && name[1] == b && name[2] == c {
			if hasWord(text[abbreviated:], name[abbreviated:]) {
				return i, len(name)
			}
			return i, abbreviated
		}
	}
	return 0, 0
}

// unlimited is the width of a number that takes all the digits there are.
const unlimited = 1 << 30

// readDigits reads at most width digits from text[at:]. A huge number sticks at a value that is out of every range.
func readDigits(text []byte, at, width int) (n, end int) {
	const huge = 1 << 59
	for limit := min(at+width, len(text)); at < limit && isDigit(text[at]); at++ {
		n = min(n*10+int(text[at]-'0'), huge)
	}
	return n, at
}

var nanosecondsPerDigit = [...]int{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// readFraction reads at most nine digits from text[at:] as a fraction of a second.
func readFraction(text []byte, at int) (nsec, end int) {
	digits := text[at:min(at+nanoDigits, len(text))]
	if len(digits) == nanoDigits && isDigit(digits[8]) && isDigit(digits[3]) { // the fourth would be a sign after milliseconds
		if n, ok := readEightDigits(binary.LittleEndian.Uint64(digits)); ok {
			return n*10 + int(digits[8]-'0'), at + nanoDigits
		}
	}
	for i, c := range digits {
		if !isDigit(c) {
			return nsec * nanosecondsPerDigit[i], at + i
		}
		nsec = nsec*10 + int(c-'0')
	}
	return nsec * nanosecondsPerDigit[len(digits)], at + len(digits)
}

// readEightDigits is the reverse of eightDigits: it joins neighbouring pieces three times.
func readEightDigits(text uint64) (n int, ok bool) {
	const zeros, sixes, highHalves = 0x30303030_30303030, 0x06060606_06060606, 0xf0f0f0f0_f0f0f0f0
	ones := text ^ zeros
	twos := (ones*10 + ones>>8) & 0x00ff_00ff_00ff_00ff
	fours := (twos*100 + twos>>16) & 0x0000ffff_0000ffff
	return int(uint32(fours*1e4 + fours>>32)), (ones|(ones+sixes))&highHalves == 0
}
