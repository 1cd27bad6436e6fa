// Package ltsv parses labelled values, such as host:a<TAB>status:200.
package ltsv

import (
	"slices"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() {
	plugin.RegisterParser("ltsv", "Splits a line into label:value pairs. A piece without a label is skipped.", New)
}

// Config is the parser's parameters.
type Config struct {
	Delimiter        string        `param:"delimiter" default:"\t" doc:"What separates the pairs. A single space stands for any run of blanks."`
	DelimiterPattern *regex.Regexp `param:"delimiter_pattern" doc:"A pattern that separates the pairs, in place of delimiter."`
	LabelDelimiter   string        `param:"label_delimiter" default:":" doc:"What separates a label from its value."`
	parsing.Options  `defaults:"time_key=time"`
}

type parser struct {
	Config
	pairs, label parsing.Splitter
	offsets      event.Local[[]int]
}

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) {
	return &parser{Config: c, pairs: parsing.NewSplitter(c.Delimiter), label: parsing.NewSplitter(c.LabelDelimiter)}, nil
}

// usualFields is the room that a record starts with.
const usualFields = 12

func (p *parser) Parse(b *event.Batch, text []byte) (err error) {
	if parsing.IsBlank(text) {
		return nil
	}
	r := b.Arena.Record(usualFields)
	if p.DelimiterPattern != nil {
		if r, err = p.splitByPattern(b.Arena, r, text); err != nil {
			return err
		}
		return p.Add(b, r.Dedupe())
	}
	for more := true; more; {
		var pair []byte
		pair, text, more = p.pairs.Cut(text)
		r = p.addPair(b.Arena, r, pair)
	}
	return p.Add(b, r.Dedupe())
}

func (p *parser) addPair(a *event.Arena, r event.Record, pair []byte) event.Record {
	label, value, found := p.label.Cut(pair)
	if !found {
		return r
	}
	return r.Add(a, event.KeyOf(label), event.Bytes(value))
}

// splitByPattern follows Ruby's split: what a group captures is a piece too, and an empty match splits between characters.
func (p *parser) splitByPattern(a *event.Arena, r event.Record, text []byte) (event.Record, error) {
	kept, size := p.offsets.In(a), 2*(p.DelimiterPattern.NumGroups()+1)
	*kept = slices.Grow((*kept)[:0], size)[:size]
	offsets, start := *kept, 0
	for from := 0; from < len(text); {
		found, err := p.DelimiterPattern.Find(text, from, offsets)
		if err != nil {
			return nil, err
		}
		if !found {
			break
		}
		if offsets[1] == start {
			_, width := utf8.DecodeRune(text[from:])
			from += width
			continue
		}
		r = p.addPair(a, r, text[start:offsets[0]])
		for group := offsets[2:]; len(group) > 0; group = group[2:] {
			if group[0] >= 0 {
				r = p.addPair(a, r, text[group[0]:group[1]])
			}
		}
		start, from = offsets[1], offsets[1]
	}
	return p.addPair(a, r, text[start:]), nil
}
