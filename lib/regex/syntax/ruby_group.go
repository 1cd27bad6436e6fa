package syntax

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// group reads what follows the ( at start.
func (p *rubyParser) group(start int) *Node {
	switch {
	case !p.eat("?"):
		if p.named {
			return p.body(start)
		}
		return p.capture(start, "")
	case p.eat(":"):
		return p.body(start)
	case p.eat(">"):
		return wrap(OpAtomic, p.body(start))
	case p.sees("="), p.sees("!"):
		negated := p.next() == '!'
		return &Node{Op: OpAhead, Negated: negated, Subs: []*Node{p.body(start)}}
	case p.eat("<="):
		return p.lookBehind(start, false)
	case p.eat("<!"):
		return p.lookBehind(start, true)
	case p.sees("<"), p.sees("'"):
		name := p.name(start)
		if first, _ := utf8.DecodeRuneInString(name); first == '-' || unicode.IsDigit(first) {
			p.fail(start, "a group's name cannot start with %c", first)
		}
		return p.capture(start, name)
	case p.eat("~"):
		return p.absent(start)
	case p.eat("("):
		return p.conditional(start)
	case p.sees("P<"):
		p.fail(start, "Ruby writes a named group as (?<name>...), without the P")
	}
	return p.options(start)
}

// branches reads the rest of the group that opens at start.
func (p *rubyParser) branches(start int) []*Node {
	branches := p.alternatives()
	if !p.eat(")") {
		p.fail(start, "this group is never closed")
	}
	return branches
}

func (p *rubyParser) body(start int) *Node { return alternate(p.branches(start)) }

func (p *rubyParser) capture(start int, name string) *Node {
	node := &Node{Op: OpCapture, Group: len(p.tree.Groups)}
	p.tree.Groups = append(p.tree.Groups, node)
	p.tree.Names = append(p.tree.Names, name)
	node.Subs = []*Node{p.body(start)}
	return node
}

// name reads <name> or 'name'.
func (p *rubyParser) name(start int) string {
	closer := "'"
	if p.next() == '<' {
		closer = ">"
	}
	name, _, closed := strings.Cut(p.rest(), closer)
	switch {
	case !closed || strings.LastIndexByte(name, ')') > 0:
		p.fail(start, "this name lacks its closing %s", closer)
	case name == "":
		p.fail(start, "this name is empty")
	}
	p.pos += len(name) + len(closer)
	return name
}

// options reads the rest of (?imx-imx:...) or (?imx-imx).
func (p *rubyParser) options(start int) *Node {
	defer func(outer Flags) { p.flags = outer }(p.flags)
	for on, first := true, true; ; first = false {
		if p.done() {
			p.fail(start, "this group is never closed")
		}
		letter := p.next()
		switch flag := map[rune]Flags{'i': IgnoreCase, 'x': Extended, 'm': Multiline, 'a': allASCII, 'u': allUnicode}[letter]; {
		case letter == ':':
			return p.body(start)
		case letter == ')' && !first:
			// The options reach to the end of the enclosing group, and take in its later alternatives.
			return alternate(p.alternatives())
		case letter == '-':
			on = false
		case on && (letter == 'd' || flag >= allASCII):
			p.flags = p.flags&^(allASCII|allUnicode) | flag
		case flag == 0 || flag >= allASCII:
			p.fail(start, "%q is not an option of a group; Ruby has i, m, x, a, d and u", letter)
		case on:
			p.flags |= flag
		default:
			p.flags &^= flag
		}
	}
}

func (p *rubyParser) lookBehind(start int, negated bool) *Node {
	node := &Node{Op: OpBehind, Negated: negated, Subs: p.branches(start)}
	if only := node.Subs[0]; len(node.Subs) == 1 && only.Op == OpAlternate {
		node.Subs = only.Subs
	}
	for _, branch := range node.Subs {
		if _, fixed := branch.Width(); !fixed {
			p.fail(start, "each alternative of a look-behind must have a fixed length")
		}
	}
	return node
}

// absent reads (?~x), which matches any text that does not contain x. Text shorter
// than x cannot, and longer text does not if x ends at none of its positions.
func (p *rubyParser) absent(start int) *Node {
	unwanted := p.body(start)
	width, fixed := unwanted.Width()
	if !fixed || width == 0 {
		p.fail(start, "the absent operator is supported only around a pattern of fixed length")
	}
	one := char(anyChar())
	clean := wrap(OpConcat, one, &Node{Op: OpBehind, Negated: true, Subs: []*Node{unwanted}})
	long := wrap(OpConcat, repeat(one, width-1, width-1), repeat(clean, 0, Unbounded))
	return wrap(OpAlternate, long, repeat(one, 0, width-1))
}

// conditional reads the rest of (?(group)yes|no).
func (p *rubyParser) conditional(start int) *Node {
	var group string
	if p.sees("<") || p.sees("'") {
		group = p.name(start)
	} else {
		group = p.eatAny(digits, len(p.pattern))
	}
	if group == "" || !p.eat(")") {
		p.fail(start, "a condition is a group's number or <name>")
	}
	node := &Node{Op: OpIf, Refs: p.earlierGroups(start, group), Subs: p.branches(start)}
	switch len(node.Subs) {
	case 1:
		node.Subs = append(node.Subs, wrap(OpConcat))
	case 2:
	default:
		p.fail(start, "a conditional has at most two alternatives")
	}
	return node
}

// earlierGroups resolves a back-reference: a number, or a name that has been given by now.
func (p *rubyParser) earlierGroups(start int, reference string) []int {
	if number, ok := p.groupNumber(start, reference); ok {
		if number == 0 {
			p.fail(start, "there is no group 0 to refer to")
		}
		return []int{number}
	}
	groups := groupsNamed(p.tree.Names, reference)
	if len(groups) == 0 {
		p.fail(start, "no earlier group is named %s", reference)
	}
	return groups
}

// groupNumber resolves a reference that is a number: absolute, or with a sign relative to this place.
func (p *rubyParser) groupNumber(start int, reference string) (int, bool) {
	number, err := strconv.Atoi(reference)
	if err != nil {
		return 0, false
	}
	if reference == "0" {
		return 0, true
	}
	switch reference[0] {
	case '-':
		number += len(p.tree.Groups)
	case '+':
		number += len(p.tree.Groups) - 1
	}
	switch {
	case p.allNames == nil:
		return 1, true
	case p.named:
		p.fail(start, "where groups have names, refer to them by name")
	case number < 1 || number >= len(p.allNames):
		p.fail(start, "there is no group %s", reference)
	}
	return number, true
}

func groupsNamed(names []string, name string) (groups []int) {
	for group, other := range names {
		if other == name {
			groups = append(groups, group)
		}
	}
	return groups
}

// A call is where a \g stands, and which group it calls.
type call struct{ at, group int }

// call reads the <group> of \g.
func (p *rubyParser) call(start int) *Node {
	reference := p.name(start)
	group, numbered := p.groupNumber(start, reference)
	if !numbered && p.allNames != nil {
		groups := groupsNamed(p.allNames, reference)
		if len(groups) != 1 {
			p.fail(start, "a call needs one group named %s, and there are %d", reference, len(groups))
		}
		group = groups[0]
	}
	p.calls = append(p.calls, call{start, group})
	return &Node{Op: OpCall, Group: group}
}

// checkRecursion refuses a group that calls itself before it has taken a character.
func (p *rubyParser) checkRecursion() {
	var open []int
	empty := map[int]bool{} // by group, once it is known
	var mayBeEmpty func(n *Node) bool
	mayBeEmpty = func(n *Node) bool {
		switch n.Op {
		case OpCall:
			if slices.Contains(open, n.Group) {
				at := p.calls[slices.IndexFunc(p.calls, func(c call) bool { return c.group == n.Group })].at
				p.fail(at, "this call would never end")
			}
			if _, known := empty[n.Group]; !known {
				open = append(open, n.Group)
				empty[n.Group] = mayBeEmpty(p.tree.Groups[n.Group])
				open = open[:len(open)-1]
			}
			return empty[n.Group]
		case OpConcat, OpCapture, OpAtomic:
			return !slices.ContainsFunc(n.Subs, func(sub *Node) bool { return !mayBeEmpty(sub) })
		}
		result := n.Op != OpChar && n.Op != OpAlternate && (n.Op != OpRepeat || n.Min == 0)
		for _, sub := range n.Subs {
			result = mayBeEmpty(sub) || result
		}
		return result
	}
	for _, c := range p.calls {
		mayBeEmpty(&Node{Op: OpCall, Group: c.group})
	}
}
