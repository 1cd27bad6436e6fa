package cri

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
	_ "github.com/runnel-log/runnel/plugins/parser/regexp"
)

const (
	stamp  = "2024-03-05T06:07:08.123456789Z"
	line   = stamp + ` stdout F {"level":"info","msg":"the order was paid","order":81723,"took_ms":12.5}`
	nested = "@type cri\n<parse>\n@type json\n</parse>"
)

func TestLines(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, "@type cri\nkeep_time_key false"), map[string]string{
		stamp + " stderr P  a b": stamp + ` {"stream":"stderr","logtag":"P","message":" a b"}`,
		stamp + " stdout F ":     stamp + ` {"stream":"stdout","logtag":"F","message":""}`,
		stamp + " stdout F":      "no match",
		"":                       "no match",
		"noon stdout F a":        "error: ",
	})
}

func TestInnerParser(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, nested), map[string]string{
		stamp + ` stdout F {"a":1}`: `{"a":1,"stream":"stdout","logtag":"F"}`,
		stamp + ` stdout F plain`:   "no match",
	})
}

func TestCutBlankFindsTheFirstWhiteSpace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := parsingtest.Jumble(random, 12, "abcde", "!", "\x00", "\x1f", "\xa0", "é", "\xff", " ", "\t", "\r")
		before, after, found := cutBlank([]byte(text))
		if i := strings.IndexAny(text, " \t\r"); found != (i >= 0) || found && (string(before) != text[:i] || string(after) != text[i+1:]) {
			t.Fatalf("%q is cut into %q and %q", text, before, after)
		}
	}
}

func TestNoAllocation(t *testing.T) {
	parsingtest.CheckNoAllocation(t, parsingtest.New(t, "@type cri"), line)
	parsingtest.CheckNoAllocation(t, parsingtest.New(t, nested), line)
}

func FuzzParse(f *testing.F) {
	parsingtest.Fuzz(f, []plugin.Parser{parsingtest.New(f, "@type cri\ntime_key stream"), parsingtest.New(f, nested)}, line)
}

func BenchmarkParse(b *testing.B) {
	b.Run("cri", func(b *testing.B) { parsingtest.Benchmark(b, parsingtest.New(b, "@type cri"), line) })
	b.Run("regexp", func(b *testing.B) {
		parsingtest.Benchmark(b, parsingtest.New(b, `@type regexp
			expression /^(?<time>[^ ]+) (?<stream>stdout|stderr) (?<logtag>[^ ]*) (?<message>.*)$/
			keep_time_key true
			time_format %Y-%m-%dT%H:%M:%S.%N%z`), line)
	})
}
