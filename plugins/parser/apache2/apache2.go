// Package apache2 parses the access log of the Apache web server into typed fields.
package apache2

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/captures"
	"github.com/runnel-log/runnel/plugin/parsing"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

func init() {
	plugin.RegisterParser("apache2", "Parses Apache's common and combined access logs. The code and the size are integers, and what is absent or a dash is null.", New)
}

// Config is the parser's parameters.
type Config struct {
	parsing.Options
}

const (
	pattern = `^(?<host>[^ ]*) [^ ]* (?<user>[^ ]*) \[(?<time>[^\]]*)\] ` +
		`"(?<method>\S+)(?: +(?<path>(?:[^"]|\\")*?)(?: +\S*)?)?" (?<code>[^ ]*) (?<size>[^ ]*)` +
		`(?: "(?<referer>(?:[^"]|\\")*)" "(?<agent>(?:[^"]|\\")*)")?$`
	timeFormat = "%d/%b/%Y:%H:%M:%S %z"
)

// The groups of the pattern.
const (
	host = iota
	user
	stamp
	method
	path
	code
	size
	referer
	agent
)

type parser struct {
	matcher *captures.Matcher
	times   *timeopt.Parser
	fields  []int // the groups that go into the record, in its order
}

// New returns the parser.
func New(env plugin.Env, c Config) (plugin.Parser, error) {
	parsing.WarnUnused(env, "time_key", "time_format", "types", "null_value_pattern", "null_empty_string")
	c.TimeFormat = timeFormat
	times, err := c.NewParser(env, c.TimeType)
	if err != nil {
		return nil, err
	}
	fields := []int{host, user, method, path, code, size, referer, agent}
	if c.KeepTimeKey {
		fields = append(fields, stamp)
	}
	return &parser{captures.NewMatcher(regex.MustCompile(pattern, 0)), times, fields}, nil
}

func (p *parser) Parse(b *event.Batch, text []byte) error {
	spans, _, err := p.matcher.Match(b.Arena, text)
	if err != nil {
		return err
	}
	t, err := p.times.ParseText(b.Arena, text[spans[2*stamp]:spans[2*stamp+1]])
	if err != nil {
		return err
	}
	r := b.Arena.Record(len(p.fields))
	for _, group := range p.fields {
		var v event.Value
		if start := spans[2*group]; start >= 0 {
			v = convert(b.Arena, group, text[start:spans[2*group+1]])
		}
		r = r.Add(b.Arena, p.matcher.Keys[group], v)
	}
	b.Add(t, r)
	return nil
}

func convert(a *event.Arena, group int, text []byte) event.Value {
	v := event.Bytes(text)
	if string(text) == "-" && group != method && group != path {
		return event.Value{}
	}
	if group == code || group == size {
		v = v.ToInt(a)
	}
	if group == code && v.Kind() == event.KindInt && v.Int() == 0 {
		return event.Value{}
	}
	return v
}

// Patterns implements [plugin.PatternParser].
func (p *parser) Patterns(text []byte) []*regex.Regexp { return p.matcher.Patterns(text) }
