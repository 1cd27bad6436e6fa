package glob

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxAlternatives is how many patterns the braces in one may stand for.
const MaxAlternatives = 10000

// A Pattern is a compiled glob. It is safe for concurrent use.
type Pattern struct {
	alternatives [][]segment
}

// A segment is what stands between two slashes.
type segment struct {
	kind segmentKind
	text string
}

type segmentKind uint8

const (
	literal segmentKind = iota
	wildcard
	anyFolders
)

// Compile reads a pattern. As in Ruby, one with an unclosed [ or { is valid and matches nothing.
func Compile(pattern string) (*Pattern, error) {
	p, tried := new(Pattern), 0
	for pending := []string{pattern}; len(pending) > 0; {
		text := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if choices, found := splitBraces(text); found {
			pending = append(pending, choices...)
		} else {
			p.alternatives = append(p.alternatives, parse(text))
			tried++
		}
		if tried+len(pending) > MaxAlternatives {
			return nil, fmt.Errorf("the braces in %q give more than %d alternatives", pattern, MaxAlternatives)
		}
	}
	return p, nil
}

// Literal returns the pattern that matches path and nothing else.
func Literal(path string) *Pattern {
	var segments []segment
	for name := range strings.SplitSeq(path, "/") {
		segments = append(segments, segment{literal, name})
	}
	return &Pattern{[][]segment{segments}}
}

// Quote returns path as a part of a pattern, in which none of its characters has a meaning.
func Quote(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "}", `\}`, ",", `\,`).Replace(path)
}

// splitBraces returns text once for each choice in its first pair of braces, if it has any brace.
func splitBraces(text string) (choices []string, found bool) {
	var marks []int // the opening brace and the commas that belong to it
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
			if depth == 1 {
				marks = append(marks, i)
			}
		case c == ',' && depth == 1:
			marks = append(marks, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			marks = append(marks, i)
			for n := range len(marks) - 1 {
				choices = append(choices, text[:marks[0]]+text[marks[n]+1:marks[n+1]]+text[i+1:])
			}
			return choices, true
		}
	}
	return nil, depth > 0
}

func parse(text string) []segment {
	var segments []segment
	names := strings.Split(text, "/")
	for i, name := range names {
		if name != "**" || i == len(names)-1 {
			segments = append(segments, parseName(name))
		} else if i == 0 || names[i-1] != "**" {
			segments = append(segments, segment{kind: anyFolders})
		}
	}
	return segments
}

func parseName(name string) segment {
	plain := make([]byte, 0, len(name))
	for i := 0; i < len(name); i++ {
		switch name[i] {
		case '*', '?', '[':
			return segment{wildcard, name}
		case '\\':
			i++
			if i == len(name) {
				continue
			}
		}
		plain = append(plain, name[i])
	}
	return segment{literal, string(plain)}
}

// Match reports whether path, as it is spelt, fits the pattern. It does not look at the disk.
func (p *Pattern) Match(path string) bool {
	names := strings.Split(path, "/")
	return slices.ContainsFunc(p.alternatives, func(segments []segment) bool { return matchPath(segments, names) })
}

func matchPath(segments []segment, names []string) bool {
	for i, s := range segments {
		switch {
		case i == len(names):
			return false
		case s.kind == anyFolders:
			for rest := names[i:]; !matchPath(segments[i+1:], rest); rest = rest[1:] {
				if len(rest) == 0 || isHidden(rest[0]) {
					return false
				}
			}
			return true
		case s.kind == literal && s.text != names[i], s.kind == wildcard && !matchName(s.text, names[i]):
			return false
		}
	}
	return len(segments) == len(names)
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// matchName goes back only to the latest star, which keeps it quadratic at worst.
func matchName(pattern, name string) bool {
	if isHidden(name) && !isHidden(strings.TrimPrefix(pattern, `\`)) {
		return false
	}
	var afterStar, unmatched string
	starred := false
	for name != "" {
		if rest, ok := strings.CutPrefix(pattern, "*"); ok {
			pattern, afterStar, unmatched, starred = rest, rest, name, true
			continue
		}
		char := firstChar(name)
		if rest, ok := matchChar(pattern, char); ok {
			pattern, name = rest, name[len(char):]
			continue
		}
		if !starred {
			return false
		}
		unmatched = unmatched[len(firstChar(unmatched)):]
		pattern, name = afterStar, unmatched
	}
	return strings.TrimLeft(pattern, "*") == ""
}

// matchChar matches char against the start of pattern, and returns the rest of pattern.
func matchChar(pattern, char string) (rest string, ok bool) {
	switch {
	case pattern == "":
		return "", false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchSet(pattern[1:], char)
	}
	want, rest := cutChar(pattern)
	return rest, want == char
}

func matchSet(set, char string) (rest string, ok bool) {
	negated := strings.HasPrefix(set, "!") || strings.HasPrefix(set, "^")
	if negated {
		set = set[1:]
	}
	for set != "" {
		if set[0] == ']' {
			return set[1:], ok != negated
		}
		var low string
		low, set = cutChar(set)
		high := low
		if len(set) > 1 && set[0] == '-' && set[1] != ']' {
			high, set = cutChar(set[1:])
		}
		ok = ok || char == low || char == high || low < char && char < high
	}
	return "", false
}

// cutChar takes one character, which may be quoted, off a pattern.
func cutChar(pattern string) (char, rest string) {
	if len(pattern) > 1 && pattern[0] == '\\' {
		pattern = pattern[1:]
	}
	char = firstChar(pattern)
	return char, pattern[len(char):]
}

func firstChar(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size]
}
