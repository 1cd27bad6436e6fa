package timefmt

import (
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
)

func TestFormats(t *testing.T) {
	at := time.Date(2021, 1, 3, 5, 6, 7, 50_000_001, time.FixedZone("NST", -3*hour-30*minute))
	for format, want := range map[string]string{
		"%Y %C %y %m %d %e %j":    "2021 20 21 01 03  3 003",
		"%B %b %A %a %^b %#p %P":  "January Jan Sunday Sun JAN am am",
		"%u %w %U %W %G %g %V":    "7 0 01 00 2020 20 53",
		"%F|%D|%c|%r|%v":          "2021-01-03|01/03/21|Sun Jan  3 05:06:07 2021|05:06:07 AM| 3-JAN-2021",
		"%L %N %1N %6L %12N %s":   "050 050000001 0 050000 050000001000 1609662967",
		"%z %:z %::z %:::z %Z":    "-0330 -03:30 -03:30:00 -03:30 NST",
		"%-d %_m %0e %10A %6Y":    "3  1 03     Sunday 002021",
		"%10z|%_10z|%12F":         "-000000330|      -330|  2021-01-03",
		"100%% %t%Q %E %Ey %:H %": "100% \t%Q %E 21 %:H %",
		"%99999999999999999999d":  "%99999999999999999999d",
	} {
		if got := NewLayout(format).Append(nil, at); string(got) != want {
			t.Errorf("%q: got %q, want %q", format, got, want)
		}
	}
}

func TestISO8601EndsInZOnlyForUTCItself(t *testing.T) {
	at := time.Unix(1614834367, 250e6)
	for want, got := range map[string][]byte{
		"2021-03-04T05:06:07Z":          ISO8601(0).Append(nil, at.UTC()),
		"2021-03-04T05:06:07.250+00:00": ISO8601(3).Append(nil, at.In(zoneNamed(t, "+00:00"))),
	} {
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func checkLayoutCache(t *testing.T, c *LayoutCache, l *Layout, at time.Time) {
	t.Helper()
	got := l.AppendCached([]byte("kept"), c, event.TimeOf(at), at.Location())
	if want := l.Append([]byte("kept"), at); string(got) != string(want) {
		t.Fatalf("%q at %v: got %q with the cache and %q without", l, at, got, want)
	}
}

func TestTheCacheNeverChangesTheText(t *testing.T) {
	g, newYork := newGenerator(8), zoneNamed(t, "America/New_York")
	var c LayoutCache
	for range 10000 {
		l, at := NewLayout(g.layout()), g.time()
		for _, next := range []time.Time{at, at.Add(time.Millisecond), at.In(newYork), at.Add(time.Hour).In(newYork)} {
			checkLayoutCache(t, &c, l, next)
		}
	}
}

func FuzzLayout(f *testing.F) {
	g := newGenerator(9)
	for range 20 {
		f.Add(g.layout(), g.time().Unix(), int16(g.IntN(1000)))
	}
	f.Fuzz(func(t *testing.T, format string, second int64, offset int16) {
		l, at := NewLayout(format), time.Unix(second%1e15, 123456789).In(time.FixedZone("X", int(offset)))
		var c LayoutCache
		checkLayoutCache(t, &c, l, at)
		checkLayoutCache(t, &c, l, at.Add(700*time.Millisecond))
	})
}

func TestFormattingAllocatesNothing(t *testing.T) {
	l, berlin, at := NewLayout("%a %F %T.%N %z %Z"), zoneNamed(t, "Europe/Berlin"), event.Time{Sec: 1.7e9}
	var c LayoutCache
	var text []byte
	if n := testing.AllocsPerRun(100, func() {
		at.Sec += day
		text = l.AppendCached(text[:0], &c, at, berlin)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkAppendCached(b *testing.B) {
	berlin := zoneNamed(b, "Europe/Berlin")
	for _, c := range [][2]string{{"nanos", "%Y-%m-%dT%H:%M:%S.%N%:z"}, {"millis", "%FT%T.%LZ"}, {"seconds", "%d/%b/%Y:%H:%M:%S %z"}} {
		for _, s := range steps {
			b.Run(c[0]+"/"+s.name, func(b *testing.B) {
				l, at := NewLayout(c[1]), uint64(1.7e18)
				var cache LayoutCache
				var text []byte
				for b.Loop() {
					at += uint64(s.step)
					text = l.AppendCached(text[:0], &cache, event.Time{Sec: int64(at / 1e9), Nsec: int32(at % 1e9)}, berlin)
				}
			})
		}
	}
}
