package event

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns v as Ruby's to_s shows it, which is how Fluentd compares and prints values.
func (v Value) Text(a *Arena) []byte {
	switch {
	case v.kind == KindString:
		return v.raw()
	case v.form == formJSON && v.kind < KindString && v.kind != KindNil:
		return v.scalarJSON()
	}
	return a.Keep(v.AppendText(a.Scratch(), a))
}

// String returns a copy of v's [Value.Text].
func (v Value) String() string { return string(v.Text(new(Arena))) }

// AppendText appends v's [Value.Text].
func (v Value) AppendText(dst []byte, a *Arena) []byte {
	switch v.kind {
	case KindNil:
		return dst
	case KindBool:
		return strconv.AppendBool(dst, v.Truthy())
	case KindInt, KindTime:
		return strconv.AppendInt(dst, int64(v.num), 10)
	case KindFloat:
		return appendFloat(dst, v.Float())
	case KindString, KindBigInt:
		return append(dst, v.raw()...)
	}
	return v.AppendInspect(dst, a)
}

// AppendInspect appends v as Ruby's inspect shows it: {"a" => [1, nil]}.
func (v Value) AppendInspect(dst []byte, a *Arena) []byte {
	switch v.kind {
	case KindNil:
		return append(dst, "nil"...)
	case KindString:
		return appendInspected(dst, v.raw())
	case KindArray:
		dst = append(dst, '[')
		for i, e := range v.Array(a) {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst = e.AppendInspect(dst, a)
		}
		return append(dst, ']')
	case KindMap:
		dst = append(dst, '{')
		for i, f := range v.Map(a) {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst = f.Value.AppendInspect(append(appendInspected(dst, f.Key.Bytes()), " => "...), a)
		}
		return append(dst, '}')
	}
	return v.AppendText(dst, a)
}

var inspectsAsItself = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\' && c != '#'
	}
	return table
}()

func appendInspected(dst, s []byte) []byte {
	const escaped, letters = "\"\\\n\r\t\f\v\b\a\x1b", `"\nrtfvbae`
	dst = append(dst, '"')
	for len(s) > 0 {
		plain := 0
		for plain < len(s) && inspectsAsItself[s[plain]] {
			plain++
		}
		dst = append(dst, s[:plain]...)
		s = s[plain:]
		if len(s) == 0 {
			break
		}
		r, size := utf8.DecodeRune(s)
		switch i := strings.IndexRune(escaped, r); {
		case i >= 0:
			dst = append(dst, '\\', letters[i])
		case r == '#' && len(s) > 1 && strings.IndexByte("{$@", s[1]) >= 0:
			dst = append(dst, `\#`...)
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\x%02X`, s[0])
		case unicode.IsGraphic(r) || unicode.In(r, unicode.Cf, unicode.Co):
			dst = append(dst, s[:size]...)
		case r > 0xffff:
			dst = fmt.Appendf(dst, `\u{%X}`, r)
		default:
			dst = fmt.Appendf(dst, `\u%04X`, r)
		}
		s = s[size:]
	}
	return append(dst, '"')
}

// appendFloat writes Ruby's shortest form, which always has a fraction: 1.0, 1.0e+15, 1.0e-05.
func appendFloat(dst []byte, f float64) []byte {
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f != math.Trunc(f) && size >= 1e-4:
		return strconv.AppendFloat(dst, f, 'f', -1, 64)
	case f == math.Trunc(f) && size < 1e15:
		return strconv.AppendFloat(dst, f, 'f', 1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'e', -1, 64)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		return strconv.AppendFloat(dst[:start], f, 'e', 1, 64)
	}
	return dst
}
