package singlevalue

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/formatting/formattest"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "single_value",
		formattest.Case{Record: `{"message":"hi"}`, Want: "hi\n"},
		formattest.Case{Record: `{"n":1}`, Want: "\n"},
		formattest.Case{Params: "message_key n\nadd_newline false", Record: `{"n":[1.0]}`, Want: "[1.0]"},
	)
}

func BenchmarkFormat(b *testing.B) { formattest.Benchmark(b, "single_value", "") }
