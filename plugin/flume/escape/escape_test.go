package escape

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
)

const moment = 1709994547089 // Saturday 9 March 2024, 14:29:07.089 UTC

var dc = []byte("east")

func lookup(name string) []byte {
	if name == "data-center.1" {
		return dc
	}
	return nil
}

func TestEscapes(t *testing.T) {
	utc := Clock{Zone: time.UTC}
	india, _ := Zone("GMT+5:30")
	for _, c := range []struct {
		text  string
		clock Clock
		want  string
	}{
		{"%Y %y %m %n %d %e %j %D", utc, "2024 24 03 3 09 9 069 03/09/24"},
		{"%H %k %I %l %M %S %p %z", utc, "14 14 02 2 29 07 PM +0000"},
		{"%a %A %b %B %c", utc, "Sat Saturday Mar March Sat Mar 9 14:29:07 2024"},
		{"%s %t", Clock{time.UTC, time.Second, 5}, "1709994545 1709994547089"},
		{"%H-%M-%S", Clock{time.UTC, time.Minute, 10}, "14-20-00"},
		{"%H-%M", Clock{time.UTC, time.Minute, 7}, "14-28"},
		{"%H-%M %z", Clock{india, time.Hour, 5}, "15-00 +0530"},
		{"%{data-center.1}/%{absent}/x", utc, "east//x"},
		{"a%Fb%1c%_d 100%% %-d %{} %{a b} %[ %", utc, "abcd 100% %-d %{} %{a b} %[ %"},
		{"%[LocalHost]", utc, HostName()},
	} {
		template, err := Compile(c.text, c.clock)
		if err != nil {
			t.Fatal(err)
		}
		got := template.Append(nil, moment, lookup)
		if string(got) != c.want {
			t.Errorf("%s gives %q, want %q", c.text, got, c.want)
		}
		if n := testing.AllocsPerRun(10, func() { got = template.Append(got[:0], moment, lookup) }); n != 0 {
			t.Errorf("%s allocates %v times", c.text, n)
		}
	}
}

func TestUnknownHostEscapeIsRefused(t *testing.T) {
	if _, err := Compile("%[hostname]", Clock{}); err == nil || !strings.Contains(err.Error(), "%[FQDN]") {
		t.Errorf("got %v", err)
	}
}

func TestZones(t *testing.T) {
	for id, want := range map[string]string{"GMT+8": "+0800", "GMT-0330": "-0330", "CTT": "+0800", "Asia/Tokyo": "+0900", "UTC+8": "", "Local": ""} {
		zone, known := Zone(id)
		if got := time.UnixMilli(moment).In(zone).Format("-0700"); known != (want != "") || known && got != want {
			t.Errorf("%s is %s (known: %v), want %q", id, got, known, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add("/a/%{b}/%Y%%%[IP%")
	f.Fuzz(func(t *testing.T, text string) {
		template, err := Compile(text, Clock{})
		if err != nil {
			return
		}
		if got := template.Append(nil, moment, lookup); !strings.Contains(text, "%") && string(got) != text {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func TestTheCacheChangesNothing(t *testing.T) {
	template, _ := Compile("/%{a}/%Y%m%d-%H%M%S/%t.%s%{a}", Clock{Zone: time.UTC})
	arena, random := new(event.Arena), rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		millis := random.Int64N(5000) - 2500
		if got, want := template.AppendIn(arena, nil, millis, lookup), template.Append(nil, millis, lookup); string(got) != string(want) {
			t.Fatalf("at %d: got %s, want %s", millis, got, want)
		}
	}
}
