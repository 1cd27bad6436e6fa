package apache2

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

const (
	line = `192.0.2.1 - ann [02/Jan/2021:03:04:05 +0100] "GET /a\"b HTTP/1.1" 200 512 "/start" "say \"hi\""`
	bare = `- - - [02/Jan/2021:03:04:05 +0000] "-" 000 -`
	null = `2021-01-02T03:04:05Z {"host":null,"user":null,"method":"-","path":null,"code":null,"size":null,"referer":null,"agent":null`
)

func TestNumbersAreIntegersAndDashesAreNull(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, "@type apache2"), map[string]string{
		line: `2021-01-02T02:04:05Z {"host":"192.0.2.1","user":"ann","method":"GET","path":"/a\\\"b","code":200,"size":512,` +
			`"referer":"/start","agent":"say \\\"hi\\\""}`,
		bare:                     null + "}",
		bare + ` "-" "-"`:        null + "}",
		`- - - [noon] "-" 200 1`: "error",
		"192.0.2.1":              "no match",
	})
}

func TestAKeptTimeComesLast(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, "@type apache2\nkeep_time_key true\ntime_format %s"), map[string]string{
		bare: null + `,"time":"02/Jan/2021:03:04:05 +0000"}`,
	})
}

func TestParsingAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, parsingtest.New(t, "@type apache2"), line)
}

func BenchmarkParse(b *testing.B) {
	parsingtest.Benchmark(b, parsingtest.New(b, "@type apache2"), line)
}
