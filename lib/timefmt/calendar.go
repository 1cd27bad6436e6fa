package timefmt

import "time"

const (
	minute = 60
	hour   = 60 * minute
	day    = 24 * hour
)

var (
	monthNames = []string{
		"January", "February", "March", "April", "May", "June",
		"July", "August", "September", "October", "November", "December",
	}
	dayNames = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}
)

// abbreviated is the length of a short month or day name.
const abbreviated = 3

// midnight returns the seconds from the epoch to a date on the same clock.
// A day beyond the month's end runs on into the next month.
func midnight(year, month, dayOfMonth int) int64 {
	// Years are counted from March, which puts the leap day last, and from long ago, which keeps them positive.
	const eras, daysPerEra, daysToEpoch = 1 << 20, 146097, 719468
	y, m := uint64(year+eras*400), uint64(month)
	if m < 3 {
		y, m = y-1, m+12
	}
	days := y*365 + y/4 - y/100 + y/400 + (153*(m-3)+2)/5
	return (int64(days) - eras*daysPerEra - daysToEpoch + int64(dayOfMonth) - 1) * day
}

// wallClock returns a time whose date and clock read as the given seconds from the epoch.
func wallClock(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }

// impliedCentury puts a year of two digits between 1969 and 2068.
func impliedCentury(year int) int {
	if year < 69 {
		return 20
	}
	return 19
}

func floorDiv(n, d int) int { return (n - floorMod(n, d)) / d }
func floorMod(n, d int) int { return (n%d + d) % d }

// A period is a span of time in which a zone keeps one offset. It saves searching the zone's rules.
type period struct {
	location   *time.Location
	start, end int64
	offset     int64
	name       string
}

// moveTo makes p the period of location that holds the instant, and returns its offset.
func (p *period) moveTo(location *time.Location, instant int64) int64 {
	if p.location != location || instant < p.start || instant >= p.end {
		p.look(location, instant)
	}
	return p.offset
}

func (p *period) look(location *time.Location, instant int64) {
	const forever = 1 << 62
	t := time.Unix(instant, 0).In(location)
	name, offset := t.Zone()
	*p = period{location: location, start: -forever, end: forever, offset: int64(offset), name: name}
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		p.start = start.Unix()
	}
	if !end.IsZero() {
		p.end = end.Unix()
	}
}

// instant returns the moment at which the clocks of location read wall. A reading that daylight saving
// skips counts by the old offset. One that it repeats is the later moment, unless earlier is set.
func (p *period) instant(location *time.Location, wall int64, earlier bool) int64 {
	before := p.moveTo(location, wall-day)
	if wall+day < p.end {
		return wall - before
	}
	after := p.moveTo(location, wall+day)
	if earlier && p.moveTo(location, wall-before) == before || p.moveTo(location, wall-after) != after {
		return wall - before
	}
	return wall - after
}
