package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/runnel-log/runnel/event"
)

// AppendProtobuf converts a message from JSON in any [Style]. Strings with escapes, and unknown fields, are decoded into a.
func AppendProtobuf(dst []byte, a *event.Arena, m Message, json []byte) ([]byte, error) {
	if len(json) > MaxJSONValues && countValues(json) > MaxJSONValues {
		return dst, fmt.Errorf("%w: its JSON has more than %d values", ErrTooLarge, MaxJSONValues)
	}
	w := protobufWriter{in: jsonCursor{arena: a, text: json}, out: dst}
	err := w.message(m, 0)
	w.in.peek()
	if err == nil && w.in.at < len(json) {
		err = w.in.expected("the end")
	}
	return w.out, err
}

// countValues errs on the high side, as it does not look out for strings.
func countValues(json []byte) int {
	return bytes.Count(json, []byte(",")) + bytes.Count(json, []byte("[")) + bytes.Count(json, []byte("{"))
}

// A protobufWriter writes each field as it reads it.
type protobufWriter struct {
	in  jsonCursor
	out []byte
}

func (w *protobufWriter) message(m Message, depth int) (err error) {
	switch {
	case !w.in.take('{'):
		return w.in.mismatch("an object")
	case depth > MaxDepth:
		return errTooDeep
	}
	for more := !w.in.take('}'); more; {
		if err := w.member(m, depth); err != nil {
			return err
		}
		more, err = w.in.more('}')
	}
	return err
}

func (w *protobufWriter) member(m Message, depth int) error {
	name, err := w.in.name()
	if err != nil {
		return err
	}
	number := numberOf(m, name)
	if isNull := w.in.peek() == 'n'; number == 0 || isNull {
		_, err := w.in.value()
		return err
	}
	f := &schema[m][number]
	if f.repeated {
		err = w.list(f, number, depth)
	} else {
		err = w.value(f, number, depth)
	}
	if err != nil && !errors.Is(err, errTooDeep) {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return err
}

// numberOf finds a field by its name, in camelCase or snake_case. It returns 0 if there is none.
func numberOf(m Message, name []byte) int {
	fields := schema[m]
	for number := 1; number < len(fields) && len(name) > 0; number++ {
		if fields[number].name == string(name) {
			return number
		}
	}
	var camel [32]byte
	if bytes.IndexByte(name, '_') <= 0 || len(name) > len(camel) {
		return 0
	}
	joined := camel[:0]
	for i, c := range name {
		switch {
		case c == '_':
		case i > 0 && name[i-1] == '_':
			joined = append(joined, c-'a'+'A')
		default:
			joined = append(joined, c)
		}
	}
	return slices.IndexFunc(fields[1:], func(f field) bool { return f.name == string(joined) }) + 1
}

func (w *protobufWriter) list(f *field, number, depth int) (err error) {
	if !w.in.take('[') {
		return w.in.mismatch("an array")
	}
	for more := !w.in.take(']'); more; {
		if f.message != keyValue || !w.usualAttribute(number, depth+1) {
			if err := w.value(f, number, depth); err != nil {
				return err
			}
		}
		more, err = w.in.more(']')
	}
	return err
}

// usualAttribute is a short way for what most of a request is: a KeyValue with a plain string or a scalar, written without blanks.
// For anything else it reports false, and has neither read nor written.
func (w *protobufWriter) usualAttribute(number, depth int) bool {
	at, size := w.in.at, len(w.out)
	if depth < MaxDepth && w.in.takeExactly(`{"key":"`) {
		key := w.in.takePlain()
		if w.in.takeExactly(`","value":{"`) && w.usualValue(number, key) && w.in.takeExactly("}}") {
			return true
		}
	}
	w.in.at, w.out = at, w.out[:size]
	return false
}

func (w *protobufWriter) usualValue(number int, key []byte) bool {
	var choice int
	switch {
	case w.in.takeExactly(`stringValue":"`):
		w.out = appendTextPair(w.out, number, key, w.in.takePlain())
		return w.in.takeExactly(`"`)
	case w.in.takeExactly(`intValue":`):
		choice = valueInt
	case w.in.takeExactly(`doubleValue":`):
		choice = valueDouble
	case w.in.takeExactly(`boolValue":`):
		choice = valueBool
	default:
		return false
	}
	var pair, value int
	w.out, pair = begin(w.out, number)
	w.out, value = begin(appendBytes(w.out, pairKey, key), pairValue)
	err := w.scalar(schema[anyValue][choice].kind, choice)
	w.out = end(end(w.out, value), pair)
	return err == nil
}

func (w *protobufWriter) value(f *field, number, depth int) error {
	switch {
	case f.kind == kindMessage:
		var start int
		w.out, start = begin(w.out, number)
		err := w.message(f.message, depth+1)
		w.out = end(w.out, start)
		return err
	case f.kind.wireType() != wireBytes:
		return w.scalar(f.kind, number)
	case w.in.peek() != '"':
		return w.in.mismatch("a string")
	}
	v, err := w.in.value()
	switch {
	case err != nil:
		return err
	case f.kind == kindString:
		w.out = appendText(w.out, number, v.Bytes())
		return nil
	}
	return w.binary(f.kind, number, v.Bytes())
}

// binary decodes either kind of base64, or an id in hexadecimal.
func (w *protobufWriter) binary(k kind, number int, text []byte) (err error) {
	out, start := begin(w.out, number)
	switch {
	case len(text) == 2*k.idSize(): // no id is as long in base64
		out, err = hex.AppendDecode(out, text)
	case bytes.ContainsAny(text, "-_"):
		out, err = base64.RawURLEncoding.AppendDecode(out, bytes.TrimRight(text, "="))
	default:
		out, err = base64.RawStdEncoding.AppendDecode(out, bytes.TrimRight(text, "="))
	}
	w.out = end(out, start)
	return err
}

func (w *protobufWriter) scalar(k kind, number int) error {
	v, err := w.in.value()
	if err != nil {
		return err
	}
	bits, ok := bitsOf(w.in.arena, k, v)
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

// bitsOf returns a scalar as protobuf holds it. JSON may give any number in quotes.
func bitsOf(a *event.Arena, k kind, v event.Value) (bits uint64, ok bool) {
	switch v.Kind() {
	case event.KindBool:
		return boolBits(v.Truthy()), k == kindBool
	case event.KindMap, event.KindArray:
		return 0, false
	case event.KindFloat:
		f := v.Float()
		if k == kindDouble {
			return math.Float64bits(f), true
		}
		if f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
			v = event.Int(int64(f))
		}
	}
	return parseBits(k, v.Text(a))
}

func parseBits(k kind, text []byte) (bits uint64, ok bool) {
	var err error
	switch k {
	case kindBool:
		return 0, false
	case kindDouble:
		f, err := strconv.ParseFloat(string(text), 64)
		return math.Float64bits(f), err == nil
	case kindInt64, kindSeverity:
		if name, named := bytes.CutPrefix(text, []byte(severityPrefix)); named && k == kindSeverity {
			return uint64(severityOf(name)), true
		}
		n, err := strconv.ParseInt(string(text), 10, 64)
		return uint64(n), err == nil
	case kindFixed64:
		bits, err = strconv.ParseUint(string(text), 10, 64)
	default:
		bits, err = strconv.ParseUint(string(text), 10, 32)
	}
	return bits, err == nil
}
