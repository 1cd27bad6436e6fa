// Package formatting holds what formatters, and the plugins that call them, have in common.
package formatting

import (
	"bytes"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// Timeless declares the time parameters, which every <format> accepts, for one that writes no time.
type Timeless struct {
	_ plugin.Unneeded `param:"time_type" doc:"This format writes no time; see <inject>."`
	_ plugin.Unneeded `param:"time_format" doc:"This format writes no time; see <inject>."`
	_ plugin.Unneeded `param:"time_format_fallbacks" doc:"This format writes no time."`
	_ plugin.Unneeded `param:"localtime" doc:"This format writes no time; see <inject>."`
	_ plugin.Unneeded `param:"utc" doc:"This format writes no time; see <inject>."`
	_ plugin.Unneeded `param:"timezone" doc:"This format writes no time; see <inject>."`
}

// Newline chooses the bytes that end a line.
type Newline struct {
	Style string `param:"newline" default:"lf" enum:"lf,crlf" doc:"The bytes that end a line."`
}

// Ending returns those bytes.
func (n Newline) Ending() string {
	if n.Style == "crlf" {
		return "\r\n"
	}
	return "\n"
}

// Line holds the parameters of a format that writes a record, without its time, as a line.
type Line struct {
	AddNewline bool `param:"add_newline" default:"true" doc:"End each record with a newline."`
	Newline
	Timeless
}

// Ending returns what follows each record.
func (l Line) Ending() string {
	if !l.AddNewline {
		return ""
	}
	return l.Newline.Ending()
}

// Retagged returns a copy of e that has another tag, for a formatter. An output must not change the event itself.
func Retagged(e *event.Event, tag string) *event.Event {
	e.Record() // decoded first, so that the copy shares it
	retagged := &append(e.Arena().Events(1), *e)[0]
	retagged.Tag = tag
	return retagged
}

// A Binary is a formatter whose records are not lines, and must not be given a line end.
type Binary interface {
	plugin.Formatter
	Binary()
}

// AsLine has f format an event, and ends it with a line feed in place of whatever line end it has.
func AsLine(f plugin.Formatter, w *plugin.Encoder, e *event.Event, r event.Record) error {
	start := len(w.Bytes)
	if err := f.Format(w, e, r); err != nil {
		return err
	}
	line := bytes.TrimSuffix(bytes.TrimSuffix(w.Bytes[start:], []byte("\n")), []byte("\r"))
	end := start + len(line)
	if w.Place().End > end {
		w.Begin(e) // those were the last bytes of a binary record, which is no longer whole
	}
	w.Bytes = append(w.Bytes[:end], '\n')
	return nil
}

// Framed returns f if it is [Binary], and otherwise a formatter that calls it through [AsLine].
func Framed(f plugin.Formatter) plugin.Formatter {
	if _, ok := f.(Binary); ok {
		return f
	}
	return lines{f}
}

type lines struct{ inner plugin.Formatter }

func (l lines) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	return AsLine(l.inner, w, e, r)
}
