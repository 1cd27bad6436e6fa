package multiline

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func build(t testing.TB, params string) plugin.MultilineParser {
	return plugintest.MustBuild[plugin.MultilineParser](t, plugin.KindParser, "@type multiline\n"+params)
}

const trace = `format_firstline /^\d{10} /
	format1 /^(?<time>\d+) (?<message>/
	format2 /.*)/
	time_type unixtime`

func TestPiecesAreJoinedAndADotSpansLines(t *testing.T) {
	parsingtest.Check(t, build(t, trace), map[string]string{
		"1609556645 failed\n\tat a\r\n\tat b": `2021-01-02T03:04:05Z {"message":"failed\n\tat a\r\n\tat b"}`,
		"\tat a":                              "no match",
	})
}

func TestFirstLines(t *testing.T) {
	p := build(t, trace)
	if !p.HasFirstLine() || !p.IsFirstLine([]byte("1609556645 failed\n")) || p.IsFirstLine([]byte("\tat 1609556645 \n")) {
		t.Error("format_firstline does not tell the lines apart")
	}
	if build(t, "format1 /(?<all>.*)/").HasFirstLine() {
		t.Error("there is a first line without format_firstline")
	}
}

func TestEachMatchIsAnEventAndTheRestIsKept(t *testing.T) {
	const params = "format1 /^(?<time>\\w+):(?<n>\\d)/\ntime_type unixtime\n"
	const first, second = `1970-01-01T00:00:01Z {"n":"1"}` + "\n", `1970-01-01T00:00:02Z {"n":"2"}`
	parsingtest.Check(t, build(t, params), map[string]string{
		"1:1\n2:2\n": first + second,
		"1:1\nrest":  first + `failed {"unmatched_line":"rest"}`,
	})
	parsingtest.Check(t, build(t, params+"unmatched_lines true"), map[string]string{
		"1:1\nrest": first + `{"unmatched_line":"rest"}`,
		"rest":      `{"unmatched_line":"rest"}`,
	})
}

func TestAnEmptyMatchDoesNotRepeat(t *testing.T) {
	parsingtest.Check(t, build(t, `format1 /(?<n>\d*)/`), map[string]string{"x": `{"n":""}` + "\n" + `failed {"unmatched_line":"x"}`})
}

func TestRefusalsPointAtThePiece(t *testing.T) {
	for params, want := range map[string]string{
		"":                                 "format1: is missing",
		"format1 /(?<a>a)/\nformat3 /b/":   "format2: is missing",
		"format1 /(?<a>a)/\nformat21 /b/":  "numbered from 1 to 20",
		"format1 (?<a>a)":                  "between slashes",
		"format1 /a/":                      "needs a named group",
		"format1 /(?<a>a)/\nformat2 /b[c/": "format2: this class is never closed, at character 2",
		"format1 /(?<a>a)/\nformat_firstline /^a/i": "format_firstline: /^a/i must be",
	} {
		if _, err := plugintest.Build[plugin.Parser](plugin.KindParser, "@type multiline\n"+params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", params, err, want)
		}
	}
}

func TestParsingAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, build(t, trace), "1609556645 failed"+strings.Repeat("\n\tat a", 500))
}

func FuzzParse(f *testing.F) {
	parsingtest.Fuzz(f, []plugin.Parser{build(f, trace), build(f, `format1 /(?<a>\d*)(?:,(?<a>\w+))?/`)}, "1609556645 a\n b", "1,a\n2\n\nx")
}
