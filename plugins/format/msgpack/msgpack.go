// Package msgpack writes a record as a MessagePack map.
package msgpack

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
)

func init() {
	plugin.RegisterFormatter("msgpack", "Writes the record as a MessagePack map, with nothing between records.", New)
}

// Config holds the parameters of the msgpack formatter.
type Config struct {
	formatting.Timeless
}

type formatter struct{}

// New returns a msgpack formatter.
func New(plugin.Env, Config) (plugin.Formatter, error) { return formatter{}, nil }

func (formatter) Binary() {}

func (formatter) Format(w *plugin.Encoder, _ *event.Event, r event.Record) error {
	w.MessagePack(r)
	return nil
}

func (formatter) Name() string { return "msgpack" }
