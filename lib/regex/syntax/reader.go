package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A reader is what the parsers of all dialects share. It reports an error by a panic, for catch.
type reader struct {
	pattern string
	pos     int
	flags   Flags
	depth   int
	tree    Tree // with the groups opened so far
}

func catch(err *error) {
	switch failure := recover().(type) {
	case nil:
	case *Error:
		*err = failure
	default:
		panic(failure)
	}
}

// whole reads the pattern, given the dialect's way to read one alternative.
func (p *reader) whole(sequence func() *Node) *Tree {
	for i, r := range p.pattern {
		if r == utf8.RuneError && !strings.HasPrefix(p.pattern[i:], string(r)) {
			p.fail(i, "the pattern is not valid UTF-8")
		}
	}
	p.tree = Tree{Pattern: p.pattern, Groups: []*Node{nil}, Names: []string{""}}
	p.tree.Root = alternate(p.split(sequence))
	if !p.done() {
		p.fail(p.pos, "this ) closes no group")
	}
	p.tree.Groups[0] = p.tree.Root
	return &p.tree
}

// placed notes that n has been read from start to here.
func (p *reader) placed(n *Node, start int) *Node {
	n.Start, n.End = start, p.pos
	return n
}

func (p *reader) fail(at int, format string, args ...any) {
	panic(&Error{p.pattern, at, fmt.Sprintf(format, args...)})
}

func (p *reader) done() bool         { return p.pos == len(p.pattern) }
func (p *reader) rest() string       { return p.pattern[p.pos:] }
func (p *reader) sees(s string) bool { return strings.HasPrefix(p.rest(), s) }
func (p *reader) has(f Flags) bool   { return p.flags&f != 0 }

func (p *reader) eat(s string) bool {
	if !p.sees(s) {
		return false
	}
	p.pos += len(s)
	return true
}

// eatAny takes up to limit bytes that are among those given.
func (p *reader) eatAny(among string, limit int) string {
	start := p.pos
	for !p.done() && p.pos-start < limit && strings.IndexByte(among, p.pattern[p.pos]) >= 0 {
		p.pos++
	}
	return p.pattern[start:p.pos]
}

func (p *reader) next() rune {
	if p.done() {
		p.fail(p.pos, "a character is missing")
	}
	r, size := utf8.DecodeRuneInString(p.rest())
	p.pos += size
	return r
}

// descend counts a level of nesting. Callers restore p.depth.
func (p *reader) descend() {
	p.depth++
	if p.depth > MaxDepth {
		p.fail(p.pos, "the pattern is nested more than %d deep", MaxDepth)
	}
}

// split reads alternatives up to a ) or the end.
func (p *reader) split(sequence func() *Node) []*Node {
	p.descend()
	branches := []*Node{sequence()}
	for p.eat("|") {
		branches = append(branches, sequence())
	}
	p.depth--
	return branches
}
