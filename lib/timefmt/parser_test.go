package timefmt

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
)

func zoneNamed(t testing.TB, name string) *time.Location {
	t.Helper()
	var zone Zone
	if err := zone.UnmarshalText([]byte(name)); err != nil {
		t.Fatal(err)
	}
	return zone.Location()
}

// testParser is NewParser on a machine in UTC, at a fixed present.
func testParser(t testing.TB, format string, location *time.Location, now string) *Parser {
	t.Helper()
	present, err := time.Parse(time.RFC3339, now)
	if err != nil {
		t.Fatal(err)
	}
	p := NewParser(format, location)
	p.rules.now = func() time.Time { return present }
	if p.rules.location == time.Local {
		p.rules.location = time.UTC
	}
	return p
}

const midYear = "2021-06-21T13:14:15Z"

func checkParse(t *testing.T, p *Parser, text, want string) {
	t.Helper()
	got := "error"
	if parsed, err := p.Parse(new(ParseCache), []byte(text)); err == nil {
		got = parsed.Std().UTC().Format(time.RFC3339Nano)
	}
	if got != want {
		t.Errorf("%q by %q: got %s, want %s", text, p.format, got, want)
	}
}

func TestParsesByFormat(t *testing.T) {
	for _, c := range [][3]string{
		{"%d/%b/%Y:%H:%M:%S %z", "10/Oct/2020:13:55:36 +0900", "2020-10-10T04:55:36Z"},
		{"%Y-%m-%dT%H:%M:%S.%N%z", "2020-01-02T00:00:04.9+09", "2020-01-01T15:00:04.9Z"},
		{"%Y-%m-%dT%H:%M:%S", "2020-01-02T03:04:05.678Z", "2020-01-02T03:04:05Z"},
		{"%F %T.%L", "2020-01-01 00:00:03.1234567891", "2020-01-01T00:00:03.123456789Z"},
		{"%F %T %Z", "2020-01-04 12:00:02 EST", "2020-01-04T17:00:02Z"},
		{"%F %T %Z", "2020-01-04 12:00:02 XYZ", "2020-01-04T12:00:02Z"},
		{"%b %d, %Y %I:%M:%S %p", "mar 5, 2019 12:08:09 a.m.", "2019-03-05T00:08:09Z"},
		{"%y%m%d %H%M%S", "690102 030405", "1969-01-02T03:04:05Z"},
		{"%Y.%j", "2020.366", "2020-12-31T00:00:00Z"},
		{"%Y.%j", "2021.366", "error"},
		{"%G-W%V-%u", "2020-W53-7", "2021-01-03T00:00:00Z"},
		{"%Y %U %a", "2024 08 Thu", "2024-02-29T00:00:00Z"},
		{"%s.%L", "1400000020.042", "2014-05-13T16:53:40.042Z"},
		{"%Q", "-1500", "1969-12-31T23:59:58.5Z"},
		{"%s", "99999999999999999999999", "error"},
		{"%H:%M", "08:30", "2021-06-21T08:30:00Z"},
		{"%F", "2021-02-31", "2021-03-03T00:00:00Z"},
		{"%F", "2021-13-01", "error"},
		{"%F %T", "2020-01-01 24:00:00", "2020-01-02T00:00:00Z"},
		{"%Y-%m-%d %H:%M:%S", "2020-01-01 24:00:00", "error"}, // the gem's rules
		{"%Y-%m-%d %z", "2020-01-01 UTC", "error"},
		{"%F %z", "2020-01-01 UTC", "2020-01-01T00:00:00Z"},
		{ISO8601Format, " 2021-08-01T10:00:00.25+09:00 ", "2021-08-01T01:00:00.25Z"},
		{ISO8601Format, "2021-08-01 10:00:00", "error"},
	} {
		checkParse(t, testParser(t, c[0], nil, midYear), c[1], c[2])
	}
}

func TestGuessesTheUsualSpellings(t *testing.T) {
	p := testParser(t, "", nil, midYear)
	for _, text := range []string{
		"2021-03-04T05:06:07Z", "2021-03-04 07:06:07 +0200", "2021/03/04 05:06:07", "Thu, 04 Mar 2021 05:06:07 GMT",
		"Thu Mar  4 05:06:07 2021", "Wed Mar 3 21:06:07 PST 2021", "04-Mar-2021 05:06:07", "March 4th, 2021 5:06:07 AM",
		"20210304T050607Z", "20210304050607", "[4.3.2021 05:06:07]", "Mar  4 05:06:07", "2021-063 05:06:07",
	} {
		checkParse(t, p, text, "2021-03-04T05:06:07Z")
	}
	for _, text := range []string{"", "never", "2021-13-45", "1614834367", strings.Repeat(" ", MaxGuessed) + "2021-03-04"} {
		checkParse(t, p, text, "error")
	}
}

func TestAMissingYearIsTheLatestAtMostAMonthAhead(t *testing.T) {
	for _, format := range []string{"%b %d %H:%M:%S", "%b %e %T", ""} {
		for _, c := range [][3]string{
			{"2025-01-01T00:00:05Z", "Dec 31 23:59:59", "2024-12-31T23:59:59Z"},
			{"2024-12-31T23:59:55Z", "Jan  1 00:00:00", "2025-01-01T00:00:00Z"},
			{"2025-06-01T00:00:00Z", "Jun 30 00:00:00", "2025-06-30T00:00:00Z"},
			{"2025-06-01T00:00:00Z", "Jul 15 00:00:00", "2024-07-15T00:00:00Z"},
			{"2025-03-01T00:00:00Z", "Feb 29 12:00:00", "2024-02-29T12:00:00Z"},
		} {
			checkParse(t, testParser(t, format, nil, c[0]), c[1], c[2])
		}
	}
	tokyo := testParser(t, "%b %d %H:%M:%S", zoneNamed(t, "Asia/Tokyo"), "2024-12-31T15:00:05Z")
	checkParse(t, tokyo, "Jan  1 00:00:01", "2024-12-31T15:00:01Z")
	checkParse(t, tokyo, "Dec 31 23:59:59", "2024-12-31T14:59:59Z")
}

func TestTheOffsetIsThatOfEachEventsOwnInstant(t *testing.T) {
	berlin := zoneNamed(t, "Europe/Berlin")
	for _, format := range []string{"%Y-%m-%d %H:%M:%S", "%F %T", "%b %d %H:%M:%S"} {
		p, layout := testParser(t, format, berlin, "2021-12-01T00:00:00Z"), NewLayout(format)
		var reading ParseCache
		var writing LayoutCache
		for _, change := range []int64{1616893200, 1635642000} {
			for second := change - 2*day; second < change+2*day; second += 20 * minute {
				text := layout.AppendCached(nil, &writing, event.Time{Sec: second}, berlin)
				got, err := p.Parse(&reading, text)
				again := layout.Append(nil, got.Std().In(berlin))
				if repeated := change > 1620000000 && max(second-change, change-second) <= hour; err != nil ||
					string(again) != string(text) || got.Sec != second && !repeated {
					t.Fatalf("%s by %q: got %d, %v; want %d", text, format, got.Sec, err, second)
				}
			}
		}
	}
	checkParse(t, testParser(t, "%F %T", berlin, midYear), "2021-03-28 02:30:00", "2021-03-28T01:30:00Z")
}

func TestAConfiguredZoneYieldsOnlyToPlainZ(t *testing.T) {
	tokyo := zoneNamed(t, "+09:00")
	checkParse(t, testParser(t, "%F %T %z", tokyo, midYear), "2021-01-15 12:00:00 +0100", "2021-01-15T11:00:00Z")
	p := testParser(t, "%F %T %:z", tokyo, midYear)
	checkParse(t, p, "2021-01-15 12:00:00 +01:00", "2021-01-15T03:00:00Z")
	if p.Doubt() == "" {
		t.Error("no doubt about an offset that is overruled")
	}
}

func TestErrorsNameTheTextTheFormatAndThePlace(t *testing.T) {
	_, err := NewParser("%F %T", nil).Parse(new(ParseCache), []byte("2021-03-04 5h"))
	if want := `invalid time "2021-03-04 5h" for the format "%F %T": it differs at byte 13`; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	if doubt := NewParser("%T.%3N", nil).Doubt(); !strings.Contains(doubt, `"%3"`) {
		t.Errorf("got %q", doubt)
	}
}

func TestATimeWithoutADateIsNotRememberedOvernight(t *testing.T) {
	p, now := testParser(t, "%T", nil, midYear), time.Unix(0, 0)
	p.rules.now = func() time.Time { return now }
	var c ParseCache
	for days := range int64(2) {
		now = time.Unix(days*day, 0)
		if got, err := p.Parse(&c, []byte("00:00:07")); err != nil || got.Sec != days*day+7 {
			t.Errorf("day %d: got %v, %v", days, got, err)
		}
	}
}

// checkCache parses the texts through one cache, which must never change a result.
func checkCache(t *testing.T, format string, texts ...string) {
	t.Helper()
	p := testParser(t, format, nil, midYear)
	var c ParseCache
	for _, text := range texts {
		got, ok := p.Try(&c, []byte(text))
		if want, wantOK := p.Try(new(ParseCache), []byte(text)); got != want || ok != wantOK || ok && uint32(got.Nsec) >= 1e9 {
			t.Fatalf("%q by %q: %q gave %v with the cache and %v without", texts, format, text, got, want)
		}
	}
}

func TestTheCacheNeverChangesAResult(t *testing.T) {
	g := newGenerator(5)
	for range 20000 {
		format, text := "", g.stamp()
		if g.IntN(3) > 0 {
			format = g.pattern()
			text = g.write(format)
		}
		checkCache(t, format, text, g.damage(text), g.damage(text), text, g.damage(g.damage(text)))
	}
}

func TestParsesWhatItWrites(t *testing.T) {
	g := newGenerator(6)
	for _, format := range []string{"%Y-%m-%dT%H:%M:%S.%N%z", "%a %e %B %Y %I:%M:%S.%N %p %:z", "%Y%j%H%M%S%N %z", "%s.%N"} {
		p, layout := NewParser(format, nil), NewLayout(format)
		var c ParseCache
		for range 2000 {
			want := g.time().AddDate(40, 0, 0)
			text := layout.Append(nil, want)
			if got, err := p.Parse(&c, text); err != nil || got != event.TimeOf(want) {
				t.Fatalf("%s by %q: got %v, %v", text, format, got, err)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	g := newGenerator(7)
	for _, format := range usualFormats {
		f.Add(format, g.write(format), g.write(format))
		f.Add("", g.stamp(), g.stamp())
	}
	f.Add(ISO8601Format, "2021-03-04T05:06:07.8Z", "2021-03-04T05:06:07.91Z")
	f.Fuzz(func(t *testing.T, format, first, second string) { checkCache(t, format, first, second, first) })
}

var parseBenchmarks = []struct{ name, format, written string }{
	{"nginx", "%d/%b/%Y:%H:%M:%S %z", ""},
	{"millis", "%Y-%m-%dT%H:%M:%S.%L%z", ""},
	{"nanos", "%Y-%m-%dT%H:%M:%S.%N%z", ""},
	{"local", "%Y-%m-%d %H:%M:%S.%L", ""},
	{"syslog", "%b %d %H:%M:%S", ""},
	{"iso8601", ISO8601Format, "%FT%T.%6N%:z"},
	{"guessed", "", "%F %T,%L"},
	{"guessed-words", "", "%a, %d %b %Y %T GMT"},
}

func stamps(format string, step time.Duration) (texts [][]byte) {
	for i := range time.Duration(256) {
		texts = append(texts, NewLayout(format).Append(nil, time.Unix(1.7e9, 0).Add(i*step)))
	}
	return texts
}

func TestParsingAllocatesNothing(t *testing.T) {
	for _, c := range parseBenchmarks {
		p, texts := NewParser(c.format, nil), stamps(cmp.Or(c.written, c.format), 400*time.Millisecond)
		var cache ParseCache
		if n := testing.AllocsPerRun(3, func() {
			for _, text := range texts {
				if _, err := p.Parse(&cache, text); err != nil {
					t.Fatal(err)
				}
			}
		}); n > 0 {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}

var steps = []struct {
	name string
	step time.Duration
}{{"cached", 1234 * time.Microsecond}, {"uncached", 1234 * time.Millisecond}}

func BenchmarkParse(b *testing.B) {
	for _, c := range parseBenchmarks {
		for _, s := range steps {
			b.Run(c.name+"/"+s.name, func(b *testing.B) {
				p, texts := NewParser(c.format, nil), stamps(cmp.Or(c.written, c.format), s.step)
				var cache ParseCache
				for i := 0; b.Loop(); i++ {
					if _, err := p.Parse(&cache, texts[i%256]); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
