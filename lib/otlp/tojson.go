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

// locate checks a message's items and finds those of each field. In an AnyValue, only the last counts.
func locate(m Message, data []byte, extents *[maxFieldNumber + 1]extent) error {
	var it item
	for at, fields := 0, schema[m]; at < len(data); {
		size := readItem(data[at:], &it)
		if size == 0 {
			return errMalformed
		}
		if n := it.tag >> 3; n < uint64(len(fields)) && fields[n].name != "" && fields[n].kind.wireType() == it.tag&7 {
			if m == anyValue && at > 0 {
				clear(extents[:])
			}
			if extents[n].end == 0 {
				extents[n].first = at
			}
			extents[n].last, extents[n].end = at, at+size
		}
		at += size
	}
	return nil
}

func (w *jsonWriter) message(m Message, data []byte, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	var extents [maxFieldNumber + 1]extent
	if err := locate(m, data, &extents); err != nil {
		return err
	}
	w.out = append(w.out, '{')
	for n := range schema[m] {
		f, x := &schema[m][n], extents[n]
		if x.end == 0 {
			continue
		}
		var it item
		if readItem(data[x.last:], &it); f.kind == kindUint32 || f.kind == kindSeverity {
			it.scalar = uint64(uint32(it.scalar))
		}
		if it.scalar == 0 && f.kind != kindMessage && !f.repeated && m != anyValue {
			continue // a default
		}
		if size := f.kind.idSize(); size > 0 && len(it.bytes) != size {
			continue // such an id is invalid, and its record counts as having none
		}
		w.out = append(append(append(w.out, '"'), f.name...), `":`...)
		var err error
		if f.repeated {
			err = w.list(f, it.tag, data[x.first:x.end], depth)
		} else {
			err = w.value(f, &it, depth)
		}
		if err != nil {
			return err
		}
		w.out = append(w.out, ',')
	}
	return w.finish('}')
}

func (w *jsonWriter) list(f *field, tag uint64, data []byte, depth int) error {
	w.out = append(w.out, '[')
	for it := (item{}); len(data) > 0; {
		if data = data[readItem(data, &it):]; it.tag != tag {
			continue
		}
		if err := w.value(f, &it, depth); err != nil {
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
		return fmt.Errorf("%w: as JSON it exceeds %d bytes", ErrTooLarge, w.Limit)
	}
	return nil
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
		if w.out = append(w.out, '"'); w.HexIDs && f.kind != kindBytes {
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

func (w *jsonWriter) text(s []byte) error {
	const widestEscape = len(`\u0000`)
	if size := len(`""`) + len(s)*widestEscape; w.reserve(size) != nil {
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
	if w.out = append(append(w.out, `"`+severityPrefix...), severities[(n-1)/4]...); (n-1)%4 > 0 {
		w.out = append(w.out, '1'+byte((n-1)%4))
	}
	w.out = append(w.out, '"')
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
