// Package multiline parses records that span several lines.
package multiline

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/lib/regex/syntax"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/captures"
)

func init() {
	plugin.RegisterParser("multiline", "Parses records of several lines, such as stack traces, with a pattern in which a dot also matches a newline.", New)
}

// Config is the parser's parameters.
type Config struct {
	FirstLine      *string  `param:"format_firstline" doc:"The /pattern/ of a line that starts a record. Without it, a record ends as soon as its lines match."`
	Formats        []string `param:"format,numbered" doc:"The /pattern/ of a record, in up to 20 pieces that are joined."`
	UnmatchedLines *string  `param:"unmatched_lines" doc:"If set to anything, text that does not match becomes an event with the field unmatched_line."`
	captures.Config
}

const maxFormats = 20

type parser struct {
	records       *captures.Parser
	firstLine     *regex.Regexp
	keepUnmatched bool
}

// New returns the parser.
func New(env plugin.Env, c Config) (plugin.Parser, error) {
	if err := checkNumbers(env, len(c.Formats)); err != nil {
		return nil, err
	}
	p := &parser{keepUnmatched: c.UnmatchedLines != nil}
	var firstLineErr error
	if c.FirstLine != nil {
		p.firstLine, firstLineErr = compile([]string{*c.FirstLine}, 0, func(int) string { return "format_firstline" })
	}
	pattern, err := compile(c.Formats, regex.Multiline, formatName)
	if err == nil {
		p.records, err = c.NewParser(formatName(0), pattern)
	}
	return p, errors.Join(firstLineErr, err)
}

func formatName(index int) string { return "format" + strconv.Itoa(index+1) }

// checkNumbers refuses formats whose numbers would leave a piece out of the pattern.
func checkNumbers(env plugin.Env, count int) error {
	if env.Given(formatName(maxFormats)) {
		return plugin.Invalid(formatName(maxFormats), "the pieces of the pattern are numbered from 1 to %d", maxFormats)
	}
	for i := range max(count, 1) {
		if !env.Given(formatName(i)) {
			return plugin.Invalid(formatName(i), "is missing: the pieces of the pattern are numbered from 1, without gaps")
		}
	}
	return nil
}

// compile joins pieces that are written between slashes. An error is blamed on the piece that it lies in.
func compile(pieces []string, flags regex.Flags, name func(index int) string) (*regex.Regexp, error) {
	sources := make([]string, len(pieces))
	for i, piece := range pieces {
		if len(piece) < 2 || piece[0] != '/' || piece[len(piece)-1] != '/' {
			return nil, plugin.Invalid(name(i), "%s must be written between slashes, without flags", piece)
		}
		sources[i] = piece[1 : len(piece)-1]
	}
	pattern, err := regex.Compile(strings.Join(sources, ""), flags)
	if err == nil {
		return pattern, nil
	}
	i := 0
	if at, ok := errors.AsType[*syntax.Error](err); ok {
		for ; i < len(sources)-1 && at.Offset >= len(sources[i]); i++ {
			at.Offset -= len(sources[i])
		}
		at.Pattern = sources[i]
	}
	return nil, &plugin.ParamError{Param: name(i), Err: err}
}

// Parse adds an event for each match, one after the other. What is left after the last is kept as unparsed.
func (p *parser) Parse(b *event.Batch, text []byte) error {
	for first := true; ; first = false {
		end, err := p.records.ParseFirst(b, text)
		switch {
		case err == nil:
		case p.keepUnmatched && errors.Is(err, plugin.ErrNoMatch):
			b.Add(b.Now(), b.Arena.Record(1).Add(b.Arena, event.UnparsedKey, event.Bytes(text)))
			return nil
		case first:
			return err
		default:
			b.AddUnparsed(text, err)
			return nil
		}
		rest := bytes.TrimPrefix(text[end:], []byte("\n"))
		switch len(rest) {
		case 0:
			return nil
		case len(text): // an empty match, which would repeat for ever
			b.AddUnparsed(rest, plugin.ErrNoMatch)
			return nil
		}
		text = rest
	}
}

func (p *parser) HasFirstLine() bool { return p.firstLine != nil }

// IsFirstLine takes a line that the pattern gives up on for a first line, so that it does not spoil the record before it.
func (p *parser) IsFirstLine(line []byte) bool {
	found, err := p.firstLine.Match(line)
	return found || err != nil
}

// Patterns implements [plugin.PatternParser].
func (p *parser) Patterns(text []byte) []*regex.Regexp {
	if first, _, _ := bytes.Cut(text, []byte("\n")); p.HasFirstLine() && !p.IsFirstLine(first) {
		return []*regex.Regexp{p.firstLine}
	}
	return p.records.Patterns(text)
}
