package json

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func build(t testing.TB, params string) plugin.Parser {
	return parsingtest.New(t, "@type json\n"+params)
}

func TestObjectsBecomeRecords(t *testing.T) {
	parsingtest.Check(t, build(t, ""), map[string]string{
		`{"z":1,"a":{"b":[2.50]},"z":3}`:        `{"z":3,"a":{"b":[2.5]}}`,
		"\t{\"time\":1500000001.25}\r\n":        `2017-07-14T02:40:01.25Z {}`,
		`{"time":"1500000002.123456789","k":1}`: `2017-07-14T02:40:02.123456789Z {"k":1}`,
		`{"time":null}`:                         "error: invalid time",
		`{"time":1e300000}`:                     `1970-01-01T00:00:00Z {}`,
		`{"time":99999999999999999999}`:         "error: invalid time",
	})
}

func TestOtherTextDoesNotMatch(t *testing.T) {
	p := build(t, "")
	for _, text := range []string{"", "plain", "123", `"a"`, "[1,2]", `{"cut":"of`, `{} x`, strings.Repeat(`{"a":`, 1000)} {
		parsingtest.Check(t, p, map[string]string{text: "no match"})
	}
}

func TestABadElementOfAnArrayFailsAlone(t *testing.T) {
	parsingtest.Check(t, build(t, ""), map[string]string{
		`[]`: "",
		`[{"n":1},2,{"time":true},{"time":60}]`: `{"n":1}` + "\n" + `failed {"unmatched_line":"2"}` + "\n" +
			`failed {"unmatched_line":"{\"time\":true}"}` + "\n" + `1970-01-01T00:01:00Z {}`,
	})
}

func TestAFormatMakesTimesTextUnlessTheTypeIsStated(t *testing.T) {
	const text = `{"time":"2020-02-29"}`
	parsingtest.Check(t, build(t, "time_format %F\nutc"), map[string]string{text: "2020-02-29T00:00:00Z {}", `{"time":5}`: "error"})
	parsingtest.Check(t, build(t, "time_format %F\ntime_type unixtime"), map[string]string{text: "1970-01-01T00:33:40Z {}"})
}

func TestSplitsAStreamWhereverItIsCut(t *testing.T) {
	p, a := build(t, "").(plugin.SplitParser), new(event.Arena)
	const first = "\n" + `{"a":"}\"","b":[1,{}]}`
	for size := range len(first) {
		if _, err := p.Split(a, []byte(first[:size])); !errors.Is(err, event.ErrTruncated) {
			t.Errorf("%q: got %v", first[:size], err)
		}
	}
	if size, err := p.Split(a, []byte(first+`{"next":`)); size != len(first) || err != nil {
		t.Errorf("got %d, %v", size, err)
	}
}

func TestJumbledTextGivesSoundRecords(t *testing.T) {
	p, random := build(t, "types a:integer"), rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := parsingtest.Jumble(random, 5, `{"a":"1","a":2}`, `{"time":1}`, `[`, `]`, `,`, `1`, ` `)
		parsingtest.CheckSound(t, p, []byte(text))
	}
}

func FuzzParse(f *testing.F) {
	typed := build(f, "types a:integer,b:float,c:array,d:time,e:bool\nnull_empty_string\ntime_type mixed\ntime_format_fallbacks float,%iso8601")
	parsingtest.Fuzz(f, []plugin.Parser{build(f, ""), typed}, line, `[{"a":"1","b":"2.5","c":"x,y","d":"Mar 4","e":1,"time":1.5},2]`)
}

const (
	lineParams = "time_format %Y-%m-%dT%H:%M:%S.%L%z"
	line       = `{"time":"2024-05-06T07:08:09.123+0000","level":"info","msg":"request served","status":200,"took":0.042,"user":{"id":7,"name":"ann"}}`
)

func TestAllocatesNothing(t *testing.T) { parsingtest.CheckNoAllocation(t, build(t, lineParams), line) }

func BenchmarkParse(b *testing.B) { parsingtest.Benchmark(b, build(b, lineParams), line) }
