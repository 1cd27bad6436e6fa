package regex

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator makes patterns and texts over a small alphabet, so that they often meet.
type generator struct {
	*rand.Rand
	groups int
	open   []int // the groups around the place being written
	named  bool
	// tame leaves out what Onigmo treats in ways of its own: groups in a loop that may not move,
	// a reference inside its own group, conditionals and \K.
	tame bool
}

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, 1))} }

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) text() string {
	var text strings.Builder
	for range g.IntN(4 + g.IntN(24)) {
		text.WriteString(g.pick("a", "a", "a", "b", "b", "c", "A", "B", " ", " ", "1", "2", `"`, `\`, "-", "\n", "\t", "ж", "Ж", "日", "🚀", "ab", "abc"))
	}
	return text.String()
}

func (g *generator) pattern() (string, Flags) {
	g.groups, g.named = 0, g.IntN(2) == 0
	var flags Flags
	for _, flag := range []Flags{IgnoreCase, Multiline, Extended} {
		if g.IntN(6) == 0 {
			flags |= flag
		}
	}
	return g.alternatives(g.IntN(4), true), flags
}

// row returns a pattern in the style of log formats, which is what most of the program's shortcuts are for.
func (g *generator) row() string {
	var pattern strings.Builder
	pattern.WriteString(g.pick("", "", "^", "^", `\b`))
	for range 1 + g.IntN(4) {
		run := g.pick(".", ".", `[\s\S]`, `\S`, `\w`, `\d`, "[a-c]", "[a-c1]", "[^ ]", `[^"-]`, "[a ]") + g.pick("*", "+", "*?", "+?", "{1,3}", "{,9}")
		fmt.Fprintf(&pattern, g.pick("(%s)", "(%s)", "%s", "(%s)?"), run)
		pattern.WriteString(g.pick("", " ", " +", `\s+`, `\s*`, " -", `\s+1`, "(?i: b)", "(?= a)", `(?!\d)`, `(?<!\s)`, "(?: 1)?", `\b`, "$"))
	}
	return pattern.String() + g.pick("", "$")
}

func (g *generator) alternatives(depth int, mayCapture bool) string {
	var pattern strings.Builder
	for {
		for range g.IntN(5) {
			pattern.WriteString(g.item(depth, mayCapture))
		}
		if g.IntN(4) > 0 {
			return pattern.String()
		}
		pattern.WriteString("|")
	}
}

func (g *generator) char() string {
	if g.IntN(2) == 0 {
		return g.pick("a", "a", "b", "b", "c", "A", `\ `, "1", `"`, `\\`, "-", `\n`, "ж", "日", `\u{1f680}`, `\x61`, `\142`)
	}
	return g.pick(".", ".", `\d`, `\D`, `\w`, `\W`, `\s`, `\S`, `\h`, "[ab]", "[a-c]", "[^a]", "[^ ]", `[^"]`, `[^"\\]`, `[^\s"]`, "[^ж]",
		"[ж日a]", "[[:alpha:]]", "[[:^space:]]", `\p{L}`, `\p{Han}`, `\P{Alpha}`, `[\w&&[^1]]`, "[a[12]]", `[\s\S]`, "[]a-]")
}

func (g *generator) quantifier() string {
	return g.pick("*", "*", "+", "+", "?", "*?", "+?", "??", "*+", "++", "?+", "{2}", "{1,3}", "{,2}", "{2,}", "{1,2}?", "{2,}?", "{0}")
}

func (g *generator) item(depth int, mayCapture bool) string {
	switch kind := g.IntN(20); {
	case kind < 6:
		return g.char()
	case kind < 12 || depth == 0 && kind > 13:
		return g.char() + g.quantifier()
	case kind == 12:
		return g.pick("^", "^", "$", "$", `\A`, `\z`, `\Z`, `\b`, `\B`, `\G`, `\R`, `\X`, "(?#x)")
	case kind == 13:
		return g.rare()
	case kind < 17:
		return g.group(depth, mayCapture, "")
	case g.tame && g.IntN(2) == 0:
		return "(?:" + g.group(depth, mayCapture, "") + g.char() + ")" + g.quantifier()
	}
	return g.group(depth, mayCapture && !g.tame, g.quantifier())
}

func (g *generator) group(depth int, mayCapture bool, quantifier string) string {
	opener := g.pick("(?:", "(?:", "(?:", "(?>", "(?=", "(?!", "(?i:", "(?m:", "(?-i:", "(?:a(?i)")
	if mayCapture && g.IntN(2) == 0 {
		opener, g.groups = "(", g.groups+1
		if g.named {
			opener = fmt.Sprintf("(?<n%d>", g.groups)
		}
		g.open = append(g.open, g.groups)
		defer func() { g.open = g.open[:len(g.open)-1] }()
	}
	return opener + g.alternatives(depth-1, mayCapture && (opener != "(?!" || !g.tame)) + ")" + quantifier
}

func (g *generator) rare() string {
	switch kind := g.IntN(8); {
	case kind == 0 && !g.tame:
		return `\K`
	case kind == 1:
		return "(?~" + g.pick("a", "ab", "a.c") + ")"
	case kind < 5 || g.groups == 0:
		return g.pick("(?<=", "(?<!") + g.pick("a", "ab", "a|b1", `\d`, "^", `\s-`, "日", `"|\A`) + ")"
	}
	number := 1 + g.IntN(g.groups)
	if g.tame && slices.Contains(g.open, number) {
		return g.char()
	}
	group := fmt.Sprint(number)
	if g.named {
		group = "n" + group
	}
	if g.tame {
		return `\k<` + group + ">"
	}
	return fmt.Sprintf(g.pick(`\k<%s>`, `\k<%s>`, `(?(<%s>)a|b)`), group)
}
