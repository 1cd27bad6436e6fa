// Package grok parses text with patterns that are put together from named ones, such as %{IP:client}.
// A pattern is written out at load, and from then on is the regexp parser.
package grok

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/captures"
	"github.com/runnel-log/runnel/plugin/parsing"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

func init() {
	plugin.RegisterParser("grok", "Parses text with named patterns, such as %{IP:client}. Text that no pattern matches goes on in the field message.", New)
	plugin.RegisterParser("multiline_grok", "The grok parser for records of several lines: a dot also matches a newline.", NewMultiline)
}

// Config is the parser's parameters.
type Config struct {
	Pattern    string     `param:"grok_pattern" doc:"The pattern: a regexp in which %{NAME}, %{NAME:field} and %{NAME:field:type} stand for named patterns."`
	Sections   []Section  `section:"grok" doc:"Without grok_pattern, the patterns to try in turn."`
	CustomPath string     `param:"custom_pattern_path" doc:"A file, or a folder of files, with a name and a pattern on each line. They replace standard patterns of the same name."`
	Series     string     `param:"grok_pattern_series" default:"legacy" enum:"legacy,ecs-v1" doc:"What the standard patterns call their fields: short names, or those of the Elastic Common Schema."`
	FailureKey *event.Key `param:"grok_failure_key" doc:"A field that marks text which no pattern matched."`
	NameKey    *event.Key `param:"grok_name_key" doc:"A field that gets the name of the <grok> that matched, or else its number from 0."`
	captures.Config
}

// A Section is one <grok>.
type Section struct {
	Pattern     string        `param:"pattern,required" doc:"The pattern, as in grok_pattern."`
	Name        *string       `param:"name" doc:"What grok_name_key holds for this pattern."`
	TimeKey     event.Key     `param:"time_key" default:"time" doc:"The field that holds the event's time."`
	KeepTimeKey bool          `param:"keep_time_key" doc:"Leave the time field in the record. The parser's own setting also does."`
	TimeFormat  string        `param:"time_format" doc:"How the time is spelled. The default is the parser's."`
	Timezone    *timefmt.Zone `param:"timezone" doc:"The zone of a time that names none. The default is the parser's."`
}

// MultilineConfig is the parameters of multiline_grok.
type MultilineConfig struct {
	Start *regex.Regexp `param:"multiline_start_regexp" doc:"The /pattern/ of a line that starts a record."`
	Config
}

type parser struct {
	rules               []rule
	nameKey, failureKey *event.Key
	messageKey          event.Key
	failure             event.Value
}

// A rule is a compiled pattern.
type rule struct {
	*captures.Parser
	name event.Value
}

// New returns the grok parser.
func New(env plugin.Env, c Config) (plugin.Parser, error) { return newParser(env, c, false) }

func newParser(env plugin.Env, c Config, multiline bool) (*parser, error) {
	patterns := standardLibrary(c.Series)
	if c.CustomPath != "" {
		if err := patterns.load(c.CustomPath); errors.Is(err, fs.ErrNotExist) {
			env.Warn("custom_pattern_path", "%v", err) // Fluentd starts too, if no pattern is missed
		} else if err != nil {
			return nil, &plugin.ParamError{Param: "custom_pattern_path", Err: err}
		}
	}
	p := &parser{nameKey: c.NameKey, failureKey: c.FailureKey, messageKey: event.NewKey("message"), failure: event.String("No grok pattern matched")}
	parsing.WarnUnused(env, "multiline")
	c.Multiline = multiline
	switch {
	case c.Pattern != "":
		if len(c.Sections) > 0 {
			env.Warn("grok_pattern", "takes the place of the <grok> sections, which are never tried")
		}
		compiled, err := compile(env, patterns, c.Pattern, c.Config)
		if err != nil {
			return nil, &plugin.ParamError{Param: "grok_pattern", Err: err}
		}
		p.rules = []rule{{compiled, event.String("grok_pattern")}}
		return p, nil
	case len(c.Sections) == 0:
		return nil, plugin.Invalid("grok_pattern", "is needed, unless there are <grok> sections")
	}
	parsing.WarnUnused(env, "time_key", "time_type", "utc", "localtime", "types", "null_value_pattern", "null_empty_string", "ignorecase")
	var errs []error
	for i, s := range c.Sections {
		r := rule{name: event.Int(int64(i))}
		if s.Name != nil {
			r.name = event.String(*s.Name)
		}
		var err error
		if r.Parser, err = compile(env, patterns, s.Pattern, s.settings(&c)); err != nil {
			errs = append(errs, plugin.Invalid("grok", "pattern %d: %w", i+1, err))
		}
		p.rules = append(p.rules, r)
	}
	return p, errors.Join(errs...)
}

// settings returns what goes with the section's pattern. It inherits just what it does in Fluentd.
func (s *Section) settings(outer *Config) captures.Config {
	c := captures.Config{Multiline: outer.Multiline}
	c.TimeKey = &s.TimeKey
	c.KeepTimeKey = s.KeepTimeKey || outer.KeepTimeKey
	c.Estimate = true
	c.TimeType, c.TimeFormat, c.Timezone = timeopt.String, cmp.Or(s.TimeFormat, outer.TimeFormat), *cmp.Or(s.Timezone, &outer.Timezone)
	return c
}

func compile(env plugin.Env, patterns library, pattern string, settings captures.Config) (*captures.Parser, error) {
	var x expansion
	if err := patterns.expand(&x, pattern, nil); err != nil {
		return nil, err
	}
	if x.named {
		if settings.Types != nil {
			env.Warn("types", "has no effect beside %%{NAME:field}, as in Fluentd; write %%{NAME:field:type}")
		}
		settings.Types = x.types
	}
	expression := new(regex.Regexp)
	if err := errors.Join(settings.Parsing.Prepare(env), settings.Prepare(env), expression.UnmarshalText([]byte(x.regexp.String()))); err != nil {
		return nil, fmt.Errorf("%v", err) //nolint:errorlint // what they blame are not this plugin's parameters
	}
	if !x.named && len(captures.NewMatcher(expression).Keys) == 0 {
		return nil, errors.New("the pattern names no field, as %{WORD:name} does")
	}
	return settings.NewParser("grok_pattern", expression)
}

func (p *parser) Parse(b *event.Batch, text []byte) error {
	for i := range p.rules {
		err := p.rules[i].Parse(b, text)
		if err == nil && p.nameKey != nil {
			b.Events[len(b.Events)-1].Set(*p.nameKey, p.rules[i].name)
		}
		if err == nil || !errors.Is(err, plugin.ErrNoMatch) {
			return err
		}
	}
	e := b.Add(b.Now(), b.Arena.Record(2).Add(b.Arena, p.messageKey, event.Bytes(text)))
	if p.failureKey != nil {
		e.Set(*p.failureKey, p.failure)
	}
	return nil
}

type multilineParser struct {
	*parser
	start *regex.Regexp
}

// NewMultiline returns the multiline_grok parser.
func NewMultiline(env plugin.Env, c MultilineConfig) (plugin.Parser, error) {
	p, err := newParser(env, c.Config, true)
	return multilineParser{p, c.Start}, err
}

func (p multilineParser) HasFirstLine() bool { return p.start != nil }

// IsFirstLine takes a line that the pattern gives up on for a first line, so that it does not spoil the record before it.
func (p multilineParser) IsFirstLine(line []byte) bool {
	found, err := p.start.Match(line)
	return found || err != nil
}
