package timefmt

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxGuessed is the longest text that is read without a format, as in Ruby.
const MaxGuessed = 128

var errTooLong = fmt.Errorf("without a format it may be at most %d bytes long", MaxGuessed)

// guess reads a time of no stated format as Ruby's Time.parse does: it takes out a day's name, then a
// clock, then the first kind of date that it finds, and ignores the rest. Eras are not understood.
func guess(r *reading, text []byte) error {
	if len(text) > MaxGuessed {
		return errTooLong
	}
	if r.readPlainStamp(text) {
		return nil
	}
	*r = reading{}
	g := guesser{original: text, size: len(text)}
	for i, c := range text {
		g.rest[i] = ' '
		if isLetter(c) || isDigit(c) || c >= utf8.RuneSelf || strings.IndexByte("-+',./:@[]", c) >= 0 {
			g.rest[i] = c
		}
	}
	g.take(r, shapeDayName)
	g.take(r, shapeClock)
	for s := firstDateShape; s <= lastDateShape; s++ {
		if g.take(r, s) {
			break
		}
	}
	r.takeLoneNumber(g.rest[:g.size])
	return nil
}

// readPlainStamp is a short cut for the commonest text, which is ISO 8601 or nearly so.
func (r *reading) readPlainStamp(text []byte) bool {
	at, ok := r.readDateAndClock(text, 0, true)
	if !ok || at != len("2006-01-02T15:04:05") || text[0] == '-' {
		return false
	}
	if c := byteAt(text, at); c == '.' || c == ',' {
		at = r.readDecimals(text, at)
	}
	return r.readISOZone(text, skip(text, at, isSpace)) == len(text)
}

// takeLoneNumber uses a number that is all that is left as the missing day or hour.
func (r *reading) takeLoneNumber(rest []byte) {
	rest = bytes.TrimSpace(rest)
	n, end := readDigits(rest, 0, 2)
	switch {
	case end == 0 || end < len(rest):
	case r.has(unitHour) && !r.has(unitDay) && 1 <= n && n <= 31:
		r.set(unitDay, n)
	case r.has(unitDay) && !r.has(unitHour) && n <= 24:
		r.set(unitHour, n)
	}
}

// A guesser holds the text that no shape has taken yet. What is taken turns to spaces.
type guesser struct {
	original []byte
	rest     [MaxGuessed]byte
	size     int
}

// A shape is one way to write a part of a time.
type shape uint8

// The dates are in the order in which they are tried.
const (
	shapeDayName      shape = iota // Thursday
	shapeClock                     // 5:06:07.8 pm +0900
	shapeDayMonth                  // 4 Mar 2021
	shapeMonthDay                  // March 4, 2021
	shapeDashes                    // 2021-03-04
	shapeDayDashMonth              // 04-Mar-2021
	shapeMonthDashDay              // Mar-04-2021
	shapeSlashes                   // 2021/03/04
	shapeDots                      // 4.3.2021
	shapeYearDay                   // 2021-063
	shapeQuotedYear                // '21
	shapeMonth                     // March
	shapeOrdinal                   // 4th
	shapeDigits                    // 20210304T050607Z

	firstDateShape, lastDateShape = shapeDayMonth, shapeDigits
)

// take reads and removes the leftmost text of a shape, and reports whether there was one.
func (g *guesser) take(r *reading, s shape) bool {
	text := g.rest[:g.size]
	for at, first := range text {
		if first == ' ' || isDigit(first) && isDigit(byteAt(text, at-1)) {
			continue
		}
		if c := (cursor{text: text, at: at}); c.match(r, s) {
			if c.zoneEnd > c.zoneStart {
				r.setZone(g.original[c.zoneStart:c.zoneEnd])
			}
			for i := at; i < c.at; i++ {
				text[i] = ' '
			}
			return true
		}
	}
	return false
}

// match reads the shape at the cursor. It changes r only if it succeeds.
func (c *cursor) match(r *reading, s shape) bool {
	switch s {
	case shapeDayName:
		if !c.atWordStart() || !c.name(dayNames).present {
			return false
		}
		c.skipWordUntil("-/ ")
		return true
	case shapeClock:
		return c.clock(r)
	case shapeDayMonth:
		return c.dayMonth(r)
	case shapeMonthDay:
		return c.monthDay(r)
	case shapeDashes:
		return c.dashes(r)
	case shapeDayDashMonth:
		return c.dayDashMonth(r)
	case shapeMonthDashDay:
		return c.monthDashDay(r)
	case shapeSlashes:
		return c.slashes(r)
	case shapeDots:
		return c.dots(r)
	case shapeDigits:
		return c.packedDigits(r)
	}
	return c.fragment(r, s)
}

func (c *cursor) clock(r *reading) bool {
	hours := c.number("")
	if !hours.present {
		return false
	}
	c.skipBlanks()
	var minutes, seconds part
	switch {
	case c.peek() == ':':
		minutes = c.numberAfter(':', "")
		if !minutes.present {
			return false
		}
		beforeBlanks := c.at
		c.skipBlanks()
		seconds = c.numberAfter(':', "")
		if !seconds.present {
			c.at = beforeBlanks
		} else if c.peek() == '.' || c.peek() == ',' {
			c.at = max(r.readDecimals(c.text, c.at), c.at+1)
		}
	case c.accept('h'):
		minutes = c.numberAfter(0, "")
		if minutes.present {
			c.accept('m')
			seconds = c.numberAfter(0, "")
			if seconds.present {
				c.accept('s')
			}
		}
	default:
		if _, ok := c.halfDayEnd(); !ok {
			return false
		}
	}
	c.skipBlanks()
	if end, ok := c.halfDayEnd(); ok {
		hours.n %= 12
		if lower(c.peek()) == 'p' {
			hours.n += 12
		}
		c.at = end
		c.skipBlanks()
	}
	r.setPart(unitHour, hours)
	r.setPart(unitMinute, minutes)
	r.setPart(unitSecond, seconds)
	c.takeZone(zoneLength(c.text[c.at:]))
	return true
}

func (c *cursor) halfDayEnd() (end int, ok bool) {
	var ignored reading
	end, ok = ignored.readHalfDay(c.text, c.at)
	return end, ok && (c.text[end-1] == '.' || !isWordByte(byteAt(c.text, end)))
}
