package tsv

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func build(t testing.TB, params string) plugin.Parser {
	return parsingtest.New(t, "@type tsv\nkeys a,b,c\n"+params)
}

func TestSplitsIntoTheKeys(t *testing.T) {
	parsingtest.Check(t, build(t, ""), map[string]string{
		"1\t\t\"q\"": `{"a":"1","b":"","c":"\"q\""}`,
		"1\t2\t3\t4": `{"a":"1","b":"2","c":"3\t4"}`,
		"1\t":        `{"a":"1","b":"","c":null}`,
	})
	parsingtest.Check(t, build(t, "delimiter ||"), map[string]string{"1||x|y": `{"a":"1","b":"x|y","c":null}`})
	parsingtest.Check(t, build(t, `delimiter " "`), map[string]string{"  1 \t2   3  4": `{"a":"1","b":"2","c":"3  4"}`})
}

func TestABlankLineGivesNoEvent(t *testing.T) {
	parsingtest.Check(t, build(t, ""), map[string]string{"": "", "\r\n": ""})
}

func TestJoinedColumnsComeBack(t *testing.T) {
	p, random := build(t, ""), rand.New(rand.NewPCG(1, 2))
	column := func() string { return parsingtest.Jumble(random, 4, "x", " ", `"`, ",", "é") }
	for range 2000 {
		a, b, c := column(), column(), column()
		parsingtest.Check(t, p, map[string]string{a + "\t" + b + "\t" + c: fmt.Sprintf(`{"a":%q,"b":%q,"c":%q}`, a, b, c)})
	}
}

func FuzzParse(f *testing.F) {
	parsingtest.Fuzz(f, []plugin.Parser{build(f, "time_key a"), build(f, `delimiter " "`), build(f, `delimiter ""`)}, "Mar 4\t2\t3")
}

const line = "192.0.2.1\t200\tGET /index.html"

func TestAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, build(t, "types b:integer"), line)
}

func BenchmarkParse(b *testing.B) { parsingtest.Benchmark(b, build(b, ""), line) }
