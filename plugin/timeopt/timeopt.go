// Package timeopt holds the parameters with which Fluentd's plugins read and write times.
//
// Embed [Parsing] or [Formatting]. A plugin whose time_type has other choices embeds
// [Options] and declares time_type itself.
package timeopt

import (
	"time"

	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

// The values of time_type.
const (
	String   = "string"
	Unixtime = "unixtime"
	Float    = "float"
	Mixed    = "mixed"
)

// Options are all the time parameters but time_type.
type Options struct {
	TimeFormat    string       `param:"time_format" doc:"How a time is spelled, in strftime directives such as %Y-%m-%d."`
	TimeFallbacks []string     `param:"time_format_fallbacks" doc:"With time_type mixed, the formats to try after time_format; each may also be unixtime or float."`
	Localtime     *bool        `param:"localtime" doc:"Use the local zone, which is the default; false means UTC."`
	UTC           *bool        `param:"utc" doc:"Use UTC instead of the local zone."`
	Timezone      timefmt.Zone `param:"timezone" doc:"The zone to use instead: an offset such as +09:00, or a name such as Asia/Tokyo."`
}

// Prepare checks that the parameters agree.
func (o *Options) Prepare(plugin.Env) error {
	if o.Localtime != nil && o.UTC != nil && *o.Localtime == *o.UTC {
		return plugin.Invalid("utc", "it contradicts localtime: keep one of the two")
	}
	return nil
}

// Location returns the zone that the parameters choose.
func (o *Options) Location() *time.Location {
	if !o.Timezone.IsSet() && (o.UTC != nil && *o.UTC || o.Localtime != nil && !*o.Localtime) {
		return time.UTC
	}
	return o.Timezone.Location()
}

// Parsing is the parameters for reading times.
type Parsing struct {
	TimeType string `param:"time_type" default:"string" enum:"string,unixtime,float,mixed" doc:"What a time is: text, whole seconds since 1970, seconds with a fraction, or any of several formats."`
	Options

	// TimeParser is set by Prepare.
	TimeParser *Parser
}

// Prepare compiles the parser.
func (p *Parsing) Prepare(env plugin.Env) (err error) {
	p.TimeParser, err = p.NewParser(env, p.TimeType)
	return err
}

// Formatting is the parameters for writing times.
type Formatting struct {
	TimeType string `param:"time_type" default:"string" enum:"string,unixtime,float,mixed" doc:"How a time is written: as text, as whole seconds since 1970, or as seconds with a fraction."`
	Options

	// TimeFormatter is set by Prepare.
	TimeFormatter *Formatter
}

// Prepare compiles the formatter.
func (f *Formatting) Prepare(plugin.Env) error {
	if err := f.checkMixed(f.TimeType); err != nil {
		return err
	}
	f.TimeFormatter = f.NewFormatter(f.TimeType)
	return nil
}

func (o *Options) checkMixed(timeType string) error {
	if timeType == Mixed && o.TimeFormat == "" && len(o.TimeFallbacks) == 0 {
		return plugin.Invalid("time_type", "mixed needs time_format or time_format_fallbacks")
	}
	return nil
}
