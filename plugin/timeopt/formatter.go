package timeopt

import (
	"strconv"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
)

// A Formatter writes times. It is safe for concurrent use.
type Formatter struct {
	layout   *timefmt.Layout // nil for whole seconds
	location *time.Location
	cache    event.Local[timefmt.LayoutCache]
}

// NewFormatter returns the formatter for a time_type. Text without a time_format is ISO 8601, to the second.
func (o *Options) NewFormatter(timeType string) *Formatter {
	f := &Formatter{location: o.Location()}
	switch {
	case timeType == Unixtime:
	case timeType != String:
		f.layout = timefmt.NewLayout("%s.%N")
	case o.TimeFormat == "":
		f.layout = timefmt.ISO8601(0)
	case o.Timezone.IsSet(): // Fluentd keeps only the zone's offset
		f.layout = timefmt.NewLayout(o.TimeFormat).WithoutZoneName()
	default:
		f.layout = timefmt.NewLayout(o.TimeFormat)
	}
	return f
}

// Append appends t. The arena holds the cache.
func (f *Formatter) Append(dst []byte, a *event.Arena, t event.Time) []byte {
	if f.layout == nil {
		return strconv.AppendInt(dst, t.Sec, 10)
	}
	return f.layout.AppendCached(dst, f.cache.In(a), t, f.location)
}

// Value returns t as a string value that lives in a.
func (f *Formatter) Value(a *event.Arena, t event.Time) event.Value {
	return event.Bytes(a.Keep(f.Append(a.Scratch(), a, t)))
}
