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
		before, after := excerpt(p.Pos.shownLine(), p.Pos.Column-1)
		text += fmt.Sprintf("%6d | %s%s\n       | %s^\n", p.Pos.Line, before, after, blanked(before))
	}
	if p.Hint != "" {
		text += "  hint: " + p.Hint + "\n"
	}
	return text
}

// excerpt returns what stands before an offset in a line and what stands from there on, without the far ends of a long one.
func excerpt(line string, offset int) (before, after string) {
	const mostBefore, mostAfter = 80, 160
	offset = min(max(offset, 0), len(line))
	before, after = line[:offset], line[offset:]
	if len(before) > mostBefore {
		before = "..." + strings.ToValidUTF8(before[len(before)-mostBefore:], "")
	}
	if len(after) > mostAfter {
		after = strings.ToValidUTF8(after[:mostAfter], "") + "..."
	}
	return before, after
}

// blanked returns the blanks and tabs that take as much room as text.
func blanked(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, text)
}

// A Report gathers all the problems of a configuration.
type Report struct {
	Problems []Problem
	errors   int
	seen     map[string]bool
}

// Add records a problem, unless it is there already.
func (r *Report) Add(p Problem) {
	if !p.Warning {
		r.errors++
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	if text := p.String(); !r.seen[text] {
		r.seen[text] = true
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
