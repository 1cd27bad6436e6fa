package ruby

import (
	"iter"
	"slices"

	"github.com/runnel-log/runnel/event"
)

// longestSearch is the most items of a hash that are searched without an index.
const longestSearch = 2 * 48

// A fallback is what a hash gives for a missing key.
type fallback struct {
	value Value
	block *block
}

func (m *machine) newHash(room int) Value { return m.container(kindHash, m.list(2*room)) }

// size returns the number of elements or pairs.
func (m *machine) size(v Value) int {
	switch {
	case !v.opened():
		return len(m.elementsOf(v)) + len(m.fieldsOf(v))
	case v.kind() == kindHash:
		return len(v.obj.items) / 2
	}
	return len(v.obj.items)
}

// pairs yields the keys and values that a hash has now, whatever becomes of it meanwhile.
func (m *machine) pairs(hash Value) iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		items := m.items(m.must(kindHash, hash))
		m.step(len(items))
		if m.mutating {
			items = m.clone(items)
		}
		for i := 0; i < len(items); i += 2 {
			if !yield(items[i], items[i+1]) {
				return
			}
		}
	}
}

// field looks into a hash that has not been opened.
func (m *machine) field(hash Value, key event.Key) (event.Value, bool) {
	fields := m.fieldsOf(hash)
	m.step(len(fields) / bytesPerStep)
	return fields.Get(key)
}

// A favourite is the large hash without identity that was searched last.
type favourite struct {
	first    *event.Field
	searches int
	opened   *object
}

// favoured opens a large hash that is searched again and again, so that it gets an index.
func (m *machine) favoured(hash Value) *object {
	const mostSearches = 32
	fields, f := m.fieldsOf(hash), &m.favourite
	if 2*len(fields) <= longestSearch {
		return nil
	}
	if f.first != &fields[0] {
		*f = favourite{first: &fields[0]}
	}
	f.searches++
	if f.searches == mostSearches {
		f.opened = m.open(hash)
	}
	return f.opened
}

func (m *machine) lookUp(hash, key Value) (Value, bool) {
	if hash.obj == nil {
		hash.obj = m.favoured(hash)
	}
	if hash.obj == nil {
		if key.kind() != kindString {
			return null, false
		}
		v, ok := m.field(hash, event.KeyOf(key.bytes()))
		return Value{plain: v}, ok
	}
	o := m.open(hash)
	if i := m.find(o, key); i >= 0 {
		return o.items[i+1], true
	}
	return null, false
}

// get is hash[key].
func (m *machine) get(hash, key Value) Value {
	v, found := m.lookUp(hash, key)
	if found || hash.obj == nil || hash.obj.extra == nil {
		return v
	}
	missing := hash.obj.extra.(*fallback)
	if missing.block == nil {
		return missing.value
	}
	defer m.leave()
	m.enter()
	return m.run(missing.block, hash, key)
}

// find returns the place of key among a hash's items, or -1.
func (m *machine) find(o *object, key Value) int {
	m.indexKeys(o)
	if o.index != nil {
		identity := m.appendIdentity(m.arena.Scratch(), key, 0)
		place, ok := o.index[string(identity)]
		m.arena.Discard(identity)
		if !ok {
			return -1
		}
		return place
	}
	if key.kind() == kindString {
		return findName(o.items, key.bytes())
	}
	for i := 0; i < len(o.items); i += 2 {
		if m.sameKey(o.items[i], key, 0) {
			return i
		}
	}
	return -1
}

// findName is find for a string. As a key, a string has no identity.
func findName(items []Value, name []byte) int {
	for i := 0; i < len(items); i += 2 {
		if key := &items[i]; key.obj == nil && key.plain.Kind() == event.KindString && string(key.plain.Bytes()) == string(name) {
			return i
		}
	}
	return -1
}

// indexKeys makes the index of a hash that is large and has none.
func (m *machine) indexKeys(o *object) {
	if o.index == nil && len(o.items) > longestSearch {
		o.index = make(map[string]int, len(o.items)/2)
		for i := 0; i < len(o.items); i += 2 {
			m.indexKey(o, i)
		}
	}
}

func (m *machine) indexKey(o *object, place int) {
	identity := m.appendIdentity(m.arena.Scratch(), o.items[place], 0)
	m.use(len(identity) + valueSize)
	o.index[string(identity)] = place
	m.arena.Discard(identity)
}

// store sets a key of a hash, and reports whether it is new.
func (m *machine) store(o *object, key, value Value) bool {
	if i := m.find(o, key); i >= 0 {
		o.items[i+1] = value
		return false
	}
	if key.kind() == kindString && key.obj != nil {
		key = Value{plain: event.Bytes(key.bytes())}
	}
	o.items = m.push(m.push(o.items, key), value)
	if o.index != nil {
		m.indexKey(o, len(o.items)-2)
	}
	return true
}

func (m *machine) remove(o *object, key Value) (Value, bool) {
	i := m.find(o, key)
	if i < 0 {
		return null, false
	}
	v := o.items[i+1]
	m.step(len(o.items) / bytesPerStep)
	for identity, place := range o.index {
		if place == i {
			delete(o.index, identity)
		} else if place > i {
			o.index[identity] = place - 2
		}
	}
	m.step(len(o.index))
	o.items = slices.Delete(o.items, i, i+2)
	return v, true
}

// setOf returns a hash whose keys are the items.
func (m *machine) setOf(items []Value) *object {
	set := m.newHash(len(items)).obj
	for _, item := range items {
		m.store(set, item, item)
	}
	return set
}
