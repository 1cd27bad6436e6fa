// Package multiformat tries several parsers in turn.
package multiformat

import (
	"errors"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() {
	plugin.RegisterParser("multi_format", "Tries several parsers in turn, and takes the first that can read the text.", New)
}

// Config is the parser's parameters.
type Config struct {
	Patterns  []Pattern  `section:"pattern,required" alias:"format" doc:"A parser to try: format names it, and its own parameters stand beside that."`
	FormatKey *event.Key `param:"format_key" doc:"A field that gets the format_name of the pattern that was used."`
	parsing.Options
}

// A Pattern is one of the parsers.
type Pattern struct {
	Name *string `param:"format_name" doc:"What format_key holds for this pattern. Without a name, it holds null."`
	plugin.ParserSection

	name event.Value
}

type parser struct {
	patterns  []Pattern
	formatKey *event.Key
}

// New returns the parser.
func New(env plugin.Env, c Config) (plugin.Parser, error) {
	parsing.WarnUnused(env, "time_key", "time_format", "time_type", "keep_time_key", "types", "null_value_pattern", "null_empty_string")
	for i, pattern := range c.Patterns {
		if pattern.Name != nil {
			c.Patterns[i].name = event.String(*pattern.Name)
		}
	}
	return &parser{c.Patterns, c.FormatKey}, nil
}

func (p *parser) Parse(b *event.Batch, text []byte) error {
	return p.first(b, func(inner plugin.Parser) error { return inner.Parse(b, text) })
}

func (p *parser) ParseValue(b *event.Batch, v event.Value) error {
	return p.first(b, func(inner plugin.Parser) error {
		if inner, ok := inner.(parsing.ValueParser); ok {
			return inner.ParseValue(b, v)
		}
		return plugin.ErrNoMatch
	})
}

// first keeps the events of the first pattern that gives a record and a time.
func (p *parser) first(b *event.Batch, parse func(plugin.Parser) error) error {
	before, failure := len(b.Events), plugin.ErrNoMatch
	for i := range p.patterns {
		err := parse(p.patterns[i].Parser)
		added := b.Events[before:]
		if err == nil && len(added) > 0 && added[0].Err() == nil && added[0].Time != event.NoTime {
			p.label(added, p.patterns[i].name)
			return nil
		}
		b.Events = b.Events[:before]
		if errors.Is(err, regex.ErrBudget) {
			failure = err
		}
	}
	return failure
}

func (p *parser) label(events []event.Event, name event.Value) {
	if p.formatKey == nil {
		return
	}
	for i := range events {
		if e := &events[i]; e.Err() == nil {
			e.Set(*p.formatKey, name)
		}
	}
}

// Patterns implements [plugin.PatternParser].
func (p *parser) Patterns(text []byte) (all []*regex.Regexp) {
	for _, pattern := range p.patterns {
		if inner, ok := pattern.Parser.(plugin.PatternParser); ok {
			all = append(all, inner.Patterns(text)...)
		}
	}
	return all
}
