package ruby

import (
	"errors"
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
	// BareFields makes a name that is no variable stand for that field of the record, and tags for tag_parts.
	BareFields bool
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
	places    int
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

func (p *Program) newPlace() int {
	p.places++
	return p.places - 1
}

// Prepare runs src once, now. The @variables that it sets can be read, but not changed, by expressions compiled later.
func (p *Program) Prepare(src string) error { return locate(src, p.prepare(src)) }

func (p *Program) prepare(src string) (err error) {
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
// The error wraps an [*Error], and shows where it lies.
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
		return nil, locate(template, err)
	}
	return x, nil
}

// locate adds to an [*Error] its place in src.
func locate(src string, err error) error {
	const shown = 24
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	rest := src[min(failure.Offset, len(src)):]
	if len(rest) > shown {
		rest = strings.ToValidUTF8(rest[:shown], "") + "..."
	}
	return fmt.Errorf("at byte %d, `%s`: %w", failure.Offset+1, rest, err)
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
		p.env = env
		if !p.embedded {
			m.freeze(env, 0)
		}
	}
	return p.env
}

// A Run evaluates a program's expressions for one event. Nothing that they do changes the event itself.
type Run struct {
	m        machine
	results  []result
	exported []event.Value
}

// Begin starts a run, and ends the last one in the event's arena. Leave the event's record alone until the run is over.
func (p *Program) Begin(e *event.Event) *Run {
	r := p.runs.In(e.Arena())
	r.m.begin(p, e.Arena())
	r.m.event, r.m.fields = e, e.Record()
	return r
}

func (m *machine) begin(p *Program, a *event.Arena) {
	if len(m.slots) < p.slots || len(m.places) < p.places {
		m.slots, m.places = make([]Value, p.slots), make([]int, p.places)
	}
	m.program, m.arena, m.mutating = p, a, p.mutating
	m.steps, m.memory, m.active, m.made, m.ownsFields = 0, 0, 0, 0, false
	m.objects.used, m.values.used, m.ints.used = 0, 0, 0
	m.decoded, m.favourite.first = m.decoded[:0], nil
	clear(m.slots)
}

// Value evaluates x. The error names x.
func (r *Run) Value(x *Expression) (event.Value, error) {
	values, err := r.Values([]*Expression{x})
	if err != nil {
		return event.Value{}, err
	}
	return values[0], nil
}

// Values evaluates expressions in order. As in Ruby, a later one may change what an earlier one returned.
// The slice is valid until the next call. The error names the expression that failed.
func (r *Run) Values(expressions []*Expression) (values []event.Value, err error) {
	m := &r.m
	var current *Expression
	defer func() {
		if current != nil {
			values, err = nil, fmt.Errorf("%s: %w", shorten(current.source), m.failed(recover()))
		}
	}()
	if len(r.exported) < len(expressions) {
		r.exported = make([]event.Value, len(expressions))
	}
	values = r.exported[:len(expressions)]
	r.results, m.stack, m.active = r.results[:0], m.stack[:0], 0
	for i, x := range expressions {
		current, m.match.obj, m.failure.obj = x, nil, nil
		v := x.body(m)
		values[i] = v.plain
		if v.obj != nil {
			r.results = append(r.results, result{i, v})
		}
	}
	for _, later := range r.results {
		current = expressions[later.at]
		values[later.at] = m.export(later.value, 0)
	}
	current = nil
	return values, nil
}

func (m *machine) evaluate(body code) (v Value, err error) {
	defer m.report(&err)
	return body(m), nil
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

// A result is an object that is exported only at the end, since later expressions may still change it.
type result struct {
	at    int
	value Value
}
