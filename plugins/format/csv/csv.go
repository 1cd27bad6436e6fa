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
	columns []column
	// The characters that call for quotes, and a table of their first bytes that rules most values out.
	special       string
	startsSpecial [256]bool
}

// A column is one of the fields to write.
type column struct {
	path    event.Path
	key     event.Key
	mayNest bool // else the path is just the key
}

// get returns the column's value, and where that of the next column is likely to be, since most follow the record's order.
func (c *column) get(a *event.Arena, r event.Record, likely int) (v event.Value, next int) {
	if c.mayNest {
		v, _ = c.path.Get(a, r)
		return v, likely
	}
	i := likely
	if i >= len(r) || !r[i].Key.Equal(c.key) {
		i = r.Index(c.key)
	}
	if i < 0 {
		return event.Value{}, likely
	}
	return r[i].Value, i + 1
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
		f.columns = append(f.columns, column{path: path, key: event.NewKey(field), mayNest: field[0] == '$'})
	}
	if len(f.columns) == 0 {
		return nil, plugin.Invalid("fields", "needs at least one name")
	}
	return f, nil
}

func (f *formatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	a, dst, next := e.Arena(), w.Bytes, 0
	for i := range f.columns {
		if i > 0 {
			dst = append(dst, f.Delimiter...)
		}
		var v event.Value
		v, next = f.columns[i].get(a, r, next)
		text := formatting.Text(a, v)
		switch {
		case !f.needsQuotes(v, text):
			dst = append(dst, text...)
		case v.KnownPlain():
			dst = append(append(append(dst, '"'), text...), '"')
		default:
			dst = appendQuoted(dst, text)
		}
	}
	if f.AddNewline {
		dst = append(dst, '\n')
	}
	w.Bytes = dst
	return nil
}

func (f *formatter) needsQuotes(v event.Value, text []byte) bool {
	isEmptyText := len(text) == 0 && !v.IsNil() // quotes are all that tells it from nil
	return f.ForceQuotes || isEmptyText || f.hasSpecial(text)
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
		quote := bytes.IndexByte(text, '"')
		if quote < 0 {
			return append(append(dst, text...), '"')
		}
		dst = append(append(dst, text[:quote+1]...), '"')
		text = text[quote+1:]
	}
}
