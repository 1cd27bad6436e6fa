package event

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"

	"github.com/tinylib/msgp/msgp"
)

// AppendMessagePack appends v in its smallest encoding. An integer beyond 64 bits becomes a string.
func (v Value) AppendMessagePack(dst []byte, a *Arena) []byte {
	if v.form == formMessagePack {
		return append(dst, v.raw()...)
	}
	if v.form == formJSON && v.kind >= KindArray {
		var d jsonDecoder
		d.begin(a, v.raw(), longestMap)
		return d.repack(dst)
	}
	switch v.kind {
	case KindNil:
		return msgp.AppendNil(dst)
	case KindBool:
		return msgp.AppendBool(dst, v.Truthy())
	case KindInt:
		return appendPackedInt(dst, v.Int())
	case KindBigInt:
		if n, err := strconv.ParseUint(string(v.raw()), 10, 64); err == nil {
			return msgp.AppendUint64(dst, n)
		}
	case KindFloat:
		return msgp.AppendFloat64(dst, v.Float())
	case KindTime:
		return v.Time().AppendMessagePack(dst)
	case KindArray:
		elements := v.Array(a)
		dst = msgp.AppendArrayHeader(dst, uint32(len(elements)))
		for _, e := range elements {
			dst = e.AppendMessagePack(dst, a)
		}
		return dst
	case KindMap:
		return v.Map(a).AppendMessagePack(dst, a)
	}
	return msgp.AppendStringFromBytes(dst, v.raw())
}

// AppendMessagePack appends r as a map.
func (r Record) AppendMessagePack(dst []byte, a *Arena) []byte {
	dst = msgp.AppendMapHeader(dst, uint32(len(r)))
	for i := range r {
		dst = appendPackedString(dst, r[i].Key.Bytes())
		if r[i].Value.kind == KindString {
			dst = appendPackedString(dst, r[i].Value.raw())
		} else {
			dst = r[i].Value.AppendMessagePack(dst, a)
		}
	}
	return dst
}

// repack appends the next value as MessagePack, without building it. The text is as AppendJSON writes it.
func (d *jsonDecoder) repack(dst []byte) []byte {
	opener := d.text[d.at]
	switch opener {
	case '{', '[':
	case '"':
		if start, end := d.at+1, d.stops.skip(d.at+1); follows(d.text, end, '"') {
			d.at = end + 1
			return appendPackedString(dst, d.text[start:end])
		}
		return appendPackedString(dst, d.string().raw())
	default:
		return d.value(0).AppendMessagePack(dst, d.arena)
	}
	start, parts := len(dst), uint32(0)
	dst = append(dst, 0) // room for a small container's header
	for d.at++; d.text[d.at] != ']' && d.text[d.at] != '}'; parts++ {
		if parts > 0 {
			d.at++ // a comma or a colon
		}
		dst = d.repack(dst)
	}
	d.at++
	var space [8]byte
	var header []byte
	if opener == '{' {
		header = msgp.AppendMapHeader(space[:0], parts/2)
	} else {
		header = msgp.AppendArrayHeader(space[:0], parts)
	}
	if len(header) > 1 {
		return slices.Replace(dst, start, start+1, header...)
	}
	dst[start] = header[0]
	return dst
}

// appendPackedString copies the short strings, which most are, with two overlapping moves and no call.
func appendPackedString(dst, s []byte) []byte {
	const fixstr = 0xa0
	n, room := len(s), dst[len(dst):cap(dst)]
	switch {
	case n < 4 || n > 16 || len(room) <= 16:
		return msgp.AppendStringFromBytes(dst, s)
	case n < 8:
		*(*[4]byte)(room[1:]), *(*[4]byte)(room[n-3:]) = [4]byte(s), [4]byte(s[n-4:])
	default:
		*(*[8]byte)(room[1:]), *(*[8]byte)(room[n-7:]) = [8]byte(s), [8]byte(s[n-8:])
	}
	room[0] = fixstr | byte(n)
	return dst[:len(dst)+1+n]
}

// AppendMessagePack appends e's record, without decoding one that arrived packed.
func (e *Event) AppendMessagePack(dst []byte) []byte {
	if e.packed != nil {
		return append(dst, e.packed...)
	}
	return e.record.AppendMessagePack(dst, e.arena)
}

// AppendMessagePack appends t as Fluentd's EventTime, or as whole seconds if it lies outside that type's 1970 to 2106.
func (t Time) AppendMessagePack(dst []byte) []byte {
	if t.Sec < 0 || t.Sec > math.MaxUint32 {
		return appendPackedInt(dst, t.Sec)
	}
	return binary.BigEndian.AppendUint64(append(dst, 0xd7, eventTimeType), uint64(t.Sec)<<32|uint64(t.Nsec))
}

func appendPackedInt(dst []byte, n int64) []byte {
	if n >= 0 {
		return msgp.AppendUint64(dst, uint64(n))
	}
	return msgp.AppendInt64(dst, n)
}
