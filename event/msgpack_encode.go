package event

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/tinylib/msgp/msgp"
)

// AppendMessagePack appends v in its smallest encoding. An integer beyond 64 bits becomes a string.
func (v Value) AppendMessagePack(dst []byte, a *Arena) []byte {
	if v.form == formMessagePack {
		return append(dst, v.raw()...)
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
		dst = r[i].Value.AppendMessagePack(msgp.AppendStringFromBytes(dst, r[i].Key.Bytes()), a)
	}
	return dst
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
