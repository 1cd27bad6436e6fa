// Package tsv parses values that a delimiter separates, with no quoting.
package tsv

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() {
	plugin.RegisterParser("tsv", "Splits a line at tabs. The last key takes all that is left, and keys without a value are null.", New)
}

// Config is the parser's parameters.
type Config struct {
	Keys      []event.Key `param:"keys,required" doc:"The names of the columns, in order."`
	Delimiter string      `param:"delimiter" default:"\t" doc:"What separates the columns. A single space stands for any run of blanks."`
	parsing.Options
}

type parser struct {
	Config
	splitter parsing.Splitter
	repeats  bool // some key
}

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) {
	return &parser{c, parsing.NewSplitter(c.Delimiter), parsing.Repeats(c.Keys)}, nil
}

func (p *parser) Parse(b *event.Batch, text []byte) error {
	if parsing.IsBlank(text) {
		return nil
	}
	r, more := b.Arena.Record(len(p.Keys)), true
	for i, key := range p.Keys {
		var v event.Value
		switch {
		case !more:
		case i == len(p.Keys)-1:
			v = event.Bytes(text)
		default:
			var column []byte
			column, text, more = p.splitter.Cut(text)
			v = event.Bytes(column)
		}
		r = r.Add(b.Arena, key, v)
	}
	if p.repeats {
		r = r.Dedupe()
	}
	return p.Add(b, r)
}
