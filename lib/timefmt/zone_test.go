package timefmt

import (
	"testing"
	"time"
)

func TestAZoneIsAnOffsetOrARegion(t *testing.T) {
	for name, want := range map[string]int{"+09:00": 9 * hour, "-0330": -3*hour - 30*minute, "+01": hour, "Asia/Tokyo": 9 * hour} {
		if _, got := time.Unix(0, 0).In(zoneNamed(t, name)).Zone(); got != want {
			t.Errorf("%s: got %d", name, got)
		}
	}
	for _, name := range []string{"", "JST", "Local", "Mars/Olympus", "+9"} {
		if err := new(Zone).UnmarshalText([]byte(name)); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

func TestTZMayHoldAPOSIXRule(t *testing.T) {
	const format, summer, winter = "%F %T %z", "2021-07-01 12:00:00", "2021-12-01 12:00:00"
	for _, c := range [][3]string{
		{"JST-9", summer, " +0900"}, {"CET-1CEST,M3.5.0,M10.5.0/3", summer, " +0200"},
		{"CET-1CEST,M3.5.0,M10.5.0/3", winter, " +0100"}, {"nonsense", winter, " +0000"},
	} {
		location, ok := zoneOfRule(c[0])
		if !ok {
			t.Fatalf("%s was refused", c[0])
		}
		at, err := NewParser("%F %T", location).Parse(new(ParseCache), []byte(c[1]))
		if got := NewLayout(format).AppendCached(nil, new(LayoutCache), at, location); err != nil || string(got) != c[1]+c[2] {
			t.Errorf("%s: got %s, %v", c[0], got, err)
		}
	}
	for _, name := range []string{"", "Asia/Tokyo", ":/etc/localtime"} {
		if _, ok := zoneOfRule(name); ok {
			t.Errorf("%q was taken for a rule", name)
		}
	}
}
