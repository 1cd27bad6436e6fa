package syslog

import (
	"bytes"
	"slices"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin/flume"
)

// The start of a message in each form. The groups are its version, its time and its host.
const (
	rfc5424 = `\A(\d?)\s?(?:(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d:\d\d)?)|-)\s(?:(\w[-\w.@]*)|-)\s`
	rfc3164 = `\A(\d?)\s?([A-Z][a-z]{2}\s{1,2}\d{1,2}\s\d\d:\d\d:\d\d)\s(\w[-\w.@]*)\s`
)

// A matcher is the parser of syslogtcp and syslogudp.
type matcher struct {
	keys
	rfc5424, rfc3164        *regex.Regexp
	localISO, utcISO, local *clock
}

func newMatcher() *matcher {
	return &matcher{
		keys:    newKeys("priority", "version"),
		rfc5424: regex.MustCompile(rfc5424, 0), rfc3164: regex.MustCompile(rfc3164, 0),
		localISO: isoClock(time.Local), utcISO: isoClock(time.UTC), local: bsdClock(time.Local),
	}
}

func (m *matcher) parse(a *event.Arena, text []byte, keep Fields) (headers event.Record, body []byte) {
	const mostDigits = 3
	end := 1 + digits(text[1:])
	headers = a.Record(mostHeaders)
	hasPriority := text[0] == '<' && 1 < end && end <= 1+mostDigits && end < len(text) && text[end] == '>'
	if !hasPriority {
		return m.withLevels(a, headers, 0), nil
	}
	priority, _ := flume.ParseLong(text[1:end])
	var p parts
	if !m.split(&p, flume.Recode(a, text[end+1:], flume.UTF8, flume.UTF8)) {
		return m.withLevels(a, headers, priority), text
	}
	p.priority = text[1:end]
	headers = with(a, headers, m.host, p.hostname)
	headers = m.withLevels(a, headers, priority)
	headers = with(a, headers, m.priority, p.priority)
	headers = with(a, headers, m.version, p.version)
	if millis, ok := m.millis(a, p.timestamp); ok {
		headers = headers.Add(a, flume.TimestampKey, flume.Number(a, millis))
	}
	body = p.body(a, keep)
	if keep.all || len(body) == 0 {
		body = text
	}
	return headers, body
}

func (m *matcher) withStatus(_ *event.Arena, headers event.Record, status string) (event.Record, int) {
	return slices.Insert(headers, 0, event.Field{Key: m.status, Value: event.String(status)}), len(headers) + 1
}

// split finds the parts that follow the priority.
func (m *matcher) split(p *parts, text []byte) bool {
	var caps [8]int
	group := func(n int) []byte {
		if caps[2*n] < 0 {
			return nil
		}
		return text[caps[2*n]:caps[2*n+1]]
	}
	form := m.rfc5424
	if startsWithMonth(text) {
		form = m.rfc3164
	}
	if found, _ := form.Find(text, 0, caps[:]); !found { // these patterns cannot run out of steps
		return false
	}
	p.version, p.timestamp, p.hostname, p.rest = group(1), group(2), group(3), text[caps[1]:]
	return !endsLine(p.rest)
}

// startsWithMonth tells the two forms apart: after any version and blank, only the older has a capital.
func startsWithMonth(text []byte) bool {
	for _, c := range text {
		if c > ' ' && (c < '0' || c > '9') {
			return 'A' <= c && c <= 'Z'
		}
	}
	return false
}

// endsLine reports whether text holds what Java takes for the end of a line. Flume leaves such a message whole.
func endsLine(text []byte) bool {
	if bytes.IndexByte(text, '\r') >= 0 || bytes.Contains(text, []byte("\u0085")) {
		return true
	}
	const separatorStart = 0xe2 // the first byte of both
	return bytes.IndexByte(text, separatorStart) >= 0 && (bytes.Contains(text, []byte("\u2028")) || bytes.Contains(text, []byte("\u2029")))
}

// millis reads a time as Flume does: a fraction counts milliseconds, however short it is, and the zone behind one is not read.
func (m *matcher) millis(a *event.Arena, stamp []byte) (int64, bool) {
	switch {
	case stamp == nil:
		return 0, false
	case digits(stamp) == 0:
		return m.local.millis(a, stamp)
	case len(stamp) == isoSize:
		return m.localISO.millis(a, stamp)
	}
	whole, rest := stamp[:isoSize], stamp[isoSize:]
	if rest[0] == '.' {
		fraction, _ := flume.ParseLong(rest[1 : 1+min(digits(rest[1:]), 3)])
		millis, ok := m.localISO.millis(a, whole)
		return millis + fraction, ok
	}
	offset, _ := offsetMillis(rest) // Z has none
	millis, ok := m.utcISO.millis(a, whole)
	return millis - offset, ok
}
