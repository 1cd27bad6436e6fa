package timeopt

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

// A Parser reads times. It is safe for concurrent use.
type Parser struct {
	timeType string
	text     *timefmt.Parser // for String
	cache    event.Local[timefmt.ParseCache]
	choices  []*Parser // for Mixed
	formats  string    // of the choices, for the error
}

// NewParser returns the parser for a time_type.
func (o *Options) NewParser(env plugin.Env, timeType string) (*Parser, error) {
	switch timeType {
	case String:
		return o.newTextParser(env, o.TimeFormat)
	case Mixed:
		return o.newMixedParser(env)
	}
	return &Parser{timeType: timeType}, nil
}

func (o *Options) newTextParser(env plugin.Env, format string) (*Parser, error) {
	var location *time.Location
	if o.Location() != time.Local {
		location = o.Location()
	}
	if format == "" && location != nil {
		return nil, plugin.Invalid("time_format", "it is needed with timezone, utc or localtime false")
	}
	p := &Parser{timeType: String, text: timefmt.NewParser(format, location)}
	if doubt := p.text.Doubt(); doubt != "" {
		env.Warn("time_format", "%s: %s", format, doubt)
	}
	return p, nil
}

func (o *Options) newMixedParser(env plugin.Env) (*Parser, error) {
	if err := o.checkMixed(Mixed); err != nil {
		return nil, err
	}
	formats := o.TimeFallbacks
	if o.TimeFormat != "" {
		formats = append([]string{o.TimeFormat}, formats...)
	}
	p := &Parser{timeType: Mixed, formats: strings.Join(formats, ", ")}
	for _, format := range formats {
		if format == Unixtime || format == Float {
			p.choices = append(p.choices, &Parser{timeType: Float}) // here Fluentd's unixtime keeps a fraction too
			continue
		}
		choice, err := o.newTextParser(env, format)
		if err != nil {
			return nil, err
		}
		p.choices = append(p.choices, choice)
	}
	return p, nil
}

// ParseText reads the time in text. The arena holds the cache.
func (p *Parser) ParseText(a *event.Arena, text []byte) (event.Time, error) {
	if p.text != nil {
		return p.text.Parse(p.cache.In(a), text)
	}
	return p.Parse(a, event.Bytes(text))
}

// TryText is ParseText for a caller that has another parser to try: failing is cheap.
func (p *Parser) TryText(a *event.Arena, text []byte) (event.Time, bool) {
	if p.text != nil {
		return p.text.Try(p.cache.In(a), text)
	}
	t, err := p.Parse(a, event.Bytes(text))
	return t, err == nil
}

// Parse reads the time in v. The arena holds the cache.
func (p *Parser) Parse(a *event.Arena, v event.Value) (event.Time, error) {
	switch kind := v.Kind(); {
	case p.text != nil && kind == event.KindString:
		return p.text.Parse(p.cache.In(a), v.Bytes())
	case p.text != nil:
		return event.NoTime, fmt.Errorf("invalid time: it must be a string, but its type is %s", kind)
	case p.choices != nil:
		return p.parseMixed(a, v)
	case kind != event.KindString && !isNumber(v):
		return event.NoTime, fmt.Errorf("invalid time: it must be a string or a number, but its type is %s", kind)
	case p.timeType == Unixtime || kind == event.KindInt:
		return wholeSeconds(a, v)
	}
	return decimalSeconds(a, v.Text(a))
}

func (p *Parser) parseMixed(a *event.Arena, v event.Value) (event.Time, error) {
	for _, choice := range p.choices {
		isText := choice.text != nil
		switch {
		case isText && v.Kind() == event.KindString:
			if t, ok := choice.TryText(a, v.Bytes()); ok {
				return t, nil
			}
		case !isText && (isNumber(v) || isDecimal(v.Bytes())):
			if t, err := choice.Parse(a, v); err == nil {
				return t, nil
			}
		}
	}
	return event.NoTime, fmt.Errorf("invalid time %.100q: it fits none of %s", v.Text(a), p.formats)
}

func isNumber(v event.Value) bool {
	return v.Kind() == event.KindInt || v.Kind() == event.KindBigInt || v.Kind() == event.KindFloat
}

// isDecimal reports whether text is a number and nothing more.
func isDecimal(text []byte) bool {
	text = bytes.TrimSpace(text)
	points := 0
	for i, c := range text {
		switch {
		case '0' <= c && c <= '9':
		case c == '.' && i+1 < len(text):
			points++
		case (c == '-' || c == '+') && i == 0 && len(text) > 1:
		case (c == 'e' || c == 'E' || c == '_') && i > 0:
			_, err := strconv.ParseFloat(string(bytes.ReplaceAll(text, []byte("_"), nil)), 64)
			return err == nil
		default:
			return false
		}
	}
	return len(text) > 0 && points <= 1
}

func wholeSeconds(a *event.Arena, v event.Value) (event.Time, error) {
	t, ok := event.TimeOfNumber(v.ToInt(a))
	if !ok {
		return event.NoTime, fmt.Errorf("invalid time %.100q: it is beyond any calendar", v.Text(a))
	}
	return t, nil
}

// decimalSeconds reads the two sides of the point apart, as Fluentd does, so that no digit is lost to rounding.
func decimalSeconds(a *event.Arena, text []byte) (event.Time, error) {
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	t, err := wholeSeconds(a, event.Bytes(whole))
	if err != nil {
		return t, err
	}
	nanoseconds := []byte("000000000")
	for i := 0; i < min(len(fraction), len(nanoseconds)) && fraction[i] != '.'; i++ {
		nanoseconds[i] = fraction[i]
	}
	for _, c := range nanoseconds {
		if c < '0' || c > '9' {
			break
		}
		t.Nsec = t.Nsec*10 + int32(c-'0')
	}
	return t, nil
}
