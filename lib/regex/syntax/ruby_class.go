package syntax

import "strings"

// class reads what follows the [ at start.
func (p *rubyParser) class(start int) Set {
	p.descend()
	negated := p.eat("^")
	if p.sees("]") && !strings.Contains(p.rest()[1:], "]") {
		p.fail(start, "this class is empty")
	}
	set := p.classUnion(start, true)
	for p.eat("&&") {
		set = set.Intersect(p.classUnion(start, false))
	}
	p.eat("]")
	p.depth--
	return set.negateIf(negated)
}

// classUnion reads members up to && or the closing bracket, which is a member itself if it comes first.
func (p *rubyParser) classUnion(start int, first bool) Set {
	var chars, sets Set
	for ; !p.sees("&&") && (first || !p.sees("]")); first = false {
		at := p.pos
		members, set := p.classMember(start)
		sets = append(sets, set...)
		for _, r := range members {
			chars = append(chars, Range{r, r})
		}
		if p.sees("-]") || p.sees("-&&") || len(members) == 0 || !p.eat("-") {
			continue
		}
		ends, _ := p.classMember(start)
		switch last := &chars[len(chars)-1]; {
		case len(ends) == 0:
			p.fail(at, "a range cannot end in a class")
		case ends[0] < last.Lo:
			p.fail(at, "this range runs backwards")
		default:
			last.Hi = ends[0]
			for _, r := range ends[1:] {
				chars = append(chars, Range{r, r})
			}
		}
	}
	return union(p.cased(union(chars)), sets)
}

// classMember reads either characters or a set.
func (p *rubyParser) classMember(start int) ([]rune, Set) {
	at := p.pos
	switch {
	case p.done():
		p.fail(start, "this class is never closed")
	case p.eat(`\`):
		if set, ok := p.escapedSet(at, true); ok {
			return nil, set
		}
		return p.escapedChars(at), nil
	case p.eat("["):
		if set, ok := p.posixBracket(at); ok {
			return nil, set
		}
		return nil, p.class(at)
	}
	return []rune{p.next()}, nil
}

// posixBracket reads the rest of [:name:] or [:^name:], if that is what follows.
func (p *rubyParser) posixBracket(start int) (Set, bool) {
	if p.eat(":") {
		negated := p.eat("^")
		name := p.eatAny("abcdefghijklmnopqrstuvwxyz", len(p.pattern))
		if p.eat(":]") {
			set, ok := posixClass(name)
			if !ok {
				p.fail(start, "there is no POSIX class %q", name)
			}
			return p.cased(p.ranged(set).negateIf(negated)), true
		}
	}
	p.pos = start + 1
	return nil, false
}
