// Package json parses JSON objects.
package json

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() {
	plugin.RegisterParser("json", "Reads a JSON object as a record, or an array of objects as several.", New)
}

// Config is the parser's parameters.
type Config struct {
	parsing.Options `defaults:"time_key=time;time_type=float"`

	_ plugin.Unneeded `param:"json_parser" doc:"There is one JSON parser."`
	_ plugin.Unneeded `param:"stream_buffer_size" doc:"Inputs size their own buffers."`
}

type parser struct{ options parsing.Options }

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) { return &parser{c.Options}, nil }

func (p *parser) Parse(b *event.Batch, text []byte) error {
	// Plain text among JSON lines is common enough to be turned away without building a message.
	if len(text) == 0 || text[0] > ' ' && text[0] != '{' && text[0] != '[' && text[0] != '/' {
		return parsing.ErrNotObject
	}
	record, v, err := event.ParseJSONRecord(b.Arena, text)
	switch {
	case err != nil:
		return parsing.Mismatch(err)
	case v.Kind() == event.KindMap:
		return p.options.Add(b, record)
	}
	return p.options.AddValue(b, v)
}

func (p *parser) Split(a *event.Arena, data []byte) (int, error) {
	_, size, err := event.ReadJSON(a, data)
	return size, err
}
