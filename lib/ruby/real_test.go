//go:build servers

package ruby

import (
	"flag"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	record    = flag.Bool("record", false, "rewrite the results in "+expressionsFile)
	generated = flag.Int("generated", 20000, "how many expressions to generate")
)

// askRuby returns what the ruby on the PATH makes of each expression.
func askRuby(t *testing.T, expressions []string) map[string]string {
	ruby := exec.CommandContext(t.Context(), "ruby", "-EUTF-8", "testdata/inspect.rb")
	ruby.Env, ruby.Stderr = append(os.Environ(), "TZ="+sampleZone), os.Stderr
	ruby.Stdin = strings.NewReader(sampleTag + "\n" + sampleRecord + "\n" + strings.Join(expressions, "\n"))
	output, err := ruby.Output()
	lines := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n")
	if err != nil || len(lines) != len(expressions) {
		t.Fatalf("ruby gave %d results for %d expressions: %v", len(lines), len(expressions), err)
	}
	results := map[string]string{}
	for i, src := range expressions {
		results[src] = lines[i]
	}
	return results
}

func TestRecordedResultsAreRubys(t *testing.T) {
	expressions, known := recorded(t)
	results := askRuby(t, expressions)
	if *record {
		rewrite(t, results)
		return
	}
	for _, src := range expressions {
		if known[src] != results[src] {
			t.Errorf("%s\nrecorded %s\nRuby gives %s", src, known[src], results[src])
		}
	}
}

func rewrite(t *testing.T, results map[string]string) {
	old, err := os.ReadFile(expressionsFile)
	if err != nil {
		t.Fatal(err)
	}
	var content []byte
	for line := range strings.Lines(string(old)) {
		if !strings.HasPrefix(line, resultMark) {
			content = append(content, line...)
		}
		if result, ok := results[strings.TrimSuffix(line, "\n")]; ok {
			content = append(content, resultMark+result+"\n"...)
		}
	}
	if err := os.WriteFile(expressionsFile, content, 0o644); err != nil {
		t.Fatal(err)
	}
}

// unmodelled finds what runnel shows otherwise on purpose: objects, bytes that were
// cut from a character, offsets that are no whole minutes, and time finer than nanoseconds.
var unmodelled = regexp.MustCompile(`#<|\\x| [-+]\d{6}|:\d\d \d+/|:\d\d\.\d{10}`)

var longFloat = regexp.MustCompile(`\d+\.\d{7,}`)

// shortFloats rounds away the last digits, in which Go's powers may differ from C's.
func shortFloats(result string) string {
	return longFloat.ReplaceAllStringFunc(result, func(number string) string {
		f, _ := strconv.ParseFloat(number, 64)
		return strconv.FormatFloat(f, 'g', 13, 64)
	})
}

// A result must be Ruby's. Where either side raises, the other may be more lenient or name another class,
// since many of these calls are nonsense; the log counts how often.
func TestGeneratedCallsGiveRubysResults(t *testing.T) {
	g, expressions := newGenerator(2), make([]string, *generated)
	for i := range expressions {
		expressions[i] = g.expression()
	}
	var same, lenient, strict int
	for src, want := range askRuby(t, expressions) {
		got, err := inspect(t, src)
		switch rubyRaises := strings.HasPrefix(want, "raises "); {
		case shortFloats(got) == shortFloats(want), rubyRaises && err != nil, unmodelled.MatchString(want):
			same++
		case rubyRaises:
			lenient++
			t.Logf("only Ruby raises: %s gives %s", src, got)
		case err != nil:
			strict++
			t.Logf("only runnel raises: %v; want %s", err, want)
		default:
			t.Errorf("%s\n got %s\nwant %s", src, got, want)
		}
	}
	t.Logf("%d agree; in %d only Ruby raises; in %d only runnel does", same, lenient, strict)
	if lenient+strict > same/50 {
		t.Error("more than 2% of the calls raise on one side only")
	}
}
