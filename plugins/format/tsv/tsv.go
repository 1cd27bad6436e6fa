// Package tsv writes chosen fields of a record with tabs between them.
package tsv

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
)

func init() {
	plugin.RegisterFormatter("tsv", "Writes chosen fields as they are, with tabs between them.", New)
}

// Config holds the parameters of the tsv formatter.
type Config struct {
	Keys      []event.Key `param:"keys,required" doc:"The fields to write, in order. A missing one is empty."`
	Delimiter string      `param:"delimiter" default:"\t" doc:"What stands between two values."`
	formatting.Line
}

type formatter struct {
	keys              []event.Key
	delimiter, ending string
}

// New returns a tsv formatter.
func New(_ plugin.Env, c Config) (plugin.Formatter, error) {
	return &formatter{c.Keys, c.Delimiter, c.Ending()}, nil
}

func (f *formatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	dst := w.Bytes
	for i, key := range f.keys {
		if i > 0 {
			dst = append(dst, f.delimiter...)
		}
		v, _ := r.Get(key)
		dst = append(dst, formatting.Text(e.Arena(), v)...)
	}
	dst = append(dst, f.ending...)
	w.Bytes = dst
	return nil
}
