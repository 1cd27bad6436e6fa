package msgpack

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/formatting/formattest"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "msgpack",
		formattest.Case{Record: `{"a":[1,null],"n":10}`, Want: "\x82\xa1a\x92\x01\xc0\xa1n\x0a"},
	)
}

func BenchmarkFormat(b *testing.B) { formattest.Benchmark(b, "msgpack", "") }
