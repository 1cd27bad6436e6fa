package timefmt

import (
	"fmt"
	"strings"
)

// A mismatch is the position at which a text left its format.
type mismatch int

func (m mismatch) Error() string { return fmt.Sprintf("it differs at byte %d", int(m)+1) }

// read runs the steps. Like Ruby and the gem, it ignores whatever follows the last one.
func (p *pattern) read(r *reading, text []byte) error {
	at := 0
	for i := range p.steps {
		s, start, ok := &p.steps[i], at, true
		switch {
		case s.op == opNumber && s.width == 2 && at+1 < len(text) && isDigit(text[at]) && isDigit(text[at+1]):
			n := int(text[at]-'0')*10 + int(text[at+1]-'0')
			r.set(s.unit, n)
			at, ok = at+2, s.min <= n && n <= s.max
		case s.op == opBlanks:
			at = skip(text, at, isSpace)
		default:
			at, ok = s.read(r, text, at)
		}
		if !ok {
			return mismatch(start)
		}
		if s.then != 0 {
			if byteAt(text, at) != s.then {
				return mismatch(at)
			}
			at++
		}
	}
	return nil
}

func (s *step) read(r *reading, text []byte, at int) (end int, ok bool) {
	switch s.op {
	case opText:
		return at + len(s.text), len(text)-at >= len(s.text) && string(text[at:at+len(s.text)]) == s.text
	case opMore:
		return at, at < len(text)
	case opMonthName:
		month, size := findName(text[at:], monthNames)
		r.set(unitMonth, month+1)
		return at + size, size > 0
	case opDayName:
		weekday, size := findName(text[at:], dayNames)
		r.set(unitWeekday, weekday)
		return at + size, size > 0
	case opHalfDay:
		return r.readHalfDay(text, at)
	case opFraction, opGemFraction:
		return s.readFraction(r, text, at)
	case opZone:
		end = at + zoneLength(text[at:])
		r.setZone(text[at:end])
		return end, end > at
	case opGemOffset:
		return r.readGemOffset(text, at)
	}
	return s.readNumber(r, text, at)
}

func (s *step) readNumber(r *reading, text []byte, at int) (end int, ok bool) {
	first, width := byteAt(text, at), s.width
	switch {
	case s.blank && first == ' ':
		at, width = at+1, 1
	case isSign(first) && strings.IndexByte(s.text, first) >= 0:
		at++
	}
	n, end := readDigits(text, at, width)
	switch {
	case s.op == opNumber && (n < s.min || n > s.max):
		return end, false
	case s.op == opShortYear && !r.has(unitCentury):
		r.set(unitCentury, impliedCentury(n))
	case s.op == opGemShortYear:
		n += 100 * impliedCentury(n)
	case s.unit == unitEpoch:
		r.given &^= 1 << unitEpochMillis
	}
	if first == '-' {
		n = -n
	}
	r.set(s.unit, n)
	return end, end > at
}

func (s *step) readFraction(r *reading, text []byte, at int) (end int, ok bool) {
	first := byteAt(text, at)
	if s.op == opFraction && isSign(first) {
		at++
	}
	if s.op == opFraction {
		text = text[:min(at+s.width, len(text))]
	}
	nsec, end := readFraction(text, at)
	if s.op == opFraction {
		end = skip(text, end, isDigit)
	}
	r.fractionStart, r.fractionEnd = at, end
	if first == '-' || s.op == opFraction && s.width != unlimited {
		r.fractionEnd = 0
	}
	if first == '-' {
		nsec = -nsec
	}
	r.set(unitNanosecond, nsec)
	return end, end > at
}

// readHalfDay reads am, pm, a.m. or p.m.
func (r *reading) readHalfDay(text []byte, at int) (end int, ok bool) {
	for i, word := range [...]string{"am", "a.m.", "pm", "p.m."} {
		if hasWord(text[at:], word) {
			r.set(unitHalfDay, i/2*12)
			return at + len(word), true
		}
	}
	return at, false
}

// readGemOffset reads Z, or hours and perhaps minutes. As in the gem, a Z is looked at but not passed.
func (r *reading) readGemOffset(text []byte, at int) (end int, ok bool) {
	first := byteAt(text, at)
	r.utc = lower(first) == 'z'
	if r.utc {
		r.set(unitOffset, 0)
		return at, true
	}
	if isSign(first) {
		at++
	}
	hours, end := readDigits(text, at, 2)
	if end == at {
		return at, false
	}
	if byteAt(text, end) == ':' {
		end++
	}
	minutes, end := readDigits(text, end, 2)
	offset := hours*hour + minutes*minute
	if first == '-' {
		offset = -offset
	}
	r.set(unitOffset, offset)
	return end, true
}
