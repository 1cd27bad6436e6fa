package ruby

import (
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
)

func (p *parser) primary() node {
	defer p.nest()()
	c := p.skipLines()
	switch {
	case isNameStart(c):
		return p.named()
	case isDigit(c), (c == '-' || c == '+') && isDigit(p.ahead(1)):
		return p.number()
	case p.operator() == "->":
		refuse(p.at, "lambdas are beyond the Ruby that runnel supports")
	case p.operator() == "<<":
		refuse(p.at, "here documents are beyond the Ruby that runnel supports")
	case strings.IndexByte("([{\"'`/%:@$?", c) < 0:
		p.expected("a value")
	}
	at := p.at
	p.at++
	switch c {
	case '(':
		n := p.statements()
		p.expect(')')
		return n
	case '[':
		var list callNode
		p.arguments(&list, ']')
		return arrayNode{list.args}
	case '{':
		return p.hash()
	case '"', '\'':
		return p.adjacentStrings(c)
	case '`':
		return p.percent(at, 'x', c)
	case '/':
		return p.percent(at, 'r', c)
	case '%':
		return p.percentLiteral(at)
	case ':':
		return p.symbol(at)
	case '@':
		return instance{at, "@" + p.name("a variable's name")}
	case '$':
		return p.global(at)
	}
	return p.character()
}

func (p *parser) hash() node {
	var n hashNode
	for p.skipLines() != '}' {
		key, value, paired := p.pair()
		if !paired {
			p.expected(`"=>"`)
		}
		n.pairs = append(n.pairs, key, value)
		if !p.accept(',') {
			break
		}
	}
	p.expect('}')
	return n
}

func (p *parser) number() node {
	start := p.at
	p.at++
	digits := func() {
		for isDigit(p.ahead(0)) || p.ahead(0) == '_' {
			p.at++
		}
	}
	digits()
	whole := p.at
	if p.ahead(0) == '.' && isDigit(p.ahead(1)) {
		p.at++
		digits()
	}
	if c := p.ahead(1); p.ahead(0)|0x20 == 'e' && (isDigit(c) || (c == '-' || c == '+') && isDigit(p.ahead(2))) {
		p.at += 2
		digits()
	}
	if p.at > whole {
		f, _ := strconv.ParseFloat(strings.ReplaceAll(p.src[start:p.at], "_", ""), 64) // out of range gives an infinity, as in Ruby
		return literal{float(f)}
	}
	if strings.TrimLeft(p.src[start:p.at], "+-") == "0" && strings.IndexByte("xob", p.ahead(0)|0x20) >= 0 {
		for isNameByte(p.ahead(0)) {
			p.at++
		}
	}
	n, ok := new(big.Int).SetString(p.src[start:p.at], 0)
	switch {
	case !ok:
		refuse(start, "%s is no number", p.src[start:p.at])
	case n.IsInt64():
		return literal{integer(n.Int64())}
	}
	return literal{Value{plain: event.BigInt(n.Append(nil, 10))}}
}

func (p *parser) character() node {
	if p.at == len(p.src) || isSpace(p.ahead(0)) {
		p.expected("a character")
	}
	if p.ahead(0) == '\\' {
		return textNode(string(p.escape(nil)))
	}
	_, size := utf8.DecodeRuneInString(p.rest())
	p.at += size
	return textNode(p.src[p.at-size : p.at])
}

func (p *parser) global(at int) node {
	start := p.at
	for isDigit(p.ahead(0)) {
		p.at++
	}
	if group, _ := strconv.Atoi(p.src[start:p.at]); group > 0 {
		return matchPart(at, "[]", literal{integer(group)})
	}
	if i := strings.IndexByte("&`'", p.ahead(0)); i >= 0 {
		p.at++
		return matchPart(at, [...]string{"to_s", "pre_match", "post_match"}[i])
	}
	switch p.ahead(0) {
	case '~':
		p.at++
		return lastMatch{}
	case '!':
		p.at++
		return scopeVar{"$!"}
	}
	p.takeWord()
	return refusal{at, "global variables such as " + p.src[at:p.at] + " are not supported, except those of the last match"}
}

func (p *parser) symbol(at int) node {
	switch c := p.ahead(0); {
	case c == '"' || c == '\'':
		p.at++
		return symbolNode(at, p.quoted(quoting{closer: c, expands: c == '"'}))
	case c == ':':
		p.at++
		return constant{at, p.name("a constant")}
	case isSpace(c):
		refuse(at, `expected a value, found ":"`)
	}
	name := p.methodName()
	if isNameByte(name[len(name)-1]) && p.ahead(0) == '=' && p.operator() == "=" {
		name += "="
		p.at++
	}
	return literal{symbolOf(name)}
}

func textNode(s string) node { return literal{text(s)} }

func symbolNode(at int, name node) node {
	if l, ok := name.(literal); ok {
		return literal{symbol(l.value.bytes())}
	}
	return send(at, name, "to_sym")
}

// adjacentStrings reads a string and those that follow it directly, which Ruby joins.
func (p *parser) adjacentStrings(quote byte) node {
	n := p.quoted(quoting{closer: quote, expands: quote == '"'})
	for quote = p.peek(); quote == '"' || quote == '\''; quote = p.peek() {
		p.at++
		n = interpolation{[]node{n, p.quoted(quoting{closer: quote, expands: quote == '"'})}}
	}
	return n
}

func (p *parser) percentLiteral(at int) node {
	letter := byte('Q')
	if isLetter(p.ahead(0)) {
		letter = p.ahead(0)
		p.at++
	}
	opener := p.ahead(0)
	if opener == 0 || isNameByte(opener) || isSpace(opener) || strings.IndexByte("QqWwIirsx", letter) < 0 {
		refuse(at, `expected a value, found "%%"`)
	}
	p.at++
	return p.percent(at, letter, opener)
}

// percent reads the body of %w(...), %r{...} or another of their kind.
func (p *parser) percent(at int, letter, opener byte) node {
	q := quoting{closer: opener, expands: isUpper(letter) || letter == 'r' || letter == 'x', regexp: letter == 'r'}
	if i := strings.IndexByte("([{<", opener); i >= 0 {
		q.opener, q.closer = opener, ")]}>"[i]
	}
	switch letter | 0x20 {
	case 'w', 'i':
		return p.words(at, q, letter|0x20 == 'i')
	case 'r':
		return p.regexp(at, p.quoted(q))
	case 's':
		return symbolNode(at, p.quoted(q))
	case 'x':
		p.quoted(q)
		return refusal{at, "running commands is not supported; pass the value in an environment variable or a file"}
	}
	return p.quoted(q)
}

func (p *parser) words(at int, q quoting, symbols bool) node {
	var n arrayNode
	for q.word = true; ; {
		for isSpace(p.ahead(0)) {
			p.at++
		}
		if p.ahead(0) == q.closer && q.depth == 0 {
			p.at++
			return n
		}
		word := p.pieces(&q)
		if symbols {
			word = symbolNode(at, word)
		}
		n.items = append(n.items, word)
	}
}

func (p *parser) regexp(at int, source node) node {
	flags := 0
	for ; isLetter(p.ahead(0)); p.at++ {
		if i := strings.IndexByte(regexpFlagLetters, p.ahead(0)); i >= 0 {
			flags |= 1 << i
		} else if strings.IndexByte("oun", p.ahead(0)) < 0 {
			refuse(p.at, "unknown regexp option %c", p.ahead(0))
		}
	}
	fixed, ok := source.(literal)
	if !ok {
		return regexpNode{source, flags}
	}
	re, err := newRegexp(string(fixed.value.bytes()), flags)
	if err != nil {
		refuse(at, "%v", err)
	}
	return literal{re}
}

// quoting describes the body of a string or regexp.
type quoting struct {
	opener, closer byte // without a closer, the body runs to the end of the source
	expands        bool // escapes and #{...} count
	regexp         bool // escapes are left to the regexp compiler
	word           bool // a blank ends it
	depth          int  // openers not yet closed
}

func (p *parser) quoted(q quoting) node {
	n := p.pieces(&q)
	p.at++
	return n
}

// pieces reads text and interpolations, and stops at the closer.
func (p *parser) pieces(q *quoting) node {
	var parts []node
	var run []byte
	for start := p.at; ; {
		c := p.ahead(0)
		if p.at == len(p.src) && q.closer != 0 {
			refuse(max(start-1, 0), "this literal is not closed with %c", q.closer)
		}
		if p.at == len(p.src) || c != 0 && c == q.closer && q.depth == 0 || q.word && isSpace(c) {
			break
		}
		if embedded := p.embedded(q); embedded != nil {
			parts = append(parts, textNode(string(run)), embedded)
			run = nil
		} else {
			run = p.literalByte(run, q)
		}
	}
	if parts == nil {
		return textNode(string(run))
	}
	return interpolation{append(parts, textNode(string(run)))}
}

// embedded reads #{...}, #$1 or #@name, if one of them comes next.
func (p *parser) embedded(q *quoting) node {
	if !q.expands || p.ahead(0) != '#' {
		return nil
	}
	switch c := p.ahead(1); {
	case c == '{':
		p.at += 2
		n := p.statements()
		p.expect('}')
		return n
	case c == '$' && isDigit(p.ahead(2)), c == '@' && isNameStart(p.ahead(2)):
		p.at++
		return p.primary()
	}
	return nil
}

func (p *parser) literalByte(run []byte, q *quoting) []byte {
	c, next := p.ahead(0), p.ahead(1)
	switch {
	case c != '\\' || p.at+1 == len(p.src):
		if q.opener != 0 && c == q.opener {
			q.depth++
		} else if q.opener != 0 && c == q.closer {
			q.depth--
		}
	case q.regexp && (next != '/' || q.closer != '/'):
		p.at += 2
		return append(run, c, next)
	case q.expands:
		return p.escape(run)
	case next == '\\', next == q.closer, next == q.opener, q.word && isSpace(next):
		p.at += 2
		return append(run, next)
	}
	p.at++
	return append(run, c)
}

// escape reads a backslash and what it stands before.
func (p *parser) escape(dst []byte) []byte {
	const letters, meanings = "abefnrstv", "\a\b\x1b\f\n\r \t\v"
	c := p.ahead(1)
	p.at++
	if p.at == len(p.src) {
		p.expected("a character")
	}
	if digitValue(c) < 8 {
		return append(dst, byte(p.code(8, 1, 3)))
	}
	p.at++
	if i := strings.IndexByte(letters, c); i >= 0 {
		return append(dst, meanings[i])
	}
	switch {
	case c == '\n':
		return dst
	case c == 'x':
		return append(dst, byte(p.code(16, 1, 2)))
	case c == 'u' && p.ahead(0) != '{':
		return utf8.AppendRune(dst, p.code(16, 4, 4))
	case c == 'u':
		for p.at++; !p.accept('}'); {
			dst = utf8.AppendRune(dst, p.code(16, 1, 6))
		}
		return dst
	case c == 'c' || c == 'C' || c == 'M':
		refuse(p.at-2, `the escape \%c is not supported; write the byte as \xNN`, c)
	}
	return append(dst, c)
}

func (p *parser) code(base, least, most int) (r rune) {
	for n := range most {
		digit := digitValue(p.ahead(0))
		if digit >= base {
			if n < least {
				p.expected("a hexadecimal digit")
			}
			break
		}
		r = r*rune(base) + rune(digit)
		p.at++
	}
	return r
}
