package tagpattern

import (
	"slices"
	"strings"
)

// A Shape stands for a set of tags, for reasoning about routes before any event exists.
// In it, * is any text without a dot, and ** is any text.
type Shape string

// Any is the shape of every tag.
const Any Shape = "**"

// mostShapes bounds what braces and wildcards can multiply into.
const mostShapes = 512

// Shapes returns the shapes that together make up a pattern. It reports false
// if some are missing, since a regular expression has none.
func Shapes(pattern string) (shapes []Shape, complete bool) {
	words := strings.Fields(pattern)
	if len(words) == 0 {
		return []Shape{Any}, true
	}
	complete = true
	for _, word := range words {
		if strings.HasPrefix(word, "/") {
			complete = false
			continue
		}
		expandBraces(word, func(glob string) bool {
			shapes = appendShapes(shapes, "", glob)
			return len(shapes) < mostShapes
		})
	}
	return shapes, complete && len(shapes) < mostShapes
}

// expandBraces calls visit with each choice among the braces of glob, for as long as that returns true.
func expandBraces(glob string, visit func(string) bool) bool {
	var choices []string
	open, start, depth, end := 0, 0, 0, len(glob)
	for i := 0; i < end; i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
			if depth == 1 {
				open, start = i, i+1
			}
		case c == ',' && depth == 1:
			choices = append(choices, glob[start:i])
			start = i + 1
		case c == '}' && depth == 1:
			end = i
		case c == '}' && depth > 1:
			depth--
		}
	}
	if depth == 0 {
		return visit(glob)
	}
	unclosed := strings.Repeat("}", depth-1)
	for _, choice := range append(choices, glob[start:end]+unclosed) {
		if !expandBraces(glob[:open]+choice+glob[min(end+1, len(glob)):], visit) {
			return false
		}
	}
	return true
}

// appendShapes spells out that ** may stand for no part at all, and then takes a dot with it.
func appendShapes(shapes []Shape, done, glob string) []Shape {
	for glob != "" && len(shapes) < mostShapes {
		size := 1
		switch {
		case glob == ".**":
			shapes = append(shapes, Shape(done))
		case strings.HasPrefix(glob, ".**."):
			shapes, size = appendShapes(shapes, done+".", glob[4:]), 4
		case done == "" && strings.HasPrefix(glob, "**."):
			shapes, size = appendShapes(shapes, "", glob[3:]), 3
		case glob[0] == '\\' && len(glob) > 1:
			glob = glob[1:]
		}
		done += glob[:size]
		glob = glob[size:]
	}
	return append(shapes, Shape(done))
}

// IsLiteral reports whether s is one tag.
func (s Shape) IsLiteral() bool { return !strings.Contains(string(s), "*") }

// Examples returns tags of shape s that no pattern without a regular expression singles out.
// So a pattern that matches all of them matches every tag of that shape.
func (s Shape) Examples() (tags []string) {
	const part = "\x00"
	for _, parts := range []int{1, 2, 3, 16} {
		several := part + strings.Repeat("."+part, parts-1)
		tags = append(tags, strings.NewReplacer("**", several, "*", part).Replace(string(s)))
	}
	return slices.Compact(tags)
}

// Intersect returns the shapes of the tags that both s and t have.
func (s Shape) Intersect(t Shape) []Shape {
	for i := 0; i < min(len(s), len(t)) && s[i] != '*' && t[i] != '*'; i++ {
		if s[i] != t[i] { // as most pairs do
			return nil
		}
	}
	return intersections{}.of(s, t)
}

type intersections map[[2]Shape][]Shape

func (known intersections) of(s, t Shape) (shapes []Shape) {
	if s == "" && t == "" {
		return []Shape{""}
	}
	if shapes, ok := known[[2]Shape{s, t}]; ok {
		return shapes
	}
	add := func(head, s, t Shape) {
		for _, rest := range known.of(s, t) {
			if next, _ := rest.cut(); !head.IsLiteral() && !next.IsLiteral() {
				rest = max(head, next) + rest[len(next):] // two wildcards in a row are the wider one
			} else {
				rest = head + rest
			}
			if len(shapes) < mostShapes && !slices.Contains(shapes, rest) {
				shapes = append(shapes, rest)
			}
		}
	}
	a, afterA := s.cut()
	b, afterB := t.cut()
	switch {
	case !a.IsLiteral() && !b.IsLiteral():
		add(min(a, b), afterA, t)
		add(min(a, b), s, afterB)
	case !b.IsLiteral():
		return known.of(t, s)
	case !a.IsLiteral():
		add("", afterA, t)
		if b != "" && (a == Any || b != ".") {
			add(b, s, afterB)
		}
	case a == b:
		add(a, afterA, afterB)
	}
	known[[2]Shape{s, t}] = shapes
	return shapes
}

// cut takes a wildcard or one byte off s.
func (s Shape) cut() (head, rest Shape) {
	if strings.HasPrefix(string(s), "**") {
		return Any, Shape(strings.TrimLeft(string(s), "*"))
	}
	return s[:min(len(s), 1)], s[min(len(s), 1):]
}

// OfTemplate returns the shape of the tags that text with ${...} in it can give.
func OfTemplate(text string) Shape {
	start, end := strings.Index(text, "${"), strings.LastIndex(text, "}")
	if start < 0 || end < start {
		return Shape(text)
	}
	return Shape(text[:start]) + Any + Shape(text[end+1:])
}
