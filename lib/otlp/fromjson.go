package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/runnel-log/runnel/event"
)

// AppendProtobuf converts a message from JSON in any [Style]. It decodes nested values into a.
func AppendProtobuf(dst []byte, a *event.Arena, m Message, json []byte) ([]byte, error) {
	if len(json) > MaxJSONValues && bytes.Count(json, []byte(","))+bytes.Count(json, []byte("["))+bytes.Count(json, []byte("{")) > MaxJSONValues {
		return dst, fmt.Errorf("%w: its JSON has more than %d values", ErrTooLarge, MaxJSONValues)
	}
	v, err := event.ParseJSON(a, json)
	if err != nil {
		return dst, err
	}
	w := protobufWriter{a, dst}
	err = w.message(m, v, 0)
	return w.out, err
}

type protobufWriter struct {
	arena *event.Arena
	out   []byte
}

func (w *protobufWriter) message(m Message, v event.Value, depth int) error {
	switch {
	case v.Kind() != event.KindMap:
		return mismatch("an object", v)
	case depth > MaxDepth:
		return errTooDeep
	}
	for _, member := range v.Map(w.arena) {
		number := numberOf(m, member.Key.Bytes())
		if number == 0 || member.Value.IsNil() {
			continue
		}
		f := &schema[m][number]
		if err := w.field(f, number, member.Value, depth); errors.Is(err, errTooDeep) {
			return err
		} else if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

// numberOf finds a field by its name, in camelCase or snake_case. It returns 0 if there is none.
func numberOf(m Message, name []byte) int {
	var camel [32]byte
	if bytes.IndexByte(name, '_') > 0 && len(name) <= len(camel) {
		joined := camel[:0]
		for i, c := range name {
			if i > 0 && name[i-1] == '_' {
				c -= 'a' - 'A'
			}
			if name[i] != '_' {
				joined = append(joined, c)
			}
		}
		name = joined
	}
	for number := range schema[m] {
		if known := schema[m][number].name; known != "" && known == string(name) {
			return number
		}
	}
	return 0
}

func mismatch(want string, v event.Value) error {
	return fmt.Errorf("expected %s, not this %s", want, v.Kind())
}

func (w *protobufWriter) field(f *field, number int, v event.Value, depth int) error {
	if !f.repeated {
		return w.value(f, number, v, depth)
	}
	if v.Kind() != event.KindArray {
		return mismatch("an array", v)
	}
	for _, element := range v.Array(w.arena) {
		if err := w.value(f, number, element, depth); err != nil {
			return err
		}
	}
	return nil
}

func (w *protobufWriter) value(f *field, number int, v event.Value, depth int) (err error) {
	wire := f.kind.wireType()
	if wire != wireBytes {
		return w.scalar(f.kind, number, v)
	}
	if f.kind != kindMessage && v.Kind() != event.KindString {
		return mismatch("a string", v)
	}
	if f.kind == kindString {
		w.out = appendText(w.out, number, v.Bytes())
		return nil
	}
	var start int
	switch w.out, start = begin(w.out, number); {
	case f.kind == kindMessage:
		err = w.message(f.message, v, depth+1)
	case len(v.Bytes()) == 2*f.kind.idSize(): // no id is as long in base64
		w.out, err = hex.AppendDecode(w.out, v.Bytes())
	case bytes.ContainsAny(v.Bytes(), "-_"):
		w.out, err = base64.RawURLEncoding.AppendDecode(w.out, bytes.TrimRight(v.Bytes(), "="))
	default:
		w.out, err = base64.RawStdEncoding.AppendDecode(w.out, bytes.TrimRight(v.Bytes(), "="))
	}
	w.out = end(w.out, start)
	return err
}

func (w *protobufWriter) scalar(k kind, number int, v event.Value) error {
	bits, ok := w.bits(k, v)
	switch {
	case !ok:
		return fmt.Errorf("this %s is of the wrong type, or out of range", v.Kind())
	case k.wireType() == wireFixed64:
		w.out = appendFixed64(w.out, number, bits)
	case k.wireType() == wireFixed32:
		w.out = binary.LittleEndian.AppendUint32(appendTag(w.out, number, wireFixed32), uint32(bits))
	default:
		w.out = appendVarint(w.out, number, bits)
	}
	return nil
}

// bits returns a scalar as protobuf holds it. JSON may give any number in quotes.
func (w *protobufWriter) bits(k kind, v event.Value) (bits uint64, ok bool) {
	if k == kindBool || v.Kind() == event.KindBool {
		if v.Truthy() {
			bits = 1
		}
		return bits, k == kindBool && v.Kind() == event.KindBool
	}
	if f := v.Float(); v.Kind() == event.KindFloat && k != kindDouble && f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		v = event.Int(int64(f))
	}
	if v.Kind() == event.KindMap || v.Kind() == event.KindArray {
		return 0, false
	}
	text := v.Text(w.arena)
	if name, named := bytes.CutPrefix(text, []byte(severityPrefix)); named && k == kindSeverity {
		return uint64(severityOf(name)), true
	}
	var err error
	switch k {
	case kindDouble:
		var f float64
		f, err = strconv.ParseFloat(string(text), 64)
		bits = math.Float64bits(f)
	case kindInt64, kindSeverity:
		var n int64
		n, err = strconv.ParseInt(string(text), 10, 64)
		bits = uint64(n)
	case kindFixed64:
		bits, err = strconv.ParseUint(string(text), 10, 64)
	default:
		bits, err = strconv.ParseUint(string(text), 10, 32)
	}
	return bits, err == nil
}

// severityOf returns the number of a name such as WARN or WARN2, in any case, or else 0.
func severityOf(name []byte) int {
	step := 0
	if last := len(name) - 1; last > 0 && '2' <= name[last] && name[last] <= '4' {
		name, step = name[:last], int(name[last]-'1')
	}
	for i, known := range severities {
		if len(name) == len(known) && bytes.EqualFold(name, []byte(known)) {
			return 1 + 4*i + step
		}
	}
	return 0
}
