// Package stdout writes an event as the stdout output shows it: local time, tag and record.
package stdout

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

func init() {
	plugin.RegisterFormatter("stdout", "Writes the local time, the tag, a colon and the record.", New)
}

// Config holds the parameters of the stdout formatter.
type Config struct {
	Record     plugin.Formatter `param:"output_type" default:"json" doc:"The format of the record. Its parameters go in this same section."`
	TimeFormat string           `param:"time_format" default:"%Y-%m-%d %H:%M:%S.%N %z" doc:"How the time is spelled, in strftime directives."`

	_ plugin.Unneeded `param:"time_type" doc:"The time is always local, and spelled by time_format."`
	_ plugin.Unneeded `param:"time_format_fallbacks" doc:"They are for reading times."`
	_ plugin.Unneeded `param:"localtime" doc:"The time is always local."`
	_ plugin.Unneeded `param:"utc" doc:"The time is always local."`
	_ plugin.Unneeded `param:"timezone" doc:"The time is always local."`
}

type formatter struct {
	record plugin.Formatter
	time   *timeopt.Formatter
}

// New returns a stdout formatter.
func New(_ plugin.Env, c Config) (plugin.Formatter, error) {
	local := timeopt.Options{TimeFormat: c.TimeFormat}
	return &formatter{c.Record, local.NewFormatter(timeopt.String)}, nil
}

func (f *formatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	w.Bytes = append(f.time.Append(w.Bytes, e.Arena(), e.Time), ' ')
	w.Bytes = append(append(w.Bytes, e.Tag...), ": "...)
	return formatting.AsLine(f.record, w, e, r)
}
