package syslog

import (
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin/flume"
)

// isoSize is the length of an RFC 5424 time up to its seconds.
const isoSize = len("2006-01-02T15:04:05")

// A clock reads times of one format in one zone.
type clock struct {
	parser *timefmt.Parser
	caches event.Local[timefmt.ParseCache]
}

func isoClock(zone *time.Location) *clock {
	return &clock{parser: timefmt.NewParser("%Y-%m-%dT%H:%M:%S", zone)}
}

func bsdClock(zone *time.Location) *clock {
	return &clock{parser: timefmt.NewParser("%b %d %H:%M:%S", zone)}
}

func (c *clock) millis(a *event.Arena, text []byte) (int64, bool) {
	t, ok := c.parser.Try(c.caches.In(a), text)
	if !ok {
		return 0, false
	}
	return flume.MillisOf(t), true
}

// offsetMillis reads the +hh:mm or -hh:mm that text starts with.
func offsetMillis(text []byte) (int64, bool) {
	if len(text) < len("+hh:mm") || text[3] != ':' || digits(text[1:3]) != 2 || digits(text[4:6]) != 2 {
		return 0, false
	}
	hours, _ := flume.ParseLong(text[1:3])
	minutes, _ := flume.ParseLong(text[4:6])
	if text[0] == '-' {
		hours, minutes = -hours, -minutes
	}
	return (60*hours + minutes) * time.Minute.Milliseconds(), true
}

// digits counts the digits that text starts with.
func digits(text []byte) (n int) {
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return n
}
