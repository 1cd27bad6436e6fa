package klog

import (
	"strings"
	"testing"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
)

const line = "W0514 08:09:11.000001    1822 volume/mount.go:77] path [/data] is busy"

func TestBothParsersKeepTheirTimeFormat(t *testing.T) {
	const want = `-05-14T08:09:11.000001Z {"severity":"W","pid":1822,"source":"volume/mount.go:77","message":"path [/data] is busy\n\tstill"}`
	for _, name := range []string{"kubernetes", "multiline_kubernetes"} {
		p := parsingtest.New(t, "@type "+name+"\nutc\ntypes pid:integer\ntime_format %Y")
		if got := parsingtest.Show(p, line+"\n\tstill"); !strings.HasSuffix(got, want) {
			t.Errorf("%s gives %s", name, got)
		}
		parsingtest.Check(t, p, map[string]string{"Flag --v has been deprecated": "no match"})
		parsingtest.CheckNoAllocation(t, p, line)
	}
}

func TestFirstLines(t *testing.T) {
	p := parsingtest.New(t, "@type multiline_kubernetes").(plugin.MultilineParser)
	if !p.HasFirstLine() || !p.IsFirstLine([]byte(line)) || p.IsFirstLine([]byte("Trace[41]: END")) {
		t.Error("records are not told apart by klog's header")
	}
}

func TestUnmatchedLines(t *testing.T) {
	parsingtest.Check(t, parsingtest.New(t, "@type multiline_kubernetes\nunmatched_lines true"), map[string]string{"stray": `{"unmatched_line":"stray"}`})
}
