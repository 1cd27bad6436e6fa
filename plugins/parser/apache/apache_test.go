package apache

import (
	"testing"

	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

func TestCommonAndCombinedLines(t *testing.T) {
	const (
		common = `192.0.2.1 id - [02/Jan/2021:03:04:05 +0000] "GET /a HTTP/1.1" 304 -`
		fields = `2021-01-02T03:04:05Z {"host":"192.0.2.1","user":"-","method":"GET","path":"/a","code":"304","size":"-"`
	)
	parsingtest.Check(t, parsingtest.New(t, "@type apache"), map[string]string{
		common:                 fields + `}`,
		common + ` "-" "curl"`: fields + `,"referer":"-","agent":"curl"}`,
		common + ` "-"`:        "no match",
	})
}
