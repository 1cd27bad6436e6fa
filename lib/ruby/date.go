package ruby

import (
	"bytes"
	"math/big"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
)

const dayInNanoseconds = int64(24 * time.Hour)

func eventTime(t time.Time) Value { return Value{plain: event.Timestamp(event.TimeOf(t))} }

// offsetZone returns a zone that is named as Date and DateTime name theirs, such as +09:00.
func (m *machine) offsetZone(t time.Time) *time.Location {
	return cached(m, formOffset, m.stamp(t, "%:z").bytes(), func(name string) *time.Location {
		_, offset := t.Zone()
		return time.FixedZone(name, offset)
	})
}

func (m *machine) newDateTime(t time.Time) Value {
	return m.newMoment(kindDateTime, t.In(m.offsetZone(t)))
}

// newDate returns the day that t shows, which starts at midnight with no offset.
func (m *machine) newDate(t time.Time) Value {
	year, month, day := t.Date()
	return m.newMoment(kindDate, time.Date(year, month, day, 0, 0, 0, 0, m.offsetZone(t.UTC())))
}

var dateMethods = []method{
	{"to_s iso8601 xmlschema", args0, func(c *call) Value { return c.stamp(c.time(), "%F") }},
	{"rfc3339", args0 | args1, iso8601},
	{"cweek", args0, func(c *call) Value {
		_, week := c.time().ISOWeek()
		return integer(week)
	}},
	{"cwday", args0, func(c *call) Value { return integer((int(c.time().Weekday())+6)%7 + 1) }},
	{"to_time", args0, func(c *call) Value {
		year, month, day := c.time().Date()
		return c.newTime(time.Date(year, month, day, 0, 0, 0, 0, time.Local))
	}},
	{"+", args1, func(c *call) Value { return c.daysLater(c.args[0]) }},
	{"-", args1, func(c *call) Value {
		if other := c.args[0]; other.kind() == kindDate || other.kind() == kindDateTime {
			apart := new(big.Rat).Sub(exactSeconds(c.time()), exactSeconds(other.obj.time))
			return c.fromRat(apart.Mul(apart, big.NewRat(1e9, dayInNanoseconds)))
		}
		return c.daysLater(c.arithmetic('*', integer(-1), c.args[0]))
	}},
	{"next_day", args0 | args1, func(c *call) Value { return c.daysLater(integer(c.intOr(0, 1))) }},
	{"prev_day", args0 | args1, func(c *call) Value { return c.daysLater(integer(-c.intOr(0, 1))) }},
	{">> next_month", args0 | args1, func(c *call) Value { return c.monthsLater(c.intOr(0, 1)) }},
	{"<< prev_month", args0 | args1, func(c *call) Value { return c.monthsLater(-c.intOr(0, 1)) }},
}

var dateTimeMethods = []method{
	{"to_s", args0, iso8601},
	{"minute", args0, func(c *call) Value { return integer(c.time().Minute()) }},
	{"second", args0, func(c *call) Value { return integer(c.time().Second()) }},
	{"zone", args0, func(c *call) Value { return c.stamp(c.time(), "%:z") }},
	{"to_time", args0, func(c *call) Value {
		_, offset := c.time().Zone()
		return c.newTime(c.time().In(c.zone(integer(offset))))
	}},
	{"new_offset", args0 | args1, func(c *call) Value {
		offset := c.arg(0)
		if offset.isNil() {
			offset = integer(0)
		} else if offset.isNumber() {
			offset = c.rounded(c.arithmetic('*', offset, integer(dayInNanoseconds/1e9)), 0, roundHalfUp)
		}
		return c.newDateTime(c.time().In(c.zone(offset)))
	}},
}

var dateFunctions = []method{
	{"today", args0, func(c *call) Value { return c.newDate(time.Now()) }},
	{"new civil", args1 | args2 | args3, func(c *call) Value { return c.newDate(c.civilDate(time.UTC)) }},
	{"parse iso8601", args1, func(c *call) Value { return c.newDate(c.parsedDate(nil)) }},
	{"strptime", args1 | args2, func(c *call) Value { return c.newDate(c.parsedDate(c.textOr(1, "%F"))) }},
}

var dateTimeFunctions = []method{
	{"now", args0, func(c *call) Value { return c.newDateTime(time.Now().Round(0)) }},
	{"new civil", someArgs, func(c *call) Value {
		return c.newDateTime(c.civilDate(c.trailingZone(time.UTC)))
	}},
	{"parse iso8601 rfc3339 rfc2822", args1, func(c *call) Value { return c.newDateTime(c.parsedDate(nil)) }},
	{"strptime", args1 | args2, func(c *call) Value { return c.newDateTime(c.parsedDate(c.textOr(1, "%FT%T%z"))) }},
}

func (c *call) daysLater(days Value) Value {
	t := c.later(c.time(), days, dayInNanoseconds)
	if c.self.kind() == kindDate {
		return c.newDate(t)
	}
	return c.newDateTime(t)
}

// monthsLater stops at the end of a month that is too short.
func (c *call) monthsLater(months int) Value {
	const most = 1 << 24
	t := c.time().AddDate(0, max(-most, min(months, most)), 0)
	if t.Day() != c.time().Day() {
		t = t.AddDate(0, 0, -t.Day())
	}
	return c.newMoment(c.self.kind(), t)
}

func (c *call) civilDate(zone *time.Location) time.Time {
	t := c.civil(zone)
	if t.Day() != c.intOr(2, 1) && c.intOr(3, 0) != 24 {
		c.raise(dateError, "invalid date")
	}
	return t
}

// parsedDate reads the first argument, by a format if there is one. Unlike for Time, text without a zone is in UTC.
func (c *call) parsedDate(format []byte) time.Time {
	s, parse := c.text(0), timefmt.Parse
	c.step(len(s))
	if format != nil {
		parse = c.strptime(format).ParseTime
	}
	t, err := parse(s)
	c.check(dateError, err)
	switch {
	case t.Location() != time.Local, bytes.Contains(format, []byte("z")), bytes.Contains(format, []byte("%Z")):
		return t
	case bytes.Contains(format, []byte("%s")), bytes.Contains(format, []byte("%Q")):
		return t.UTC()
	case format != nil:
		parse = c.strptime(c.joined(format, []byte(" %z")).bytes()).ParseTime
	}
	// The text has either the local offset or none. A second zone counts only in the latter case.
	if inUTC, err := parse(c.joined(s, []byte(" +0000")).bytes()); err == nil {
		return inUTC
	}
	return t
}
