package ruby

import (
	"slices"
	"strings"
)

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
	p.skipLines()
	if p.operator() != "." && p.operator() != "&." {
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
		p.skipLines()
		if p.acceptOperator("&") {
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
	p.skipLines()
	if p.accept('|') {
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
