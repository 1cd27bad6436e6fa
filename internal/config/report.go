package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Problem is an error or a warning about a place in a configuration.
type Problem struct {
	Pos     Pos
	Warning bool
	Cause   string
	Hint    string // what to do about it, if the cause does not say

	secret bool // the line holds a secret
}

// String returns the place, the cause and the hint on one line.
func (p Problem) String() string {
	if p.Hint == "" {
		return p.Pos.String() + ": " + p.Cause
	}
	return p.Pos.String() + ": " + p.Cause + "; " + p.Hint
}

// Show returns the problem with its line of the file, in which secrets are masked.
func (p Problem) Show() string {
	text := p.Pos.String() + ": " + p.Cause + "\n"
	if p.Pos.File != nil {
		line := p.Pos.text()
		indent := strings.Map(func(r rune) rune {
			if r == '\t' {
				return r
			}
			return ' '
		}, line[:min(max(p.Pos.Column-1, 0), len(line))])
		text += fmt.Sprintf("%6d | %s\n       | %s^\n", p.Pos.Line, maskLine(line, p.secret), indent)
	}
	if p.Hint != "" {
		text += "  hint: " + p.Hint + "\n"
	}
	return text
}

// A Report gathers all the problems of a configuration.
type Report struct {
	Problems []Problem
	errors   int
}

// Add records a problem, unless it is there already.
func (r *Report) Add(p Problem) {
	if !p.Warning {
		r.errors++
	}
	if !slices.ContainsFunc(r.Problems, func(q Problem) bool { return q.String() == p.String() }) {
		r.Problems = append(r.Problems, p)
	}
}

// Errorf records an error. The hint may be empty.
func (r *Report) Errorf(pos Pos, hint, format string, args ...any) {
	r.Add(Problem{Pos: pos, Cause: fmt.Sprintf(format, args...), Hint: hint})
}

// Warnf records a warning. The hint may be empty.
func (r *Report) Warnf(pos Pos, hint, format string, args ...any) {
	r.Add(Problem{Pos: pos, Cause: fmt.Sprintf(format, args...), Hint: hint, Warning: true})
}

// Failed reports whether there is an error.
func (r *Report) Failed() bool { return r.errors > 0 }

// Sorted returns the problems by file and line.
func (r *Report) Sorted() []Problem {
	name := func(p Problem) string {
		if p.Pos.File == nil {
			return ""
		}
		return p.Pos.File.Name
	}
	return slices.SortedStableFunc(slices.Values(r.Problems), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(name(a), name(b)), cmp.Compare(a.Pos.Line, b.Pos.Line))
	})
}

// Err returns the report as an error if there is one, and else nil.
func (r *Report) Err() error {
	if !r.Failed() {
		return nil
	}
	return r
}

// Error shows every error with its line.
func (r *Report) Error() string {
	var text strings.Builder
	for _, p := range r.Sorted() {
		if !p.Warning {
			text.WriteString(p.Show())
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}
