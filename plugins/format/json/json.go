// Package json writes a record as a JSON object.
package json

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
)

func init() { plugin.RegisterFormatter("json", "Writes the record as a JSON object.", New) }

// Config holds the parameters of the json formatter.
type Config struct {
	formatting.Line
	_ plugin.Unneeded `param:"json_parser" doc:"There is one JSON encoder."`
}

type formatter struct{ ending string }

// New returns a json formatter.
func New(_ plugin.Env, c Config) (plugin.Formatter, error) { return &formatter{c.Ending()}, nil }

func (f *formatter) Format(w *plugin.Encoder, _ *event.Event, r event.Record) error {
	w.JSON(r)
	w.Bytes = append(w.Bytes, f.ending...)
	return nil
}

func (*formatter) Name() string { return "json" }
