//go:build servers

package glob

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

func TestAgreesWithRuby(t *testing.T) {
	enterTree(t)
	pieces := strings.Fields(`* * ** **/ ? a b d e é / d/ link/ .log .h [a-d] [^a] ] {a,d} {,*/} \[ \a`)
	random := rand.New(rand.NewPCG(1, 1))
	var patterns []string
	for pattern := range expansions {
		patterns = append(patterns, pattern)
	}
	for len(patterns) < 5000 {
		parts := []string{"./"}
		for range 1 + random.IntN(4) {
			parts = append(parts, pieces[random.IntN(len(pieces))])
		}
		pattern := strings.Join(parts, "")
		// Ruby drops a slash that stands before an empty choice.
		if !strings.Contains(pattern, "//") && !strings.Contains(pattern, "}/") && !strings.Contains(pattern, "/{,") && !strings.Contains(pattern, "}{,") {
			patterns = append(patterns, pattern)
		}
	}
	ruby := exec.Command("ruby", "-Eutf-8", "-e", `STDIN.each_line(chomp: true) { puts Dir.glob(_1).sort.uniq.join(" ") }`)
	ruby.Stdin = strings.NewReader(strings.Join(patterns, "\n") + "\n")
	out, err := ruby.Output()
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range strings.Split(string(out), "\n")[:len(patterns)] {
		if got, _ := Expand(patterns[i]); strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %q; Ruby gives %q", patterns[i], got, want)
		}
	}
}
