package event

import (
	"math"
)

// AppendJSON appends v in Fluentd's spelling. Nothing fails: invalid UTF-8
// becomes U+FFFD, and NaN and the infinities become strings.
func (v Value) AppendJSON(dst []byte, a *Arena) []byte {
	switch {
	case v.kind == KindString && v.form == formJSON:
		return append(append(append(dst, '"'), v.raw()...), '"')
	case v.form == formTwin:
		return append(dst, v.twinJSON()...)
	case v.kind == KindString:
		return AppendJSONString(dst, v.raw())
	case v.form == formJSON && v.kind < KindString:
		return append(dst, v.scalarJSON()...)
	case v.form == formJSON:
		return append(dst, v.raw()...)
	case v.kind == KindNil:
		return append(dst, "null"...)
	case v.kind == KindMap:
		return v.Map(a).AppendJSON(dst, a)
	case v.kind == KindArray:
		dst = append(dst, '[')
		for i, e := range v.Array(a) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = e.AppendJSON(dst, a)
		}
		return append(dst, ']')
	case v.kind == KindFloat && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return append(v.AppendText(append(dst, '"'), a), '"')
	}
	return v.AppendText(dst, a)
}

// AppendJSON appends r as an object.
func (r Record) AppendJSON(dst []byte, a *Arena) []byte {
	if len(r) == 0 {
		return append(dst, '{', '}')
	}
	dst = append(dst, '{')
	for len(r) > 0 {
		if r[0].Value.kind == KindString || r[0].Value.form == formJSON {
			size, fields := putPlainFields(dst[len(dst):cap(dst)], r)
			dst, r = dst[:len(dst)+size], r[fields:]
			if len(r) == 0 {
				break
			}
		}
		f := &r[0]
		if f.Key.jsonSafe {
			dst = append(append(append(dst, '"'), f.Key.Bytes()...), '"', ':')
		} else {
			dst = append(AppendJSONString(dst, f.Key.Bytes()), ':')
		}
		dst, r = append(f.Value.AppendJSON(dst, a), ','), r[1:]
	}
	dst[len(dst)-1] = '}'
	return dst
}
