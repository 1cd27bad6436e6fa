package event

import (
	"math"
	"time"
)

// Time is an instant: seconds since the Unix epoch, and nanoseconds within that second.
type Time struct {
	Sec  int64
	Nsec int32
}

// NoTime marks an event whose source gave no time. The engine replaces it with the present.
var NoTime = Time{Sec: math.MinInt64}

// TimeOf converts t.
func TimeOf(t time.Time) Time { return Time{Sec: t.Unix(), Nsec: int32(t.Nanosecond())} }

// Std returns t in the local zone.
func (t Time) Std() time.Time { return time.Unix(t.Sec, int64(t.Nsec)) }

// Float returns t in seconds.
func (t Time) Float() float64 { return float64(t.Sec) + float64(t.Nsec)/1e9 }

// maxSeconds keeps times, some 30 million years either way, clear of overflow in any calendar arithmetic.
const maxSeconds = 1e15

// TimeOfNumber reads a time value, or a number of seconds since the epoch.
// It reports false for other kinds and for numbers beyond any calendar.
func TimeOfNumber(v Value) (Time, bool) {
	switch v.kind {
	case KindTime:
		return v.Time(), true
	case KindInt:
		if n := v.Int(); -maxSeconds < n && n < maxSeconds {
			return Time{Sec: n}, true
		}
	case KindFloat:
		if f := v.Float(); math.Abs(f) < maxSeconds {
			whole := math.Floor(f)
			return Time{Sec: int64(whole), Nsec: min(int32((f-whole)*1e9), 1e9-1)}, true
		}
	}
	return NoTime, false
}
