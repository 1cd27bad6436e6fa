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
	if p.skipLines(); binding(p.operator()) != bindsRange {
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

func (p *parser) postfix() node {
	n := p.primary()
	for {
		p.continueLine()
		switch at, op := p.at, p.operator(); {
		case op == "." || op == "&." || op == "::":
			p.at += len(op)
			n = p.member(n, op)
		case p.ahead(0) == '[':
			p.at++
			index := send(at, n, "[]")
			p.arguments(index, ']')
			n = index
		default:
			return n
		}
	}
}

// continueLine moves to the next line if that starts with a method call.
func (p *parser) continueLine() {
	p.peek()
	end := p.at
	if p.skipLines(); p.operator() != "." && p.operator() != "&." {
		p.at = end
	}
}

func (p *parser) member(receiver node, op string) node {
	p.skipLines()
	at := p.at
	name := p.methodName()
	if outer, ok := receiver.(constant); ok && op == "::" && isUpper(name[0]) {
		return constant{outer.at, outer.name + "::" + name}
	}
	return p.callRest(&callNode{at: at, receiver: receiver, name: name, safe: op == "&."})
}

func (p *parser) methodName() string {
	for _, name := range []string{"[]=", "[]", "-@", "+@"} {
		if strings.HasPrefix(p.rest(), name) {
			p.at += len(name)
			return name
		}
	}
	if op := p.operator(); binding(op) > bindsAnd || op == "!" || op == "~" {
		p.at += len(op)
		return op
	}
	return p.name("a method's name")
}

// callRest reads the arguments and the block that follow a method's name.
func (p *parser) callRest(n *callNode) node {
	switch {
	case p.ahead(0) == '(':
		p.at++
		p.arguments(n, ')')
	case p.atArgument():
		p.arguments(n, 0)
	default:
		n.bare = true
	}
	switch {
	case p.accept('{'):
		n.block, n.bare = p.block(true), false
	case !p.noDo && p.acceptWord("do"):
		n.block, n.bare = p.block(false), false
	}
	return n
}

// atArgument reports whether an argument without parentheses follows.
func (p *parser) atArgument() bool {
	c, next := p.peek(), p.ahead(1)
	switch {
	case c == '"' || c == '\'':
		return true
	case !p.afterBlank():
		return false
	case isNameStart(c):
		return !slices.Contains(keywords, p.word()) || p.atWord("nil", "true", "false", "case", "defined?")
	case c == ':':
		return isNameStart(next) || next == '"' || binding(string(next)) != 0
	case strings.IndexByte("-*&/%!", c) >= 0:
		return !isSpace(next) && len(p.operator()) == 1
	}
	return isDigit(c) || strings.IndexByte("[(@$`", c) >= 0
}

// arguments reads a list up to closer, or without one as far as its commas go.
func (p *parser) arguments(n *callNode, closer byte) {
	defer func(noDo bool) { p.noDo = noDo }(p.noDo)
	p.noDo = closer == 0
	var pairs []node
	for closer == 0 || p.skipLines() != closer {
		if p.skipLines(); p.acceptOperator("&") {
			n.block = p.methodBlock()
		} else if key, value, paired := p.pair(); paired {
			pairs = append(pairs, key, value)
		} else {
			n.args = append(n.args, value)
		}
		if !p.accept(',') {
			break
		}
	}
	if closer != 0 {
		p.expect(closer)
	}
	if pairs != nil {
		n.args = append(n.args, hashNode{pairs})
	}
}

// pair reads key => value, key: value or **hash; or else a lone value.
func (p *parser) pair() (key, value node, paired bool) {
	if p.acceptOperator("**") {
		return nil, p.expression(), true
	}
	if word := p.word(); word != "" && p.ahead(len(word)) == ':' && p.ahead(len(word)+1) != ':' {
		p.at += len(word) + 1
		if variable, ok := p.lookUp(word); ok && strings.IndexByte(",})", p.peek()) >= 0 {
			return literal{symbolOf(word)}, variable, true
		}
		return literal{symbolOf(word)}, p.expression(), true
	}
	at := p.at
	quoted := p.ahead(0) == '"' || p.ahead(0) == '\''
	first := p.element()
	switch {
	case p.acceptOperator("=>"):
		return first, p.expression(), true
	case quoted && p.ahead(0) == ':' && !p.afterBlank():
		p.at++
		return symbolNode(at, first), p.expression(), true
	}
	return nil, first, false
}

// methodBlock reads what follows & in an argument list, and makes { |x, y| x.name(y) } of it.
func (p *parser) methodBlock() *blockNode {
	at := p.at
	name, ok := p.unary().(literal)
	if !ok || name.value.kind() != kindSymbol {
		refuse(at, "only a symbol can be passed as a block, as in &:name")
	}
	return &blockNode{method: send(at, nil, string(name.value.bytes()))}
}

func (p *parser) block(braces bool) *blockNode {
	n := new(blockNode)
	defer func(s *scope, loop *blockNode) { p.scope, p.loop = s, loop }(p.scope, p.loop)
	p.scope, p.loop = &scope{outer: p.scope}, n
	if p.skipLines(); p.accept('|') {
		n.params = p.parameters('|')
	} else {
		p.scope.implicit = n
	}
	if braces {
		n.body = p.statements()
		p.expect('}')
	} else {
		n.body = p.beginRest()
	}
	n.slots = p.scope.slots
	return n
}

func (p *parser) parameters(closer byte) []node {
	defer p.nest()()
	var params []node
	for p.skipLines() != closer {
		switch at := p.at; {
		case p.accept('('):
			params = append(params, targetList{p.parameters(')')})
		case p.accept('*'):
			params = append(params, splat{at, p.declare(p.scope, p.takeWord())})
		default:
			params = append(params, p.declare(p.scope, p.name("a parameter")))
		}
		if !p.accept(',') {
			break
		}
		if len(params) == 1 && p.peek() == closer {
			params = append(params, splat{at: p.at})
		}
	}
	p.expect(closer)
	return params
}

// implicitParameter resolves it, _1, _2 and so on in a block that declares no parameters.
func (p *parser) implicitParameter(name string) (node, bool) {
	n, position := p.scope.implicit, 1
	switch {
	case n == nil:
		return nil, false
	case len(name) == 2 && name[0] == '_' && name[1]-'1' < 9:
		position = int(name[1] - '0')
	case name != "it" || p.operator() == "=":
		return nil, false
	}
	for len(n.params) < position {
		n.params = append(n.params, p.declare(p.scope, ""))
	}
	return n.params[position-1], true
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
