package ruby

import (
	"bytes"
	"math"
	"math/big"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
)

// maxSeconds keeps times, some 30 million years either way, clear of overflow.
const maxSeconds = 1e15

func (m *machine) newTime(t time.Time) Value { return m.newMoment(kindTime, t) }

// newMoment returns a Time, a Date or a DateTime.
func (m *machine) newMoment(k kind, t time.Time) Value {
	o := m.newObject(k)
	o.time = t
	return Value{obj: o}
}

func (c *call) time() time.Time { return c.self.obj.time }

// momentMethods are those that Time, Date and DateTime share.
var momentMethods = []method{
	{"strftime", args1, strftime},
	{"year", args0, func(c *call) Value { return integer(c.time().Year()) }},
	{"month mon", args0, func(c *call) Value { return integer(int(c.time().Month())) }},
	{"day mday", args0, func(c *call) Value { return integer(c.time().Day()) }},
	{"wday", args0, func(c *call) Value { return integer(int(c.time().Weekday())) }},
	{"yday", args0, func(c *call) Value { return integer(c.time().YearDay()) }},
	{"sunday?", args0, func(c *call) Value { return boolean(c.time().Weekday() == time.Sunday) }},
	{"monday?", args0, func(c *call) Value { return boolean(c.time().Weekday() == time.Monday) }},
	{"tuesday?", args0, func(c *call) Value { return boolean(c.time().Weekday() == time.Tuesday) }},
	{"wednesday?", args0, func(c *call) Value { return boolean(c.time().Weekday() == time.Wednesday) }},
	{"thursday?", args0, func(c *call) Value { return boolean(c.time().Weekday() == time.Thursday) }},
	{"friday?", args0, func(c *call) Value { return boolean(c.time().Weekday() == time.Friday) }},
	{"saturday?", args0, func(c *call) Value { return boolean(c.time().Weekday() == time.Saturday) }},
	{"httpdate", args0, func(c *call) Value { return c.stamp(c.time().UTC(), "%a, %d %b %Y %T GMT") }},
	{"ctime asctime", args0, func(c *call) Value { return c.stamp(c.time(), "%c") }},
	{"to_date", args0, func(c *call) Value { return c.newDate(c.time()) }},
	{"to_datetime", args0, func(c *call) Value { return c.newDateTime(c.time()) }},
}

// clockMethods are those that Time and DateTime share.
var clockMethods = []method{
	{"hour", args0, func(c *call) Value { return integer(c.time().Hour()) }},
	{"min", args0, func(c *call) Value { return integer(c.time().Minute()) }},
	{"sec", args0, func(c *call) Value { return integer(c.time().Second()) }},
	{"iso8601 xmlschema", args0 | args1, iso8601},
}

var timeMethods = []method{
	{"to_i tv_sec", args0, func(c *call) Value { return integer(c.time().Unix()) }},
	{"to_f", args0, func(c *call) Value { return float(floatSeconds(c.time().Unix(), c.time().Nanosecond())) }},
	{"to_r", args0, func(c *call) Value { return c.fromRat(exactSeconds(c.time())) }},
	{"usec tv_usec", args0, func(c *call) Value { return integer(c.time().Nanosecond() / 1000) }},
	{"nsec tv_nsec", args0, func(c *call) Value { return integer(c.time().Nanosecond()) }},
	{"subsec", args0, func(c *call) Value {
		if c.time().Nanosecond() == 0 {
			return integer(0)
		}
		return c.fromRat(big.NewRat(int64(c.time().Nanosecond()), 1e9))
	}},
	{"to_time", args0, itself},
	{"to_s", args0, func(c *call) Value { return c.stampByZone("%F %T UTC", "%F %T %z") }},
	{"inspect", args0, func(c *call) Value {
		clock := bytes.TrimSuffix(bytes.TrimRight(c.stamp(c.time(), "%F %T.%N").bytes(), "0"), []byte("."))
		return c.joined(clock, c.stampByZone(" UTC", " %z").bytes())
	}},
	{"rfc2822 rfc822", args0, func(c *call) Value { return c.stampByZone("%a, %d %b %Y %T -0000", "%a, %d %b %Y %T %z") }},
	{"zone", args0, func(c *call) Value {
		name, _ := c.time().Zone()
		return when(name != "", c.strOf(name))
	}},
	{"utc_offset gmt_offset gmtoff", args0, func(c *call) Value {
		_, offset := c.time().Zone()
		return integer(offset)
	}},
	{"utc? gmt?", args0, func(c *call) Value { return boolean(c.time().Location() == time.UTC) }},
	{"dst? isdst", args0, func(c *call) Value { return boolean(c.time().IsDST()) }},
	{"getutc getgm", args0, func(c *call) Value { return c.newTime(c.time().UTC()) }},
	{"getlocal", args0 | args1, func(c *call) Value { return c.newTime(c.time().In(c.zone(c.arg(0)))) }},
	{"utc gmtime", args0, func(c *call) Value { return c.moveTo(time.UTC) }},
	{"localtime", args0 | args1, func(c *call) Value { return c.moveTo(c.zone(c.arg(0))) }},
	{"+", args1, func(c *call) Value { return c.newTime(c.later(c.time(), c.args[0], 1e9)) }},
	{"-", args1, func(c *call) Value {
		if other := c.args[0]; other.kind() == kindTime {
			return float(floatSeconds(c.time().Unix()-other.obj.time.Unix(), c.time().Nanosecond()-other.obj.time.Nanosecond()))
		}
		return c.newTime(c.later(c.time(), c.arithmetic('*', integer(-1), c.args[0]), 1e9))
	}},
	{"round", args0 | args1, func(c *call) Value { return c.newTime(c.time().Round(c.resolution())) }},
	{"floor", args0 | args1, func(c *call) Value { return c.newTime(c.time().Truncate(c.resolution())) }},
	{"ceil", args0 | args1, func(c *call) Value {
		return c.newTime(c.time().Add(c.resolution() - 1).Truncate(c.resolution()))
	}},
}

var timeFunctions = []method{
	{"now", args0 | args1, func(c *call) Value { return c.newTime(time.Now().Round(0).In(c.zoneOption())) }},
	{"at", someArgs, timeAt},
	{"new", anyArgs, func(c *call) Value {
		zone := c.zoneOption()
		if len(c.args) == 0 {
			return c.newTime(time.Now().Round(0).In(zone))
		}
		return c.newTime(c.civil(c.trailingZone(zone)))
	}},
	{"utc gm", someArgs, func(c *call) Value { return c.newTime(c.civil(time.UTC)) }},
	{"local mktime", someArgs, func(c *call) Value { return c.newTime(c.civil(time.Local)) }},
	{"parse rfc2822 rfc822 httpdate", args1, func(c *call) Value { return c.newTime(c.parsed(timefmt.Parse)) }},
	{"iso8601 xmlschema", args1, func(c *call) Value { return c.newTime(c.parsed(timefmt.ParseISO8601)) }},
	{"strptime", args2, func(c *call) Value { return c.newTime(c.parsed(c.strptime(c.text(1)).ParseTime)) }},
}

var eventTimeFunctions = []method{
	{"now", args0, func(*call) Value { return eventTime(time.Now()) }},
	{"from_time", args1, func(c *call) Value { return eventTime(c.must(kindTime, c.args[0]).obj.time) }},
	{"parse", args1, func(c *call) Value { return eventTime(c.parsed(timefmt.Parse)) }},
	{"new", args1 | args2, func(c *call) Value {
		return eventTime(c.later(c.later(time.Unix(0, 0), c.args[0], 1e9), integer(c.intOr(1, 0)), 1))
	}},
}

var engineFunctions = []method{
	{"now", args0, func(*call) Value { return eventTime(time.Now()) }},
}

// floatSeconds rounds as Ruby does, which divides the nanoseconds as a float.
func floatSeconds(sec int64, nsec int) float64 {
	if nsec == 0 || max(sec, -sec) >= math.MaxInt64/1_000_000_000 {
		return float64(sec) + float64(nsec)/1e9
	}
	return float64(sec*1e9+int64(nsec)) / 1e9
}

func strftime(c *call) Value {
	if kind := c.self.kind(); kind == kindDate || kind == kindDateTime {
		layout := cached(c.machine, formDateStrftime, c.text(0), timefmt.NewDateLayout)
		c.fits(len(layout.String()) * timefmt.MaxWidth)
		return c.keep(layout.Append(c.arena.Scratch(), c.time()))
	}
	return c.strftime(c.time(), c.text(0))
}

// A stamper is a layout that remembers the second that it wrote last.
type stamper struct {
	layout *timefmt.Layout
	last   timefmt.LayoutCache
}

func (m *machine) strftime(t time.Time, format []byte) Value {
	return m.stamped(t, cached(m, formStrftime, format, func(format string) *stamper { return &stamper{layout: timefmt.NewLayout(format)} }))
}

func (m *machine) stamped(t time.Time, s *stamper) Value {
	m.fits(len(s.layout.String()) * timefmt.MaxWidth)
	return m.keep(s.layout.AppendCached(m.arena.Scratch(), &s.last, event.TimeOf(t), t.Location()))
}

func (m *machine) stamp(t time.Time, format string) Value { return m.strftime(t, text(format).bytes()) }

func (c *call) stampByZone(inUTC, elsewhere string) Value {
	if c.time().Location() == time.UTC {
		return c.stamp(c.time(), inUTC)
	}
	return c.stamp(c.time(), elsewhere)
}

func iso8601(c *call) Value {
	if c.intOr(0, 0) > math.MaxUint8 {
		c.raise(rangeError, "too many digits")
	}
	digits := byte(max(c.intOr(0, 0), 0))
	build := func(string) *stamper { return &stamper{layout: timefmt.ISO8601(int(digits))} }
	return c.stamped(c.time(), cached(c.machine, formISO8601, []byte{digits}, build))
}

func (m *machine) strptime(format []byte) *timefmt.Parser {
	return cached(m, formStrptime, format, timefmt.NewStrptime)
}

func (c *call) parsed(parse func([]byte) (time.Time, error)) time.Time {
	c.step(len(c.text(0)))
	t, err := parse(c.text(0))
	c.check(argumentError, err)
	return t
}

// moveTo changes the receiver's zone, unless other events see the receiver too.
func (c *call) moveTo(zone *time.Location) Value {
	moved := c.self
	if moved.obj.frozen {
		moved = c.dup(moved)
	}
	moved.obj.time = moved.obj.time.In(zone)
	return moved
}

func (c *call) zoneOption() *time.Location { return c.zone(c.option(c.options("in"), "in", null)) }

// trailingZone takes off the zone that may follow the year, month, day, hour, minute and second.
func (c *call) trailingZone(absent *time.Location) *time.Location {
	const place = 6
	if len(c.args) != place+1 {
		return absent
	}
	zone := c.zone(c.args[place])
	c.args = c.args[:place]
	return zone
}

// zone reads an offset, in seconds or as text. Nil is the local zone.
func (m *machine) zone(v Value) *time.Location {
	const day = 24 * 60 * 60
	switch {
	case v.isNil():
		return time.Local
	case v.is("UTC") || v.is("Z") || v.is("-00:00"):
		return time.UTC
	case v.kind() == kindString:
		return cached(m, formZone, v.bytes(), func(name string) *time.Location {
			var zone timefmt.Zone
			if zone.UnmarshalText([]byte(name)) != nil || name[0] != '+' && name[0] != '-' {
				m.raise(argumentError, `"+HH:MM", "-HH:MM" or "UTC" expected for utc_offset: %s`, name)
			}
			return zone.Location()
		})
	}
	offset := m.toIndex(v)
	if offset <= -day || offset >= day {
		m.raise(argumentError, "utc_offset out of range")
	}
	return time.FixedZone("", offset)
}

func (c *call) resolution() time.Duration {
	digits := 0
	if len(c.args) > 0 {
		digits = min(c.count(), 9)
	}
	return time.Duration(math.Pow10(9 - digits))
}

// later adds to t an amount of units, each of so many nanoseconds. What is finer than a nanosecond is lost.
func (m *machine) later(t time.Time, amount Value, unit int64) time.Time {
	if !amount.isNumber() {
		m.raise(typeError, "can't convert %s into an exact number", describe(amount))
	}
	if math.Abs(m.finite(m.toFloat(amount))*float64(unit)/1e9+float64(t.Unix())) > maxSeconds {
		m.raise(rangeError, "the time is out of range")
	}
	var sec, nsec int64
	switch n := amount.plain.Int(); {
	case amount.kind() == kindEventTime:
		sec, nsec = amount.plain.Time().Sec, int64(amount.plain.Time().Nsec)
	case amount.isInt() && unit >= 1e9:
		sec = n * (unit / 1e9)
	case amount.isInt():
		sec, nsec = n/(1e9/unit), n%(1e9/unit)*unit
	case amount.kind() == kindFloat && unit == 1e9:
		whole := math.Floor(amount.plain.Float())
		fraction := amount.plain.Float() - whole
		sec, nsec = int64(whole), int64(fraction*1e9)
		if math.FMA(fraction, 1e9, -float64(nsec)) < 0 {
			nsec-- // the product was rounded up
		}
	default:
		total, rest := floorOf(new(big.Rat).Mul(m.toRat(amount), big.NewRat(unit, 1))), new(big.Int)
		total.DivMod(total, big.NewInt(1e9), rest)
		sec, nsec = total.Int64(), rest.Int64()
	}
	return time.Unix(t.Unix()+sec, int64(t.Nanosecond())+nsec).In(t.Location())
}

func timeAt(c *call) Value {
	given := len(c.args)
	zone := c.zoneOption()
	if first := c.arg(0); first.kind() == kindTime {
		if len(c.args) == given {
			return c.dup(first)
		}
		return c.newTime(first.obj.time.In(zone))
	}
	t := c.later(time.Unix(0, 0), c.arg(0), 1e9)
	switch unit := c.arg(2); {
	case len(c.args) == 1:
	case unit.is("millisecond"):
		t = c.later(t, c.args[1], 1e6)
	case unit.isNil() || unit.is("usec") || unit.is("microsecond"):
		t = c.later(t, c.args[1], 1e3)
	case unit.is("nsec") || unit.is("nanosecond"):
		t = c.later(t, c.args[1], 1)
	default:
		c.raise(argumentError, "unexpected unit: %s", c.toText(unit))
	}
	return c.newTime(t.In(zone))
}

// civil reads the arguments year, month, day, hour, minute, second and microsecond.
func (c *call) civil(zone *time.Location) time.Time {
	parts, most := [...]int{0, 1, 1, 0, 0, 0, 0}, [...]int{9_999_999, 12, 31, 24, 59, 60, 999_999}
	for i, arg := range c.args[:min(len(c.args), len(parts))] {
		if arg.isNil() && i > 0 {
			continue
		}
		if arg.kind() == kindString {
			conversion := call{machine: c.machine, args: c.push(c.push(nil, arg), integer(10))}
			arg = conversion.strictly(strictInteger)
		}
		n := c.toIndex(arg)
		if n < parts[i] || n > most[i] {
			c.raise(argumentError, "argument out of range")
		}
		parts[i] = n
	}
	t := time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], parts[6]*1000, zone)
	if second := c.arg(5); second.isNumber() {
		t = c.later(t, c.arithmetic('%', second, integer(1)), 1e9)
	}
	return t
}
