package nginx

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

const (
	start  = `192.0.2.1 - ann [02/Jan/2021:03:04:05 +0100] `
	fields = `2021-01-02T02:04:05Z {"remote":"192.0.2.1","host":"-","user":"ann",`
	line   = start + `"GET /cart?id=7 HTTP/1.1" 200 512 "https://shop.example/" "curl/8.5.0"`
)

func TestAccessLines(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, "@type nginx"), map[string]string{
		line:                                fields + `"method":"GET","path":"/cart?id=7","code":"200","size":"512","referer":"https://shop.example/","agent":"curl/8.5.0"}`,
		start + `"GET /a b HTTP/1.0" 400 0`: fields + `"method":"GET","path":"/a b","code":"400","size":"0"}`,
		start + `"GET /" 400 0 "-" "" "192.0.2.9"`: fields + `"method":"GET","path":"/","code":"400","size":"0","referer":"-","agent":"","http_x_forwarded_for":"192.0.2.9"}`,
		start + `"GET / HTTP/1.1" 200`:             "no match",
		`a - b [never] "GET / HTTP/1.1" 200 12`:    "error",
	})
}

func TestThePatternCanBeReplaced(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, "@type nginx\nexpression /^(?<remote>\\S+).*\\[(?<time>.*)\\]/"), map[string]string{
		line: `2021-01-02T02:04:05Z {"remote":"192.0.2.1"}`,
	})
}

func TestParsingAllocatesNothing(t *testing.T) {
	parsingtest.CheckNoAllocation(t, parsingtest.New(t, "@type nginx"), line)
}

func BenchmarkParse(b *testing.B) { parsingtest.Benchmark(b, parsingtest.New(b, "@type nginx"), line) }
