// Package singlevalue writes one field of a record as text.
package singlevalue

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
)

func init() { plugin.RegisterFormatter("single_value", "Writes one field of the record as text.", New) }

// Config holds the parameters of the single_value formatter.
type Config struct {
	Key event.Key `param:"message_key" default:"message" doc:"The field to write. A missing one is empty."`
	formatting.Line
}

type formatter struct {
	key    event.Key
	ending string
}

// New returns a single_value formatter.
func New(_ plugin.Env, c Config) (plugin.Formatter, error) { return &formatter{c.Key, c.Ending()}, nil }

func (f *formatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	v, _ := r.Get(f.key)
	w.Bytes = append(v.AppendText(w.Bytes, e.Arena()), f.ending...)
	return nil
}
