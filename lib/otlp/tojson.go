package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
)

// A Style says how JSON is written. The zero Style is protobuf's own mapping; OTLP's sets both flags.
type Style struct {
	HexIDs       bool // trace and span ids are hexadecimal, not base64
	NumericEnums bool
	// Limit, unless it is 0, is the most bytes that the JSON may take.
	Limit int
}

// AppendJSON converts a message from protobuf.
func (s Style) AppendJSON(dst []byte, m Message, protobuf []byte) ([]byte, error) {
	w := jsonWriter{Style: s, out: dst, stop: math.MaxInt}
	if s.Limit > 0 {
		w.stop = len(dst) + s.Limit
	}
	err := w.message(m, protobuf, 0)
	return w.out, err
}

type jsonWriter struct {
	Style
	out  []byte
	stop int // the length that out may reach
}

// An extent is where the occurrences of one field lie in a message.
type extent struct {
	first, last, end int
}

// fieldOf returns the field that an item belongs to, or nil if the message has none of that number and wire type.
func fieldOf(m Message, tag uint64) *field {
	fields, n := schema[m], tag>>3
	if n >= uint64(len(fields)) || fields[n].name == "" || fields[n].kind.wireType() != tag&7 {
		return nil
	}
	return &fields[n]
}

// locate checks a message's items and finds those of each field.
func locate(m Message, data []byte, extents *[maxFieldNumber + 1]extent) error {
	var it item
	for at := 0; at < len(data); {
		size := readItem(data[at:], &it)
		if size == 0 {
			return errMalformed
		}
		if fieldOf(m, it.tag) != nil {
			x := &extents[it.tag>>3]
			if x.end == 0 {
				x.first = at
			}
			x.last, x.end = at, at+size
		}
		at += size
	}
	return nil
}

func (w *jsonWriter) message(m Message, data []byte, depth int) error {
	switch {
	case depth > MaxDepth:
		return errTooDeep
	case m == anyValue:
		return w.anyValue(data, depth)
	}
	var extents [maxFieldNumber + 1]extent
	if err := locate(m, data, &extents); err != nil {
		return err
	}
	w.out = append(w.out, '{')
	for n := range schema[m] {
		if extents[n].end == 0 {
			continue
		}
		if err := w.member(&schema[m][n], data, extents[n], depth); err != nil {
			return err
		}
	}
	return w.finish('}')
}

// member writes a field and a comma, unless the field counts as absent.
func (w *jsonWriter) member(f *field, data []byte, x extent, depth int) (err error) {
	var last item
	readItem(data[x.last:], &last)
	if f.isUnset(&last) {
		return nil
	}
	w.name(f)
	if f.repeated {
		err = w.list(f, last.tag, data[x.first:x.end], depth)
	} else {
		err = w.value(f, &last, depth)
	}
	w.out = append(w.out, ',')
	return err
}

// isUnset reports whether an item holds its field's default, or an id of the wrong size, which is as good as none.
func (f *field) isUnset(it *item) bool {
	switch {
	case f.repeated, f.kind == kindMessage:
		return false
	case f.kind == kindUint32, f.kind == kindSeverity:
		return uint32(it.scalar) == 0
	case f.kind.idSize() > 0:
		return len(it.bytes) != f.kind.idSize()
	}
	return it.scalar == 0
}

func (w *jsonWriter) name(f *field) {
	w.out = append(append(append(w.out, '"'), f.name...), `":`...)
}

// anyValue writes the last of its fields that the message has, even if that holds a default.
func (w *jsonWriter) anyValue(data []byte, depth int) error {
	var it, last item
	var chosen *field
	for len(data) > 0 {
		size := readItem(data, &it)
		if size == 0 {
			return errMalformed
		}
		if f := fieldOf(anyValue, it.tag); f != nil {
			chosen, last.scalar, last.bytes = f, it.scalar, it.bytes
		}
		data = data[size:]
	}
	w.out = append(w.out, '{')
	if chosen != nil {
		w.name(chosen)
		if err := w.value(chosen, &last, depth); err != nil {
			return err
		}
	}
	w.out = append(w.out, '}')
	return nil
}

// attribute is message for a KeyValue. Most of a request is these, so it has a short way for a plain key followed by a value.
func (w *jsonWriter) attribute(data []byte, depth int) error {
	var value item
	key, rest, _ := cutShort(data, pairKey)
	isUsual := len(key) > 0 && readItem(rest, &value) == len(rest) && value.tag == uint64(tagOf(pairValue, wireBytes)) && isPlainKey(key)
	if !isUsual || depth >= MaxDepth {
		return w.message(keyValue, data, depth)
	}
	out := append(append(append(w.out, `{"key":"`...), key...), `","value":`...)
	if text, rest, isText := cutShort(value.bytes, valueString); isText && len(rest) == 0 {
		w.out = append(event.AppendJSONString(append(out, `{"stringValue":`...), text), "}}"...)
		return nil
	}
	w.out = out
	err := w.anyValue(value.bytes, depth+1)
	w.out = append(w.out, '}')
	return err
}

// isPlainKey scans on into the request, which is quicker for a short key. The tag of the value that follows is a control character.
func isPlainKey(key []byte) bool { return event.PlainPrefix(key[:cap(key)]) == len(key) }

// list writes the items that have a tag. They have been checked.
func (w *jsonWriter) list(f *field, tag uint64, data []byte, depth int) (err error) {
	w.out = append(w.out, '[')
	var it item
	for len(data) > 0 {
		data = data[readItem(data, &it):]
		switch {
		case it.tag != tag:
			continue
		case f.message == keyValue:
			err = w.attribute(it.bytes, depth+1)
		default:
			err = w.value(f, &it, depth)
		}
		if err == nil {
			err = w.reserve(0)
		}
		if err != nil {
			return err
		}
		w.out = append(w.out, ',')
	}
	return w.finish(']')
}

// finish ends an object or an array, in place of any last comma.
func (w *jsonWriter) finish(closer byte) error {
	if last := len(w.out) - 1; w.out[last] == ',' {
		w.out = w.out[:last]
	}
	w.out = append(w.out, closer)
	return w.reserve(0)
}

func (w *jsonWriter) reserve(n int) error {
	if len(w.out)+n > w.stop {
		return w.tooLarge()
	}
	return nil
}

func (w *jsonWriter) tooLarge() error {
	return fmt.Errorf("%w: as JSON it exceeds %d bytes", ErrTooLarge, w.Limit)
}

func (w *jsonWriter) value(f *field, it *item, depth int) error {
	switch f.kind {
	case kindMessage:
		return w.message(f.message, it.bytes, depth+1)
	case kindString:
		return w.text(it.bytes)
	case kindBytes, kindTraceID, kindSpanID:
		if err := w.reserve(len(it.bytes) / 3 * 4); err != nil {
			return err
		}
		w.out = append(w.out, '"')
		if w.HexIDs && f.kind != kindBytes {
			w.out = append(hex.AppendEncode(w.out, it.bytes), '"')
		} else {
			w.out = append(base64.StdEncoding.AppendEncode(w.out, it.bytes), '"')
		}
	case kindBool:
		w.out = strconv.AppendBool(w.out, it.scalar != 0)
	case kindInt64:
		w.out = append(strconv.AppendInt(append(w.out, '"'), int64(it.scalar), 10), '"')
	case kindFixed64:
		w.out = append(strconv.AppendUint(append(w.out, '"'), it.scalar, 10), '"')
	case kindUint32, kindFixed32:
		w.out = strconv.AppendUint(w.out, uint64(uint32(it.scalar)), 10)
	case kindSeverity:
		w.severity(int(int32(it.scalar)))
	case kindDouble:
		w.double(math.Float64frombits(it.scalar))
	}
	return nil
}

// idSize returns the number of bytes in an id, and 0 for other kinds.
func (k kind) idSize() int {
	switch k {
	case kindTraceID:
		return 16
	case kindSpanID:
		return 8
	}
	return 0
}

// text counts the escapes first, if they could take the string beyond the limit.
func (w *jsonWriter) text(s []byte) error {
	const widestEscape = len(`\u0000`)
	if size := len(`""`) + len(s)*widestEscape; len(w.out)+size > w.stop {
		valid := utf8.Valid(s)
		for _, c := range s {
			if ' ' <= c && c != '"' && c != '\\' && (valid || c < utf8.RuneSelf) {
				size -= widestEscape - 1
			}
		}
		if err := w.reserve(size); err != nil {
			return err
		}
	}
	w.out = event.AppendJSONString(w.out, s)
	return nil
}

func (w *jsonWriter) severity(n int) {
	if w.NumericEnums || n < 1 || n > 4*len(severities) {
		w.out = strconv.AppendInt(w.out, int64(n), 10)
		return
	}
	w.out = append(appendSeverityName(append(w.out, '"'), n), '"')
}

func (w *jsonWriter) double(f float64) {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		w.out = append(w.out, `"NaN"`...)
	case math.IsInf(f, 1):
		w.out = append(w.out, `"Infinity"`...)
	case math.IsInf(f, -1):
		w.out = append(w.out, `"-Infinity"`...)
	case size == 0 || 1e-4 <= size && size < 1e15:
		w.out = strconv.AppendFloat(w.out, f, 'f', -1, 64)
	default:
		w.out = strconv.AppendFloat(w.out, f, 'e', -1, 64)
	}
}
