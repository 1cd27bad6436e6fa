package elasticsearch

import (
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// writeUpdate writes the body of an update. An upsert also carries the document to create, if that differs.
func (enc *encoder) writeUpdate(w *plugin.Encoder, a *event.Arena, r event.Record, upsert bool) {
	var listed event.Value
	if enc.c.RemoveOnUpdateKey != "" {
		listed, _ = r.Get(enc.keptListKey)
		r = r.Without(a, enc.keptListKey)
	}
	changes := r
	if listed.Truthy() {
		changes = withoutListed(a, r, listed.Array(a))
	} else {
		for _, key := range enc.keptOnUpdate {
			changes = changes.Without(a, key)
		}
	}
	if enc.c.SuppressDocWrap {
		w.JSON(changes)
		return
	}
	w.Bytes = append(w.Bytes, `{"doc":`...)
	w.JSON(changes)
	switch {
	case upsert && len(changes) == len(r):
		w.Bytes = append(w.Bytes, `,"doc_as_upsert":true`...)
	case upsert:
		w.Bytes = append(w.Bytes, `,"upsert":`...)
		w.JSON(r)
	}
	w.Bytes = append(w.Bytes, '}')
}

// withoutListed returns r without the named fields. The event supplies both, so this must not be quadratic.
func withoutListed(a *event.Arena, r event.Record, names []event.Value) event.Record {
	byText := func(x, y event.Value) int { return slices.Compare(x.Bytes(), y.Bytes()) }
	sorted := append(a.Values(len(names)), names...)
	slices.SortFunc(sorted, byText)
	return slices.DeleteFunc(r.Clone(a), func(f event.Field) bool {
		_, found := slices.BinarySearchFunc(sorted, f.Key.Value(), byText)
		return found
	})
}

// maxFlatNames bounds the joined names of one record: a long name above many fields is repeated for each.
const maxFlatNames = 16 << 20

// flatten replaces each object in r with its fields, under joined names. Arrays stay whole.
func flatten(a *event.Arena, r event.Record, separator string) (event.Record, bool) {
	if !slices.ContainsFunc(r, func(f event.Field) bool { return f.Value.Kind() == event.KindMap }) {
		return r, true
	}
	f := flattener{arena: a, separator: separator, flat: a.Record(2 * len(r))}
	ok := f.add(nil, r, true)
	return f.flat.Dedupe(), ok
}

type flattener struct {
	arena     *event.Arena
	separator string
	flat      event.Record
	nameBytes int
}

func (f *flattener) add(parent []byte, r event.Record, top bool) bool {
	for _, field := range r {
		if !top {
			size := len(parent) + len(f.separator) + len(field.Key.Bytes())
			f.nameBytes += size
			if f.nameBytes > maxFlatNames {
				return false
			}
			field.Key = event.KeyOf(append(append(append(f.arena.Alloc(size)[:0], parent...), f.separator...), field.Key.Bytes()...))
		}
		if field.Value.Kind() == event.KindMap {
			if !f.add(field.Key.Bytes(), field.Value.Map(f.arena), false) {
				return false
			}
			continue
		}
		if len(f.flat) == cap(f.flat) {
			f.flat = append(f.arena.Record(2*len(f.flat)), f.flat...)
		}
		f.flat = append(f.flat, field)
	}
	return true
}
