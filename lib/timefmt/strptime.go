package timefmt

import "strings"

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
		format = format[1:]
		if format == "" {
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
	case 'v':
		p.compileRuby("%e-%b-%Y")
	default:
		if numberSteps[verb].width > 0 {
			p.add(numberSteps[verb])
			return true
		}
		p.compileRuby(shorthands[verb])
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
