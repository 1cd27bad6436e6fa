package json

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/formatting/formattest"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "json",
		formattest.Case{Record: `{"a":[1,null],"s":"é\n"}`, Want: `{"a":[1,null],"s":"é\n"}` + "\n"},
		formattest.Case{Params: "newline crlf", Record: `{}`, Want: "{}\r\n"},
		formattest.Case{Params: "add_newline false\nutc true", Record: `{}`, Want: "{}"},
	)
}

func BenchmarkFormat(b *testing.B) { formattest.Benchmark(b, "json", "") }
