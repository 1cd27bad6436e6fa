//go:build servers

package regex

import (
	"bytes"
	"encoding/json"
	"flag"
	"os/exec"
	"slices"
	"testing"
)

var rubyPatterns = flag.Int("patterns", 5000, "how many generated patterns to compare with Ruby")

// A question is a pattern with some texts. Ruby's answer is null if it refuses the pattern, and else the offsets of each match.
type question struct {
	Pattern string
	Flags   Flags
	Texts   []string
}

const rubyScript = `
require "json"
$VERBOSE = nil
answers = JSON.parse($stdin.read).map do |q|
  re = Regexp.new(q["Pattern"], q["Flags"], timeout: 1)
  q["Texts"].map { |text| (m = re.match(text)) && (0...m.size).flat_map { |i| m.byteoffset(i).map { _1 || -1 } } }
rescue RegexpError
  nil
end
puts JSON.generate(answers)`

// compareWithRuby returns how many of the patterns Ruby accepted.
func compareWithRuby(t *testing.T, questions []question) (accepted int) {
	t.Helper()
	input, err := json.Marshal(questions)
	if err != nil {
		t.Fatal(err)
	}
	ruby := exec.CommandContext(t.Context(), "ruby", "-Eutf-8", "-e", rubyScript)
	ruby.Stdin = bytes.NewReader(input)
	output, err := ruby.Output()
	if err != nil {
		t.Fatalf("running ruby: %v", err)
	}
	var answers [][][]int
	if err := json.Unmarshal(output, &answers); err != nil {
		t.Fatal(err)
	}
	for i, q := range questions {
		if answers[i] == nil {
			continue
		}
		accepted++
		re, err := Compile(q.Pattern, q.Flags)
		if err != nil {
			t.Errorf("Ruby accepts /%s/: %v", q.Pattern, err)
			continue
		}
		for j, text := range q.Texts {
			if got, err := find(re, text, 0); err != nil || !slices.Equal(got, answers[i][j]) {
				t.Errorf("/%s/ with flags %d on %q: got %v, %v; Ruby gives %v", q.Pattern, q.Flags, text, got, err, answers[i][j])
				break
			}
		}
	}
	return accepted
}

func TestGeneratedPatternsMatchAsInRuby(t *testing.T) {
	g := newGenerator(1)
	g.tame = true
	questions := make([]question, *rubyPatterns)
	for i := range questions {
		q := &questions[i]
		q.Pattern, q.Flags = g.pattern()
		for range 12 {
			q.Texts = append(q.Texts, g.text())
		}
	}
	if accepted := compareWithRuby(t, questions); accepted < len(questions)*9/10 {
		t.Errorf("Ruby accepted only %d of %d patterns", accepted, len(questions))
	}
}

func TestExamplesMatchAsInRuby(t *testing.T) {
	var questions []question
	for _, e := range examples {
		questions = append(questions, question{e.pattern, 0, []string{e.text}})
	}
	if accepted := compareWithRuby(t, questions); accepted < len(questions) {
		t.Errorf("Ruby accepted only %d of %d patterns", accepted, len(questions))
	}
}

func TestClassesHoldRubysCharacters(t *testing.T) {
	var texts []string
	for r := range rune(0x180) {
		texts = append(texts, string(r))
	}
	for _, r := range "Ωж٣日のー한\u0301\u2003\u200d\u2028€’Ⅳ１🚀\ue000" {
		texts = append(texts, string(r))
	}
	var questions []question
	for _, name := range []string{"alpha", "alnum", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word", "xdigit"} {
		for _, pattern := range []string{"[[:" + name + ":]]", "(?a)[[:^" + name + ":]]", `[\p{` + name + "}]"} {
			questions = append(questions, question{pattern, 0, texts})
		}
	}
	for _, pattern := range []string{`\s`, `\h`, `(?u)\d`, `(?u)\s`, `(?u)[\w]`, `\R`, `\p{Lu}`, `\p{Greek}`, `\p{Uppercase Letter}`, `\p{White_Space}`, `(?i)[a-z]`, `(?i)\W`, `(?i)[^Ж]`} {
		questions = append(questions, question{pattern, 0, texts})
	}
	if accepted := compareWithRuby(t, questions); accepted < len(questions) {
		t.Errorf("Ruby accepted only %d of %d patterns", accepted, len(questions))
	}
}
