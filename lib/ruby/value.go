package ruby

import (
	"time"

	"github.com/runnel-log/runnel/event"
)

// A kind selects a value's methods. The first ones are the event model's.
type kind uint8

const (
	kindNil       = kind(event.KindNil)
	kindBool      = kind(event.KindBool)
	kindInt       = kind(event.KindInt)
	kindBigInt    = kind(event.KindBigInt)
	kindFloat     = kind(event.KindFloat)
	kindString    = kind(event.KindString)
	kindEventTime = kind(event.KindTime)
	kindArray     = kind(event.KindArray)
	kindHash      = kind(event.KindMap)
)

const (
	kindSymbol = kindHash + 1 + iota
	kindRational
	kindRange
	kindRegexp
	kindMatch
	kindTime
	kindDate
	kindDateTime
	kindURI
	kindIPAddr
	kindFile
	kindException
	kindEnumerator
	kindClass
	numKinds
)

// A Value is a Ruby object. It is valid until its [Run] begins again.
//
// Most are an [event.Value] and nothing more. An object is added where identity matters
// (see machine.mutating), and for what a record cannot hold.
type Value struct {
	plain event.Value
	obj   *object
}

type object struct {
	kind   kind
	opened bool // the content is in text or items, and no longer in the Value's plain
	frozen bool // shared between goroutines, so nothing may change, not even a cache
	flag   bool // a range excludes its end
	text   []byte
	items  []Value        // elements; for a hash, keys and values in turn
	index  map[string]int // for a large hash, the places of its keys
	groups []int
	time   time.Time
	extra  any
}

var (
	null       Value
	symbolMark = object{kind: kindSymbol, frozen: true}
)

func boolean(b bool) Value             { return Value{plain: event.Bool(b)} }
func integer[N int | int64](n N) Value { return Value{plain: event.Int(int64(n))} }
func float(f float64) Value            { return Value{plain: event.Float(f)} }
func symbol(name []byte) Value         { return Value{event.Bytes(name), &symbolMark} }
func symbolOf(name string) Value       { return Value{event.String(name), &symbolMark} }

// text returns a string without identity: a constant or a hash key. Methods return machine.str.
func text(s string) Value { return Value{plain: event.String(s)} }

func (v Value) kind() kind {
	if v.obj != nil {
		return v.obj.kind
	}
	return kind(v.plain.Kind())
}

func (v Value) isNil() bool  { return v.obj == nil && v.plain.IsNil() }
func (v Value) truthy() bool { return v.obj != nil || v.plain.Truthy() }
func (v Value) isInt() bool  { return v.plain.Kind() == event.KindInt }
func (v Value) opened() bool { return v.obj != nil && v.obj.opened }

func (v Value) isInteger() bool { return v.isInt() || v.kind() == kindBigInt }

func (v Value) isNumber() bool {
	k := v.kind()
	return kindInt <= k && k <= kindFloat || k == kindRational || k == kindEventTime
}

// bytes returns the content of a string or the name of a symbol.
func (v Value) bytes() []byte {
	if v.opened() {
		return v.obj.text
	}
	return v.plain.Bytes()
}

func (v Value) is(name string) bool { return string(v.bytes()) == name }

// newObject returns an object that lasts as long as the run.
func (m *machine) newObject(k kind) *object {
	m.use(objectSize)
	o := &m.objects.take(1)[0]
	*o = object{kind: k}
	return o
}

// wrap brings a value in from an event.
func (m *machine) wrap(v event.Value) Value {
	if m.mutating {
		return m.identify(v)
	}
	return Value{plain: v}
}

func (m *machine) identify(v event.Value) Value {
	if k := kind(v.Kind()); k == kindString || k == kindArray || k == kindHash {
		return Value{v, m.newObject(k)}
	}
	return Value{plain: v}
}

// str returns a new string that refers to b.
func (m *machine) str(b []byte) Value { return m.wrap(event.Bytes(b)) }

// strOf returns a new string that refers to s.
func (m *machine) strOf(s string) Value {
	m.use(len(s))
	return m.wrap(event.String(s))
}

// keep makes a string of what was appended to a buffer from the arena's Scratch.
func (m *machine) keep(scratch []byte) Value {
	m.use(len(scratch))
	return m.str(m.arena.Keep(scratch))
}

// alloc returns n bytes of unspecified content.
func (m *machine) alloc(n int) []byte {
	m.use(n)
	return m.arena.Alloc(n)
}

// joined returns a new string of the pieces.
func (m *machine) joined(pieces ...[]byte) Value {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	b := m.alloc(size)[:0]
	for _, piece := range pieces {
		b = append(b, piece...)
	}
	return m.str(b)
}

// list returns an empty slice with room for n values.
func (m *machine) list(n int) []Value {
	m.use(min(n, maxMemory) * valueSize)
	return m.values.take(n)[:0]
}

// room returns list with room for n more values. It and the three below keep within the run's memory.
func (m *machine) room(list []Value, n int) []Value {
	if need := len(list) + n; need > cap(list) {
		return append(m.list(max(need, 2*cap(list), 4)), list...)
	}
	return list
}

func (m *machine) push(list []Value, v Value) []Value {
	if len(list) == cap(list) {
		list = m.room(list, 1)
	}
	return append(list, v)
}

func (m *machine) extend(list, more []Value) []Value { return append(m.room(list, len(more)), more...) }

func (m *machine) clone(list []Value) []Value { return append(m.list(len(list)), list...) }

// array returns an array that takes over items.
func (m *machine) array(items []Value) Value { return m.container(kindArray, items) }

// arrayOf returns an array of a copy of items.
func (m *machine) arrayOf(items ...Value) Value { return m.array(m.clone(items)) }

// pair is arrayOf for two.
func (m *machine) pair(first, second Value) Value { return m.array(append(m.list(2), first, second)) }

func (m *machine) container(k kind, items []Value) Value {
	o := m.newObject(k)
	o.items, o.opened = items, true
	return Value{obj: o}
}

// items returns an array's elements, or a hash's keys and values in turn.
func (m *machine) items(v Value) []Value {
	if v.opened() {
		return v.obj.items
	}
	return m.open(v).items
}

// open returns the object of an array or hash, with its items filled in.
func (m *machine) open(v Value) *object {
	o := v.obj
	if o == nil {
		o = m.newObject(v.kind())
	}
	if o.opened {
		return o
	}
	elements, fields := m.elementsOf(v), m.fieldsOf(v)
	items := m.list(len(elements) + 2*len(fields))
	for _, e := range elements {
		items = append(items, m.wrap(e))
	}
	for i := range fields {
		items = append(items, Value{plain: fields[i].Key.Value()}, m.wrap(fields[i].Value))
	}
	o.items, o.opened = items, true
	return o
}

// A decoded is an array or object of the event, remembered so that looking into it again is cheap.
type decoded struct {
	encoded *byte
	value   event.Value
}

// expand returns an event's array or object in decoded form.
func (m *machine) expand(v event.Value) event.Value {
	const mostRemembered = 16
	encoded := v.Encoded()
	if encoded == nil {
		return v
	}
	for i := range m.decoded {
		if m.decoded[i].encoded == &encoded[0] {
			return m.decoded[i].value
		}
	}
	m.use(len(encoded) * decodedPerByte)
	if v.Kind() == event.KindArray {
		v = event.Array(v.Array(m.arena))
	} else {
		v = event.Map(v.Map(m.arena))
	}
	m.decoded = append(m.decoded[:min(len(m.decoded), mostRemembered-1)], decoded{&encoded[0], v})
	return v
}

func (m *machine) fieldsOf(v Value) event.Record { return m.expand(v.plain).Map(m.arena) }

func (m *machine) elementsOf(v Value) []event.Value { return m.expand(v.plain).Array(m.arena) }

// edit returns the object of a string, array or hash that is about to change.
func (m *machine) edit(v Value) *object {
	if v.obj == nil || v.obj.frozen {
		m.raise(frozenError, "can't modify frozen %s", classOf(v).name)
	}
	if v.kind() != kindString {
		return m.open(v)
	}
	v.obj.text, v.obj.opened = v.bytes(), true
	return v.obj
}

// freeze returns v in a form that any number of runs can read at once.
func (m *machine) freeze(v Value, depth int) Value {
	switch v.kind() {
	case kindString:
		return text(string(v.bytes()))
	case kindArray, kindHash:
		v = Value{obj: m.open(v)}
	}
	if v.obj == nil || v.obj.frozen {
		return v
	}
	m.descend(depth)
	for i, item := range v.obj.items {
		v.obj.items[i] = m.freeze(item, depth+1)
	}
	if v.kind() == kindHash {
		m.indexKeys(v.obj)
	}
	if missing, ok := v.obj.extra.(*fallback); ok {
		missing.value = m.freeze(missing.value, depth+1)
	}
	v.obj.frozen = true
	return v
}

// export converts v to what a record can hold. Whatever else there is becomes its text.
func (m *machine) export(v Value, depth int) event.Value {
	m.use(len(v.bytes()) + len(v.plain.Encoded())) // as it will when written, however often it is shared
	if v.obj == nil || !v.obj.opened && v.obj.kind <= kindSymbol {
		return v.plain
	}
	items := v.obj.items
	switch v.obj.kind {
	case kindArray:
		m.descend(depth)
		m.use(len(items) * valueSize)
		elements := m.arena.Values(len(items))
		for _, item := range items {
			elements = append(elements, m.export(item, depth+1))
		}
		return event.Array(elements)
	case kindHash:
		return event.Map(m.exportFields(items, depth))
	}
	return event.Bytes(m.toText(v))
}

func (m *machine) exportFields(pairs []Value, depth int) event.Record {
	m.descend(depth)
	m.use((len(pairs) + 8) * valueSize)
	r, distinct := m.arena.Record(len(pairs)/2), true
	for i := 0; i < len(pairs); i += 2 {
		name := pairs[i].bytes()
		if pairs[i].kind() != kindString {
			name, distinct = m.toText(pairs[i]), false
		}
		r = r.Add(m.arena, event.KeyOf(name), m.export(pairs[i+1], depth+1))
	}
	if !distinct {
		return r.Dedupe()
	}
	return r
}
