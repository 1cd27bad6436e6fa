package timefmt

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
	for i, c := range digits {
		if !isDigit(c) {
			return nsec * nanosecondsPerDigit[i], at + i
		}
		nsec = nsec*10 + int(c-'0')
	}
	return nsec * nanosecondsPerDigit[len(digits)], at + len(digits)
}
