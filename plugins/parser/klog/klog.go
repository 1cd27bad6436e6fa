// Package klog parses the logs of Kubernetes' own components.
package klog

import (
	"errors"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/captures"
)

func init() {
	plugin.RegisterParser("kubernetes", "Parses a line of the kubelet or another component that logs with klog, into severity, pid, source and message.", New)
	plugin.RegisterParser("multiline_kubernetes", "Parses klog records as kubernetes does, with the lines that follow each.", NewMultiline)
}

const (
	firstLine  = `^\w\d{4}`
	record     = `^(?<severity>\w)(?<time>\d{4} \S*)\s+(?<pid>\d+)\s+(?<source>[^] ]+)] (?<message>.*)`
	timeFormat = "%m%d %H:%M:%S.%N"
)

// Config is the parameters of the kubernetes parser.
type Config struct {
	captures.Config
	_ plugin.Unneeded `param:"expression" doc:"The pattern is built in."`
}

// New returns the parser for single lines.
func New(env plugin.Env, c Config) (plugin.Parser, error) {
	if err := fixTimeFormat(env, &c.Config); err != nil {
		return nil, err
	}
	return c.NewParser("expression", regex.MustCompile(record, regex.Multiline))
}

// MultilineConfig is the parameters of the multiline_kubernetes parser.
type MultilineConfig struct {
	UnmatchedLines *string `param:"unmatched_lines" doc:"If set to anything, text that does not match becomes an event with the field unmatched_line."`
	captures.Config
	_ plugin.Unneeded `param:"format_firstline" doc:"The pattern is built in."`
	_ plugin.Unneeded `param:"format1" doc:"The pattern is built in."`
}

// NewMultiline returns the parser for records of several lines.
func NewMultiline(env plugin.Env, c MultilineConfig) (plugin.Parser, error) {
	if err := fixTimeFormat(env, &c.Config); err != nil {
		return nil, err
	}
	records, err := c.NewParser("format1", regex.MustCompile(record, regex.Multiline))
	return &multiline{records, regex.MustCompile(firstLine, 0), c.UnmatchedLines != nil}, err
}

type multiline struct {
	records       *captures.Parser
	firstLine     *regex.Regexp
	keepUnmatched bool
}

func (p *multiline) Parse(b *event.Batch, text []byte) error {
	err := p.records.Parse(b, text)
	if p.keepUnmatched && errors.Is(err, plugin.ErrNoMatch) {
		b.Add(b.Now(), b.Arena.Record(1).Add(b.Arena, event.UnparsedKey, event.Bytes(text)))
		return nil
	}
	return err
}

func (*multiline) HasFirstLine() bool { return true }

func (p *multiline) IsFirstLine(line []byte) bool {
	found, _ := p.firstLine.Match(line) // the pattern never backtracks
	return found
}

// fixTimeFormat overrides time_format, as the originals do. Configurations rely on that:
// one <parse> section, with one time_format, serves whichever type a variable names.
func fixTimeFormat(env plugin.Env, c *captures.Config) error {
	if c.TimeFormat != "" && c.TimeFormat != timeFormat {
		env.Warn("time_format", "has no effect: klog's times are always %s", timeFormat)
	}
	c.TimeFormat = timeFormat
	return c.Parsing.Prepare(env)
}

// Patterns implements [plugin.PatternParser].
func (p *multiline) Patterns(text []byte) []*regex.Regexp { return p.records.Patterns(text) }
