package event

import (
	"math"
	"unsafe"
)

// Kind is the type of a [Value].
type Kind uint8

// The kinds of value that a record can hold.
const (
	KindNil Kind = iota
	KindBool
	KindInt
	KindBigInt // an integer beyond 64 signed bits, held as decimal digits
	KindFloat
	KindString // any bytes, not always UTF-8
	KindTime
	KindArray
	KindMap
)

func (k Kind) String() string {
	return [...]string{"nil", "boolean", "integer", "integer", "float", "string", "time", "array", "object"}[k]
}

// form says what a value's pointer refers to.
type form uint8

const (
	formPlain       form = iota // bytes, []Value or []Field, as the kind implies
	formJSON                    // JSON exactly as AppendJSON would write it; a string lacks its quotes
	formTwin                    // a string's bytes, and right after them its JSON with the quotes
	formMessagePack             // MessagePack that has been checked
)

// A Value is one immutable value in a record. The zero Value is nil.
//
// It is three words, so that it travels in registers. This file is the only
// one that knows the layout, and the only use of unsafe in the model.
type Value struct {
	_   [0]func()      // == would compare addresses; use Equal
	ptr unsafe.Pointer // bytes, elements or fields
	num uint64         // their count, or the number itself
	traits
}

// traits are a struct of their own because the compiler keeps a struct in registers only if it has at most four fields.
type traits struct {
	aux  uint32 // nanoseconds of a time, or the length of a scalar's or a twin's JSON
	kind Kind
	form form
}

// Bool returns a boolean value.
func Bool(b bool) Value {
	if b {
		return Value{traits: traits{kind: KindBool}, num: 1}
	}
	return Value{traits: traits{kind: KindBool}}
}

// Int returns an integer value.
func Int(n int64) Value { return Value{traits: traits{kind: KindInt}, num: uint64(n)} }

// BigInt returns the integer with the given decimal digits, which must not fit an int64.
func BigInt(digits []byte) Value { return span(KindBigInt, formPlain, digits) }

// Float returns a floating-point value.
func Float(f float64) Value { return Value{traits: traits{kind: KindFloat}, num: math.Float64bits(f)} }

// Bytes returns a string value that refers to b.
func Bytes(b []byte) Value { return span(KindString, formPlain, b) }

// String returns a string value. It scans s once, so that encoding need not.
func String(s string) Value {
	b := bytesOf(s)
	if isJSONSafe(b) {
		return span(KindString, formJSON, b)
	}
	return Bytes(b)
}

// Timestamp returns a time value. JSON and text show its whole seconds.
func Timestamp(t Time) Value {
	return Value{num: uint64(t.Sec), traits: traits{kind: KindTime, aux: uint32(t.Nsec)}}
}

// Array returns an array value that refers to elements.
func Array(elements []Value) Value { return span(KindArray, formPlain, elements) }

// Map returns an object value that refers to r, which must not change afterwards.
func Map(r Record) Value { return span(KindMap, formPlain, r) }

func span[T any](kind Kind, form form, s []T) Value {
	return Value{traits: traits{kind: kind, form: form}, ptr: unsafe.Pointer(unsafe.SliceData(s)), num: uint64(len(s))}
}

// quotedAt returns the string between the quotes at text[open] and text[end], which needs no escaping.
// Slicing text would cost more, since the compiler has to allow for an empty rest.
func quotedAt(text []byte, open, end int) Value {
	return Value{traits: traits{kind: KindString, form: formJSON}, ptr: unsafe.Pointer(&text[open+1]), num: uint64(end - open - 1)}
}

// twinString returns the string in the first size bytes of both, whose JSON is the rest. That saves escaping it again.
func twinString(both []byte, size int) Value {
	v := span(KindString, formTwin, both[:size])
	v.aux = uint32(len(both) - size)
	return v
}

func (v Value) twinJSON() []byte { return unsafe.Slice((*byte)(unsafe.Add(v.ptr, v.num)), v.aux) }

// isScalar reports whether v is nil, a boolean, or a number that fits a word.
func (v Value) isScalar() bool { return v.kind <= KindFloat && v.kind != KindBigInt }

func (v Value) withoutJSON() Value { return Value{num: v.num, traits: traits{kind: v.kind}} }

// withJSON remembers a scalar's text, which saves formatting it again.
func (v Value) withJSON(text []byte) Value {
	v.form = formJSON
	v.ptr = unsafe.Pointer(unsafe.SliceData(text))
	v.aux = uint32(len(text))
	return v
}

func (v Value) scalarJSON() []byte { return unsafe.Slice((*byte)(v.ptr), v.aux) }
func (v Value) raw() []byte        { return unsafe.Slice((*byte)(v.ptr), v.num) }
func (v Value) elements() []Value  { return unsafe.Slice((*Value)(v.ptr), v.num) }
func (v Value) fields() Record     { return unsafe.Slice((*Field)(v.ptr), v.num) }

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Kind returns v's type.
func (v Value) Kind() Kind { return v.kind }

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v.kind == KindNil }

// Truthy reports whether v is neither nil nor false, as Ruby tests a value.
func (v Value) Truthy() bool { return v.kind > KindBool || v.num != 0 }

// Int returns the integer that v holds, or 0 for other kinds.
func (v Value) Int() int64 {
	if v.kind != KindInt {
		return 0
	}
	return int64(v.num)
}

// Float returns the float that v holds, or 0 for other kinds.
func (v Value) Float() float64 {
	if v.kind != KindFloat {
		return 0
	}
	return math.Float64frombits(v.num)
}

// Bytes returns a string's bytes or a big integer's digits, and nil for other kinds.
func (v Value) Bytes() []byte {
	if v.kind != KindString && v.kind != KindBigInt {
		return nil
	}
	return v.raw()
}

// Time returns the time that v holds, or [NoTime] for other kinds.
func (v Value) Time() Time {
	if v.kind != KindTime {
		return NoTime
	}
	return Time{Sec: int64(v.num), Nsec: int32(v.aux)}
}

// Array returns an array's elements, decoding them into a if need be,
// and nil for other kinds. They must not be changed.
func (v Value) Array(a *Arena) []Value {
	if v.kind != KindArray {
		return nil
	}
	return v.expand(a).elements()
}

// Map returns an object's fields, decoding them into a if need be, and nil for
// other kinds. They must not be changed: see [Record.With] and [Record.Clone].
func (v Value) Map(a *Arena) Record {
	if v.kind != KindMap {
		return nil
	}
	return v.expand(a).fields()
}

// A Key is the name of a field.
type Key struct {
	_        [0]func() // == would compare addresses; use Equal
	ptr      *byte
	size     uint32
	jsonSafe bool // known to need no escaping
}

// NewKey returns the key with the given name. Make constant keys once, at load.
func NewKey(name string) Key {
	k := KeyOf(bytesOf(name))
	k.jsonSafe = isJSONSafe(k.Bytes())
	return k
}

// KeyOf returns a key that refers to name.
func KeyOf(name []byte) Key { return Key{ptr: unsafe.SliceData(name), size: uint32(len(name))} }

// safeKey is KeyOf for a name that needs no escaping.
func safeKey(name []byte) Key {
	return Key{ptr: unsafe.SliceData(name), size: uint32(len(name)), jsonSafe: true}
}

// quotedKeyAt is [quotedAt] for a name.
func quotedKeyAt(text []byte, open, end int) Key {
	return Key{ptr: &text[open+1], size: uint32(end - open - 1), jsonSafe: true}
}

// Bytes returns the name without copying it.
func (k Key) Bytes() []byte { return unsafe.Slice(k.ptr, k.size) }

// String returns a copy of the name.
func (k Key) String() string { return string(k.Bytes()) }

// Value returns the name as a string value.
func (k Key) Value() Value { return Bytes(k.Bytes()) }

// Equal reports whether two keys have the same name.
func (k Key) Equal(other Key) bool {
	return k.size == other.size && (k.size == 0 || *k.ptr == *other.ptr) && unsafe.String(k.ptr, k.size) == unsafe.String(other.ptr, k.size)
}

// UnmarshalText lets a Key be a configuration parameter.
func (k *Key) UnmarshalText(text []byte) error {
	*k = NewKey(string(text))
	return nil
}

// Extends reports whether r starts with the very fields of base, as after [Record.With] of a new key.
// It compares addresses, so it may miss fields that are merely equal.
func (r Record) Extends(base Record) bool {
	if len(r) < len(base) {
		return false
	}
	if unsafe.SliceData(r) == unsafe.SliceData(base) {
		return true
	}
	for i := range base {
		f, g := &r[i], &base[i]
		if f.Key.ptr != g.Key.ptr || f.Key.size != g.Key.size ||
			f.Value.ptr != g.Value.ptr || f.Value.num != g.Value.num || f.Value.aux != g.Value.aux || f.Value.kind != g.Value.kind {
			return false
		}
	}
	return true
}

// Encoded returns the JSON or MessagePack of an array or object that has yet to be decoded, and otherwise nil.
func (v Value) Encoded() []byte {
	if v.kind < KindArray || v.form == formPlain {
		return nil
	}
	return v.raw()
}
