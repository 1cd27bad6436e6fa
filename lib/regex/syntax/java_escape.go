package syntax

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// cased returns set in all the cases that count at this point. Without (?u), only ASCII letters have two.
func (p *javaParser) cased(set Set) Set {
	switch {
	case !p.has(IgnoreCase):
		return set
	case p.has(unicodeCase):
		return set.fold()
	}
	return union(set, set.Intersect(asciiChar()).fold().Intersect(asciiChar()))
}

// class reads what follows the [ at start.
func (p *javaParser) class(start int) Set {
	p.descend()
	negated := p.eat("^")
	set := p.classUnion(start, true)
	for p.eat("&&") {
		if !p.sees("]") {
			set = set.Intersect(p.classUnion(start, false))
		}
	}
	p.eat("]")
	p.depth--
	return set.negateIf(negated)
}

// classUnion reads members up to && or the closing bracket, which is a member itself if it comes first.
func (p *javaParser) classUnion(start int, first bool) Set {
	var members Set
	for p.skipComments(); first || !p.sees("&&") && !p.sees("]"); p.skipComments() {
		members = append(members, p.classMember(start)...)
		first = false
	}
	return union(members)
}

func (p *javaParser) classMember(start int) Set {
	at := p.pos
	switch {
	case p.done():
		p.fail(start, "this class is never closed")
	case p.eat("["):
		return p.class(at)
	case p.eat(`\`):
		if set, ok := p.escapedSet(at); ok {
			return set
		}
		p.pos = at
	}
	lo := p.classChar()
	hi := lo
	p.skipComments()
	if !p.sees("-]") && !p.sees("-[") && p.eat("-") {
		p.skipComments()
		hi = p.classChar()
		if hi < lo {
			p.fail(at, "this range runs backwards")
		}
	}
	return p.cased(Set{{lo, hi}})
}

func (p *javaParser) classChar() rune {
	if at := p.pos; p.eat(`\`) {
		return p.escapedChar(at)
	}
	return p.next()
}

// escape reads what follows the backslash at start, outside a class.
func (p *javaParser) escape(start int) *Node {
	if set, ok := p.escapedSet(start); ok {
		return char(set)
	}
	switch letter := p.next(); letter {
	case 'A':
		return assert(TextStart)
	case 'z':
		return assert(TextEnd)
	case 'Z':
		return p.dollar(false)
	case 'G':
		return assert(SearchStart)
	case 'b':
		return &Node{Op: OpAssert, Assertion: WordEdge, Set: p.wordChars()}
	case 'B':
		return &Node{Op: OpAssert, Assertion: NotWordEdge, Set: p.wordChars()}
	case 'R':
		return lineBreak().Subs[0] // Java may give back the LF of a CRLF
	case 'X':
		return grapheme()
	case 'k':
		if !p.eat("<") {
			p.fail(start, `a reference by name is written \k<name>`)
		}
		name := p.name(start)
		group := slices.Index(p.tree.Names, name)
		if group < 0 {
			p.fail(start, "no earlier group is named %s", name)
		}
		return p.backref(group)
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		// Further digits count for as long as they name a group that has been opened.
		group := int(letter - '0')
		for !p.done() && strings.Contains(digits, p.rest()[:1]) && group*10+int(p.rest()[0]-'0') < len(p.tree.Groups) {
			group = group*10 + int(p.next()-'0')
		}
		return p.backref(group)
	}
	p.pos = start + 1
	r := p.escapedChar(start)
	return char(p.cased(Set{{r, r}}))
}

func (p *javaParser) backref(group int) *Node {
	node := &Node{Op: OpBackref, Refs: []int{group}, Fold: p.has(IgnoreCase)}
	p.backrefs = append(p.backrefs, node)
	return node
}

// wordChars are those of \b, which up to Java 18 knows more of them than \w does.
func (p *javaParser) wordChars() Set {
	if p.has(unicodeClasses) {
		return wordChars()
	}
	return union(spans("__"), fromTables(unicode.L, unicode.Nd))
}

// escapedSet reads a shorthand such as \d, or a property, if one follows the backslash at start.
func (p *javaParser) escapedSet(start int) (set Set, ok bool) {
	letter := p.eatAny("dDsSwWhHvVpP", 1)
	switch strings.ToLower(letter) {
	case "":
		return nil, false
	case "d":
		set, _ = p.posixClass("digit")
	case "s":
		set, _ = p.posixClass("space")
	case "w":
		set, _ = p.posixClass("word")
	case "h":
		set = union(spans("\t\t\u180e\u180e"), fromTables(unicode.Zs))
	case "v":
		set = spans("\n\r\u0085\u0085\u2028\u2029")
	case "p":
		set = p.cased(p.property(start))
	}
	return set.negateIf(letter < "a"), true
}

func (p *javaParser) posixClass(name string) (Set, bool) {
	set, ok := posixClass(name)
	if !p.has(unicodeClasses) {
		set = set.Intersect(asciiChar())
	}
	return set, ok
}

// property reads the rest of \pL or \p{name}.
func (p *javaParser) property(start int) Set {
	name := string(p.next())
	if name == "{" {
		var closed bool
		name, _, closed = strings.Cut(p.rest(), "}")
		if !closed {
			p.fail(start, "this property lacks its closing }")
		}
		p.pos += len(name) + 1
	}
	if set, ok := p.posixClass(strings.ToLower(name)); ok {
		return set
	}
	bare := name
	for _, prefix := range []string{"Is", "java", "sc=", "script=", "gc=", "general_category="} {
		bare = strings.TrimPrefix(bare, prefix)
	}
	set, ok := property(bare)
	if !ok {
		p.fail(start, "%s is not a supported property: use a POSIX class, a category, a script or a range", name)
	}
	return set
}

// escapedChar reads the character that follows the backslash at start.
func (p *javaParser) escapedChar(start int) rune {
	number := func(text string, base, leastDigits int) rune {
		n, err := strconv.ParseInt(text, base, 32)
		if err != nil || len(text) < leastDigits || n > unicode.MaxRune {
			p.fail(start, `this is not a character such as \033, \x1b, \u00e9 or \x{1f680}`)
		}
		return rune(n)
	}
	const names, chars = "tnrfae", "\t\n\r\f\a\x1b"
	switch r := p.next(); {
	case strings.ContainsRune(names, r):
		return rune(chars[strings.IndexRune(names, r)])
	case r == '0':
		return number(p.eatAny("0123", 1)+p.eatAny(octalDigits, 2), 8, 1)
	case r == 'c':
		return p.next() ^ 0x40
	case r == 'x' && p.eat("{"):
		text := p.eatAny(hexDigits, len(p.pattern))
		if !p.eat("}") {
			text = ""
		}
		return number(text, 16, 1)
	case r == 'x':
		return number(p.eatAny(hexDigits, 2), 16, 2)
	case r == 'u':
		unit := number(p.eatAny(hexDigits, 4), 16, 4)
		if utf16.IsSurrogate(unit) && p.eat(`\u`) {
			return utf16.DecodeRune(unit, number(p.eatAny(hexDigits, 4), 16, 4))
		}
		return unit
	case strings.ContainsRune(letters+digits, r):
		p.fail(start, `\%c is not an escape that can stand here`, r)
		return 0
	default:
		return r
	}
}
