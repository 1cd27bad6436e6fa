package event

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// A Field is one named value.
type Field struct {
	Key   Key
	Value Value
}

// A Record is an ordered list of fields with distinct keys.
type Record []Field

// Index returns the position of key, or -1.
func (r Record) Index(key Key) int {
	for i := range r {
		if r[i].Key.Equal(key) {
			return i
		}
	}
	return -1
}

// Get returns the value of key. A missing field reads as nil.
func (r Record) Get(key Key) (Value, bool) {
	if i := r.Index(key); i >= 0 {
		return r[i].Value, true
	}
	return Value{}, false
}

// Clone returns a copy whose fields may be changed.
func (r Record) Clone(a *Arena) Record { return append(a.Record(len(r)), r...) }

// Set replaces the value of key where it stands, or adds the field at the end. It changes r.
func (r Record) Set(a *Arena, key Key, v Value) Record {
	if i := r.Index(key); i >= 0 {
		r[i].Value = v
		return r
	}
	return r.Add(a, key, v)
}

// Delete removes key. It changes r.
func (r Record) Delete(key Key) Record {
	if i := r.Index(key); i >= 0 {
		return append(r[:i], r[i+1:]...)
	}
	return r
}

// With is Set, but leaves the fields of r as they were. It may use r's spare
// capacity, so of two results derived from the same r only the later is valid.
func (r Record) With(a *Arena, key Key, v Value) Record {
	if i := r.Index(key); i >= 0 {
		r = r.Clone(a)
		r[i].Value = v
		return r
	}
	return r.Add(a, key, v)
}

// Without is Delete, but leaves r as it was.
func (r Record) Without(a *Arena, key Key) Record {
	if i := r.Index(key); i >= 0 {
		return append(append(a.Record(len(r)), r[:i]...), r[i+1:]...)
	}
	return r
}

// Add appends a field whose key r is known to lack. It changes r.
func (r Record) Add(a *Arena, key Key, v Value) Record {
	r = r.grow(a)
	r[len(r)-1].Key, r[len(r)-1].Value = key, v
	return r
}

// grow adds a field for the caller to fill. That is faster than appending one, which the
// compiler would build on the stack and then copy before the processor has finished storing it.
func (r Record) grow(a *Arena) Record {
	if len(r) == cap(r) {
		r = r.moved(a)
	}
	return r[:len(r)+1]
}

//go:noinline
func (r Record) moved(a *Arena) Record { return append(a.Record(len(r)+len(r)/2), r...) }

// Merge sets each field of other in r. It changes r, and allocates unless r has room for them all.
func (r Record) Merge(other Record) Record {
	const mostPairs = 1024
	own := r
	r = append(r, other...)
	if len(own)*len(other) > mostPairs {
		return r.Dedupe()
	}
	var lengths uint64 // of r's own keys, which rule out most of the others
	for i := range own {
		lengths |= 1 << (own[i].Key.size % 64)
	}
	for i := range other {
		if lengths&(1<<(other[i].Key.size%64)) != 0 && own.Index(other[i].Key) >= 0 {
			return r.Dedupe()
		}
	}
	return r
}

// Dedupe makes a Record of fields whose keys may repeat. As in a Ruby hash, a
// key keeps its first position and its last value. It changes r.
func (r Record) Dedupe() Record {
	const widestFiltered = 24 // beyond it, the filter would often be wrong
	if len(r) > widestFiltered {
		return r.dedupeByTable()
	}
	var seen keyFilter
	kept := 0
	for i := range r {
		if seen.add(hashOf(r[i].Key.Bytes())) {
			if first := r[:kept].Index(r[i].Key); first >= 0 {
				r[first].Value = r[i].Value
				continue
			}
		}
		if kept != i {
			r[kept] = r[i]
		}
		kept++
	}
	return r[:kept]
}

var keySeed = maphash.MakeSeed()

func (r Record) dedupeByTable() Record {
	var onStack [1024]uint32
	slots, size := onStack[:], 1<<bits.Len(uint(3*len(r))) // each holds a position, counted from 1
	if size > len(slots) {
		slots = make([]uint32, size)
	}
	kept, mask := uint32(0), uint64(size-1)
	for i := range r {
		at := maphash.Bytes(keySeed, r[i].Key.Bytes()) & mask
		for slots[at] != 0 && !r[slots[at]-1].Key.Equal(r[i].Key) {
			at = (at + 1) & mask
		}
		if slots[at] != 0 {
			r[slots[at]-1].Value = r[i].Value
			continue
		}
		if int(kept) != i {
			r[kept] = r[i]
		}
		kept++
		slots[at] = kept
	}
	return r[:kept]
}

// A keyFilter is a small Bloom filter that spares most searches for a repeated key.
type keyFilter [16]uint64

// add reports whether a name with this hash may have been added before.
func (f *keyFilter) add(hash uint32) bool {
	word, bit := &f[hash>>28], uint64(1)<<(hash>>22&63)
	seen := *word&bit != 0
	*word |= bit
	return seen
}

// hashOf looks at the length, both ends and the middle of a name.
func hashOf(name []byte) uint32 {
	n := len(name)
	if n < 2 {
		return 0
	}
	return (uint32(n) + uint32(name[0])<<4 + uint32(name[n/2])<<10 + uint32(name[n-2])<<17 + uint32(name[n-1])<<24) * 0x9e3779b1
}

// Clone returns a copy of v, at every depth, that lives in a and borrows nothing else.
func (v Value) Clone(a *Arena) Value {
	switch {
	case v.form == formTwin:
		return Bytes(a.Copy(v.raw()))
	case v.isScalar():
		return v.withoutJSON()
	case v.kind == KindString, v.kind == KindBigInt, v.form != formPlain:
		return span(v.kind, v.form, a.Copy(v.raw()))
	case v.kind == KindArray:
		elements := a.Values(len(v.elements()))
		for _, e := range v.elements() {
			elements = append(elements, e.Clone(a))
		}
		return Array(elements)
	case v.kind == KindMap:
		r := a.Record(len(v.fields()))
		for _, f := range v.fields() {
			r = append(r, Field{KeyOf(a.Copy(f.Key.Bytes())), f.Value.Clone(a)})
		}
		return Map(r)
	}
	return v
}

// Equal reports whether two values have the same kind and content. The order of an object's fields does not count.
func (v Value) Equal(a *Arena, other Value) bool {
	if v.kind != other.kind {
		return false
	}
	switch v.kind {
	case KindFloat:
		return v.Float() == other.Float()
	case KindTime:
		return v.Time() == other.Time()
	case KindString, KindBigInt:
		return string(v.raw()) == string(other.raw())
	case KindArray:
		return slices.EqualFunc(v.Array(a), other.Array(a), func(x, y Value) bool { return x.Equal(a, y) })
	case KindMap:
		ours, theirs := v.Map(a), other.Map(a)
		return len(ours) == len(theirs) && !slices.ContainsFunc(ours, func(f Field) bool {
			value, ok := theirs.Get(f.Key)
			return !ok || !f.Value.Equal(a, value)
		})
	}
	return v.num == other.num
}

// expand decodes an array or object that is still in the form it arrived in.
func (v Value) expand(a *Arena) Value {
	switch v.form {
	case formJSON:
		d := jsonDecoder{arena: a, text: v.raw(), stops: a.mapStops(v.raw(), longestMap), eager: true}
		return d.value(0)
	case formMessagePack:
		d := packDecoder{arena: a, data: v.raw(), eager: true}
		return d.value(0)
	}
	return v
}
