// Package timefmt parses and formats times as Ruby and Fluentd do.
package timefmt

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // named zones must work in an image that has no zone files
)

// A Zone is a time zone parameter: an offset such as +09:00, +0900 or +09, or a
// name such as Asia/Tokyo. The zero Zone is the local one.
type Zone struct {
	location *time.Location
}

// IsSet reports whether a zone was given.
func (z Zone) IsSet() bool { return z.location != nil }

// Location returns the zone's rules.
func (z Zone) Location() *time.Location {
	if z.location == nil {
		return time.Local
	}
	return z.location
}

// UnmarshalText reads an offset or a name.
func (z *Zone) UnmarshalText(text []byte) error {
	name := string(text)
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.Parse(layout, name); err == nil {
			_, offset := t.Zone()
			z.location = time.FixedZone("", offset)
			return nil
		}
	}
	location, err := time.LoadLocation(name)
	if err != nil || !strings.Contains(name, "/") && name != "UTC" {
		return fmt.Errorf("%q is no time zone: write an offset such as +09:00, or a name such as Asia/Tokyo", name)
	}
	z.location = location
	return nil
}
