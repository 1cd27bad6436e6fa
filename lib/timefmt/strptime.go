package timefmt

import (
	"fmt"
	"strings"
)

// A pattern is a compiled strptime format.
type pattern struct {
	steps   []step
	unknown string // the first directive that strptime takes for plain text
}

// A step reads one part of a time.
type step struct {
	op       op
	unit     unit
	blank    bool // a space may stand for the first of two digits
	then     byte // the byte that must follow, or 0
	width    int
	min, max int
	text     string
}

type op uint8

const (
	opNumber    op = iota
	opSigned       // a number after an optional sign, one of those in text
	opShortYear    // two digits that imply a century
	opFraction
	opText
	opBlanks
	opMore // the text must not end here
	opMonthName
	opDayName
	opHalfDay
	opZone
	// The strptime gem's variants.
	opGemShortYear
	opGemFraction
	opGemOffset
)

// numberSteps are the verbs that read a plain number.
var numberSteps = [256]step{
	'd': {unit: unitDay, width: 2, min: 1, max: 31, blank: true},
	'e': {unit: unitDay, width: 2, min: 1, max: 31, blank: true},
	'H': {unit: unitHour, width: 2, max: 24, blank: true},
	'k': {unit: unitHour, width: 2, max: 24, blank: true},
	'I': {unit: unitHour, width: 2, min: 1, max: 12, blank: true},
	'l': {unit: unitHour, width: 2, min: 1, max: 12, blank: true},
	'j': {unit: unitYearDay, width: 3, min: 1, max: 366},
	'm': {unit: unitMonth, width: 2, min: 1, max: 12},
	'M': {unit: unitMinute, width: 2, max: 59},
	'S': {unit: unitSecond, width: 2, max: 60},
	'u': {unit: unitISOWeekday, width: 1, min: 1, max: 7},
	'U': {unit: unitSundayWeek, width: 2, max: 53},
	'V': {unit: unitISOWeek, width: 2, min: 1, max: 53},
	'w': {unit: unitWeekday, width: 1, max: 6},
	'W': {unit: unitMondayWeek, width: 2, max: 53},
}

// add appends a step. A single byte of text joins the step before it, which halves the steps of most formats.
func (p *pattern) add(s step) {
	last := len(p.steps) - 1
	if s.op == opText && last >= 0 && p.steps[last].then == 0 && s.text[0] != 0 {
		p.steps[last].then, s.text = s.text[0], s.text[1:]
	}
	if s.op != opText || s.text != "" {
		p.steps = append(p.steps, s)
	}
}

// compileGem compiles format as the strptime gem does, which Fluentd
// prefers. It reports false if the format has a directive that the gem lacks.
func compileGem(format string) (p pattern, ok bool) {
	for ; format != ""; format = format[1:] {
		if format[0] != '%' {
			p.addPlain(format[:1])
			continue
		}
		if format = format[1:]; format == "" {
			return pattern{}, false
		}
		switch verb := format[0]; verb {
		case 'd', 'e', 'H', 'm', 'M', 'S':
			s := numberSteps[verb]
			s.blank = false
			if verb == 'H' {
				s.max = 23
			}
			p.add(s)
		case 'Y':
			p.add(step{op: opSigned, unit: unitYear, width: 4, text: "+-"})
		case 'y':
			p.add(step{op: opGemShortYear, unit: unitYear, width: 2})
		case 'b', 'B', 'h':
			p.add(step{op: opMonthName})
		case 'N':
			p.add(step{op: opGemFraction})
		case 'n':
			p.add(step{op: opBlanks})
		case 'z':
			p.add(step{op: opGemOffset})
		default:
			return pattern{}, false
		}
	}
	return p, true
}

func (p *pattern) addPlain(oneByte string) {
	if isSpace(oneByte[0]) {
		p.add(step{op: opBlanks})
	} else {
		p.add(step{op: opText, text: oneByte})
	}
}

// compileRuby adds the steps of format as Ruby's Time.strptime reads it.
func (p *pattern) compileRuby(format string) {
	for format != "" {
		if format[0] != '%' || len(format) == 1 {
			p.addPlain(format[:1])
			format = format[1:]
			continue
		}
		rest := format[1:]
		if rest[0] == 'E' && startsWithOneOf(rest[1:], verbsAfterE) ||
			rest[0] == 'O' && startsWithOneOf(rest[1:], "deHImMSuUVwWy") {
			rest = rest[1:]
		}
		rest = rest[colonsBeforeZ(rest):]
		if !p.addVerb(rest[0], startsWithNumber(rest[1:])) {
			if p.unknown == "" {
				p.unknown = format[:min(len(format), 2)]
			}
			p.add(step{op: opText, text: format[:2]})
		}
		format = rest[1:]
	}
}

// addVerb reports whether it knows the verb. One that has no width of its own gets one if a number follows at once.
func (p *pattern) addVerb(verb byte, crowded bool) bool {
	width := func(whenCrowded int) int {
		if crowded {
			return whenCrowded
		}
		return unlimited
	}
	switch verb {
	case 'Y':
		p.add(step{op: opSigned, unit: unitYear, width: width(4), text: "+-"})
	case 'G':
		p.add(step{op: opSigned, unit: unitISOYear, width: width(4)})
	case 'C':
		p.add(step{op: opSigned, unit: unitCentury, width: width(2)})
	case 's':
		p.add(step{op: opSigned, unit: unitEpoch, width: unlimited, text: "-"})
	case 'Q':
		p.add(step{op: opSigned, unit: unitEpochMillis, width: unlimited, text: "-"})
	case 'y':
		p.add(step{op: opShortYear, unit: unitYear, width: 2})
	case 'g':
		p.add(step{op: opShortYear, unit: unitISOYear, width: 2})
	case 'L':
		p.add(step{op: opFraction, width: width(3)})
	case 'N':
		p.add(step{op: opFraction, width: width(nanoDigits)})
	case 'b', 'B', 'h':
		p.add(step{op: opMonthName})
	case 'a', 'A':
		p.add(step{op: opDayName})
	case 'p', 'P':
		p.add(step{op: opHalfDay})
	case 'z', 'Z':
		p.add(step{op: opZone})
	case 'n', 't':
		p.add(step{op: opMore})
		p.add(step{op: opBlanks})
	case '%':
		p.addPlain("%")
	case '+':
		p.compileRuby("%a %b %e %H:%M:%S %Z %Y")
	default:
		if numberSteps[verb].width > 0 {
			p.add(numberSteps[verb])
			return true
		}
		p.compileRuby(strings.ReplaceAll(shorthands[verb], "^", ""))
		return shorthands[verb] != ""
	}
	return true
}

func startsWithNumber(format string) bool {
	const digits = "0123456789"
	rest, isDirective := strings.CutPrefix(format, "%")
	if !isDirective {
		return startsWithOneOf(format, digits)
	}
	if startsWithOneOf(rest, "EO") {
		rest = rest[1:]
	}
	return startsWithOneOf(rest, "CDdeFGgHIjkLlMmNQRrSsTUuVvWwXxYy"+digits)
}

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
	century := 19
	if n < 69 {
		century = 20
	}
	switch {
	case s.op == opNumber && (n < s.min || n > s.max):
		return end, false
	case s.op == opShortYear && !r.has(unitCentury):
		r.set(unitCentury, century)
	case s.op == opGemShortYear:
		n += 100 * century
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
	if r.utc = lower(first) == 'z'; r.utc {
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
