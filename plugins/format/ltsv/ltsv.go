// Package ltsv writes a record as labelled tab-separated values.
package ltsv

import (
	"bytes"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
)

func init() {
	plugin.RegisterFormatter("ltsv", "Writes every field as name:value, with tabs between them.", New)
}

// Config holds the parameters of the ltsv formatter.
type Config struct {
	Delimiter      string `param:"delimiter" default:"\t" doc:"What stands between two fields."`
	LabelDelimiter string `param:"label_delimiter" default:":" doc:"What stands between a name and its value."`
	Replacement    string `param:"replacement" default:" " doc:"What takes the place of the delimiter inside a value."`
	formatting.Line
}

type formatter struct {
	delimiter                           []byte
	labelDelimiter, replacement, ending string
	plainDelimiter                      bool // it can occur in plain text, as a tab cannot
}

// New returns an ltsv formatter.
func New(_ plugin.Env, c Config) (plugin.Formatter, error) {
	delimiter := []byte(c.Delimiter)
	return &formatter{
		delimiter: delimiter, labelDelimiter: c.LabelDelimiter, replacement: c.Replacement, ending: c.Ending(),
		plainDelimiter: !bytes.ContainsFunc(delimiter, func(r rune) bool { return r < ' ' }),
	}, nil
}

func (f *formatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	dst := w.Bytes
	for i := range r {
		if i > 0 {
			dst = append(dst, f.delimiter...)
		}
		dst = append(append(dst, r[i].Key.Bytes()...), f.labelDelimiter...)
		text := formatting.Text(e.Arena(), r[i].Value)
		if r[i].Value.KnownPlain() && !f.plainDelimiter {
			dst = append(dst, text...)
		} else {
			dst = f.appendValue(dst, text)
		}
	}
	dst = append(dst, f.ending...)
	w.Bytes = dst
	return nil
}

func (f *formatter) appendValue(dst, text []byte) []byte {
	for {
		before, after, found := bytes.Cut(text, f.delimiter)
		if !found || len(f.delimiter) == 0 {
			return append(dst, text...)
		}
		dst, text = append(append(dst, before...), f.replacement...), after
	}
}

func (*formatter) Name() string { return "ltsv" }
