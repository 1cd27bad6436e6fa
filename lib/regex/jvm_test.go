//go:build servers

package regex

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// asJava respells what the generator writes for Ruby. Java's offsets within a surrogate pair have no counterpart, so no character needs one.
var asJava = strings.NewReplacer(`\\`, `\\`, `\u{1f680}`, `\u0416`, "🚀", "\r", `\142`, `\0142`, "{,2}", "{0,2}", "(?m:", "(?s:", "(?#x)", "(?m)", "(?~", "(?:",
	`\p{Han}`, `\p{IsHan}`, "[[:alpha:]]", `\p{Lower}`, "[[:^space:]]", `\Q"-\E`, `\X`, `\v`, `\R`, `\r`)

func TestPatternsMatchAsInJava(t *testing.T) {
	type question struct{ pattern, text string }
	var questions []question
	g := newGenerator(2)
	g.tame = true
	for range 3000 {
		pattern, _ := g.pattern()
		pattern = g.pick("", "", "", "(?i)", "(?iu)", "(?m)", "(?s)", "(?x)", "(?dm)", "(?U)") + asJava.Replace(pattern)
		for range 8 {
			questions = append(questions, question{pattern, asJava.Replace(g.text())})
		}
	}
	for _, e := range javaExamples {
		questions = append(questions, question{e.pattern, e.text})
	}
	var input strings.Builder
	for _, q := range questions {
		fmt.Fprintf(&input, "%x %x\n", q.pattern, q.text)
	}
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "testdata/Find.java")
	java.Stdin = strings.NewReader(input.String())
	output, err := java.Output()
	answers := strings.Split(string(output), "\n")
	if refused := strings.Count(string(output), "refused"); err != nil || len(answers) != len(questions)+1 || refused > len(questions)/10 {
		t.Fatalf("%d answers, of which %d are refusals; %v", len(answers), refused, err)
	}
	var re *Java
	atomic := regexp.MustCompile(`\(\?>|\)[*+?]\+`)
	for i, q := range questions {
		if answers[i] == "refused" {
			continue
		}
		if re == nil || q.pattern != questions[i-1].pattern {
			if re, err = CompileJava(q.pattern); err != nil {
				t.Fatalf("Java accepts %s: %v", q.pattern, err)
			}
		}
		got, err := find(re.Regexp, q.text, 0)
		want := strings.Fields(answers[i])
		if atomic.MatchString(q.pattern) { // Java keeps what such a group captured on a path that then failed
			got, want = got[:min(2, len(got))], want[:min(2, len(want))]
		}
		if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s on %q: got %v, %v; Java gives [%s]", q.pattern, q.text, got, err, answers[i])
		}
	}
}
