package timeopt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

type warnings struct {
	plugin.Env
	seen []string
}

func (w *warnings) Warn(_, format string, args ...any) {
	w.seen = append(w.seen, fmt.Sprintf(format, args...))
}

func zone(t *testing.T, name string) (z timefmt.Zone) {
	t.Helper()
	if err := z.UnmarshalText([]byte(name)); err != nil {
		t.Fatal(err)
	}
	return z
}

func prepare(p *Parsing, env plugin.Env) error {
	if err := p.Options.Prepare(env); err != nil {
		return err
	}
	return p.Prepare(env)
}

func TestParsing(t *testing.T) {
	mixed := Options{TimeFormat: "%FT%T%z", TimeFallbacks: []string{"float", "%d/%b/%Y"}, UTC: new(true)}
	for _, c := range []struct {
		timeType string
		options  Options
		want     map[string]string // by the JSON of the value
	}{
		{Unixtime, Options{}, map[string]string{`60`: "{60 0}", `"61.9"`: "{61 0}", `62.9`: "{62 0}", `true`: "error", `1e18`: "error"}},
		{Float, Options{}, map[string]string{
			`60`: "{60 0}", `1400000010.1`: "{1400000010 100000000}", `"1.9876543219"`: "{1 987654321}", `"1.2.3"`: "{1 200000000}",
			`"2020-01-02T03:04:05.678Z"`: "{2020 678}", `[]`: "error",
		}},
		{String, Options{TimeFormat: "%F %R", Localtime: new(false)}, map[string]string{`"1970-01-01 00:01"`: "{60 0}", `60`: "error"}},
		{String, Options{TimeFormat: "%F %R", UTC: new(true), Timezone: zone(t, "+0530")}, map[string]string{`"1970-01-01 05:31"`: "{60 0}"}},
		{Mixed, mixed, map[string]string{
			`"1970-01-01T01:01:00+0100"`: "{60 0}", `60.5`: "{60 500000000}", `" 61 "`: "{61 0}", `"02/Jan/1970"`: "{86400 0}",
			`"61 s"`: "error", `null`: "error",
		}},
	} {
		p, a := Parsing{TimeType: c.timeType, Options: c.options}, new(event.Arena)
		if err := prepare(&p, new(warnings)); err != nil {
			t.Fatal(err)
		}
		for text, want := range c.want {
			v, _ := event.ParseJSON(a, []byte(text))
			got := "error"
			if parsed, err := p.TimeParser.Parse(a, v); err == nil {
				got = fmt.Sprint(parsed)
			}
			if got != want {
				t.Errorf("%s as %s: got %s, want %s", text, c.timeType, got, want)
			}
		}
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for want, p := range map[string]Parsing{
		"utc: it contradicts":       {TimeType: Float, Options: Options{UTC: new(true), Localtime: new(true)}},
		"time_format: it is needed": {TimeType: String, Options: Options{UTC: new(true)}},
		"time_type: mixed needs":    {TimeType: Mixed},
	} {
		if err := prepare(&p, new(warnings)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFormatThatCannotMatchIsWarnedOf(t *testing.T) {
	var env warnings
	if err := prepare(&Parsing{TimeType: String, Options: Options{TimeFormat: "%T.%3N"}}, &env); err != nil || len(env.seen) != 1 {
		t.Errorf("got %v and the warnings %q", err, env.seen)
	}
}

func TestFormatting(t *testing.T) {
	for want, f := range map[string]Formatting{
		"1614834367":                {TimeType: Unixtime},
		"1614834367.050000000":      {TimeType: Float},
		"2021-03-04T05:06:07Z":      {TimeType: String, Options: Options{UTC: new(true)}},
		"2021-03-04T05:06:07+00:00": {TimeType: String, Options: Options{Timezone: zone(t, "+00")}},
		"05:06:07.050 UTC":          {TimeType: String, Options: Options{TimeFormat: "%T.%L %Z", Localtime: new(false)}},
		"14:06 +0900 ":              {TimeType: String, Options: Options{TimeFormat: "%R %z %Z", Timezone: zone(t, "Asia/Tokyo")}},
	} {
		if err := f.Prepare(nil); err != nil {
			t.Fatal(err)
		}
		if got := f.TimeFormatter.Value(new(event.Arena), event.Time{Sec: 1614834367, Nsec: 50e6}).String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFallingBackAllocatesNothing(t *testing.T) {
	p := Parsing{TimeType: Mixed, Options: Options{TimeFallbacks: []string{"%iso8601", "unixtime", "%d/%b/%Y"}}}
	if err := prepare(&p, nil); err != nil {
		t.Fatal(err)
	}
	a, v := new(event.Arena), event.String("02/Jan/1970")
	if n := testing.AllocsPerRun(100, func() { _, _ = p.TimeParser.Parse(a, v) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
