package escape

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Clock says how the time escapes read a time. The zero Clock has the local zone and does not round.
type Clock struct {
	Zone *time.Location
	// Unit is [time.Hour], [time.Minute] or [time.Second]. That field of the calendar is
	// rounded down to a multiple of Every, and the smaller ones become zero.
	Unit  time.Duration
	Every int
}

func (c Clock) read(millis int64) time.Time {
	at := time.UnixMilli(millis).In(cmp.Or(c.Zone, time.Local))
	if c.Unit == 0 {
		return at
	}
	hour, minute, second := at.Clock()
	switch c.Unit {
	case time.Hour:
		hour -= hour % c.Every
		minute = 0
		second = 0
	case time.Minute:
		minute -= minute % c.Every
		second = 0
	default:
		second -= second % c.Every
	}
	year, month, day := at.Date()
	return time.Date(year, month, day, hour, minute, second, 0, at.Location())
}

// Zone finds a time zone as Java's TimeZone.getTimeZone does: by name, or written as GMT+8,
// GMT-0330 or GMT+05:30. For an unknown one it returns UTC, which Java uses, and false.
func Zone(id string) (*time.Location, bool) {
	if m := regexp.MustCompile(`^GMT([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?$`).FindStringSubmatch(id); m != nil {
		hours, _ := strconv.Atoi(m[1] + m[2])
		minutes, _ := strconv.Atoi(m[1] + m[3]) // zero if absent
		return time.FixedZone(id, hours*3600+minutes*60), true
	}
	for pair := range strings.FieldsSeq(shortZones) {
		if name, found := strings.CutPrefix(pair, id+"="); found {
			id = name
		}
	}
	if zone, err := time.LoadLocation(id); err == nil && id != "Local" {
		return zone, true
	}
	return time.UTC, false
}

// shortZones are the abbreviations that Java takes for names.
//
//nolint:misspell // one of them is no slip
const shortZones = `ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo
	AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns
	CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=Europe/Paris IET=America/Indiana/Indianapolis
	IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi
	PNT=America/Phoenix PRT=America/Puerto_Rico PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh`
