package logging

import "time"

// One warning or error is written so often in a period, whatever its attributes.
const (
	burst       = 10
	burstPeriod = 30 * time.Second
)

const mostMessages = 4096

// A limiter counts how often each message has come lately.
type limiter map[string]*tally

type tally struct {
	since            time.Time
	written, skipped int
}

// admit reports whether a message may be written, and how many like it were not since the last.
func (l *limiter) admit(message string, now time.Time, most int, period time.Duration) (skipped int, ok bool) {
	t := (*l)[message]
	if t == nil {
		if *l == nil || len(*l) >= mostMessages {
			*l = limiter{}
		}
		t = &tally{since: now}
		(*l)[message] = t
	}
	if now.Sub(t.since) >= period {
		t.since, t.written = now, 0
	}
	if t.written >= most {
		t.skipped++
		return 0, false
	}
	t.written++
	skipped, t.skipped = t.skipped, 0
	return skipped, true
}
