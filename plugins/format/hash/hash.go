// Package hash writes a record as Ruby prints a hash.
package hash

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
)

func init() {
	plugin.RegisterFormatter("hash", `Writes the record as Ruby prints a hash: {"key" => "value"}.`, New)
}

// Config holds the parameters of the hash formatter.
type Config struct {
	formatting.Line
}

type formatter struct{ ending string }

// New returns a hash formatter.
func New(_ plugin.Env, c Config) (plugin.Formatter, error) { return &formatter{c.Ending()}, nil }

func (f *formatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	a, dst := e.Arena(), w.Bytes
	dst = append(dst, '{')
	for i := range r {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(formatting.AppendInspect(dst, a, r[i].Key.Value()), " => "...)
		dst = formatting.AppendInspect(dst, a, r[i].Value)
	}
	w.Bytes = append(append(dst, '}'), f.ending...)
	return nil
}
