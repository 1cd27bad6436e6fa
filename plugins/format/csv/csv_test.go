package csv

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting/formattest"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func TestFormat(t *testing.T) {
	formattest.Run(t, "csv",
		formattest.Case{Params: "fields a,,none,$.n.m[1]", Record: `{"a":"say \"hi\"","n":{"m":[1,2]}}`, Want: `"say ""hi""","","2"` + "\n"},
		formattest.Case{Params: "fields a,b,c,d\nforce_quotes false", Record: `{"a":"","b":null,"c":"x,y","d":"cr\r"}`, Want: "\"\",,\"x,y\",\"cr\r\"\n"},
		formattest.Case{Params: "fields a,b\nforce_quotes false\ndelimiter §\nadd_newline false", Record: `{"a":"©,","b":"©§"}`, Want: `©,§"©§"`},
		formattest.Case{Params: "fields a,b\nforce_quotes false\ndelimiter TAB", Record: `{"a":1,"b":2}`, Want: "1\t2\n"},
	)
}

func TestBadParametersAreRefusedAtLoad(t *testing.T) {
	for params, want := range map[string]string{"fields ,": "at least one", "fields $.a[": "brackets"} {
		if _, err := plugintest.Build[plugin.Formatter](plugin.KindFormatter, "@type csv\n"+params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", params, err, want)
		}
	}
}

func BenchmarkFormat(b *testing.B) {
	formattest.Benchmark(b, "csv", "fields remote,method,path,code,size,message")
}
