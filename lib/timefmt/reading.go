package timefmt

import (
	"errors"
	"time"
)

// A unit is one of the numbers that a text can give. The first six run from the largest to the smallest.
type unit uint8

const (
	unitYear unit = iota
	unitMonth
	unitDay
	unitHour
	unitMinute
	unitSecond
	unitNanosecond
	unitYearDay
	unitCentury
	unitHalfDay // 0 or 12
	unitWeekday // from 0, Sunday
	unitISOWeekday
	unitISOWeek
	unitISOYear
	unitSundayWeek
	unitMondayWeek
	unitEpoch       // seconds
	unitEpochMillis // milliseconds
	unitOffset      // seconds east of UTC
	unitCount
)

// A reading is what a text said, before the gaps are filled from the present.
type reading struct {
	values [unitCount]int
	given  uint32 // a bit for each unit
	utc    bool   // the offset was given as UTC itself
	zone   []byte // a name that only the local zone's rules can explain
	// fleeting is set if the same text may mean another instant tomorrow.
	fleeting bool
	// The digits of the fraction, if nothing else would change with them.
	fractionStart, fractionEnd int
}

func (r *reading) set(u unit, n int) {
	r.values[u] = n
	r.given |= 1 << u
}

func (r *reading) has(u unit) bool { return r.given&(1<<u) != 0 }

// maxYear keeps the calendar arithmetic clear of overflow.
const maxYear = 30_000_000

func isYear(year int) bool     { return -maxYear <= year && year <= maxYear }
func isOffset(offset int) bool { return -day < offset && offset < day }

var (
	errNoTime     = errors.New("it holds no date or time")
	errOutOfRange = errors.New("a number is out of range")
)

// rules say how a reading becomes an instant.
type rules struct {
	location *time.Location // of a text without an offset
	earlier  bool           // which of two moments a repeated hour means
	nearYear bool           // a missing year is the nearest plausible one, not the present one
	now      func() time.Time
}

// resolve returns the seconds since the epoch, and leaves the nanoseconds in r.
func (r *reading) resolve(rules *rules, p *period) (int64, error) {
	const calendar = 1<<(unitSecond+1) - 1
	const plain = calendar | 1<<unitNanosecond | 1<<unitOffset | 1<<unitWeekday
	if r.given&^plain != 0 {
		if r.has(unitEpoch) || r.has(unitEpochMillis) {
			return r.sinceEpoch()
		}
		if err := r.simplify(rules); err != nil {
			return 0, err
		}
	}
	if r.given&(calendar|1<<unitNanosecond|1<<unitYearDay) == 0 {
		return 0, errNoTime
	}
	if r.zone != nil {
		r.resolveZoneName(rules)
	}
	if !r.has(unitYear) {
		r.fillFromPresent(rules, p)
	}
	wall, err := r.wall()
	if err != nil {
		return 0, err
	}
	if r.has(unitOffset) {
		return wall - int64(r.values[unitOffset]), nil
	}
	return p.instant(rules.location, wall, rules.earlier), nil
}

// wall checks the date and the clock, and returns them as seconds since the epoch.
func (r *reading) wall() (int64, error) {
	v := &r.values
	month, dayOfMonth := 1, 1
	if r.has(unitMonth) {
		month = v[unitMonth]
	}
	if r.has(unitDay) {
		dayOfMonth = v[unitDay]
	}
	clock := v[unitHour]*hour + v[unitMinute]*minute + v[unitSecond]
	isDate := isYear(v[unitYear]) && 1 <= month && month <= 12 && 1 <= dayOfMonth && dayOfMonth <= 31
	isClock := v[unitHour] <= 24 && v[unitMinute] <= 59 && v[unitSecond] <= 60 && clock <= day && v[unitNanosecond] >= 0
	if !isDate || !isClock || !isOffset(v[unitOffset]) {
		return 0, errOutOfRange
	}
	if !r.has(unitYearDay) {
		return midnight(v[unitYear], month, dayOfMonth) + int64(clock), nil
	}
	date := midnight(v[unitYear], 1, v[unitYearDay])
	if v[unitYearDay] < 1 || date >= midnight(v[unitYear]+1, 1, 1) {
		return 0, errOutOfRange
	}
	return date + int64(clock), nil
}

// fillFromPresent supplies the units that are larger than the largest one given.
func (r *reading) fillFromPresent(rules *rules, p *period) {
	unix, offset := rules.now().Unix(), int64(r.values[unitOffset])
	if !r.has(unitOffset) {
		offset = p.moveTo(rules.location, unix)
	}
	now := wallClock(unix + offset)
	year, month, dayOfMonth := now.Date()
	r.values[unitYear] = year
	if r.has(unitMonth) || r.has(unitYearDay) {
		if rules.nearYear {
			r.chooseYear(unix + offset)
		}
		return
	}
	r.fleeting = true
	h, m, s := now.Clock()
	present := [...]int{unitMonth: int(month), unitDay: dayOfMonth, unitHour: h, unitMinute: m, unitSecond: s}
	for u := unitMonth; u <= unitSecond && !r.has(u); u++ {
		r.set(u, present[u])
	}
}

// chooseYear picks the latest year that has the date and puts it at most a month ahead of now,
// so that December's lines may be read in January, and January's from a clock that runs fast.
func (r *reading) chooseYear(now int64) {
	const longestLead, longestLeapGap = 31 * day, 8
	v := &r.values
	present, leapDay := v[unitYear], v[unitMonth] == 2 && v[unitDay] == 29
	for v[unitYear] = present + 1; v[unitYear] >= present-longestLeapGap; v[unitYear]-- {
		wall, err := r.wall()
		if err == nil && wall <= now+longestLead && (!leapDay || isLeap(v[unitYear])) {
			return
		}
	}
	v[unitYear] = present
}

func isLeap(year int) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

func (r *reading) sinceEpoch() (int64, error) {
	const maxSeconds = maxYear * 365 * day
	seconds, nsec := r.values[unitEpoch], 0
	if r.has(unitEpochMillis) {
		seconds, nsec = floorDiv(r.values[unitEpochMillis], 1e3), floorMod(r.values[unitEpochMillis], 1e3)*1e6
	}
	if seconds < 0 {
		nsec -= r.values[unitNanosecond]
	} else {
		nsec += r.values[unitNanosecond]
	}
	if seconds < 0 || r.has(unitEpochMillis) {
		r.fractionEnd = 0
	}
	if seconds < -maxSeconds || seconds > maxSeconds || !isOffset(r.values[unitOffset]) {
		return 0, errOutOfRange
	}
	r.values[unitNanosecond] = floorMod(nsec, 1e9)
	return int64(seconds + floorDiv(nsec, 1e9)), nil
}

// simplify turns centuries, half days and weeks into plain units.
func (r *reading) simplify(rules *rules) error {
	v := &r.values
	for _, u := range [...]unit{unitYear, unitISOYear} {
		if r.has(u) && r.has(unitCentury) {
			v[u] += 100 * min(v[unitCentury], maxYear)
		}
		if !isYear(v[u]) {
			return errOutOfRange
		}
	}
	if r.has(unitHalfDay) && r.has(unitHour) {
		v[unitHour] = v[unitHour]%12 + v[unitHalfDay]
	}
	dated := r.has(unitMonth) && r.has(unitDay)
	switch {
	case r.has(unitISOYear) && !r.has(unitYear), (r.has(unitISOWeek) || r.has(unitISOWeekday)) && !dated:
		return r.fromISOWeek(rules)
	case (r.has(unitSundayWeek) || r.has(unitMondayWeek)) && !r.has(unitYearDay) && !dated:
		return r.fromWeekOfYear(rules)
	}
	return nil
}

// weekday returns the day of the week from 0, Sunday, or else the one given as absent.
func (r *reading) weekday(absent int) int {
	switch {
	case r.has(unitISOWeekday):
		return r.values[unitISOWeekday] % 7
	case r.has(unitWeekday):
		return r.values[unitWeekday]
	}
	return absent
}

// fromISOWeek replaces r with the start of the day that it names: Ruby drops the clock and the zone here.
func (r *reading) fromISOWeek(rules *rules) error {
	year, week := r.values[unitISOYear], 1
	if !r.has(unitISOYear) {
		year, week = rules.now().In(rules.location).ISOWeek()
	}
	if r.has(unitISOWeek) {
		week = r.values[unitISOWeek]
	}
	fourth := wallClock(midnight(year, 1, 4)) // always in the first week
	date := fourth.AddDate(0, 0, (week-1)*7+(r.weekday(1)+6)%7-(int(fourth.Weekday())+6)%7)
	if y, _ := date.ISOWeek(); y != year {
		return errOutOfRange
	}
	*r = reading{fleeting: !r.has(unitISOYear)}
	r.set(unitYear, date.Year())
	r.set(unitYearDay, date.YearDay())
	return nil
}

func (r *reading) fromWeekOfYear(rules *rules) error {
	year, week, firstDay := r.values[unitYear], r.values[unitSundayWeek], 0
	if !r.has(unitYear) {
		year = rules.now().In(rules.location).Year()
	}
	if !r.has(unitSundayWeek) {
		week, firstDay = r.values[unitMondayWeek], 1
	}
	weekOne := floorMod(firstDay-int(wallClock(midnight(year, 1, 1)).Weekday()), 7)
	yearDay := 1 + weekOne + (week-1)*7 + floorMod(r.weekday(firstDay)-firstDay, 7)
	if yearDay < 1 {
		return errOutOfRange
	}
	r.set(unitYear, year)
	r.set(unitYearDay, yearDay)
	return nil
}
