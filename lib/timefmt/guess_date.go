package timefmt

import "bytes"

func (c *cursor) dayMonth(r *reading) bool {
	dayOfMonth := c.number("'")
	if !dayOfMonth.present {
		return false
	}
	// The month is the last name in the word after the number, or else the next word.
	word := c.at
	c.skipWordUntil("- ")
	wordEnd := c.at
	c.skipBlanks()
	month := c.name(monthNames)
	for at := wordEnd; !month.present && at >= word; at-- {
		c.at = at
		month = c.name(monthNames)
	}
	if !month.present {
		return false
	}
	c.skipWordUntil("- '")
	year := c.numberAfter(0, "'-")
	if year.present && c.acceptOrdinalSuffix() {
		year, dayOfMonth = dayOfMonth, year
	}
	r.setDate(year, month, dayOfMonth)
	return true
}

func (c *cursor) monthDay(r *reading) bool {
	if !c.atWordStart() {
		return false
	}
	month := c.name(monthNames)
	if !month.present {
		return false
	}
	c.skipWordUntil("- '")
	dayOfMonth := c.numberAfter(0, "'")
	if !dayOfMonth.present {
		return false
	}
	c.skipWordUntil("- '")
	end := c.at
	c.skipBlanks()
	c.accept(',')
	year := c.numberAfter(0, "'-")
	if !year.present {
		c.at = end
	}
	r.setDate(year, month, dayOfMonth)
	return true
}

func (c *cursor) dashes(r *reading) bool {
	first := c.number("'-+")
	if !first.present || !c.accept('-') {
		return false
	}
	second := c.number("")
	return second.present && c.accept('-') && r.setWholeDate(first, second, c.number("'-"))
}

func (c *cursor) dayDashMonth(r *reading) bool {
	dayOfMonth := c.number("'-")
	if !dayOfMonth.present || !c.accept('-') {
		return false
	}
	month := c.monthAndDash()
	return month.present && r.setWholeDate(c.number("'-"), month, dayOfMonth)
}

func (c *cursor) monthDashDay(r *reading) bool {
	if !c.atWordStart() {
		return false
	}
	month := c.monthAndDash()
	dayOfMonth := c.number("'-")
	if !month.present || !dayOfMonth.present {
		return false
	}
	var year part
	if c.accept('-') {
		year = c.number("'-")
		if !year.present {
			c.at--
		}
	}
	r.setDate(year, month, dayOfMonth)
	return true
}

// monthAndDash reads a month's name and passes all up to the next dash.
func (c *cursor) monthAndDash() part {
	month := c.name(monthNames)
	if !month.present {
		return part{}
	}
	c.at += max(bytes.IndexAny(c.text[c.at:], "-/."), 0)
	if !c.accept('-') {
		return part{}
	}
	return month
}

func (c *cursor) slashes(r *reading) bool {
	first := c.number("'-")
	second := c.numberAfter('/', "'")
	if !first.present || !second.present {
		return false
	}
	r.setDate(first, second, c.numberAfter(c.peek(), "'-"))
	return true
}

func (c *cursor) dots(r *reading) bool {
	first := c.number("'-")
	second := c.numberAfter('.', "'")
	return r.setWholeDate(first, second, c.numberAfter('.', "'-"))
}

// fragment reads the shapes that are less than a date.
func (c *cursor) fragment(r *reading, s shape) bool {
	wordStart := c.atWordStart()
	if s == shapeMonth {
		month := c.name(monthNames)
		if !wordStart || !month.present {
			return false
		}
		c.at = skip(c.text, c.at, func(c byte) bool { return c != ' ' })
		r.setPart(unitMonth, month)
		return true
	}
	n := c.number("'")
	switch {
	case !n.present:
		return false
	case s == shapeQuotedYear && n.quoted && c.atWordEnd():
		r.setYear(part{n: n.n, present: true})
	case s == shapeOrdinal && c.acceptOrdinalSuffix():
		r.setPart(unitDay, n)
	case s == shapeYearDay && wordStart && !n.quoted && (n.digits == 2 || n.digits == 4) && c.accept('-'):
		yearDay := c.number("")
		if yearDay.digits != 3 || !c.atWordEnd() {
			return false
		}
		r.setYear(part{n: n.n, present: true})
		r.setPart(unitYearDay, yearDay)
	default:
		return false
	}
	return true
}

// packedDates are the meanings of a run of digits, by its length: y for the year, j for its day, and so on.
var packedDates = [...]string{
	2: "dd", 3: "jjj", 4: "mmdd", 5: "yyjjj", 6: "yymmdd", 7: "yyyyjjj",
	8: "yyyymmdd", 10: "yyyymmddHH", 12: "yyyymmddHHMM", 14: "yyyymmddHHMMSS",
}

// packedDigits reads a date without separators, and perhaps a clock, a fraction and a zone.
// A run that a fraction follows is counted back from the seconds.
func (c *cursor) packedDigits(r *reading) bool {
	const whole = "yyyymmddHHMMSS"
	date := c.digits(len(whole))
	if len(date) < 2 {
		return false
	}
	c.skipBlanks()
	c.accept('t')
	c.skipBlanks()
	var clock []byte
	if isDigit(byteAt(c.text, c.at+1)) {
		clock = c.digits(len("HHMMSS"))
	}
	dateUnits, clockUnits := packedDates[len(date)], "HHMMSS"[:len(clock)]
	if c.peek() == '.' || c.peek() == ',' {
		r.set(unitNanosecond, 0)
		c.at = max(r.readDecimals(c.text, c.at), c.at+1)
		r.fractionEnd = 0
		clockUnits = whole[len(whole)-len(clock):]
		if len(clock) == 0 && dateUnits != "" {
			dateUnits = whole[len(whole)-len(date):]
		}
	}
	r.setPacked(date, dateUnits)
	if len(clock)%2 == 0 {
		r.setPacked(clock, clockUnits)
	}
	c.skipBlanks()
	end := c.at + 1
	if isSign(c.peek()) {
		_, end = readDigits(c.text, end, len("hhmm"))
	}
	if (lower(c.peek()) == 'z' || end > c.at+1) && !isWordByte(byteAt(c.text, end)) {
		c.takeZone(end - c.at)
	}
	return true
}

// setPacked sets the unit that each digit belongs to, as the letter in its place says.
func (r *reading) setPacked(digits []byte, letters string) {
	for at := 0; at < len(letters); {
		end := at
		for end < len(letters) && letters[end] == letters[at] {
			end++
		}
		n, _ := readDigits(digits, at, end-at)
		if letters[at] == 'y' {
			r.setYear(part{n: n, digits: end - at, present: true})
		} else {
			r.set(numberSteps[letters[at]].unit, n)
		}
		at = end
	}
}

func (r *reading) setWholeDate(year, month, dayOfMonth part) bool {
	whole := year.present && month.present && dayOfMonth.present
	if whole {
		r.setDate(year, month, dayOfMonth)
	}
	return whole
}

// setDate takes the parts as year, month and day, unless their lengths show another order.
func (r *reading) setDate(year, month, dayOfMonth part) {
	if year.present && !dayOfMonth.present {
		year, month, dayOfMonth = part{}, year, month
	}
	if !year.present && dayOfMonth.looksLikeYear() {
		year, dayOfMonth = dayOfMonth, part{}
	}
	if month.looksLikeYear() {
		year, month, dayOfMonth = month, dayOfMonth, year
	}
	if dayOfMonth.looksLikeYear() {
		year, dayOfMonth = dayOfMonth, year
	}
	r.setYear(year)
	r.setPart(unitMonth, month)
	r.setPart(unitDay, dayOfMonth)
}

func (r *reading) setYear(year part) {
	switch {
	case year.sign == '-':
		year.n = -year.n
	case year.sign == 0 && year.digits <= 2 && year.n < 100:
		year.n += 100 * impliedCentury(year.n)
	}
	r.setPart(unitYear, year)
}

func (r *reading) setPart(u unit, p part) {
	if p.present {
		r.set(u, p.n)
	}
}
