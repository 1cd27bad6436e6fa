package ltsv

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func build(t testing.TB, params string) plugin.Parser {
	return parsingtest.New(t, "@type ltsv\n"+params)
}

func TestSplitsIntoLabelledValues(t *testing.T) {
	parsingtest.Check(t, build(t, "time_type unixtime"), map[string]string{
		"url:http://a:80\ttime:60\tua:": `1970-01-01T00:01:00Z {"url":"http://a:80","ua":""}`,
		"k:1\t\tno label\tj:2\tk:3\t":   `{"k":"3","j":"2"}`,
	})
	parsingtest.Check(t, build(t, "delimiter |\nlabel_delimiter =>"), map[string]string{"a=>b=>c| d => e": `{"a":"b=>c"," d ":" e"}`})
}

func TestSplitsByAPatternAsRubyDoes(t *testing.T) {
	parsingtest.Check(t, build(t, `delimiter_pattern /\s+/`), map[string]string{" a:1 \t b:2 ": `{"a":"1","b":"2"}`})
	parsingtest.Check(t, build(t, `delimiter_pattern /(?=k\d)/`), map[string]string{"k1:x k2:y": `{"k1":"x ","k2":"y"}`})
	parsingtest.Check(t, build(t, `delimiter_pattern /<(\w:\w)>/`), map[string]string{"a:1<b:2>c:3": `{"a":"1","b":"2","c":"3"}`})
}

func TestABlankLineGivesNoEvent(t *testing.T) {
	parsingtest.Check(t, build(t, ""), map[string]string{"": "", "\r\n": ""})
}

func TestJoinedPairsComeBackHoweverMany(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, p := range []plugin.Parser{build(t, ""), build(t, `delimiter_pattern /\t/`)} {
		for _, count := range []int{1, 2, 16, 17, 300, 50000} {
			var pairs, fields []string
			for i := range count {
				value := parsingtest.Jumble(random, 4, "x", " ", ":", "é")
				pairs, fields = append(pairs, fmt.Sprint("k", i, ":", value)), append(fields, fmt.Sprintf(`"k%d":%q`, i, value))
			}
			parsingtest.Check(t, p, map[string]string{strings.Join(pairs, "\t"): "{" + strings.Join(fields, ",") + "}"})
		}
	}
}

func FuzzParse(f *testing.F) {
	parsingtest.Fuzz(f, []plugin.Parser{
		build(f, "types a:array:"), build(f, `delimiter_pattern /(x:)?,*/`), build(f, "delimiter ''\nlabel_delimiter ' '"),
	}, line, "a:1,,x:,b:2")
}

const line = "time:2024-05-06T07:08:09Z\thost:192.0.2.4\treq:GET /index.html HTTP/1.1\tstatus:200\tsize:512\treqtime:0.030"

func TestAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, build(t, "types size:integer,reqtime:float,req:array:/,host:bool"), line)
	parsingtest.CheckNoAllocation(t, build(t, `delimiter_pattern /\t+/`), line)
}

func BenchmarkParse(b *testing.B) {
	parsingtest.Benchmark(b, build(b, ""), line)
	parsingtest.Benchmark(b, build(b, "types size:integer,reqtime:float"), line)
}
