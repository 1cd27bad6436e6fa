// Package outfile writes an event as its time, its tag and its record in JSON.
package outfile

import (
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

func init() {
	plugin.RegisterFormatter("out_file", "Writes the time, the tag and the record as JSON, with tabs between them.", New)
}

// Config holds the parameters of the out_file formatter.
type Config struct {
	OutputTime bool   `param:"output_time" default:"true" doc:"Write the time."`
	OutputTag  bool   `param:"output_tag" default:"true" doc:"Write the tag."`
	Delimiter  string `param:"delimiter" default:"TAB" doc:"What follows the time and the tag: TAB, SPACE or COMMA."`
	formatting.Newline
	timeopt.Formatting
}

type formatter struct {
	Config
	delimiter byte
	ending    string
}

// New returns an out_file formatter.
func New(env plugin.Env, c Config) (plugin.Formatter, error) {
	f := &formatter{Config: c, delimiter: '\t', ending: c.Ending()}
	switch name := strings.ToUpper(c.Delimiter); {
	case strings.Contains(name, "SPACE"):
		f.delimiter = ' '
	case strings.Contains(name, "COMMA"):
		f.delimiter = ','
	case name != "TAB" && name != "\t" && name != `\T`:
		env.Warn("delimiter", "%q is none of TAB, SPACE and COMMA; as in Fluentd, a tab is written", c.Delimiter)
	}
	return f, nil
}

func (f *formatter) Format(w *plugin.Encoder, e *event.Event, r event.Record) error {
	if f.OutputTime {
		w.Bytes = append(f.TimeFormatter.Append(w.Bytes, e.Arena(), e.Time), f.delimiter)
	}
	if f.OutputTag {
		w.Bytes = append(append(w.Bytes, e.Tag...), f.delimiter)
	}
	w.JSON(r)
	w.Bytes = append(w.Bytes, f.ending...)
	return nil
}
