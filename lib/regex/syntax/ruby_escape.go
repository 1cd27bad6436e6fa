package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	octalDigits = "01234567"
	hexDigits   = digits + "abcdefABCDEF"
)

// escapedNode reads what follows the backslash at start, outside a class, unless that is plain characters.
func (p *rubyParser) escapedNode(start int) *Node {
	if set, ok := p.escapedSet(start, false); ok {
		return char(set)
	}
	switch letter := p.next(); letter {
	case 'A':
		return &Node{Op: OpAssert, Assertion: TextStart}
	case 'z':
		return &Node{Op: OpAssert, Assertion: TextEnd}
	case 'Z':
		return &Node{Op: OpAssert, Assertion: LastLineEnd}
	case 'G':
		return &Node{Op: OpAssert, Assertion: SearchStart}
	case 'b':
		return &Node{Op: OpAssert, Assertion: WordEdge, Set: p.ranged(wordChars())}
	case 'B':
		return &Node{Op: OpAssert, Assertion: NotWordEdge, Set: p.ranged(wordChars())}
	case 'K':
		return &Node{Op: OpKeep}
	case 'R':
		return lineBreak()
	case 'X':
		return grapheme()
	case 'k', 'g':
		switch {
		case !p.sees("<") && !p.sees("'"):
		case letter == 'g':
			return p.call(start)
		default:
			return p.backref(start, p.name(start))
		}
	case '1', '2', '3', '4', '5', '6', '7', '8', '9':
		// With more digits than there are groups so far, it is a character in octal.
		p.pos--
		number := p.eatAny(digits, len(p.pattern))
		if n, err := strconv.Atoi(number); err == nil && (n <= 9 || n < len(p.tree.Groups)) {
			return p.backref(start, number)
		}
	}
	p.pos = start + 1
	return nil
}

func (p *rubyParser) backref(start int, reference string) *Node {
	return &Node{Op: OpBackref, Refs: p.earlierGroups(start, reference), Fold: p.has(IgnoreCase)}
}

// ranged cuts set down to ASCII if (?a) is in force.
func (p *rubyParser) ranged(set Set) Set {
	if p.has(allASCII) {
		return set.Intersect(asciiChar())
	}
	return set
}

// escapedSet reads a shorthand such as \d, or a property, if one follows the backslash at start.
func (p *rubyParser) escapedSet(start int, inClass bool) (Set, bool) {
	if p.sees("p{") || p.sees("P{") {
		return p.property(start, inClass), true
	}
	letter := p.eatAny("dDsSwWhH", 1)
	var ascii, class string
	switch strings.ToLower(letter) {
	case "":
		return nil, false
	case "d":
		ascii, class = "09", "digit"
	case "s":
		ascii, class = "\t\r  ", "space"
	case "w":
		ascii, class = "09AZ__az", "word"
	case "h":
		ascii, class = "09AFaf", "xdigit"
	}
	set := spans(ascii)
	if p.has(allUnicode) {
		set, _ = posixClass(class)
	}
	return set.negateIf(letter < "a"), true
}

func (p *rubyParser) property(start int, inClass bool) Set {
	negated := p.next() == 'P'
	p.eat("{")
	negated = negated != p.eat("^")
	name, _, closed := strings.Cut(p.rest(), "}")
	if !closed {
		p.fail(start, "this property lacks its closing }")
	}
	p.pos += len(name) + 1
	set, ok := property(name)
	if !ok {
		p.fail(start, "%s is not a supported property: use a POSIX class, a category or a script", name)
	}
	if inClass {
		return p.cased(set.negateIf(negated))
	}
	return p.cased(set).negateIf(negated)
}

// escapedChars reads the characters that follow the backslash at start: one, or several in \u{...}.
func (p *rubyParser) escapedChars(start int) []rune {
	if p.eat("u") {
		return p.codePoints(start)
	}
	first, isByte := p.escapedByte(start)
	if !isByte {
		return []rune{p.next()}
	}
	encoded := []byte{first}
	for !utf8.FullRune(encoded) && p.eat(`\`) {
		more, _ := p.escapedByte(start)
		encoded = append(encoded, more)
	}
	if !utf8.Valid(encoded) {
		p.fail(start, `these bytes are not a character in UTF-8; write \u00ff for a code point`)
	}
	return []rune(string(encoded))
}

// escapedByte reads an escape that stands for a byte, if one follows.
func (p *rubyParser) escapedByte(start int) (byte, bool) {
	const names, bytes = "tnrfvaeb", "\t\n\r\f\v\a\x1b\b"
	number := func(text string, base int) byte {
		n, err := strconv.ParseUint(text, base, 8)
		if err != nil {
			p.fail(start, `this is not a byte such as \x1b or \033`)
		}
		return byte(n)
	}
	if name := p.eatAny(names, 1); name != "" {
		return bytes[strings.Index(names, name)], true
	}
	if octal := p.eatAny(octalDigits, 3); octal != "" {
		return number(octal, 8), true
	}
	switch {
	case p.eat("x"):
		return number(p.eatAny(hexDigits, 2), 16), true
	case p.eat("c"), p.eat("C-"):
		letter := p.next()
		if letter == '\\' && !p.eat(`\`) || letter > unicode.MaxASCII {
			p.fail(start, "a control character is written with a plain ASCII character")
		}
		return byte(letter) & 0x1f, true
	case p.sees("C"), p.sees("M"):
		p.fail(start, "this escape is not supported")
	}
	return 0, false
}

// codePoints reads the rest of \uHHHH or \u{H H...}.
func (p *rubyParser) codePoints(start int) []rune {
	point := func(least, most int) rune {
		text := p.eatAny(hexDigits, most)
		n, err := strconv.ParseInt(text, 16, 32)
		if err != nil || len(text) < least || !utf8.ValidRune(rune(n)) {
			p.fail(start, `this is not a code point such as \u00e9 or \u{1f680}`)
		}
		return rune(n)
	}
	if !p.eat("{") {
		return []rune{point(4, 4)}
	}
	var points []rune
	for {
		p.eatAny(" \t", len(p.pattern))
		if len(points) > 0 && p.eat("}") {
			return points
		}
		points = append(points, point(1, len(p.pattern)))
	}
}
