package tagpattern_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/lib/tagpattern"
)

// membership reads shapes by their definition.
func membership(shapes []tagpattern.Shape) func(tag string) bool {
	alternatives := []string{`\b\B`}
	for _, s := range shapes {
		alternatives = append(alternatives, strings.NewReplacer("**", ".*", "*", `[^.]*`, ".", `\.`).Replace(string(s)))
	}
	return regexp.MustCompile(`^(?:` + strings.Join(alternatives, "|") + `)$`).MatchString
}

func TestShapesAgreeWithMatching(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dotted := func(parts ...string) string {
		chosen := make([]string, 1+random.IntN(3))
		for i := range chosen {
			chosen[i] = parts[random.IntN(len(parts))]
		}
		return strings.Join(chosen, ".")
	}
	draw := func() (string, tagpattern.Pattern, []tagpattern.Shape) {
		text := dotted("a", "b", "*", "**", "a*", "*b", "{a,b}", "{a.b,{b,ab}}")
		pattern, err := tagpattern.Compile(text)
		shapes, complete := tagpattern.Shapes(text)
		if err != nil || !complete {
			t.Fatalf("%s: %v, complete %v", text, err, complete)
		}
		return text, pattern, shapes
	}
	for range 400 {
		textA, a, shapesA := draw()
		textB, b, shapesB := draw()
		var common []tagpattern.Shape
		covered := true
		for _, s := range shapesA {
			covered = covered && !slices.ContainsFunc(s.Examples(), func(tag string) bool { return !b.Matches(tag) })
			for _, other := range shapesB {
				common = append(common, s.Intersect(other)...)
			}
		}
		inA, inBoth := membership(shapesA), membership(common)
		for range 40 {
			switch tag := dotted("a", "b", "ab", "c"); {
			case inA(tag) != a.Matches(tag):
				t.Fatalf("%s has the shapes %q, which disagree with it on %s", textA, shapesA, tag)
			case inBoth(tag) != (a.Matches(tag) && b.Matches(tag)):
				t.Fatalf("%s and %s have %q in common, which is wrong for %s", textA, textB, common, tag)
			case covered && a.Matches(tag) && !b.Matches(tag):
				t.Fatalf("%s matches every example of %s, but not %s", textB, textA, tag)
			}
		}
	}
}

func TestSomePatternsHaveNoCompleteShapes(t *testing.T) {
	for _, pattern := range []string{`a /b+/`, strings.Repeat("{a,b}", 40), "a" + strings.Repeat(".**.a", 40)} {
		if _, complete := tagpattern.Shapes(pattern); complete {
			t.Errorf("%s is said to be complete", pattern)
		}
	}
}
