// Package none keeps text as it is.
package none

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() { plugin.RegisterParser("none", "Keeps the whole text in one field.", New) }

// Config is the parser's parameters.
type Config struct {
	MessageKey event.Key `param:"message_key" default:"message" doc:"The field that gets the text."`
	parsing.Options
}

type parser struct{ Config }

// New returns the parser.
func New(env plugin.Env, c Config) (plugin.Parser, error) {
	parsing.WarnUnused(env, "time_key", "time_format", "types", "null_value_pattern", "null_empty_string")
	return &parser{c}, nil
}

func (p *parser) Parse(b *event.Batch, text []byte) error { return p.ParseValue(b, event.Bytes(text)) }

func (p *parser) ParseValue(b *event.Batch, v event.Value) error {
	b.Add(p.Now(b), b.Arena.Record(1).Add(b.Arena, p.MessageKey, v))
	return nil
}
