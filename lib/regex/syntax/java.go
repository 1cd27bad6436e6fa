package syntax

import (
	"slices"
	"strconv"
	"strings"
)

// Java's own options. Its (?s) is Multiline, which is Ruby's name for that.
const (
	lineAnchors Flags = Multiline << (iota + 1)
	unixLines
	unicodeCase
	unicodeClasses
)

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// ParseJava parses a pattern in the dialect of java.util.regex. Its error is an [*Error].
func ParseJava(pattern string) (tree *Tree, err error) {
	defer catch(&err)
	p := javaParser{reader: reader{pattern: unquote(pattern)}}
	tree = p.whole(p.sequence)
	for _, ref := range p.backrefs {
		if ref.Refs[0] >= len(tree.Groups) {
			*ref = *char(nil) // Java accepts it, and it never matches
		}
	}
	return tree, nil
}

// Anchored returns a tree that matches only the whole of a text.
func (t *Tree) Anchored() *Tree {
	root := wrap(OpConcat, assert(TextStart), t.Root, assert(TextEnd))
	return &Tree{Root: root, Groups: append([]*Node{root}, t.Groups[1:]...), Names: t.Names}
}

type javaParser struct {
	reader
	backrefs []*Node
}

// unquote spells out what stands between \Q and \E.
func unquote(pattern string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(pattern, `\`)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if !strings.HasPrefix(after, "Q") {
			n := min(1, len(after))
			out.WriteString(`\` + after[:n])
			pattern = after[n:]
			continue
		}
		var quoted string
		quoted, pattern, _ = strings.Cut(after[1:], `\E`)
		for _, r := range quoted {
			out.WriteString(`\x{` + strconv.FormatInt(int64(r), 16) + "}")
		}
	}
}

func (p *javaParser) skipComments() {
	for p.has(Extended) {
		if p.eat("#") {
			for ended := false; !ended && !p.done(); {
				ended = p.lineEnds().Contains(p.next())
			}
		} else if p.eatAny(" \t\n\v\f\r", 1) == "" {
			return
		}
	}
}

func (p *javaParser) sequence() *Node {
	var items []*Node
	for p.skipComments(); !p.done() && !p.sees("|") && !p.sees(")"); p.skipComments() {
		start := p.pos
		if atom := p.atom(); atom != nil {
			items = append(items, p.placed(p.repeats(atom), start))
		}
	}
	return concat(items)
}

// atom returns nil for a group that only sets options.
func (p *javaParser) atom() *Node {
	start := p.pos
	if p.sees("{") {
		return wrap(OpConcat) // Java repeats the empty string
	}
	switch r := p.next(); r {
	case '*', '+', '?':
		p.fail(start, `there is nothing to repeat; write \%c for the character itself`, r)
		return nil
	case '(':
		return p.group(start)
	case '[':
		return char(p.class(start))
	case '.':
		if p.has(Multiline) {
			return char(anyChar())
		}
		return char(p.lineEnds().negate())
	case '^':
		return p.caret()
	case '$':
		return p.dollar(p.has(lineAnchors))
	case '\\':
		return p.escape(start)
	default:
		return char(p.cased(Set{{r, r}}))
	}
}

func (p *javaParser) repeats(node *Node) *Node {
	p.skipComments()
	switch start := p.pos; {
	case p.eat("*"):
		node = repeat(node, 0, Unbounded)
	case p.eat("+"):
		node = repeat(node, 1, Unbounded)
	case p.eat("?"):
		node = repeat(node, 0, 1)
	case p.eat("{"):
		least := p.count(start)
		most := least
		if p.eat(",") {
			most = Unbounded
			if !p.sees("}") {
				most = p.count(start)
			}
		}
		if !p.eat("}") || most != Unbounded && most < least {
			p.fail(start, "this is not a count such as {2} or {1,3}")
		}
		node = repeat(node, least, most)
	default:
		return node
	}
	p.skipComments()
	if p.eat("+") {
		return wrap(OpAtomic, node)
	}
	node.Lazy = p.eat("?")
	return node
}

func (p *javaParser) count(start int) int {
	n, err := strconv.Atoi(p.eatAny(digits, len(p.pattern)))
	if err != nil || n > MaxRepeat {
		p.fail(start, `a brace starts a count of at most %d; write \{ for the character itself`, MaxRepeat)
	}
	return n
}

func (p *javaParser) group(start int) *Node {
	outer := p.flags
	body := func() *Node {
		node := alternate(p.split(p.sequence))
		p.flags = outer
		if !p.eat(")") {
			p.fail(start, "this group is never closed")
		}
		return node
	}
	name := ""
	switch {
	case !p.eat("?"):
	case p.eat(">"):
		return wrap(OpAtomic, body())
	case p.sees("="), p.sees("!"):
		negated := p.next() == '!'
		return look(OpAhead, negated, body())
	case p.sees("<="), p.sees("<!"):
		p.next()
		negated := p.next() == '!'
		return look(OpBehind, negated, p.fixedForms(start, body())...)
	case p.eat("<"):
		name = p.name(start)
		if slices.Contains(p.tree.Names, name) {
			p.fail(start, "an earlier group is named %s too", name)
		}
	case p.options(start):
		return body()
	default:
		return nil
	}
	node := &Node{Op: OpCapture, Group: len(p.tree.Groups)}
	p.tree.Groups = append(p.tree.Groups, node)
	p.tree.Names = append(p.tree.Names, name)
	node.Subs = []*Node{body()}
	return node
}

// name reads the rest of <name>.
func (p *javaParser) name(start int) string {
	first := p.eatAny(letters, 1)
	name := first + p.eatAny(letters+digits, len(p.pattern))
	if first == "" || !p.eat(">") {
		p.fail(start, "a group's name is a letter, then letters and digits, in < >")
	}
	return name
}

// options reads the rest of (?i-x) or (?i-x:, and reports whether a body follows.
func (p *javaParser) options(start int) bool {
	known := map[rune]Flags{'i': IgnoreCase, 'x': Extended, 's': Multiline, 'm': lineAnchors, 'd': unixLines, 'u': unicodeCase, 'U': unicodeClasses | unicodeCase}
	for on := true; ; {
		switch letter := p.next(); {
		case letter == ':', letter == ')':
			return letter == ':'
		case letter == '-' && on:
			on = false
		case known[letter] == 0:
			p.fail(start, "%q is not an option of a group; Java has i, d, m, s, u, x and U", letter)
		case on:
			p.flags |= known[letter]
		default:
			p.flags &^= known[letter]
		}
	}
}

// fixedForms lists the ways that n can match, each of one width. Java looks behind by any bounded length.
func (p *javaParser) fixedForms(start int, n *Node) (forms []*Node) {
	const most = 256
	if _, fixed := n.Width(); fixed {
		return []*Node{n}
	}
	add := func(form ...*Node) {
		forms = append(forms, form...)
		if len(forms) > most {
			p.fail(start, "a look-behind may have at most %d forms of fixed length", most)
		}
	}
	switch {
	case n.Op == OpAlternate:
		for _, sub := range n.Subs {
			add(p.fixedForms(start, sub)...)
		}
	case n.Op == OpCapture:
		for _, form := range p.fixedForms(start, n.Subs[0]) {
			add(&Node{Op: OpCapture, Group: n.Group, Subs: []*Node{form}})
		}
	case n.Op == OpConcat:
		half := len(n.Subs) / 2
		tails := p.fixedForms(start, concat(n.Subs[half:]))
		for _, head := range p.fixedForms(start, concat(n.Subs[:half])) {
			for _, tail := range tails {
				add(wrap(OpConcat, head, tail))
			}
		}
	case n.Op == OpRepeat && n.Max != Unbounded && n.Max <= most:
		for times := n.Min; times <= n.Max; times++ {
			add(p.fixedForms(start, concat(slices.Repeat(n.Subs, times)))...)
		}
	default:
		p.fail(start, "a look-behind must have a plain upper limit on its length")
	}
	// Java tries the shortest first, which shows in what the groups capture.
	slices.SortStableFunc(forms, func(a, b *Node) int {
		first, _ := a.Width()
		second, _ := b.Width()
		return first - second
	})
	return forms
}

func assert(a Assertion) *Node { return &Node{Op: OpAssert, Assertion: a} }

func look(op Op, negated bool, subs ...*Node) *Node {
	return &Node{Op: op, Negated: negated, Subs: subs}
}

func (p *javaParser) lineEnds() Set {
	if p.has(unixLines) {
		return spans("\n\n")
	}
	return spans("\n\n\r\r\u0085\u0085\u2028\u2029")
}

// outsideCRLF holds anywhere but between the halves of one line end.
func (p *javaParser) outsideCRLF() *Node {
	if p.has(unixLines) {
		return wrap(OpConcat)
	}
	return look(OpAhead, true, wrap(OpConcat, look(OpBehind, false, char(spans("\r\r"))), char(spans("\n\n"))))
}

func (p *javaParser) caret() *Node {
	if !p.has(lineAnchors) {
		return assert(TextStart)
	}
	return wrap(OpConcat, look(OpBehind, true, char(p.lineEnds().negate())), look(OpAhead, false, char(anyChar())), p.outsideCRLF())
}

func (p *javaParser) dollar(anyLine bool) *Node {
	end := char(p.lineEnds())
	if !anyLine && !p.has(unixLines) {
		end = wrap(OpAlternate, wrap(OpConcat, char(spans("\r\r")), char(spans("\n\n"))), end)
	}
	if !anyLine {
		end = wrap(OpConcat, end, assert(TextEnd))
	}
	return wrap(OpAlternate, assert(TextEnd), wrap(OpConcat, look(OpAhead, false, end), p.outsideCRLF()))
}
