package tsv

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/formatting/formattest"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "tsv",
		formattest.Case{Params: "keys b,none,a", Record: `{"a":"x","b":2.5}`, Want: "2.5\t\tx\n"},
		formattest.Case{Params: "keys a,b\ndelimiter ::\nnewline crlf", Record: `{"a":null,"b":true}`, Want: "::true\r\n"},
	)
}

func BenchmarkFormat(b *testing.B) {
	formattest.Benchmark(b, "tsv", "keys remote,method,path,code,size,message")
}
