package stdout

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting/formattest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/json"
	_ "github.com/runnel-log/runnel/plugins/format/singlevalue"
	_ "github.com/runnel-log/runnel/plugins/format/tsv"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "stdout",
		formattest.Case{Params: "time_format %s.%L", Record: `{"n":1}`, Want: "1700000000.012 app.web: {\"n\":1}\n"},
		formattest.Case{Params: "time_format %s\noutput_type tsv\nkeys b,a\nnewline crlf", Record: `{"a":1,"b":2}`, Want: "1700000000 app.web: 2\t1\n"},
		formattest.Case{Params: "time_format %s\noutput_type single_value\nadd_newline false", Record: `{}`, Want: "1700000000 app.web: \n"},
	)
}

func TestBadParametersAreRefusedAtLoad(t *testing.T) {
	for params, want := range map[string]string{"output_type jsn": `"json"`, "output_type tsv": `"keys"`} {
		if _, err := plugintest.Build[plugin.Formatter](plugin.KindFormatter, "@type stdout\n"+params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", params, err, want)
		}
	}
}

func BenchmarkFormat(b *testing.B) { formattest.Benchmark(b, "stdout", "") }
