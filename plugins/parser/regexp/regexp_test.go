package regexp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func build(t testing.TB, params string) plugin.Parser {
	return parsingtest.New(t, "@type regexp\n"+params)
}

func TestNamedGroupsThatTakePartBecomeFields(t *testing.T) {
	parsingtest.Check(t, build(t, `expression /^(GET|PUT) (?<path>[^?]+)(\?(?<query>.*))?$/`), map[string]string{
		"GET /a?b": `{"path":"/a","query":"b"}`,
		"GET /a?":  `{"path":"/a","query":""}`,
		"PUT /a":   `{"path":"/a"}`,
		"POST /a":  "no match",
		"":         "no match",
	})
}

func TestARepeatedNameKeepsItsFirstPlaceAndItsLastValue(t *testing.T) {
	parsingtest.Check(t, build(t, `expression /^(?<a>1)?(?<a>2)?(?<b>3)?(?<c>4)?(?<b>5)?(?<a>6)?$/`), map[string]string{
		"123456": `{"a":"6","b":"5","c":"4"}`,
		"134":    `{"a":"1","b":"3","c":"4"}`,
		"2":      `{"a":"2"}`,
		"46":     `{"a":"6","c":"4"}`,
		"":       `{}`,
	})
}

func TestTheTimeGroupGivesTheTime(t *testing.T) {
	const params = "expression /^(?:(?<time>\\S+) )?(?<n>\\d+)$/\ntime_format %FT%T%z\ntypes n:integer\n"
	parsingtest.Check(t, build(t, params), map[string]string{
		"2021-01-02T03:04:05+0100 7": `2021-01-02T02:04:05Z {"n":7}`,
		"7":                          `{"n":7}`,
		"soon 7":                     "error",
	})
	parsingtest.Check(t, build(t, params+"keep_time_key true"), map[string]string{
		"2021-01-02T03:04:05Z 7": `2021-01-02T03:04:05Z {"time":"2021-01-02T03:04:05Z","n":7}`,
	})
}

func TestTheOldFlagsReplaceThoseOfThePattern(t *testing.T) {
	parsingtest.Check(t, build(t, "expression /a(?<rest>.*)/m\nignorecase true"), map[string]string{"Ab\nc": `{"rest":"b"}`})
	parsingtest.Check(t, build(t, "expression /a(?<rest>.*)/i\nmultiline true"), map[string]string{"Ab\nc": "no match", "ab\nc": `{"rest":"b\nc"}`})
}

func TestRefusals(t *testing.T) {
	for params, want := range map[string]string{
		"":                       `needs the parameter "expression"`,
		"expression /(a)/":       "needs a named group",
		"expression /(?<a>b) (/": "never closed, at character 9",
	} {
		if _, err := plugintest.Build[plugin.Parser](plugin.KindParser, "@type regexp\n"+params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", params, err, want)
		}
	}
}

func TestALongLineThatAlmostMatchesIsJustUnmatched(t *testing.T) {
	p := build(t, `expression /^(?<a>.*) (?<b>.*) (?<c>.*) (?<d>.*) (?<code>\d+)$/`)
	if got := parsingtest.Show(p, strings.Repeat("word ", 20_000)); got != "no match" {
		t.Errorf("got %.80s", got)
	}
}

func TestALineThatSpendsTheBudgetSaysSo(t *testing.T) {
	parsingtest.Check(t, build(t, `expression /^(?<a>a+)+\k<a>$/`), map[string]string{
		strings.Repeat("a", 100) + "!": "error: the regular expression takes too many steps",
		"aa":                           `{"a":"a"}`,
	})
}

const (
	application = `expression /^(?<time>\S+ \S+)\s+(?<pid>\d+)\s+(?<level>[A-Z]+)\s+\[(?<request>[^\]]*)\]\s+(?<message>.*)$/
		time_format %Y-%m-%d %H:%M:%S.%L
		types pid:integer`
	line = "2021-01-02 03:04:05.678 4321 INFO [7f3a9c] the cart was saved for a returning customer"
)

func TestParsingAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, build(t, application), line)

	var manyGroups strings.Builder
	for i := range 80 {
		fmt.Fprintf(&manyGroups, "(?<g%d>.)", i%70)
	}
	parsingtest.CheckNoAllocation(t, build(t, "expression /"+manyGroups.String()+"/"), line)
}

func BenchmarkParse(b *testing.B) {
	parsingtest.Benchmark(b, build(b, application), line)
	parsingtest.Benchmark(b, build(b, application), line+strings.Repeat(" and more", 1000))
}

func TestATypeBetweenSlashesIsThePattern(t *testing.T) {
	t.Setenv("PARSER", `/^(?<time>\S+) (?<stream>std\w+) (?<log>.*)$/`)
	parsingtest.Check(t, parsingtest.New(t, "@type \"#{ENV['PARSER']}\"\ntime_format %FT%T%z"), map[string]string{
		"2021-01-02T03:04:05Z stdout up": `2021-01-02T03:04:05Z {"stream":"stdout","log":"up"}`,
	})
}
