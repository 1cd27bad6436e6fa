package regex

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// A reference matches a tree in the plainest way there is, with none of the program's shortcuts.
type reference struct {
	tree  *syntax.Tree
	text  string
	from  int
	caps  []int
	steps int
}

const referenceSteps = 200_000

// find returns the offsets of the first match, and false if it has given up.
func (r *reference) find() ([]int, bool) {
	for start := r.from; ; {
		r.caps = slices.Repeat([]int{-1}, 2*len(r.tree.Groups))
		r.caps[0] = start
		found := r.match(r.tree.Root, start, func(end int) bool {
			r.caps[0], r.caps[1] = min(r.caps[0], end), end
			return true
		})
		if found {
			return r.caps, r.steps < referenceSteps
		}
		if start == len(r.text) {
			return nil, r.steps < referenceSteps
		}
		_, size := utf8.DecodeRuneInString(r.text[start:])
		start += size
	}
}

// try runs attempt, and restores the captures if it fails.
func (r *reference) try(attempt func() bool) bool {
	before := slices.Clone(r.caps)
	if attempt() {
		return true
	}
	r.caps = before
	return false
}

func (r *reference) match(n *syntax.Node, pos int, then func(int) bool) bool {
	r.steps++
	if r.steps >= referenceSteps {
		return false
	}
	switch n.Op {
	case syntax.OpConcat:
		if len(n.Subs) == 0 {
			return then(pos)
		}
		return r.match(n.Subs[0], pos, func(pos int) bool { return r.match(&syntax.Node{Subs: n.Subs[1:]}, pos, then) })
	case syntax.OpAlternate:
		return slices.ContainsFunc(n.Subs, func(sub *syntax.Node) bool { return r.match(sub, pos, then) })
	case syntax.OpChar:
		c, size := utf8.DecodeRuneInString(r.text[pos:])
		return size > 0 && n.Set.Contains(c) && then(pos+size)
	case syntax.OpRepeat:
		return r.repeat(n, 0, pos, then)
	case syntax.OpAtomic:
		return r.try(func() bool {
			return r.match(n.Subs[0], pos, func(end int) bool { pos = end; return true }) && then(pos)
		})
	case syntax.OpCapture:
		return r.try(func() bool {
			r.caps[2*n.Group+1] = -1
			return r.match(n.Subs[0], pos, func(end int) bool {
				return r.try(func() bool { r.caps[2*n.Group], r.caps[2*n.Group+1] = pos, end; return then(end) })
			})
		})
	case syntax.OpAssert:
		return r.holds(n, pos) && then(pos)
	case syntax.OpAhead, syntax.OpBehind:
		return r.try(func() bool { return r.looks(n, pos) != n.Negated && then(pos) })
	case syntax.OpBackref:
		size := r.backref(n, pos)
		return size >= 0 && then(pos+size)
	case syntax.OpIf:
		if slices.ContainsFunc(n.Refs, func(group int) bool { return r.caps[2*group+1] >= 0 }) {
			return r.match(n.Subs[0], pos, then)
		}
		return r.match(n.Subs[1], pos, then)
	case syntax.OpCall:
		return r.match(r.tree.Groups[n.Group], pos, then)
	}
	return r.try(func() bool { r.caps[0] = pos; return then(pos) })
}

func (r *reference) repeat(n *syntax.Node, done, pos int, then func(int) bool) bool {
	again := func() bool {
		return done != n.Max && r.match(n.Subs[0], pos, func(end int) bool {
			if end == pos && n.Max == syntax.Unbounded && done+1 >= n.Min {
				return then(end)
			}
			return r.repeat(n, done+1, end, then)
		})
	}
	switch {
	case done < n.Min:
		return again()
	case n.Lazy:
		return then(pos) || again()
	}
	return again() || then(pos)
}

func (r *reference) looks(n *syntax.Node, pos int) bool {
	return slices.ContainsFunc(n.Subs, func(body *syntax.Node) bool {
		start := pos
		if n.Op == syntax.OpBehind {
			width, _ := body.Width()
			start = stepBack([]byte(r.text), pos, width)
		}
		return start >= 0 && r.match(body, start, func(int) bool { return true })
	})
}

func (r *reference) backref(n *syntax.Node, pos int) int {
	for _, group := range slices.Backward(n.Refs) {
		if r.caps[2*group+1] < 0 {
			continue
		}
		want, rest := r.text[r.caps[2*group]:r.caps[2*group+1]], r.text[pos:]
		for size := range rest + " " {
			if rest[:size] == want || n.Fold && strings.EqualFold(rest[:size], want) {
				return size
			}
		}
	}
	return -1
}

func (r *reference) holds(n *syntax.Node, pos int) bool {
	before, after := r.text[:pos], r.text[pos:]
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	edge := n.Set.Contains(last) != n.Set.Contains(next)
	return [...]bool{
		syntax.TextStart:   before == "",
		syntax.TextEnd:     after == "",
		syntax.LastLineEnd: after == "" || after == "\n",
		syntax.LineStart:   before == "" || last == '\n' && after != "",
		syntax.LineEnd:     after == "" || next == '\n',
		syntax.SearchStart: pos == r.from,
		syntax.WordEdge:    edge,
		syntax.NotWordEdge: !edge,
	}[n.Assertion]
}

// checkAgainstReference runs all three programs of a pattern, and reports whether it matched.
func checkAgainstReference(t *testing.T, re *Regexp, text string, from int) bool {
	t.Helper()
	tree, _ := syntax.ParseRuby(re.source, re.flags)
	got, err := find(re, text, from)
	if err != nil || tree.Root.Contains(syntax.OpCall) && readsGroups(tree.Root) {
		return false
	}
	want, finished := (&reference{tree: tree, text: text, from: from}).find()
	if !finished {
		return false
	}
	if !slices.Equal(got, want) {
		t.Fatalf("/%s/ with flags %d on %q from %d: got %v, want %v", re, re.flags, text, from, got, want)
	}
	if found, err := re.Match([]byte(text)); from == 0 && err == nil && found != (want != nil) {
		t.Fatalf("/%s/ with flags %d on %q: Match gives %v, want %v", re, re.flags, text, found, want)
	}
	m, caps := machine{from: from}, make([]int, 2*len(re.names))
	result := failed
	if start := re.starts.first([]byte(text), from); start >= 0 {
		result = m.searchWithMemo(re.linear(), &re.starts, []byte(text), start, caps)
	}
	if result == matched && !slices.Equal(caps, want) || result == failed && want != nil {
		t.Fatalf("/%s/ with flags %d on %q from %d: memoisation gives %d %v, want %v", re, re.flags, text, from, result, caps, want)
	}
	return want != nil
}

func TestGeneratedPatternsMatchAsTheReference(t *testing.T) {
	const patterns, texts = 2000, 8
	g, found := newGenerator(7), 0
	for range patterns {
		pattern, flags := g.pattern()
		re, err := Compile(pattern, flags)
		if err != nil {
			t.Fatalf("/%s/: %v", pattern, err)
		}
		for i := range texts {
			text, from := g.text(), 0
			switch cut := g.IntN(len(text) + 1); {
			case i%4 == 0:
				text = text[:cut] + g.pick("\xff", "\x80", "\xe6\x97", "\xf0") + text[cut:]
			case i%4 == 1 && startsChar([]byte(text), cut):
				from = cut
			}
			if checkAgainstReference(t, re, text, from) {
				found++
			}
		}
	}
	if found < patterns*texts/4 {
		t.Errorf("only %d texts matched, which tests too little", found)
	}
}

func TestRowsOfFieldsMatchAsTheReference(t *testing.T) {
	const patterns, texts = 1000, 8
	g, found := newGenerator(8), 0
	for range patterns {
		re := MustCompile(g.row(), 0)
		for range texts {
			if checkAgainstReference(t, re, g.text()+g.pick(" ", "  ", "abcabcabc ", "")+g.text(), 0) {
				found++
			}
		}
	}
	if found < patterns*texts/4 {
		t.Errorf("only %d texts matched, which tests too little", found)
	}
}

func FuzzFind(f *testing.F) {
	for _, e := range examples {
		f.Add(e.pattern, uint8(0), e.text)
	}
	f.Fuzz(func(t *testing.T, pattern string, flags uint8, text string) {
		if len(pattern) > 200 || len(text) > 200 {
			return
		}
		re, err := Compile(pattern, Flags(flags)&(IgnoreCase|Extended|Multiline))
		if err != nil {
			if err.Error() == "" {
				t.Fatal("the error has no text")
			}
			return
		}
		checkAgainstReference(t, re, text, 0)
	})
}
