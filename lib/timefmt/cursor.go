package timefmt

import "strings"

// A cursor moves through a text of no stated format.
type cursor struct {
	text               []byte
	at                 int
	zoneStart, zoneEnd int
}

// A part is a number or a month, as it was written.
type part struct {
	n, digits       int
	sign            byte
	present, quoted bool
}

func (p part) looksLikeYear() bool { return p.quoted || p.digits > 2 || p.digits == 2 && p.sign != 0 }

func (c *cursor) peek() byte        { return byteAt(c.text, c.at) }
func (c *cursor) skipBlanks()       { c.at = skip(c.text, c.at, isSpace) }
func (c *cursor) atWordStart() bool { return !isWordByte(byteAt(c.text, c.at-1)) }
func (c *cursor) atWordEnd() bool   { return !isWordByte(c.peek()) }

// accept passes the next byte if it is b, in either case.
func (c *cursor) accept(b byte) bool {
	found := c.at < len(c.text) && lower(c.text[c.at]) == lower(b)
	if found {
		c.at++
	}
	return found
}

// skipWordUntil moves to the next digit or byte of the set.
func (c *cursor) skipWordUntil(set string) {
	c.at = skip(c.text, c.at, func(b byte) bool { return !isDigit(b) && strings.IndexByte(set, b) < 0 })
}

// number reads digits, after a quote and a sign if marks has them. It moves only if there are digits.
func (c *cursor) number(marks string) (p part) {
	at := c.at
	p.quoted = byteAt(c.text, at) == '\'' && strings.Contains(marks, "'")
	if p.quoted {
		at++
	}
	if b := byteAt(c.text, at); isSign(b) && strings.IndexByte(marks, b) >= 0 {
		p.sign, at = b, at+1
	}
	n, end := readDigits(c.text, at, unlimited)
	if end == at {
		return part{}
	}
	p.n, p.digits, p.present, c.at = n, end-at, true, end
	return p
}

// numberAfter is number, after the separator (unless that is 0) and any blanks.
func (c *cursor) numberAfter(separator byte, marks string) (p part) {
	start := c.at
	if separator == 0 || c.accept(separator) {
		c.skipBlanks()
		p = c.number(marks)
	}
	if !p.present {
		c.at = start
	}
	return p
}

func (c *cursor) digits(most int) []byte {
	start := c.at
	_, c.at = readDigits(c.text, start, most)
	return c.text[start:c.at]
}

// name reads the first three letters of one of the names, and numbers it from 1.
func (c *cursor) name(names []string) part {
	index, size := findName(c.text[c.at:], names)
	if size == 0 {
		return part{}
	}
	c.at += abbreviated
	return part{n: index + 1, present: true}
}

func (c *cursor) acceptOrdinalSuffix() bool {
	for _, suffix := range [...]string{"st", "nd", "rd", "th"} {
		if hasWord(c.text[c.at:], suffix) && !isWordByte(byteAt(c.text, c.at+len(suffix))) {
			c.at += len(suffix)
			return true
		}
	}
	return false
}

func (c *cursor) takeZone(size int) {
	c.zoneStart, c.zoneEnd = c.at, c.at+size
	c.at += size
}
