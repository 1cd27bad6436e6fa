// Package inject holds the <inject> section, which copies an event's tag and
// time into its record, and <extract>, which takes them out of one.
package inject

import (
	"math"
	"math/big"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

// timeOptions sheds the check that utc and localtime agree, which Fluentd does not make in these sections.
type timeOptions timeopt.Options

func (o *timeOptions) options() *timeopt.Options { return (*timeopt.Options)(o) }

// Inject is the <inject> section. A plugin declares it as
//
//	Inject inject.Inject `section:"inject" doc:"..."`
type Inject struct {
	HostnameKey *event.Key `param:"hostname_key" doc:"The field for the name of this host."`
	Hostname    *string    `param:"hostname" doc:"The name to use instead of the host's own."`
	WorkerIDKey *event.Key `param:"worker_id_key" doc:"The field for the number of the worker."`
	TagKey      *event.Key `param:"tag_key" doc:"The field for the event's tag."`
	TimeKey     *event.Key `param:"time_key" doc:"The field for the event's time."`
	TimeType    string     `param:"time_type" default:"float" enum:"float,unixtime,unixtime_millis,unixtime_micros,unixtime_nanos,string" doc:"How the time is written: as seconds since 1970 with a fraction, as a whole number of seconds or smaller units, or as text."`
	timeOptions

	constants event.Record
	text      *timeopt.Formatter
	perSecond int64 // the units of a whole number, or 0
}

// Prepare settles the values that never change.
func (in *Inject) Prepare(env plugin.Env) error {
	if in.HostnameKey != nil {
		name := env.System().Hostname
		if in.Hostname != nil {
			name = *in.Hostname
		}
		in.constants = append(in.constants, event.Field{Key: *in.HostnameKey, Value: event.String(name)})
	}
	if in.WorkerIDKey != nil {
		in.constants = append(in.constants, event.Field{Key: *in.WorkerIDKey, Value: event.Int(int64(env.System().WorkerID))})
	}
	unitsPerSecond := map[string]int64{"unixtime": 1, "unixtime_millis": 1e3, "unixtime_micros": 1e6, "unixtime_nanos": 1e9}
	in.perSecond = unitsPerSecond[in.TimeType]
	if in.TimeType == timeopt.String {
		in.text = in.options().NewFormatter(timeopt.String)
	}
	return nil
}

// IsEmpty reports whether the section adds nothing.
func (in *Inject) IsEmpty() bool { return in.constants == nil && in.TagKey == nil && in.TimeKey == nil }

// Record returns e's record with the fields added. It leaves e as it was.
func (in *Inject) Record(e *event.Event) event.Record {
	if in.IsEmpty() {
		return e.Record()
	}
	return in.Into(e.Arena(), e.Record(), e.Tag, e.Time)
}

// Into is Record for a plugin that has derived a record or a tag of its own. See [event.Record.With].
func (in *Inject) Into(a *event.Arena, r event.Record, tag string, t event.Time) event.Record {
	for i := range in.constants {
		r = r.With(a, in.constants[i].Key, in.constants[i].Value)
	}
	if in.TagKey != nil {
		r = r.With(a, *in.TagKey, event.String(tag))
	}
	if in.TimeKey != nil {
		r = r.With(a, *in.TimeKey, in.time(a, t))
	}
	return r
}

func (in *Inject) time(a *event.Arena, t event.Time) event.Value {
	switch {
	case in.text != nil:
		return in.text.Value(a, t)
	case in.perSecond == 0: // one division, so that the microseconds are rounded once
		return event.Float((float64(t.Sec)*1e6 + float64(t.Nsec/1e3)) / 1e6)
	}
	fraction := int64(t.Nsec) / (1e9 / in.perSecond)
	if limit := math.MaxInt64 / in.perSecond; -limit < t.Sec && t.Sec < limit {
		return event.Int(t.Sec*in.perSecond + fraction)
	}
	n := big.NewInt(t.Sec)
	n.Add(n.Mul(n, big.NewInt(in.perSecond)), big.NewInt(fraction))
	return event.Bytes(n.Append(nil, 10)).ToInt(a)
}
