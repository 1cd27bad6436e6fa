package ruby

import (
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/regex"
)

// How tightly the binary operators bind.
const (
	bindsRange = iota + 1
	bindsOr
	bindsAnd
	bindsEquality
	bindsOrder
	bindsBitOr
	bindsBitAnd
	bindsShift
	bindsSum
	bindsProduct
	bindsPower
)

func binding(op string) int {
	switch op {
	case "..", "...":
		return bindsRange
	case "||":
		return bindsOr
	case "&&":
		return bindsAnd
	case "<=>", "==", "===", "!=", "=~", "!~":
		return bindsEquality
	case "<", "<=", ">", ">=":
		return bindsOrder
	case "|", "^":
		return bindsBitOr
	case "&":
		return bindsBitAnd
	case "<<", ">>":
		return bindsShift
	case "+", "-":
		return bindsSum
	case "*", "/", "%":
		return bindsProduct
	case "**":
		return bindsPower
	}
	return 0
}

func (p *parser) expression() node {
	defer p.nest()()
	test := p.binary(bindsRange)
	if !p.acceptOperator("?") {
		return test
	}
	then := p.expression()
	p.expect(':')
	return conditional{test, then, p.expression()}
}

// element reads an expression, which may be spread with *.
func (p *parser) element() node {
	p.skipLines()
	if at := p.at; p.acceptOperator("*") {
		return splat{at, p.expression()}
	}
	return p.expression()
}

func (p *parser) binary(least int) node {
	defer p.nest()()
	var left node = nilNode
	p.skipLines()
	if binding(p.operator()) != bindsRange {
		left = p.unary()
	}
	for {
		op := p.operator()
		binds, at := binding(op), p.at
		if binds < least {
			return left
		}
		p.at += len(op)
		switch {
		case binds == bindsPower:
			left = send(at, left, op, p.binary(binds))
		case binds != bindsRange:
			left = p.combine(at, left, op, p.binary(binds+1))
		case p.atBodyEnd() || strings.IndexByte("],;\n", p.peek()) >= 0 || p.atWord("then"):
			left = rangeNode{left, nilNode, op == "..."}
		default:
			left = rangeNode{left, p.binary(binds + 1), op == "..."}
		}
	}
}

func (p *parser) combine(at int, left node, op string, right node) node {
	switch op {
	case "&&":
		return conjunction{left, right}
	case "||":
		return disjunction{left, right}
	case "!=":
		return negation{send(at, left, "==", right)}
	case "!~":
		return negation{send(at, left, "=~", right)}
	case "=~":
		if l, ok := left.(literal); ok && l.value.kind() == kindRegexp {
			return p.namedCaptures(send(at, left, op, right), l.value.regexp())
		}
	}
	return send(at, left, op, right)
}

// namedCaptures makes the named groups of /(?<name>...)/ =~ text into local variables.
func (p *parser) namedCaptures(match *callNode, re *regex.Regexp) node {
	result := p.declare(p.scope, "")
	steps := []node{assignment{result, match}}
	for _, name := range re.Names() {
		if name != "" && !isUpper(name[0]) {
			steps = append(steps, assignment{p.variable(name), matchPart(match.at, "[]", textNode(name))})
		}
	}
	return sequence{append(steps, result)}
}

func matchPart(at int, method string, args ...node) node {
	return &callNode{at: at, receiver: lastMatch{}, name: method, args: args, safe: true}
}

func (p *parser) unary() node {
	defer p.nest()()
	p.skipLines()
	switch at, op := p.at, p.operator(); op {
	case "!":
		p.at++
		return negation{p.unary()}
	case "~":
		p.at++
		return send(at, p.unary(), op)
	case "-", "+":
		if !p.atSignedNumber() {
			p.at++
			return send(at, p.binary(bindsPower), op+"@")
		}
	}
	return p.assignment()
}

// atSignedNumber reports whether a sign belongs to a number. In -2 ** 2 it does not.
func (p *parser) atSignedNumber() bool {
	if !isDigit(p.ahead(1)) {
		return false
	}
	defer func(at int) { p.at = at }(p.at)
	p.number()
	return p.operator() != "**"
}

func (p *parser) assignment() node {
	at := p.at
	n := p.postfix()
	op := p.operator()
	if !strings.HasSuffix(op, "=") || binding(op) != 0 {
		return n
	}
	target := p.target(at, n)
	at = p.at
	p.at += len(op)
	value := p.element()
	if _, spread := value.(splat); spread {
		value = arrayNode{[]node{value}}
	}
	if p.acceptWord("rescue") {
		value = rescued(value, p.expression())
	}
	if op == "=" {
		return assignment{target, value}
	}
	return update{at, target, value, strings.TrimSuffix(op, "=")}
}

func (p *parser) named() node {
	at := p.at
	name := p.takeWord()
	switch name {
	case "nil":
		return nilNode
	case "true", "false":
		return literal{boolean(name == "true")}
	case "if":
		return p.ifRest()
	case "unless":
		test, then := p.logic(), p.then()
		return conditional{test, p.otherwise(), then}
	case "case":
		return p.caseRest()
	case "while", "until":
		p.at = at
		return p.while()
	case "begin":
		return p.beginRest()
	case "next", "break", "return":
		return p.jumpRest(at, name)
	case "not":
		return negation{p.primary()}
	case "defined?":
		if p.ahead(0) == '(' {
			return definedNode{p.primary()}
		}
		return definedNode{p.unary()}
	case "alias", "class", "def", "for", "module", "redo", "retry", "self", "super", "undef", "yield":
		refuse(at, "%q is beyond the Ruby that runnel supports", name)
	}
	if slices.Contains(keywords, name) {
		refuse(at, "expected a value, found %q", name)
	}
	if p.ahead(0) != '(' {
		if variable, ok := p.lookUp(name); ok {
			return variable
		}
		if parameter, ok := p.implicitParameter(name); ok {
			return parameter
		}
		if isUpper(name[0]) && p.peek() != '"' && p.peek() != '\'' {
			return constant{at, name}
		}
	}
	return p.callRest(&callNode{at: at, name: name})
}
