package ltsv

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/formatting/formattest"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "ltsv",
		formattest.Case{Record: `{"a":"x\ty\t","n":1,"z":null}`, Want: "a:x y \tn:1\tz:\n"},
		formattest.Case{Params: "delimiter ||\nlabel_delimiter =\nreplacement _", Record: `{"a":"x||y|z","b":2}`, Want: "a=x_y|z||b=2\n"},
		formattest.Case{Record: `{}`, Want: "\n"},
	)
}

func BenchmarkFormat(b *testing.B) { formattest.Benchmark(b, "ltsv", "") }
