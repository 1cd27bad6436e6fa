package outfile

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/formatting/formattest"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "out_file",
		formattest.Case{Params: "utc true", Record: `{"n":1}`, Want: "2023-11-14T22:13:20Z\tapp.web\t{\"n\":1}\n"},
		formattest.Case{Params: "timezone +09:00\ntime_format %H:%M:%S.%L\ndelimiter comma\noutput_tag false", Record: `{}`, Want: "07:13:20.012,{}\n"},
		formattest.Case{Params: "output_time false\ndelimiter SPACE\nnewline crlf", Record: `{}`, Want: "app.web {}\r\n"},
	)
}

func BenchmarkFormat(b *testing.B) { formattest.Benchmark(b, "out_file", "") }
