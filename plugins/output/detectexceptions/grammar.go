package detectexceptions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/regex"
)

// A grammar says, for each state, which lines may come next.
type grammar struct {
	moves   [states][]move
	opening *regex.Regexp // any line that begins a trace, so that an ordinary one is looked at once
}

type move struct {
	line *regex.Regexp
	to   state
}

// compile returns the grammar for some languages. Where two would take a line, the earlier does.
func compile(names []string) (*grammar, error) {
	if len(names) == 0 {
		names = []string{"all"}
	}
	g := new(grammar)
	var openings []string
	for _, name := range names {
		rules := rulesOf(strings.ToLower(name))
		if rules == nil {
			return nil, fmt.Errorf("%q is none of java, js, javascript, csharp, python, py, php, go, ruby, rb, dart and all", name)
		}
		for _, r := range rules {
			m := move{regex.MustCompile(r.line, 0), r.to}
			for _, from := range r.from {
				g.moves[from] = append(g.moves[from], m)
			}
			if slices.Contains(r.from, outside) {
				openings = append(openings, r.line)
			}
		}
	}
	g.opening = regex.MustCompile(strings.Join(openings, "|"), 0)
	return g, nil
}

// step returns the state after a line, or false if the line cannot come next.
func (g *grammar) step(from state, line []byte) (state, bool) {
	if from < outside || from >= states || from == outside && !matches(g.opening, line) {
		return outside, false
	}
	for _, m := range g.moves[from] {
		if matches(m.line, line) {
			return m.to, true
		}
	}
	return outside, false
}

// matches takes a line that the pattern gives up on for no part of a trace, so that it passes as it is.
func matches(re *regex.Regexp, line []byte) bool {
	found, _ := re.Match(line)
	return found
}
