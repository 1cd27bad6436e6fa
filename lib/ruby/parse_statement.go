package ruby

import "slices"

// A parser builds nodes, and gives each local variable a slot of its own: nothing recurses, so one each is enough.
type parser struct {
	scanner
	program *Program
	scope   *scope
	loop    *blockNode // what next and break refer to
	copies  []node     // assignments that start a reassigned scope variable at its value
	depth   int
	loading bool
	returns bool
	noDo    bool // a "do" belongs to something further out
}

// A scope holds the local variables of an expression or a block.
type scope struct {
	outer    *scope
	names    map[string]int
	slots    []int
	implicit *blockNode // set in a block that declares no parameters
}

func (p *parser) lookUp(name string) (node, bool) {
	for s := p.scope; s != nil; s = s.outer {
		if slot, ok := s.names[name]; ok {
			return local{slot}, true
		}
	}
	if slices.Contains(p.program.variables(p.loading), name) {
		return scopeVar{name}, true
	}
	return nil, false
}

func (p *parser) declare(s *scope, name string) local {
	if s.names == nil {
		s.names = map[string]int{}
	}
	slot := p.program.newSlot()
	s.names[name], s.slots = slot, append(s.slots, slot)
	return local{slot}
}

// variable returns the local that an assignment to name writes.
func (p *parser) variable(name string) node {
	switch known, _ := p.lookUp(name); known.(type) {
	case local:
		return known
	case scopeVar:
		top := p.scope
		for top.outer != nil {
			top = top.outer
		}
		own := p.declare(top, name)
		p.copies = append(p.copies, assignment{own, known})
		return own
	}
	return p.declare(p.scope, name)
}

func (p *parser) nest() (leave func()) {
	p.depth++
	if p.depth > maxNesting {
		refuse(p.at, "the Ruby is nested more than %d deep", maxNesting)
	}
	return func() { p.depth-- }
}

// statements reads up to whatever closes a body.
func (p *parser) statements() node {
	defer func(noDo bool) { p.noDo = noDo }(p.noDo)
	p.noDo = false
	var list []node
	for p.skipSeparators(); !p.atBodyEnd(); p.skipSeparators() {
		list = append(list, p.statement())
		if c := p.peek(); c != ';' && c != '\n' && !p.atBodyEnd() {
			p.expected("an operator or the end of the statement")
		}
	}
	return sequence{list}
}

func (p *parser) atBodyEnd() bool {
	c := p.peek()
	return p.at == len(p.src) || c == '}' || c == ')' || p.atWord("end", "else", "elsif", "when", "rescue", "ensure")
}

func (p *parser) statement() node {
	outer := p.loop
	n := p.plainStatement()
	for {
		switch {
		case p.acceptWord("if"):
			n = conditional{p.logic(), n, nilNode}
		case p.acceptWord("unless"):
			n = conditional{p.logic(), nilNode, n}
		case p.acceptWord("rescue"):
			n = rescued(n, p.plainStatement())
		case p.atWord("while", "until"):
			if outer != nil && (outer.breaks || outer.hasNext) {
				refuse(p.at, "beside next or break, write this loop as while ... end")
			}
			_, bodyFirst := n.(beginNode)
			n = whileNode{p.loopTest(), &blockNode{body: n}, bodyFirst}
		default:
			return n
		}
	}
}

func rescued(body, fallback node) node {
	return beginNode{body: body, rescues: []branch{{body: fallback}}}
}

func (p *parser) plainStatement() node {
	if p.skipLines() == '*' {
		return p.multipleAssignment(nil)
	}
	at := p.at
	n := p.logic()
	if p.peek() != ',' {
		return n
	}
	if a, ok := n.(assignment); ok {
		return assignment{a.target, p.valueList(a.value)}
	}
	first := p.target(at, n)
	p.at++
	return p.multipleAssignment([]node{first})
}

// targets reads the left side of a multiple assignment, up to and including the closer.
func (p *parser) targets(targets []node, closer byte) targetList {
	defer p.nest()()
	for p.skipLines() != closer {
		switch at := p.at; {
		case p.accept('('):
			targets = append(targets, p.targets(nil, ')'))
		case !p.accept('*'):
			targets = append(targets, p.target(at, p.postfix()))
		case isNameStart(p.peek()):
			targets = append(targets, splat{at, p.target(at, p.postfix())})
		default:
			targets = append(targets, splat{at: at})
		}
		if !p.accept(',') {
			break
		}
	}
	p.expect(closer)
	return targetList{targets}
}

func (p *parser) multipleAssignment(first []node) node {
	targets := p.targets(first, '=')
	value := p.valueList(p.element())
	if p.acceptWord("rescue") {
		value = rescued(value, p.expression())
	}
	return assignment{targets, value}
}

// valueList makes an array of first and what follows it after commas.
func (p *parser) valueList(first node) node {
	if _, spread := first.(splat); !spread && p.peek() != ',' {
		return first
	}
	items := []node{first}
	for p.accept(',') {
		items = append(items, p.element())
	}
	return arrayNode{items}
}

// target turns what was read as a value into what an assignment writes.
func (p *parser) target(at int, n node) node {
	switch n := n.(type) {
	case local, instance:
		return n
	case scopeVar:
		return p.variable(n.name)
	case *callNode:
		if n.receiver == nil && n.bare && isNameByte(n.name[len(n.name)-1]) {
			return p.variable(n.name)
		}
		if n.receiver != nil && (n.bare || n.name == "[]") {
			return n
		}
	}
	refuse(at, "only variables and elements such as record[\"name\"] can be assigned to")
	return nil
}

// logic reads expressions joined by the words and, or and not.
func (p *parser) logic() node {
	n := p.not()
	for {
		switch {
		case p.acceptWord("and"):
			n = conjunction{n, p.not()}
		case p.acceptWord("or"):
			n = disjunction{n, p.not()}
		default:
			return n
		}
	}
}

func (p *parser) not() node {
	defer p.nest()()
	p.skipLines()
	if p.acceptWord("not") {
		return negation{p.not()}
	}
	return p.expression()
}

func (p *parser) then() node {
	p.skipSeparators()
	p.acceptWord("then")
	return p.statements()
}

func (p *parser) otherwise() node {
	var n node = nilNode
	if p.acceptWord("else") {
		n = p.statements()
	}
	p.expectWord("end")
	return n
}

func (p *parser) ifRest() node {
	defer p.nest()()
	test, then := p.logic(), p.then()
	if p.acceptWord("elsif") {
		return conditional{test, then, p.ifRest()}
	}
	return conditional{test, then, p.otherwise()}
}

func (p *parser) caseRest() node {
	var n caseNode
	p.skipSeparators()
	if !p.atWord("when") {
		n.subject = p.logic()
		p.skipSeparators()
	}
	if p.atWord("in") {
		refuse(p.at, "pattern matching with case/in is not supported; use case/when")
	}
	p.expectWord("when")
	for more := true; more; more = p.acceptWord("when") {
		n.branches = append(n.branches, branch{patterns: p.elements(), body: p.then()})
	}
	n.otherwise = p.otherwise()
	return n
}

func (p *parser) elements() []node {
	list := []node{p.element()}
	for p.accept(',') {
		list = append(list, p.element())
	}
	return list
}

func (p *parser) loopTest() node {
	defer func(noDo bool) { p.noDo = noDo }(p.noDo)
	p.noDo = true
	if p.takeWord() == "until" {
		return negation{p.logic()}
	}
	return p.logic()
}

func (p *parser) while() node {
	n := whileNode{test: p.loopTest(), body: new(blockNode)}
	defer func(outer *blockNode) { p.loop = outer }(p.loop)
	p.loop = n.body
	p.acceptWord("do")
	n.body.body = p.statements()
	p.expectWord("end")
	return n
}

// beginRest reads a body with its rescue, else and ensure clauses, and the closing end.
func (p *parser) beginRest() node {
	n := beginNode{body: p.statements()}
	for p.acceptWord("rescue") {
		var clause branch
		if c := p.peek(); isUpper(c) || c == ':' {
			clause.patterns = p.elements()
		}
		if p.acceptOperator("=>") {
			p.peek()
			clause.variable = p.variable(p.name("a variable"))
		}
		clause.body = p.then()
		n.rescues = append(n.rescues, clause)
	}
	if p.acceptWord("else") {
		n.otherwise = p.statements()
	}
	if p.acceptWord("ensure") {
		n.ensure = p.statements()
	}
	p.expectWord("end")
	return n
}

func (p *parser) name(what string) string {
	if p.word() == "" {
		p.expected(what)
	}
	return p.takeWord()
}

func (p *parser) jumpRest(at int, word string) node {
	n := jumpNode{value: nilNode}
	switch {
	case word == "return":
		n.kind, p.returns = jumpReturn, true
	case p.loop == nil:
		refuse(at, "%s belongs in a block or loop", word)
	case word == "next":
		n.kind, p.loop.hasNext = jumpNext, true
	default:
		n.kind, p.loop.breaks = jumpBreak, true
	}
	if c := p.peek(); c == '(' || c == '{' || p.atArgument() {
		n.value = p.valueList(p.element())
	}
	return n
}
