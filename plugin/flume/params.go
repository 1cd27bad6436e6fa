package flume

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Bool is a parameter that is true only if it says "true", in any case.
type Bool bool

// UnmarshalText never fails: Flume takes every other word for false.
func (b *Bool) UnmarshalText(text []byte) error {
	*b = Bool(strings.EqualFold(string(text), "true"))
	return nil
}

// Millis is a parameter that counts milliseconds.
type Millis time.Duration

// UnmarshalText reads a whole number.
func (m *Millis) UnmarshalText(text []byte) error {
	return parseDuration((*time.Duration)(m), text, time.Millisecond, "milliseconds")
}

// Duration converts m.
func (m Millis) Duration() time.Duration { return time.Duration(m) }

// Seconds is a parameter that counts seconds.
type Seconds time.Duration

// UnmarshalText reads a whole number.
func (s *Seconds) UnmarshalText(text []byte) error {
	return parseDuration((*time.Duration)(s), text, time.Second, "seconds")
}

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(s) }

func parseDuration(d *time.Duration, text []byte, unit time.Duration, units string) error {
	n, ok := ParseLong(text)
	if !ok {
		return fmt.Errorf("%q is not a whole number of %s", text, units)
	}
	longest := int64(math.MaxInt64 / 2 / unit) // leaves room to add it to the present
	*d = time.Duration(min(max(n, -longest), longest)) * unit
	return nil
}

// Names is a parameter that lists names with blanks between them.
type Names []string

// UnmarshalText splits the list.
func (n *Names) UnmarshalText(text []byte) error {
	*n = strings.Fields(string(text))
	return nil
}
