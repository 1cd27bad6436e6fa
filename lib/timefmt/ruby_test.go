//go:build servers

package timefmt

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const rubyCases = 20000

// The present and the zone that both sides are given.
const (
	rubyNow  = 1624280400
	rubyZone = "America/New_York"
)

// askRuby evaluates an expression of a and b for each pair. An exception gives "error".
func askRuby(t *testing.T, expression string, pairs [][2]string) []string {
	t.Helper()
	input, err := json.Marshal(pairs)
	if err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf(`now = Time.at(%d)
		def show(t) = "#{t.to_i}.#{t.nsec} #{t.utc_offset}"
		puts JSON.generate(JSON.parse(STDIN.read).map { |a, b| (%s) rescue "error" })`, rubyNow, expression)
	ruby := exec.Command("ruby", "-EUTF-8", "-rjson", "-rtime", "-e", script)
	ruby.Env, ruby.Stdin, ruby.Stderr = append(os.Environ(), "TZ="+rubyZone), bytes.NewReader(input), os.Stderr
	output, err := ruby.Output()
	var answers []string
	if err == nil {
		err = json.Unmarshal(output, &answers)
	}
	if err != nil {
		t.Fatal(err)
	}
	return answers
}

func compare(t *testing.T, pairs [][2]string, want []string, allowed int, got func(a, b string) string) {
	t.Helper()
	var wrong []string
	for i, pair := range pairs {
		if answer := got(pair[0], pair[1]); answer != want[i] {
			wrong = append(wrong, fmt.Sprintf("%q: got %q, Ruby has %q", pair, answer, want[i]))
		}
	}
	if len(wrong) > allowed {
		t.Errorf("%d of %d differ:\n%s", len(wrong), len(pairs), strings.Join(wrong[:min(len(wrong), 25)], "\n"))
	}
}

// compareParsing compares generated texts, of which the given number may differ, and then damaged ones. Those may
// meet quirks of Ruby's that are not followed: if an offset is given, it takes 34:75 as a clock and 50 as
// a day, and misplaces some days at a month's end. It also counts early weeks by the Julian calendar.
func compareParsing(t *testing.T, expression string, allowed int, newParser func(format string) *Parser, generate func(g generator) (format, text string)) {
	g := newGenerator(2)
	var sound, damaged [][2]string
	for range rubyCases {
		format, text := generate(g)
		sound, damaged = append(sound, [2]string{format, text}), append(damaged, [2]string{format, g.damage(text)})
	}
	zone := zoneNamed(t, rubyZone)
	parse := func(format, text string) string { return parseLikeRuby(newParser(format), zone, text) }
	compare(t, sound, askRuby(t, expression, sound), allowed, parse)
	compare(t, damaged, askRuby(t, expression, damaged), rubyCases/100, parse)
}

func parseLikeRuby(p *Parser, zone *time.Location, text string) string {
	p.rules.location, p.rules.nearYear = zone, false
	p.rules.now = func() time.Time { return time.Unix(rubyNow, 0) }
	parsed, err := p.ParseTime([]byte(text))
	if err != nil {
		return "error"
	}
	_, offset := parsed.Zone()
	return fmt.Sprintf("%d.%d %d", parsed.Unix(), parsed.Nanosecond(), offset)
}

func TestLayoutAgreesWithRuby(t *testing.T) {
	g := newGenerator(1)
	var pairs [][2]string
	times := map[string]time.Time{}
	for range rubyCases {
		at := g.time()
		if g.IntN(20) == 0 {
			at = at.AddDate(g.IntN(12000)-3000, 0, 0)
		}
		_, offset := at.Zone()
		spelled := fmt.Sprintf("%d %d %d", at.Unix(), at.Nanosecond(), offset)
		if at.Location() == time.UTC {
			spelled = strings.TrimSuffix(spelled, " 0")
		}
		times[spelled] = at
		pairs = append(pairs, [2]string{g.layout() + "|", spelled})
	}
	want := askRuby(t, `s, n, o = b.split.map(&:to_i); Time.at(s, n, :nsec, in: o || "UTC").strftime(a)`, pairs)
	compare(t, pairs, want, 0, func(format, at string) string { return string(NewLayout(format).Append(nil, times[at])) })
}

func newLocalParser(format string) *Parser { return NewParser(format, nil) }

func TestStrptimeAgreesWithRuby(t *testing.T) {
	compareParsing(t, `show Time.strptime(b, a, now)`, 0, NewStrptime, func(g generator) (format, text string) {
		format = g.pattern()
		return format, g.write(strings.ReplaceAll(format, "%Z", g.pick("%z", "EDT", "UTC", "JST")))
	})
}

func TestISO8601AgreesWithRuby(t *testing.T) {
	compareParsing(t, `show Time.iso8601(b)`, 0, newLocalParser, func(g generator) (format, text string) {
		return ISO8601Format, g.write("%FT%T" + g.pick("", ".%L", ".%12N") + g.pick("", "Z", "%z", "%:z", "-03 "))
	})
}

func TestGuessingAgreesWithRuby(t *testing.T) {
	const misread = rubyCases / 1000 // such as 12/11/50, in which Ruby finds a 50th day
	compareParsing(t, `show Time.parse(b, now)`, misread, newLocalParser, func(g generator) (format, text string) { return "", g.stamp() })
}
