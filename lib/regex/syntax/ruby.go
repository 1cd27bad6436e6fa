package syntax

import (
	"strconv"
	"strings"
)

// Limits on a pattern.
const (
	MaxDepth  = 1000    // of groups, classes and repeats within each other
	MaxRepeat = 100_000 // in {n,m}
)

// Options that only (?a) and (?u) set. Without either, \d, \s and \w are ASCII, while \b and [[:alpha:]] are not.
const (
	allASCII Flags = Multiline << (iota + 1)
	allUnicode
)

// ParseRuby parses a pattern in the dialect of Ruby's Onigmo. Its error is an [*Error].
func ParseRuby(pattern string, flags Flags) (tree *Tree, err error) {
	defer catch(&err)
	// What a group or a reference means depends on groups further on, so a first reading finds their names.
	survey := rubyParser{reader: reader{pattern: pattern, flags: flags}}
	names := survey.parse().Names
	p := rubyParser{reader: reader{pattern: pattern, flags: flags}, allNames: []string{""}}
	for _, name := range names {
		if name != "" {
			p.allNames = append(p.allNames, name)
			p.named = true
		}
	}
	if !p.named {
		p.allNames = names
	}
	tree = p.parse()
	p.checkRecursion()
	return tree, nil
}

type rubyParser struct {
	reader
	allNames []string // of all groups; nil in the first reading
	named    bool     // some group has a name, so plain ones do not capture
	calls    []call
}

func (p *rubyParser) parse() *Tree          { return p.whole(p.sequence) }
func (p *rubyParser) alternatives() []*Node { return p.split(p.sequence) }

func (p *rubyParser) sequence() *Node {
	var items []*Node
	for p.skipComments(); !p.done() && !p.sees("|") && !p.sees(")"); p.skipComments() {
		start := p.pos
		atoms := p.atom()
		last := len(atoms) - 1
		atoms[last] = p.placed(p.repeats(atoms[last]), start)
		items = append(items, atoms...)
	}
	return concat(items)
}

func (p *rubyParser) skipComments() {
	for {
		start := p.pos
		switch {
		case p.eat("(?#"):
			for !p.eat(")") {
				p.eat(`\`)
				if p.done() {
					p.fail(start, "this comment is never closed")
				}
				p.next()
			}
		case !p.has(Extended):
			return
		case p.eat("#"):
			for !p.done() && !p.eat("\n") {
				p.next()
			}
		case p.eatAny(" \t\n\r\f", 1) == "":
			return
		}
	}
}

// atom returns one node, except for \u{61 62}, of which only the last character can be repeated.
func (p *rubyParser) atom() []*Node {
	start := p.pos
	if _, _, ok := p.bounds(); ok {
		p.fail(start, `there is nothing to repeat; write \%c for the character itself`, p.pattern[start])
	}
	switch r := p.next(); r {
	case '(':
		return []*Node{p.group(start)}
	case '[':
		return []*Node{char(p.class(start))}
	case '.':
		if p.has(Multiline) {
			return []*Node{char(anyChar())}
		}
		return []*Node{char(spans("\n\n").negate())}
	case '^':
		return []*Node{{Op: OpAssert, Assertion: LineStart}}
	case '$':
		return []*Node{{Op: OpAssert, Assertion: LineEnd}}
	case '\\':
		if node := p.escapedNode(start); node != nil {
			return []*Node{node}
		}
		return p.literals(p.escapedChars(start)...)
	default:
		return p.literals(r)
	}
}

func (p *rubyParser) literals(chars ...rune) []*Node {
	nodes := make([]*Node, len(chars))
	for i, r := range chars {
		nodes[i] = char(p.cased(Set{{r, r}}))
	}
	return nodes
}

// cased returns set in all the cases that count at this point.
func (p *rubyParser) cased(set Set) Set {
	if p.has(IgnoreCase) {
		return set.fold()
	}
	return set
}

// repeats applies the quantifiers that follow node.
func (p *rubyParser) repeats(node *Node) *Node {
	for depth := p.depth; ; p.descend() {
		p.skipComments()
		start := p.pos
		least, most, ok := p.bounds()
		if !ok {
			p.depth = depth
			return node
		}
		braces := p.pattern[start] == '{'
		exact := braces && !strings.Contains(p.pattern[start:p.pos], ",")
		node = repeat(node, least, most)
		switch {
		case most != Unbounded && least > most:
			p.fail(start, "this count runs backwards")
		case !exact && p.eat("?"):
			node.Lazy = true
		case !braces && p.eat("+"):
			node = wrap(OpAtomic, node)
		}
	}
}

const digits = "0123456789"

// bounds reads a quantifier, if there is one. A brace that starts none is an ordinary character.
func (p *rubyParser) bounds() (least, most int, ok bool) {
	start := p.pos
	switch {
	case p.eat("*"):
		return 0, Unbounded, true
	case p.eat("+"):
		return 1, Unbounded, true
	case p.eat("?"):
		return 0, 1, true
	case !p.eat("{"):
		return 0, 0, false
	}
	count := func(absent int) int {
		text := p.eatAny(digits, len(p.pattern))
		if text == "" {
			return absent
		}
		n, err := strconv.Atoi(text)
		if err != nil || n > MaxRepeat {
			p.fail(start, "a count may be at most %d", MaxRepeat)
		}
		ok = true
		return n
	}
	least = count(0)
	most = least
	if p.eat(",") {
		most = count(Unbounded)
	}
	if ok && p.eat("}") {
		return least, most, true
	}
	p.pos = start
	return 0, 0, false
}
