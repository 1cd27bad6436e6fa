package hash

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/formatting/formattest"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "hash",
		formattest.Case{Record: `{"a":[1,null],"s":"#{x}"}`, Want: `{"a" => [1, nil], "s" => "\#{x}"}` + "\n"},
		formattest.Case{Params: "add_newline false", Record: `{}`, Want: "{}"},
	)
}

func BenchmarkFormat(b *testing.B) { formattest.Benchmark(b, "hash", "") }
