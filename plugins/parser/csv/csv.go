// Package csv parses comma-separated values.
package csv

import (
	"bytes"
	"fmt"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() {
	plugin.RegisterParser("csv", "Reads one row of comma-separated values. An empty column is null unless it is quoted.", New)
}

// Config is the parser's parameters.
type Config struct {
	Keys      []event.Key `param:"keys,required" doc:"The names of the columns, in order."`
	Delimiter string      `param:"delimiter" default:"," doc:"What separates the columns."`
	Engine    string      `param:"parser_engine" alias:"parser_type" default:"normal" enum:"normal,fast" doc:"Whose rules apply: normal refuses bad quoting and fills a short row with nulls; fast does neither."`
	parsing.Options
}

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) {
	if c.Delimiter == "" {
		return nil, plugin.Invalid("delimiter", "it is empty")
	}
	if c.Engine == "fast" {
		return &lenient{c, parsing.NewSplitter(c.Delimiter)}, nil
	}
	p := &strict{Config: c, repeats: parsing.Repeats(c.Keys)}
	for _, special := range []byte{c.Delimiter[0], '"', '\r', '\n'} {
		p.special[special] = true
	}
	return p, nil
}

// strict follows Ruby's CSV library.
type strict struct {
	Config
	repeats bool      // some key
	special [256]bool // the bytes that may end an unquoted column
}

func (p *strict) Parse(b *event.Batch, text []byte) error {
	if len(text) == 0 {
		return plugin.ErrNoMatch
	}
	if parsing.IsBlank(text) {
		return nil
	}
	r := b.Arena.Record(len(p.Keys))
	for at := 0; ; at += len(p.Delimiter) {
		v, end := p.column(b.Arena, text, at)
		if end < 0 {
			return fmt.Errorf("invalid CSV: the quote at byte %d is not closed", at+1)
		}
		if len(r) < len(p.Keys) {
			r = r.Add(b.Arena, p.Keys[len(r)], v)
		}
		at = end
		if p.delimiterAt(text, at) {
			continue
		}
		if at < len(text) && text[at] != '\n' && text[at] != '\r' {
			return fmt.Errorf("invalid CSV at byte %d: quotes must enclose a whole column", at+1)
		}
		break
	}
	for _, missing := range p.Keys[len(r):] {
		r = r.Add(b.Arena, missing, event.Value{})
	}
	if p.repeats {
		r = r.Dedupe()
	}
	return p.Add(b, r)
}

func (p *strict) delimiterAt(text []byte, at int) bool {
	end := at + len(p.Delimiter)
	return end <= len(text) && text[at] == p.Delimiter[0] && (end == at+1 || string(text[at:end]) == p.Delimiter)
}

// column reads the value at text[start:]. The end is -1 if its quote is not closed.
func (p *strict) column(a *event.Arena, text []byte, start int) (v event.Value, end int) {
	if start < len(text) && text[start] == '"' {
		return quoted(a, text, start+1)
	}
	for end = start; end < len(text); end++ {
		if c := text[end]; p.special[c] && (c != p.Delimiter[0] || p.delimiterAt(text, end)) {
			break
		}
	}
	if end == start {
		return event.Value{}, end
	}
	return event.Bytes(text[start:end]), end
}

func quoted(a *event.Arena, text []byte, start int) (v event.Value, end int) {
	for end = start; ; end++ {
		n := bytes.IndexByte(text[end:], '"')
		if n < 0 {
			return event.Value{}, -1
		}
		end += n + 1
		if end < len(text) && text[end] == '"' {
			continue
		}
		column := text[start : end-1]
		if len(column) > n { // some quotes were passed
			column = undouble(a, column)
		}
		return event.Bytes(column), end
	}
}

// undouble returns column with each pair of quotes made one.
func undouble(a *event.Arena, column []byte) []byte {
	plain := a.Alloc(len(column))[:0]
	for {
		before, after, found := bytes.Cut(column, []byte(`""`))
		plain = append(plain, before...)
		if !found {
			return plain
		}
		plain = append(plain, '"')
		column = after
	}
}
