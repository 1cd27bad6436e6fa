package csv

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func build(t testing.TB, params string) plugin.Parser {
	return parsingtest.New(t, "@type csv\nkeys a,b,c\n"+params)
}

func TestNormalEngine(t *testing.T) {
	parsingtest.Check(t, build(t, ""), map[string]string{
		`"x,y","said ""no""", z`: `{"a":"x,y","b":"said \"no\"","c":" z"}`,
		`,"",`:                   `{"a":null,"b":"","c":null}`,
		"short\r\n":              `{"a":"short","b":null,"c":null}`,
		"1,2,3,4":                `{"a":"1","b":"2","c":"3"}`,
		"\"two\nlines\",2":       `{"a":"two\nlines","b":"2","c":null}`,
		`1,"open`:                "error: invalid CSV: the quote at byte 3 is not closed",
		`1,mid"dle`:              "error: invalid CSV at byte 6",
		`"closed"after`:          "error: invalid CSV at byte 9",
		"":                       "no match",
		"\r\n":                   "",
	})
	parsingtest.Check(t, build(t, "delimiter ||"), map[string]string{`x|y||"||"||`: `{"a":"x|y","b":"||","c":null}`})
}

func TestFastEngine(t *testing.T) {
	parsingtest.Check(t, build(t, "parser_engine fast"), map[string]string{
		`"x,y",,"q""r"`: `{"a":"x,y","b":null,"c":"q\"r"}`,
		"mid\"dle\r\n":  `{"a":"mid\"dle"}`,
		"1,2,3,4,5":     `{"a":"1","b":"2","c":"3","":"5"}`,
		"":              "",
	})
}

func TestReadsWhatAnotherLibraryWrites(t *testing.T) {
	p, random := build(t, ""), rand.New(rand.NewPCG(1, 2))
	column := func() string { return parsingtest.Jumble(random, 4, "x", " ", `"`, ",", "\n", "é") + "." }
	for range 2000 {
		var text strings.Builder
		a, b, c := column(), column(), column()
		if err := csv.NewWriter(&text).WriteAll([][]string{{a, b, c}}); err != nil {
			t.Fatal(err)
		}
		parsingtest.Check(t, p, map[string]string{text.String(): fmt.Sprintf(`{"a":%q,"b":%q,"c":%q}`, a, b, c)})
	}
}

func FuzzParse(f *testing.F) {
	parsingtest.Fuzz(f, []plugin.Parser{
		build(f, ""), build(f, "delimiter ||"), build(f, `delimiter '"'`), build(f, "parser_engine fast"), build(f, "parser_engine fast\ndelimiter ' '"),
	}, line)
}

const line = `192.0.2.1,"GET /a,b HTTP/1.1","said ""no"""`

func TestAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, build(t, ""), line)
	parsingtest.CheckNoAllocation(t, build(t, "parser_engine fast"), line)
}

func BenchmarkParse(b *testing.B) { parsingtest.Benchmark(b, build(b, ""), line) }
