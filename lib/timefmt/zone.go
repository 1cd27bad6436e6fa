// Package timefmt parses and formats times as Ruby and Fluentd do.
package timefmt

import (
	"fmt"
	"os"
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

// AdoptTZ makes the local zone follow a TZ variable that holds a POSIX rule, such as JST-9 or
// CET-1CEST,M3.5.0,M10.5.0/3. Ruby obeys those, but Go takes them for UTC. Call it first thing in main.
func AdoptTZ() {
	if location, ok := zoneOfRule(os.Getenv("TZ")); ok {
		time.Local = location
	}
}

// zoneOfRule reports false for an empty TZ, and for one that names a zone or a file.
func zoneOfRule(rule string) (*time.Location, bool) {
	if _, err := time.LoadLocation(rule); err == nil || startsWithOneOf(rule, ":/") {
		return nil, false
	}
	// Go knows these rules only as the last line of a zone file. This one has nothing else but a single zone, UTC.
	const counts, utc = "\x00\x00\x00\x01\x00\x00\x00\x04", "\x00\x00\x00\x00\x00\x00UTC\x00"
	block := "TZif2" + strings.Repeat("\x00", 31) + counts + utc
	location, err := time.LoadLocationFromTZData("Local", []byte(block+block+"\n"+rule+"\n"))
	return location, err == nil
}
