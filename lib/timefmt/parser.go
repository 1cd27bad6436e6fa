package timefmt

import (
	"fmt"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
)

// ISO8601Format is the format with which Fluentd asks for Ruby's Time.iso8601.
const ISO8601Format = "%iso8601"

// A Parser reads times of one format. It is safe for concurrent use.
type Parser struct {
	format  string
	syntax  syntax
	pattern pattern
	rules   rules
	// overrule, if set, is the zone in which the clock is read again, whatever offset the text gave.
	overrule *time.Location
}

type syntax uint8

const (
	syntaxPattern syntax = iota
	syntaxISO8601
	syntaxGuessed
)

// NewParser returns a parser that reads format as Fluentd does: by the strptime gem's rules if the gem knows
// every directive, and otherwise by Ruby's. An empty format accepts the usual spellings, as Time.parse does.
//
// The location is that of the clock in the text; nil is the local one. As in Fluentd, it counts for nothing with
// [ISO8601Format] or a format that has %z or %Z. A missing year is the latest that is at most a month ahead.
func NewParser(format string, location *time.Location) *Parser {
	p := &Parser{format: format, rules: rules{location: time.Local, nearYear: true, now: time.Now}}
	switch format {
	case "":
		p.syntax = syntaxGuessed
		return p
	case ISO8601Format:
		p.syntax = syntaxISO8601
		return p
	}
	if byGem, ok := compileGem(format); ok {
		p.pattern, p.rules.earlier = byGem, true
	} else {
		p.pattern.compileRuby(format)
	}
	if location != nil && !strings.Contains(format, "%z") && !strings.Contains(format, "%Z") {
		p.rules.location = location
		for _, s := range p.pattern.steps {
			if s.op == opZone || s.unit == unitEpoch || s.unit == unitEpochMillis {
				p.overrule = location
			}
		}
	}
	return p
}

// NewStrptime returns a parser that is exactly Ruby's Time.strptime.
func NewStrptime(format string) *Parser {
	p := &Parser{format: format, rules: rules{location: time.Local, now: time.Now}}
	p.pattern.compileRuby(format)
	return p
}

// Parse is Ruby's Time.parse.
func Parse(text []byte) (time.Time, error) {
	p := Parser{syntax: syntaxGuessed, rules: rules{location: time.Local, now: time.Now}}
	return p.ParseTime(text)
}

// ParseISO8601 is Ruby's Time.iso8601.
func ParseISO8601(text []byte) (time.Time, error) {
	p := Parser{format: ISO8601Format, syntax: syntaxISO8601, rules: rules{location: time.Local}}
	return p.ParseTime(text)
}

// Doubt describes a likely mistake in the format that Fluentd lets pass, or returns "".
func (p *Parser) Doubt() string {
	switch {
	case p.pattern.unknown != "":
		return fmt.Sprintf("%q starts no directive for parsing, so it must appear in the text as it is; flags and widths are for formatting only", p.pattern.unknown)
	case p.overrule != nil:
		return "the format already fixes the instant, but as in Fluentd its clock is read again in the configured zone; " +
			"drop utc, localtime and timezone, or write %z for %:z"
	}
	return ""
}

// ParseTime reads text. The result has the location that Ruby would give it: [time.UTC],
// the local one if the text has no offset or the local offset, or else a fixed one.
func (p *Parser) ParseTime(text []byte) (time.Time, error) {
	var r reading
	second, err := p.read(&r, new(period), text)
	if err != nil {
		return time.Time{}, p.describe(text, err)
	}
	t := time.Unix(second, int64(r.values[unitNanosecond])).In(p.rules.location)
	if r.utc {
		return t.UTC(), nil
	}
	if _, offset := t.Zone(); r.has(unitOffset) && offset != r.values[unitOffset] {
		return t.In(time.FixedZone("", r.values[unitOffset])), nil
	}
	return t, nil
}

// A ParseCache remembers the second that was parsed last, as the text on either side of the fraction.
// The zero value is ready to use. It belongs to one goroutine at a time.
type ParseCache struct {
	parser      *Parser
	time        event.Time
	head, tail  int // lengths within text
	hasFraction bool
	text        [64]byte
	period      period
}

// Parse reads text. Within one second it only compares and reads the fraction.
func (p *Parser) Parse(c *ParseCache, text []byte) (event.Time, error) {
	t, err := p.parse(c, text)
	if err != nil {
		return event.NoTime, p.describe(text, err)
	}
	return t, nil
}

// Try is Parse for a caller that has other formats to try: failing allocates nothing.
func (p *Parser) Try(c *ParseCache, text []byte) (event.Time, bool) {
	t, err := p.parse(c, text)
	return t, err == nil
}

func (p *Parser) parse(c *ParseCache, text []byte) (event.Time, error) {
	if c.parser != p || len(text) < c.head || string(text[:c.head]) != string(c.text[:c.head]) {
		return p.parseAndKeep(c, text)
	}
	if !c.hasFraction && len(text) == c.head {
		return c.time, nil
	}
	nsec, end := readFraction(text, c.head)
	if c.hasFraction && end > c.head && string(text[end:]) == string(c.text[c.head:c.head+c.tail]) {
		return event.Time{Sec: c.time.Sec, Nsec: int32(nsec)}, nil
	}
	return p.parseAndKeep(c, text)
}

func (p *Parser) parseAndKeep(c *ParseCache, text []byte) (event.Time, error) {
	var r reading
	second, err := p.read(&r, &c.period, text)
	if err != nil {
		return event.NoTime, err
	}
	t := event.Time{Sec: second, Nsec: int32(r.values[unitNanosecond])}
	if r.fleeting || len(text) > len(c.text) {
		return t, nil
	}
	c.parser, c.time = p, t
	c.hasFraction = r.fractionEnd > 0 && !isDigit(byteAt(text, r.fractionEnd))
	if c.hasFraction {
		c.head = copy(c.text[:], text[:r.fractionStart])
		c.tail = copy(c.text[c.head:], text[r.fractionEnd:])
	} else {
		c.head = copy(c.text[:], text)
	}
	return t, nil
}

func (p *Parser) read(r *reading, zone *period, text []byte) (second int64, err error) {
	switch p.syntax {
	case syntaxPattern:
		err = p.pattern.read(r, text)
	case syntaxISO8601:
		err = readISO8601(r, text)
	default:
		err = guess(r, text)
	}
	if err == nil {
		second, err = r.resolve(&p.rules, zone)
	}
	if err != nil {
		return 0, err
	}
	if p.overrule != nil && (r.has(unitOffset) || r.has(unitEpoch) || r.has(unitEpochMillis)) {
		offset := int64(r.values[unitOffset])
		if !r.has(unitOffset) {
			offset = zone.moveTo(time.Local, second)
		}
		second = zone.instant(p.overrule, second+offset, false)
	}
	return second, nil
}

func (p *Parser) describe(text []byte, cause error) error {
	if p.syntax == syntaxGuessed {
		return fmt.Errorf("invalid time %.100q: %w", text, cause)
	}
	return fmt.Errorf("invalid time %.100q for the format %q: %w", text, p.format, cause)
}
