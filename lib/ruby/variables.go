package ruby

import (
	"bytes"
	"slices"

	"github.com/runnel-log/runnel/event"
)

// The variables that come from the event, in the order of eventVariables.
const (
	recordVariable = iota
	tagVariable
	timeVariable
	partsVariable
	prefixVariable
	suffixVariable
	numVariables
)

var (
	eventVariables    = []string{"record", "tag", "time", "tag_parts", "tag_prefix", "tag_suffix", "hostname"}
	embeddedVariables = []string{"hostname", "worker_id"}
)

func (p *Program) variables(loading bool) []string {
	switch {
	case p.embedded:
		return embeddedVariables
	case loading:
		return embeddedVariables[:1]
	}
	return eventVariables
}

func (n scopeVar) compile(c *compiler) code {
	switch n.name {
	case "hostname":
		return literal{text(c.program.scope.Hostname)}.compile(c)
	case "worker_id":
		return literal{text(c.program.workerID)}.compile(c)
	case "$!":
		return func(m *machine) Value { return m.failure }
	}
	which := slices.Index(eventVariables, n.name)
	return func(m *machine) Value { return m.variable(which) }
}

func (m *machine) has(variable int) bool { return m.made&(1<<variable) != 0 }

func (m *machine) variable(which int) Value {
	if !m.has(which) {
		m.variables[which] = m.makeVariable(which)
		m.made |= 1 << which
	}
	return m.variables[which]
}

func (m *machine) makeVariable(which int) Value {
	switch which {
	case recordVariable:
		if !m.mutating {
			// A result may hold this value, and then be stored in the very fields that it would refer to.
			return Value{plain: event.Map(m.fields.Clone(m.arena))}
		}
		record := m.wrap(event.Map(m.fields))
		m.original = m.clone(m.items(record))
		return record
	case tagVariable:
		return m.wrap(m.tag())
	case timeVariable:
		if m.program.scope.EventTime {
			return Value{plain: event.Timestamp(m.event.Time)}
		}
		return m.newTime(m.event.Time.Std())
	}
	tag := m.tag().Bytes()
	var list []Value
	for start, end := range tagParts(tag) {
		switch which {
		case prefixVariable:
			start = 0
		case suffixVariable:
			end = len(bytes.TrimRight(tag, "."))
		}
		list = m.push(list, m.str(tag[start:end]))
	}
	return m.array(list)
}

// tag returns the event's tag. Most events have that of the one before.
func (m *machine) tag() event.Value {
	if string(m.lastTag.Bytes()) != m.event.Tag || m.lastTag.IsNil() {
		m.lastTag = event.String(m.event.Tag)
	}
	return m.lastTag
}

// tagParts yields where each part of a tag starts and ends. As with Ruby's split, empty parts at the end do not count.
func tagParts(tag []byte) func(yield func(start, end int) bool) {
	return func(yield func(start, end int) bool) {
		tag = bytes.TrimRight(tag, ".")
		for start := 0; start < len(tag); {
			part, _, _ := bytes.Cut(tag[start:], []byte("."))
			if !yield(start, start+len(part)) {
				return
			}
			start += len(part) + 1
		}
	}
}

func (n local) compile(*compiler) code {
	return func(m *machine) Value { return m.slots[n.slot] }
}

func (n instance) compile(c *compiler) code {
	if c.loading {
		return c.instanceSlot(n).compile(c)
	}
	var value Value
	if slot, ok := c.program.instances[n.name]; ok {
		value = c.program.prepared[slot]
	}
	return literal{value}.compile(c)
}

func (c *compiler) instanceSlot(n instance) local {
	if !c.loading {
		refuse(n.at, "%s cannot be set here: events are handled in parallel, so nothing is kept from one to the next", n.name)
	}
	p := c.program
	if _, ok := p.instances[n.name]; !ok {
		if p.instances == nil {
			p.instances = map[string]int{}
		}
		p.instances[n.name] = p.newSlot()
	}
	return local{p.instances[n.name]}
}

func (lastMatch) compile(*compiler) code {
	return func(m *machine) Value { return m.match }
}

// A setter writes a value to the target of an assignment.
type setter func(m *machine, v Value)

func (c *compiler) setter(target node) setter {
	switch n := target.(type) {
	case nil:
		return func(*machine, Value) {}
	case local:
		return func(m *machine, v Value) { m.slots[n.slot] = v }
	case instance:
		return c.setter(c.instanceSlot(n))
	case targetList:
		spread := c.spreader(n.targets)
		return func(m *machine, v Value) {
			if v.kind() == kindArray {
				spread(m, m.clone(m.items(v)))
			} else {
				spread(m, m.push(nil, v))
			}
		}
	}
	value := c.temporary()
	write := writer(target.(*callNode), value).compile(c)
	return func(m *machine, v Value) {
		m.slots[value.slot] = v
		write(m)
	}
}

// writer returns the call that stores value where read finds it.
func writer(read *callNode, value node) node {
	write := *read
	write.name, write.args = read.name+"=", append(slices.Clip(read.args), value)
	return &write
}

// spreader returns a function that hands values to targets, of which one may be a splat.
func (c *compiler) spreader(targets []node) func(m *machine, values []Value) {
	setters, star := make([]setter, len(targets)), -1
	for i, target := range targets {
		if rest, ok := target.(splat); ok {
			if star >= 0 {
				refuse(rest.at, "only one name can take the rest with *")
			}
			target, star = rest.value, i
		}
		setters[i] = c.setter(target)
	}
	return func(m *machine, values []Value) {
		for i, set := range setters {
			switch {
			case i == star:
				n := max(len(values)-(len(setters)-i-1), 0)
				set(m, m.arrayOf(values[:n]...))
				values = values[n:]
			case len(values) == 0:
				set(m, null)
			default:
				set(m, values[0])
				values = values[1:]
			}
		}
	}
}

func (n targetList) compile(*compiler) code { panic("ruby: a list of targets has no value") }

func (n assignment) compile(c *compiler) code {
	if element, ok := n.target.(*callNode); ok {
		result := c.temporary()
		return sequence{[]node{writer(element, assignment{result, n.value}), result}}.compile(c)
	}
	value, set := n.value.compile(c), c.setter(n.target)
	return func(m *machine) Value {
		v := value(m)
		set(m, v)
		return v
	}
}

func (n update) compile(c *compiler) code {
	var steps []node
	once := func(operand node) node {
		kept := c.temporary()
		steps = append(steps, assignment{kept, operand})
		return kept
	}
	target := n.target
	if element, ok := target.(*callNode); ok {
		fixed := *element
		fixed.receiver, fixed.args = once(element.receiver), nil
		for _, arg := range element.args {
			fixed.args = append(fixed.args, once(arg))
		}
		target = &fixed
	}
	var last node
	switch n.operator {
	case "||":
		last = disjunction{target, assignment{target, n.value}}
	case "&&":
		last = conjunction{target, assignment{target, n.value}}
	default:
		last = assignment{target, send(n.at, target, n.operator, n.value)}
	}
	return sequence{append(steps, last)}.compile(c)
}
