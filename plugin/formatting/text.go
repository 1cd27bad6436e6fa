package formatting

import (
	"encoding/binary"

	"github.com/runnel-log/runnel/event"
)

// Text is [event.Value.Text], but quicker for an array or object that arrived as JSON.
func Text(a *event.Arena, v event.Value) []byte {
	if v.Kind() < event.KindArray {
		return v.Text(a)
	}
	return a.Keep(AppendInspect(a.Scratch(), a, v))
}

// AppendInspect is [event.Value.AppendInspect], but quicker for what arrived as JSON.
func AppendInspect(dst []byte, a *event.Arena, v event.Value) []byte {
	switch encoded := v.Encoded(); {
	case v.Kind() == event.KindString && isSimple(v.Bytes()):
		return append(append(append(dst, '"'), v.Bytes()...), '"')
	case v.Kind() == event.KindInt, v.Kind() == event.KindFloat:
		return append(dst, v.Text(a)...)
	case len(encoded) > 0 && (encoded[0] == '{' || encoded[0] == '['): // no array or map of MessagePack starts so
		if text, ok := appendRespelled(dst, encoded); ok {
			return text
		}
	}
	return v.AppendInspect(dst, a)
}

// simplePrefix counts the leading bytes that both JSON and Ruby leave as they are within quotes, whatever follows them.
func simplePrefix(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		// Eight bytes at a time, up to those that hold a stop.
		w := binary.LittleEndian.Uint64(text[n:])
		if (w|(w+ones)|(w-ones*' ')|(w^ones*'"'-ones)|(w^ones*'#'-ones)|(w^ones*'\\'-ones))&highs != 0 {
			break
		}
	}
	for n < len(text) && ' ' <= text[n] && text[n] <= '~' && text[n] != '"' && text[n] != '#' && text[n] != '\\' {
		n++
	}
	return n
}

func isSimple(text []byte) bool { return simplePrefix(text) == len(text) }

// appendRespelled turns JSON without blanks into Ruby's notation without decoding it. It gives up at a string that is not simple.
func appendRespelled(dst, json []byte) (_ []byte, ok bool) {
	for len(json) > 0 {
		size := 1
		switch json[0] {
		case '"':
			size = len(`""`) + simplePrefix(json[1:])
			if json[size-1] != '"' {
				return dst, false
			}
			dst = append(dst, json[:size]...)
		case ':':
			dst = append(dst, " => "...)
		case ',':
			dst = append(dst, ", "...)
		case 'n':
			dst = append(dst, "nil"...)
			size = len("null")
		default:
			dst = append(dst, json[0])
		}
		json = json[size:]
	}
	return dst, true
}
