package ruby

import (
	"os"
	"strings"
	"testing"
	"time"
)

// The file holds expressions, each followed by what Ruby 3.4 made of it. The tests tagged servers check that, and with -record rewrite it.
const (
	expressionsFile = "testdata/expressions.txt"
	resultMark      = "  => "
)

func TestMain(m *testing.M) {
	time.Local, _ = time.LoadLocation(sampleZone)
	m.Run()
}

// recorded returns the expressions, and the result of each.
func recorded(t testing.TB) (expressions []string, results map[string]string) {
	content, err := os.ReadFile(expressionsFile)
	if err != nil {
		t.Fatal(err)
	}
	results = map[string]string{}
	for line := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n") {
		if result, ok := strings.CutPrefix(line, resultMark); ok {
			results[expressions[len(expressions)-1]] = result
		} else if !strings.HasPrefix(line, "# ") {
			expressions = append(expressions, line)
		}
	}
	return expressions, results
}

func TestExpressionsGiveWhatRubyGave(t *testing.T) {
	expressions, want := recorded(t)
	for _, src := range expressions {
		if got, err := inspect(t, src); got != want[src] {
			t.Errorf("%s\n got %s\nwant %s\n%v", src, got, want[src], err)
		}
	}
}

// Ruby 3.4 cannot record these: Yajl is a gem, and URI lost its own escapes in Ruby 3.
func TestSpellingsFromTdAgent(t *testing.T) {
	const src = `[URI.decode("a%20b+c"), URI.escape("a b/é"), Yajl::Encoder.encode(Yajl::Parser.parse("[1, null]"))]`
	if got, err := inspect(t, src); got != `["a b+c", "a%20b/%C3%A9", "[1,null]"]` {
		t.Error(got, err)
	}
}
