package ruby

import (
	"fmt"
	"os"
	"strings"

	"github.com/runnel-log/runnel/event"
)

// Scope says what a program's expressions see besides record, tag, tag_parts, tag_prefix and tag_suffix.
type Scope struct {
	Hostname string
	// EventTime makes time a Fluent::EventTime, which acts as a number of seconds, rather than a Time.
	EventTime bool
}

// A Program is the expressions of one plugin. Within a [Run] they share one record, so that each sees what those
// before it changed. Compile them all first; from then on a Program is safe for concurrent use.
type Program struct {
	scope     Scope
	library   *library
	workerID  string
	embedded  bool
	mutating  bool
	slots     int
	instances map[string]int // the slots of @name variables
	prepared  []Value        // by slot
	env       Value
	runs      event.Local[Run]
}

// NewProgram returns a program with no expressions.
func NewProgram(scope Scope) *Program { return &Program{scope: scope, library: standardLibrary()} }

func (p *Program) newSlot() int {
	p.slots++
	return p.slots - 1
}

// Prepare runs src once, now. The @variables that it sets can be read, but not changed, by expressions compiled later.
func (p *Program) Prepare(src string) (err error) {
	body, err := p.compile(src, true, (*parser).whole)
	if err != nil {
		return err
	}
	m := p.loadMachine()
	defer m.report(&err)
	body(m)
	p.prepared, p.mutating = make([]Value, p.slots), false
	for _, slot := range p.instances {
		p.prepared[slot] = m.freeze(m.slots[slot], 0)
	}
	return nil
}

// An Expression is a compiled template.
type Expression struct {
	source   string
	body     code
	constant *event.Value
}

// Constant returns the expression's value, if it is plain text.
func (x *Expression) Constant() (event.Value, bool) {
	if x.constant == nil {
		return event.Value{}, false
	}
	return *x.constant, true
}

// Template compiles text with ${...} in it as the body of a Ruby string, so backslashes and #{...} count too.
// If typed is set, a template that is a single ${...} has that expression's value rather than its text.
// The error is an [*Error].
func (p *Program) Template(template string, typed bool) (*Expression, error) {
	x := &Expression{source: template}
	src := strings.ReplaceAll(template, "${", "#{")
	parse := func(p *parser) node {
		n := p.pieces(&quoting{expands: true})
		if l, ok := n.(literal); ok {
			x.constant = &l.value.plain
		}
		return n
	}
	if typed && strings.Count(template, "${") == 1 && strings.HasPrefix(template, "${") && strings.HasSuffix(template, "}") {
		src, parse = "  "+template[2:len(template)-1], (*parser).whole // the blanks keep the offsets true
	}
	var err error
	if x.body, err = p.compile(src, false, parse); err != nil {
		return nil, err
	}
	return x, nil
}

func (p *parser) whole() node {
	n := p.statements()
	if p.at < len(p.src) {
		p.expected("the end of the Ruby")
	}
	return n
}

func (p *Program) compile(src string, loading bool, parse func(*parser) node) (body code, err error) {
	defer new(machine).report(&err)
	ps := &parser{scanner: scanner{src: src}, program: p, scope: new(scope), loading: loading}
	root := parse(ps)
	c := &compiler{program: p, library: p.library, loading: loading}
	body = sequence{append(ps.copies, root)}.compile(c)
	if ps.returns {
		body = landing(jumpReturn, body)
	}
	return body, nil
}

// loadMachine returns a machine whose values are never reused.
func (p *Program) loadMachine() *machine {
	m := new(machine)
	m.begin(p, new(event.Arena))
	return m
}

// environment returns ENV, as it is when the first expression that names it is compiled.
func (p *Program) environment() Value {
	if p.env.isNil() {
		m := p.loadMachine()
		env := m.newHash(0)
		for _, entry := range os.Environ() {
			name, value, _ := strings.Cut(entry, "=")
			m.store(env.obj, text(name), text(value))
		}
		p.env = m.freeze(env, 0)
	}
	return p.env
}

// A Run evaluates a program's expressions for one event. Nothing that they do changes the event itself.
type Run struct {
	m machine
}

// Begin starts a run, and ends the last one in the event's arena. Leave the event's record alone until the run is over.
func (p *Program) Begin(e *event.Event) *Run {
	r := p.runs.In(e.Arena())
	r.m.begin(p, e.Arena())
	r.m.event, r.m.fields = e, e.Record()
	return r
}

func (m *machine) begin(p *Program, a *event.Arena) {
	if len(m.slots) < p.slots {
		m.slots = make([]Value, p.slots)
	}
	m.program, m.arena, m.mutating = p, a, p.mutating
	m.steps, m.memory, m.made, m.ownsFields = 0, 0, 0, false
	m.objects.used, m.values.used, m.ints.used = 0, 0, 0
	m.decoded = m.decoded[:0]
	clear(m.slots)
}

// Eval returns the value of x, which later expressions of the run may still change. The error names x.
func (r *Run) Eval(x *Expression) (Value, error) {
	v, err := r.m.evaluate(x.body)
	if err != nil {
		err = fmt.Errorf("%s: %w", shorten(x.source), err)
	}
	return v, err
}

func (m *machine) evaluate(body code) (v Value, err error) {
	defer m.report(&err)
	m.stack, m.match.obj, m.failure.obj = m.stack[:0], nil, nil
	return body(m), nil
}

// Export converts a result of Eval for use in a record. It fails if the value holds itself.
func (r *Run) Export(v Value) (exported event.Value, err error) {
	if v.obj == nil {
		return v.plain, nil
	}
	defer r.m.report(&err)
	return r.m.export(v, 0), nil
}

// Value is Eval followed by Export.
func (r *Run) Value(x *Expression) (event.Value, error) {
	v, err := r.Eval(x)
	if err != nil {
		return event.Value{}, err
	}
	exported, err := r.Export(v)
	if err != nil {
		err = fmt.Errorf("%s: %w", shorten(x.source), err)
	}
	return exported, err
}

// Set stores a field in the record that the run's expressions see.
func (r *Run) Set(key event.Key, v event.Value) (err error) {
	m := &r.m
	if m.mutating && m.has(recordVariable) {
		defer m.report(&err)
		m.store(m.open(m.variables[recordVariable]), Value{plain: key.Value()}, m.wrap(v))
		return nil
	}
	if !m.ownsFields {
		m.fields, m.ownsFields = m.fields.Clone(m.arena), true
	}
	m.fields = m.fields.Set(m.arena, key, v)
	m.made &^= 1 << recordVariable
	return nil
}

// Record returns the record with all that Set and the expressions did to it. The caller may change it.
func (r *Run) Record() (record event.Record, err error) {
	m := &r.m
	switch {
	case m.mutating && m.has(recordVariable):
		defer m.report(&err)
		return m.exportFields(m.items(m.variables[recordVariable]), 0), nil
	case m.ownsFields:
		m.ownsFields = false
		return m.fields, nil
	}
	return m.fields.Clone(m.arena), nil
}

// ShallowCopy returns what a dup of the record, taken before the run, would now hold: the same fields, with
// whatever the expressions changed inside their values. It returns nil if they cannot have changed anything.
func (r *Run) ShallowCopy() (record event.Record, err error) {
	m := &r.m
	if !m.mutating || !m.has(recordVariable) {
		return nil, nil
	}
	defer m.report(&err)
	return m.exportFields(m.original, 0), nil
}
