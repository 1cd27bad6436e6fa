package ruby

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
)

// equal is ==.
func (m *machine) equal(a, b Value, depth int) bool {
	switch {
	case a.kind() == kindString:
		m.step(1 + len(a.bytes())/(4*bytesPerStep))
		return b.kind() == kindString && bytes.Equal(a.bytes(), b.bytes())
	case a.isNumber(), a.isMoment():
		order, ok := m.compare(a, b, depth)
		return ok && order == 0
	}
	return m.alike(a, b, depth, (*machine).equal)
}

// sameKey is eql?, by which 1 and 1.0 differ.
func (m *machine) sameKey(a, b Value, depth int) bool {
	if k := a.kind(); k != b.kind() {
		return false
	} else if k == kindArray || k == kindHash {
		return m.alike(a, b, depth, (*machine).sameKey)
	}
	return m.equal(a, b, depth)
}

// alike compares values of one kind, and their members with same.
func (m *machine) alike(a, b Value, depth int, same func(*machine, Value, Value, int) bool) bool {
	m.step(1)
	if a.kind() != b.kind() {
		return false
	}
	members := func(x, y Value) bool { return same(m, x, y, depth+1) }
	switch a.kind() {
	case kindNil, kindBool:
		return a.truthy() == b.truthy()
	case kindSymbol:
		return bytes.Equal(a.bytes(), b.bytes())
	case kindArray, kindRange:
		m.descend(depth)
		return slices.EqualFunc(m.items(a), m.items(b), members) && (a.kind() == kindArray || a.obj.flag == b.obj.flag)
	case kindHash:
		m.descend(depth)
		b = Value{obj: m.open(b)}
		for key, ours := range m.pairs(a) {
			if theirs, ok := m.lookUp(b, key); !ok || !members(ours, theirs) {
				return false
			}
		}
		return m.size(a) == m.size(b)
	case kindRegexp, kindURI, kindIPAddr:
		return bytes.Equal(m.toText(a), m.toText(b))
	}
	return a.obj == b.obj
}

// takes is ===.
func (m *machine) takes(pattern, v Value) bool {
	switch pattern.kind() {
	case kindClass:
		return pattern.obj.extra.(*class).includes(v)
	case kindRange:
		return m.covers(pattern, v)
	case kindRegexp:
		return (v.kind() == kindString || v.kind() == kindSymbol) && m.search(pattern, v.bytes(), 0)
	case kindIPAddr:
		return m.send(pattern, "include?", v).truthy()
	}
	return m.equal(pattern, v, 0)
}

func (v Value) isMoment() bool { return kindTime <= v.kind() && v.kind() <= kindDateTime }

// compare is <=>.
func (m *machine) compare(a, b Value, depth int) (order int, ok bool) {
	m.step(1)
	switch k := a.kind(); {
	case a.isInt() && b.isInt():
		return cmp.Compare(a.plain.Int(), b.plain.Int()), true
	case a.isNumber() && b.isNumber():
		return m.compareNumbers(a, b)
	case a.isMoment() && b.isMoment() && (k == kindTime) == (b.kind() == kindTime):
		return a.obj.time.Compare(b.obj.time), true
	case k != b.kind():
		return 0, false
	case k == kindString || k == kindSymbol || k == kindIPAddr:
		m.step(len(a.bytes()) / (4 * bytesPerStep))
		return bytes.Compare(a.bytes(), b.bytes()), true
	case k != kindArray:
		return 0, m.equal(a, b, depth)
	}
	m.descend(depth)
	ours, theirs := m.items(a), m.items(b)
	for i := range min(len(ours), len(theirs)) {
		if order, ok = m.compare(ours[i], theirs[i], depth+1); order != 0 || !ok {
			return order, ok
		}
	}
	return cmp.Compare(len(ours), len(theirs)), true
}

// order is compare for values that must be comparable.
func (m *machine) order(a, b Value) int {
	order, ok := m.compare(a, b, 0)
	if !ok {
		m.incomparable(a, b)
	}
	return order
}

func (m *machine) incomparable(a, b Value) {
	other := describe(b)
	if b.isInt() || b.kind() == kindFloat {
		other = string(m.toText(b))
	}
	m.raise(argumentError, "comparison of %s with %s failed", classOf(a).name, other)
}

// appendIdentity appends bytes that are the same for two values if they are the same key.
func (m *machine) appendIdentity(dst []byte, v Value, depth int) []byte {
	dst = append(dst, byte(v.kind()))
	switch k := v.kind(); {
	case k == kindInt:
		return binary.AppendVarint(dst, v.plain.Int())
	case k == kindFloat:
		return binary.AppendUvarint(dst, math.Float64bits(v.plain.Float()))
	case v.isMoment():
		return binary.AppendVarint(binary.AppendVarint(dst, v.obj.time.Unix()), int64(v.obj.time.Nanosecond()))
	case k != kindArray && k != kindHash:
		s := m.toText(v)
		m.step(1 + len(s)/bytesPerStep)
		return m.appendBytes(binary.AppendUvarint(dst, uint64(len(s))), s)
	}
	m.descend(depth)
	dst = binary.AppendUvarint(dst, uint64(m.size(v)))
	if v.kind() == kindArray {
		for _, item := range m.items(v) {
			dst = m.appendIdentity(dst, item, depth+1)
		}
		return dst
	}
	var pairs [][]byte
	for key, value := range m.pairs(v) {
		pair := m.appendIdentity(m.appendIdentity(nil, key, depth+1), value, depth+1)
		m.use(len(pair))
		pairs = append(pairs, pair)
	}
	slices.SortFunc(pairs, bytes.Compare)
	return append(dst, slices.Concat(pairs...)...)
}
