package syslog

import (
	"bytes"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/plugin/flume"
)

// A scanner is the parser of multiport_syslogtcp. It goes by position where a [matcher] goes by pattern, and so gives other results.
type scanner struct {
	keys
	encoding charset.Charset
	iso, bsd *clock
}

func newScanner(encoding charset.Charset) *scanner {
	return &scanner{newKeys("Priority", "Version"), encoding, isoClock(time.UTC), bsdClock(time.UTC)}
}

func (s *scanner) parse(a *event.Arena, raw []byte, keep Fields) (headers event.Record, body []byte) {
	const longestPriority = len("<12345>")
	text, err := flume.Decode(a, raw, s.encoding)
	end := bytes.IndexByte(text[:min(len(text), longestPriority)], '>')
	if err != nil || end < 0 || text[0] != '<' || end+1 == len(text) {
		return nil, nil
	}
	p := parts{priority: text[1:end], rest: text[end+1:]}
	if len(p.rest) > 2 && bytes.HasPrefix(p.rest, []byte("1 ")) {
		p.version, p.rest = p.rest[:1], p.rest[2:]
	}
	priority, isNumber := flume.ParseLong(p.priority)
	millis, hasTime := s.takeTime(a, &p)
	var hasHost bool
	p.hostname, p.rest, hasHost = bytes.Cut(p.rest, []byte(" "))
	if !isNumber || !hasTime || !hasHost {
		return nil, nil
	}
	headers = with(a, a.Record(mostHeaders), s.version, p.version)
	headers = with(a, headers, s.priority, p.priority)
	headers = headers.Add(a, s.host, event.Bytes(p.hostname))
	headers = s.withLevels(a, headers, priority)
	headers = headers.Add(a, flume.TimestampKey, flume.Number(a, millis))
	if keep.all || len(p.rest) == 0 {
		return headers, raw
	}
	return headers, flume.Recode(a, p.body(a, keep), flume.UTF8, s.encoding)
}

func (s *scanner) withStatus(a *event.Arena, headers event.Record, status string) (event.Record, int) {
	return headers.Set(a, s.status, event.String(status)), len(headers)
}

// takeTime moves the time, and the byte behind it, off the front of p.rest.
func (s *scanner) takeTime(a *event.Arena, p *parts) (millis int64, ok bool) {
	size := bytes.IndexByte(p.rest, ' ')
	switch first := p.rest[0]; {
	case first == '-':
		size, millis, ok = 1, time.Now().UnixMilli(), true
	case 'A' <= first && first <= 'Z':
		size, ok = len(time.Stamp), true
		millis, _ = s.bsd.millis(a, p.rest[:min(size, len(p.rest))]) // Flume takes one that it cannot read for 0
	case size > isoSize:
		millis, ok = s.isoMillis(a, p.rest[:size])
	}
	if !ok || size >= len(p.rest) {
		return 0, false
	}
	p.timestamp, p.rest = p.rest[:size], p.rest[size+1:]
	return millis, true
}

func (s *scanner) isoMillis(a *event.Arena, stamp []byte) (int64, bool) {
	millis, ok := s.iso.millis(a, stamp[:isoSize])
	rest := stamp[isoSize:]
	if rest[0] == '.' {
		size, fraction := digits(rest[1:]), [3]byte{'0', '0', '0'}
		copy(fraction[:], rest[1:1+size])
		thousandths, _ := flume.ParseLong(fraction[:])
		millis += thousandths
		rest = rest[1+size:]
		ok = ok && size > 0
	}
	if len(rest) > 0 && (rest[0] == '+' || rest[0] == '-') {
		offset, valid := offsetMillis(rest)
		return millis - offset, ok && valid
	}
	return millis, ok
}
