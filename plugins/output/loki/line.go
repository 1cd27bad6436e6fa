package loki

import (
	"bytes"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/formatting"
)

// appendLine appends the line of a record as a JSON string.
func (o *output) appendLine(dst []byte, a *event.Arena, r event.Record) []byte {
	line := a.Scratch()
	switch alone := o.DropSingleKey && len(r) == 1; {
	case alone && r[0].Value.Kind() == event.KindString:
		dst = r[0].Value.AppendJSON(dst, a)
	case alone:
		line = r[0].Value.AppendJSON(line, a)
		dst = event.AppendJSONString(dst, line)
	case o.json:
		dst = appendQuotedObject(dst, a, r)
	default:
		line = appendPairs(line, a, r)
		dst = event.AppendJSONString(dst, line)
	}
	a.Discard(line)
	return dst
}

// appendQuotedObject appends r's JSON as a JSON string. Plain fields are written so at once, which spares a search for their quotes.
func appendQuotedObject(dst []byte, a *event.Arena, r event.Record) []byte {
	dst = append(dst, `"{`...)
	for i := range r {
		if i > 0 {
			dst = append(dst, ',')
		}
		key, v := r[i].Key, r[i].Value
		if key.KnownPlain() {
			dst = append(append(append(dst, `\"`...), key.Bytes()...), `\":`...)
		} else {
			dst = append(appendQuotedValue(dst, a, key.Value()), ':')
		}
		dst = appendQuotedValue(dst, a, v)
	}
	return append(dst, `}"`...)
}

// appendQuotedValue appends v's JSON within a JSON string that dst has begun.
func appendQuotedValue(dst []byte, a *event.Arena, v event.Value) []byte {
	switch text := v.Bytes(); v.Kind() {
	case event.KindNil, event.KindBool, event.KindInt:
		return v.AppendJSON(dst, a)
	case event.KindString:
		if v.KnownPlain() || event.PlainPrefix(text) == len(text) {
			return append(append(append(dst, `\"`...), text...), `\"`...)
		}
	}
	text := v.AppendJSON(a.Scratch(), a)
	// The opening quote goes over the last byte, which is then put back, and the closing one is cut off.
	last := len(dst) - 1
	kept := dst[last]
	dst = event.AppendJSONString(dst[:last], text)
	dst[last] = kept
	a.Discard(text)
	return dst[:len(dst)-1]
}

// appendPairs appends the format key_value.
func appendPairs(dst []byte, a *event.Arena, r event.Record) []byte {
	for i := range r {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = append(append(dst, r[i].Key.Bytes()...), '=')
		v := r[i].Value
		text := formatting.Text(a, v)
		isScalar := v.Kind() < event.KindString
		quoted := !isScalar && (bytes.IndexByte(text, ' ') >= 0 || bytes.IndexByte(text, '=') >= 0)
		if quoted {
			dst = append(dst, '"')
		}
		if v.KnownPlain() {
			dst = append(dst, text...)
		} else {
			dst = appendEscaped(dst, text, true)
		}
		if quoted {
			dst = append(dst, '"')
		}
	}
	return dst
}

// appendEscaped appends text with a backslash before each quote and, if asked, each backslash.
func appendEscaped(dst, text []byte, backslashes bool) []byte {
	for {
		n := event.PlainPrefix(text)
		dst = append(dst, text[:n]...)
		if n == len(text) {
			return dst
		}
		if text[n] == '"' || backslashes && text[n] == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, text[n])
		text = text[n+1:]
	}
}
