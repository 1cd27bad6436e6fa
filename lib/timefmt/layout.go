package timefmt

import (
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
)

// MaxWidth is the widest that a directive may be padded. A wider one is copied as text.
const MaxWidth = 1024

// A Layout is a compiled format of Ruby's Time#strftime. It is safe for concurrent use.
type Layout struct {
	format     string
	directives []directive
	nameless   bool
}

// A directive is one conversion, with the plain text that comes before it.
type directive struct {
	before string
	verb   byte // 0 after the last conversion
	pad    byte // 0 for the verb's own
	width  int  // 0 for the verb's own
	colons int
	left   bool // no padding
	upper  bool
	swap   bool        // the other case
	parts  []directive // what a verb such as %F stands for
}

const timeVerbs = "aAbBcCdDeFgGhHIjklLmMnNpPrRsStTuUvVwWxXyYzZ%"

// verbISOZone is the zone as Time#iso8601 writes it. No format can spell it.
const verbISOZone = 1

// shorthands are the verbs that stand for several others, in formatting and in parsing.
var shorthands = [256]string{
	'c': "%a %b %e %H:%M:%S %Y", 'D': "%m/%d/%y", 'x': "%m/%d/%y", 'F': "%Y-%m-%d",
	'T': "%H:%M:%S", 'X': "%H:%M:%S", 'R': "%H:%M", 'r': "%I:%M:%S %p", 'v': "%e-%^b-%4Y",
	'+': "%a %b %e %H:%M:%S %Z %Y",
}

// The verbs that may follow the modifiers E and O, which change nothing.
const (
	verbsAfterE = "cCxXyY"
	verbsAfterO = "deHkIlmMSuUVwWy"
)

// NewLayout compiles format. As in Ruby, an unknown directive stands for itself.
func NewLayout(format string) *Layout {
	return &Layout{format: format, directives: compileLayout(format, timeVerbs)}
}

// NewDateLayout is NewLayout for Ruby's Date and DateTime, which also know %Q and %+.
func NewDateLayout(format string) *Layout {
	return &Layout{format: format, directives: compileLayout(format, timeVerbs+"Q+")}
}

// ISO8601 returns the layout of Ruby's Time#iso8601, with the given digits of fraction.
// It ends in Z for a time in [time.UTC], and in an offset for any other.
func ISO8601(digits int) *Layout {
	format := "%Y-%m-%dT%H:%M:%S"
	if digits > 0 {
		format += ".%" + strconv.Itoa(min(digits, MaxWidth)) + "N"
	}
	l := NewLayout(format + "%:z")
	l.directives[len(l.directives)-1].verb = verbISOZone
	return l
}

// WithoutZoneName returns a copy in which %Z is empty, as it is for a Ruby time that has only an offset.
func (l *Layout) WithoutZoneName() *Layout {
	return &Layout{format: l.format, directives: l.directives, nameless: true}
}

// String returns the format.
func (l *Layout) String() string { return l.format }

func compileLayout(format, verbs string) (directives []directive) {
	plain := 0 // where the text that is not yet in a directive starts
	for at := 0; at < len(format); {
		if format[at] != '%' {
			at++
			continue
		}
		d, size := readDirective(format[at:], verbs)
		if d.verb != 0 {
			d.before, plain = format[plain:at], at+size
			directives = append(directives, d)
		}
		at += size
	}
	if plain < len(format) {
		directives = append(directives, directive{before: format[plain:]})
	}
	return directives
}

// readDirective reads the directive that text starts with. If it is unknown, the verb is 0.
func readDirective(text, verbs string) (d directive, size int) {
	for at := 1; at < len(text); at++ {
		switch c, rest := text[at], text[at+1:]; {
		case c == '-':
			d.left, d.pad = true, 0
		case c == '^':
			d.upper = true
		case c == '#':
			d.swap = true
		case c == '_':
			d.pad = ' '
		case isDigit(c):
			if c == '0' {
				d.pad = '0'
			}
			for d.width = 0; at < len(text) && isDigit(text[at]); at++ {
				d.width = d.width*10 + int(text[at]-'0')
				if d.width > MaxWidth {
					return directive{}, at
				}
			}
			at--
		case c == ':':
			d.colons = colonsBeforeZ(text[at:])
			if d.colons == 0 {
				return directive{}, at
			}
			at += d.colons - 1
		case c == 'E' && startsWithOneOf(rest, verbsAfterE), c == 'O' && startsWithOneOf(rest, verbsAfterO):
		case strings.IndexByte(verbs, c) >= 0:
			d.verb, d.parts = c, compileLayout(shorthands[c], verbs)
			return d, at + 1
		default:
			return directive{}, at
		}
	}
	return directive{}, len(text)
}

// colonsBeforeZ counts the colons of ":z", "::z" or ":::z" at the start of text.
func colonsBeforeZ(text string) int {
	rest := strings.TrimLeft(text, ":")
	if n := len(text) - len(rest); n <= 3 && strings.HasPrefix(rest, "z") {
		return n
	}
	return 0
}

func startsWithOneOf(text, set string) bool {
	return text != "" && strings.IndexByte(set, text[0]) >= 0
}

// Append appends t, as it reads in its own location.
func (l *Layout) Append(dst []byte, t time.Time) []byte {
	name, offset := t.Zone()
	m := l.momentOf(t.Unix(), int64(offset), name, t.Location())
	m.nsec = uint32(t.Nanosecond())
	for i := range l.directives {
		dst = m.append(dst, &l.directives[i])
	}
	return dst
}

// A LayoutCache holds the text of the second that was formatted last.
// The zero value is ready to use. It belongs to one goroutine at a time.
type LayoutCache struct {
	layout    *Layout
	second    int64
	period    period
	text      []byte
	fractions []fractionSlot
}

// A fractionSlot is a place in the cached text for the first digits of the nanoseconds.
type fractionSlot struct{ at, digits int }

// AppendCached appends t as it reads in location. Within one second it only copies and fills in the fraction.
func (l *Layout) AppendCached(dst []byte, c *LayoutCache, t event.Time, location *time.Location) []byte {
	if c.second != t.Sec || c.layout != l || c.period.location != location {
		c.fill(l, t.Sec, location)
	}
	start := len(dst)
	dst = append(dst, c.text...)
	for _, slot := range c.fractions {
		putFraction(dst[start+slot.at:][:slot.digits], uint32(t.Nsec))
	}
	return dst
}

func (c *LayoutCache) fill(l *Layout, second int64, location *time.Location) {
	offset := c.period.moveTo(location, second)
	m := l.momentOf(second, offset, c.period.name, location)
	text, fractions := c.text[:0], c.fractions[:0]
	for i := range l.directives {
		d := &l.directives[i]
		if d.verb == 'L' || d.verb == 'N' {
			fractions = append(fractions, fractionSlot{len(text) + len(d.before), min(d.fractionDigits(), nanoDigits)})
		}
		text = m.append(text, d)
	}
	c.layout, c.second, c.text, c.fractions = l, second, text, fractions
}
