package csv

import (
	"bytes"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/parsing"
)

// lenient follows Fluentd's fast engine, which splits at every delimiter and then looks at the quotes.
type lenient struct {
	Config
	splitter parsing.Splitter
}

var quote = []byte(`"`)

func (p *lenient) Parse(b *event.Batch, text []byte) error {
	text = parsing.Chomp(text)
	if len(text) == 0 {
		return nil
	}
	r := b.Arena.Record(len(p.Keys) + 1)
	for more := true; more; {
		var v event.Value
		v, text, more = p.column(b.Arena, text)
		if len(r) < len(p.Keys) {
			r = r.Add(b.Arena, p.Keys[len(r)], v)
		} else { // of the columns without a key, the last is kept under an empty one
			r = r[:len(p.Keys)].Add(b.Arena, event.NewKey(""), v)
		}
	}
	return p.Add(b, r.Dedupe())
}

func (p *lenient) column(a *event.Arena, text []byte) (v event.Value, rest []byte, more bool) {
	column, rest, more := p.splitter.Cut(text)
	if len(column) == 0 {
		return event.Value{}, rest, more
	}
	quotes := bytes.Count(column, quote)
	if quotes == 1 && column[0] == '"' {
		joined := append(a.Scratch(), column[1:]...)
		for closed := false; more && !closed; closed = bytes.HasSuffix(column, quote) {
			column, rest, more = p.splitter.Cut(rest)
			joined = append(append(joined, p.Delimiter...), column...)
		}
		_, last := utf8.DecodeLastRune(joined)
		return event.Bytes(a.Keep(joined[:len(joined)-last])), rest, more
	}
	if quotes >= 2 && column[0] == '"' && column[len(column)-1] == '"' {
		column = column[1 : len(column)-1]
	}
	if quotes > 2 {
		column = undouble(a, column)
	}
	return event.Bytes(column), rest, more
}
