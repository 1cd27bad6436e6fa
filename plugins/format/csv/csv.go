// Package csv writes chosen fields of a record as comma-separated values.
package csv

import (
	"bytes"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
)

func init() { plugin.RegisterFormatter("csv", "Writes chosen fields as comma-separated values.", New) }

// Config holds the parameters of the csv formatter.
type Config struct {
	Fields      []string `param:"fields,required" doc:"The fields to write, in order: names, or paths such as $.a.b. A missing one is empty."`
	Delimiter   string   `param:"delimiter" default:"," doc:"What stands between two values. TAB and \\t mean a tab."`
	ForceQuotes bool     `param:"force_quotes" default:"true" doc:"Quote every value, not only those that need it."`
	AddNewline  bool     `param:"add_newline" default:"true" doc:"End each record with a newline."`
	formatting.Timeless
}

type formatter struct {
	Config
	paths []event.Path
	// The characters that call for quotes, and a table of their first bytes that rules most values out.
	special       string
	startsSpecial [256]bool
}

// New returns a csv formatter.
func New(_ plugin.Env, c Config) (plugin.Formatter, error) {
	if c.Delimiter == "TAB" || c.Delimiter == `\t` {
		c.Delimiter = "\t"
	}
	f := &formatter{Config: c, special: "\r\n\"" + c.Delimiter}
	for i := range f.special {
		f.startsSpecial[f.special[i]] = true
	}
	for _, field := range c.Fields {
		if field == "" {
			continue
		}
		path, err := event.ParsePath(field)
		if err != nil {
			return nil, &plugin.ParamError{Param: "fields", Err: err}
		}
		f.paths = append(f.paths, path)
	}
	if len(f.paths) == 0 {
		return nil, plugin.Invalid("fields", "needs at least one name")
	}
	return f, nil
}

func (f *formatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	dst := w.Bytes
	for i := range f.paths {
		if i > 0 {
			dst = append(dst, f.Delimiter...)
		}
		v, _ := f.paths[i].Get(e.Arena(), r)
		// Quotes are all that tells empty text from nil.
		if text := v.Text(e.Arena()); f.ForceQuotes || len(text) == 0 && !v.IsNil() || f.hasSpecial(text) {
			dst = appendQuoted(dst, text)
		} else {
			dst = append(dst, text...)
		}
	}
	if f.AddNewline {
		dst = append(dst, '\n')
	}
	w.Bytes = dst
	return nil
}

func (f *formatter) hasSpecial(text []byte) bool {
	for i, c := range text {
		if f.startsSpecial[c] {
			return c < utf8.RuneSelf || bytes.ContainsAny(text[i:], f.special)
		}
	}
	return false
}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for {
		before, after, found := bytes.Cut(text, []byte{'"'})
		if dst = append(append(dst, before...), '"'); !found {
			return dst
		}
		dst, text = append(dst, '"'), after
	}
}
