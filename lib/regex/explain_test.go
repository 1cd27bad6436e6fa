package regex_test

import (
	"fmt"
	"testing"

	"github.com/runnel-log/runnel/lib/regex"
)

func TestExplain(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{`^(?<a>\w+) (?<b>\d+)$`, "id x1", `id |x1 at \d+ after [a=id]`},
		{`^(?<a>\w+) (?<b>\d+)$`, "id 1x", `id 1|x at $ after [a=id b=1]`},
		{`^(?<a>\w+) (?<b>\d+)$`, "id", `id| at   after [a=id]`},
		{`^\d+`, "", `| at \d+ after []`},
		{`^(?:GET|POST) /`, "POSE /", `POS|E / at T after []`},
		{`^(?<a>\w+)(?: \[(?<b>\d+)\])?$`, "x [12)", `x [12|) at \] after [a=x b=12]`},
		{`^(?:\w+=\d+;)+$`, "a=1;b=2;c=x;", `a=1;b=2;c=|x; at \d+ after []`},
		{`took (?<ms>\d+)ms`, "it took 12s", `it took 12|s at m after [ms=12]`},
		{`^(?<q>["'])é+\k<q>`, `"éé'`, `"éé|' at \k<q> after [q="]`},
		{`^(?<a>.*?)(?<!x) (?=\d)`, "a b", `a |b at (?=\d) after [a=a]`},
		{`(?<p>\((?:\w|\g<p>)*\))`, "(a(b", `(a|(b at \) after []`},
	} {
		m, ok := regex.NewExplainer(regex.MustCompile(c.pattern, 0)).Explain([]byte(c.text))
		var groups []string
		for _, g := range m.Groups {
			groups = append(groups, g.Name+"="+c.text[g.Start:g.End])
		}
		if got := fmt.Sprintf("%s|%s at %s after %v", c.text[:m.At], c.text[m.At:], m.Pattern[m.Start:m.End], groups); !ok || got != c.want {
			t.Errorf("/%s/ on %q: got %s, want %s", c.pattern, c.text, got, c.want)
		}
	}
}

func FuzzExplain(f *testing.F) {
	f.Add(`^(?<a>\w+)(?: \[(?<b>\d+|x{2,3})\])*+\g<a>(?(<b>)y|z)$`, "x [12)")
	f.Add(`(a)|\1(?i:b\R)\K\X`, "ab\r\n")
	f.Add(`a`, "a")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		re, err := regex.Compile(pattern, 0)
		if err != nil || len(pattern) > 100 {
			return
		}
		found, err := re.Match([]byte(text))
		m, ok := regex.NewExplainer(re).Explain([]byte(text))
		if ok != (!found && err == nil) || m.At < 0 || m.At > len(text) || m.Start > m.End || m.End > len(m.Pattern) {
			t.Errorf("/%s/ on %q: found %v, but explained as %+v", pattern, text, found, m)
		}
	})
}
