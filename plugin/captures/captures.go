// Package captures makes events of the named groups of a pattern. The parsers that rest on a regexp share it.
package captures

import (
	"errors"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

// Config is the parameters that go with a pattern.
type Config struct {
	IgnoreCase      bool `param:"ignorecase" deprecated:"write /pattern/i" doc:"Ignore case. This and multiline replace the pattern's own flags."`
	Multiline       bool `param:"multiline" deprecated:"write /pattern/m" doc:"Let a dot match a newline."`
	parsing.Options `defaults:"time_key=time"`
}

// NewParser returns the parser for the pattern that the named parameter gave.
func (c *Config) NewParser(param string, pattern *regex.Regexp) (*Parser, error) {
	var flags regex.Flags
	if c.IgnoreCase {
		flags |= regex.IgnoreCase
	}
	if c.Multiline {
		flags |= regex.Multiline
	}
	if flags != 0 {
		var err error
		if pattern, err = regex.Compile(pattern.String(), flags); err != nil {
			return nil, &plugin.ParamError{Param: param, Err: err}
		}
	}
	p := &Parser{Matcher: NewMatcher(pattern)}
	if len(p.Keys) == 0 {
		return nil, &plugin.ParamError{Param: param, Err: errors.New("the pattern needs a named group, such as (?<message>.*)")}
	}
	p.schema = c.Schema(p.Keys)
	return p, nil
}

// Preset is the parameters of a parser that brings its own pattern.
type Preset struct {
	Expression *regex.Regexp `param:"expression" doc:"A pattern to use instead of the built-in one."`
	Config
}

// NewPreset returns the parser for the built-in pattern, or the one that replaces it.
func (c *Preset) NewPreset(builtIn string) (plugin.Parser, error) {
	if c.Expression != nil {
		return c.NewParser("expression", c.Expression)
	}
	return c.NewParser("expression", regex.MustCompile(builtIn, 0))
}

// A Parser makes a field of each named group that takes part in a match.
type Parser struct {
	*Matcher
	schema *parsing.Schema
}

// Parse adds the event of the first match in text.
func (p *Parser) Parse(b *event.Batch, text []byte) error {
	_, err := p.ParseFirst(b, text)
	return err
}

// ParseFirst is Parse, and also returns where the match ends.
func (p *Parser) ParseFirst(b *event.Batch, text []byte) (end int, err error) {
	spans, end, err := p.Match(b.Arena, text)
	if err != nil {
		return 0, err
	}
	return end, p.schema.Add(b, text, spans)
}

// A Matcher finds the text for each distinct name in a pattern.
type Matcher struct {
	// Keys are the names, in the order in which they first occur.
	Keys []event.Key

	pattern *regex.Regexp
	keyOf   []int // the key of each group from 1 on; nil unless a name repeats
	caps    event.Local[[]int]
}

// NewMatcher returns the matcher for a pattern.
func NewMatcher(pattern *regex.Regexp) *Matcher {
	m := &Matcher{pattern: pattern}
	for _, name := range pattern.Names() {
		if name == "" {
			continue
		}
		key := event.NewKey(name)
		i := slices.IndexFunc(m.Keys, key.Equal)
		if i < 0 {
			i = len(m.Keys)
			m.Keys = append(m.Keys, key)
		}
		m.keyOf = append(m.keyOf, i)
	}
	if len(m.keyOf) == len(m.Keys) {
		m.keyOf = nil
	}
	return m
}

// Match returns the start and end in text of each key's value, or -1 for one that took no part, and the end of
// the match. The spans are valid until the next call with a. Without a match, the error is [plugin.ErrNoMatch].
func (m *Matcher) Match(a *event.Arena, text []byte) (spans []int, end int, err error) {
	scratch := m.caps.In(a)
	if *scratch == nil {
		*scratch = make([]int, 2*(m.pattern.NumGroups()+1))
	}
	caps := *scratch
	if found, err := m.pattern.Find(text, 0, caps); err != nil {
		return nil, 0, err
	} else if !found {
		return nil, 0, plugin.ErrNoMatch
	}
	spans = caps[2:]
	// Of groups that share a name, the last that took part counts. A key's place is never after its first group's.
	filled := 0
	for group, key := range m.keyOf {
		if key == filled || spans[2*group] >= 0 {
			spans[2*key], spans[2*key+1] = spans[2*group], spans[2*group+1]
			filled = max(filled, key+1)
		}
	}
	return spans[:2*len(m.Keys)], caps[1], nil
}

// Patterns implements [plugin.PatternParser].
func (m *Matcher) Patterns([]byte) []*regex.Regexp { return []*regex.Regexp{m.pattern} }
