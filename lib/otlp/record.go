package otlp

import (
	"math"

	"github.com/runnel-log/runnel/event"
)

// A LogRecord is one log.
type LogRecord struct {
	Time       event.Time
	Severity   []byte // as the source spells it
	Body       event.Value
	Attributes event.Record
}

const (
	// maxNesting keeps a request within [MaxDepth]: an attribute's value lies five messages deep, and each object adds three.
	maxNesting = (MaxDepth - 5) / 3
	// lastSecond, in the year 2554, is the last whose nanoseconds since 1970 fit 64 bits.
	lastSecond = math.MaxUint64/1_000_000_000 - 1
)

// Append appends r in the form that follows [AppendRequestHead]. Nested values are decoded into a.
// What is nested too deeply for a server becomes a string of JSON, and a time that OTLP cannot hold is left out.
func (r *LogRecord) Append(dst []byte, a *event.Arena) []byte {
	dst, start := begin(dst, scopeLogsRecords)
	if 0 <= r.Time.Sec && r.Time.Sec <= lastSecond {
		dst = appendFixed64(dst, recordTime, uint64(r.Time.Sec)*1e9+uint64(r.Time.Nsec))
	}
	if len(r.Severity) > 0 {
		if n := commonSeverity(r.Severity); n > 0 {
			dst = appendVarint(dst, recordSeverity, uint64(n))
		}
		dst = appendText(dst, recordSeverityText, r.Severity)
	}
	if !r.Body.IsNil() {
		dst = appendValue(dst, a, recordBody, r.Body, 0)
	}
	return end(appendPairs(dst, a, recordAttributes, r.Attributes, 0), start)
}

// IsLogRecord tells what [LogRecord.Append] wrote from a [Request] in protobuf.
func IsLogRecord(encoded []byte) bool { return len(encoded) > 0 && encoded[0]>>3 == scopeLogsRecords }

// AppendRequestHead appends the start of a request from one resource. Its rest is log records of the given size in all.
// In protobuf, requests that follow each other are one request.
func AppendRequestHead(dst []byte, resource event.Record, recordsSize int) []byte {
	attributes := appendPairs(nil, new(event.Arena), resourceAttributes, resource, 0)
	size := headSize(len(attributes)) + len(attributes) + headSize(recordsSize) + recordsSize
	dst = appendBytes(appendHead(dst, requestResourceLogs, size), resourceLogsOrigin, attributes)
	return appendHead(dst, resourceLogsScopes, recordsSize)
}

func appendPairs(dst []byte, a *event.Arena, number int, pairs event.Record, nesting int) []byte {
	for i := range pairs {
		key, v := pairs[i].Key, pairs[i].Value
		if v.Kind() == event.KindString && v.KnownPlain() && key.KnownPlain() {
			dst = appendTextPair(dst, number, key.Bytes(), v.Bytes())
			continue
		}
		var start int
		dst, start = begin(dst, number)
		if key.KnownPlain() {
			dst = appendBytes(dst, pairKey, key.Bytes())
		} else {
			dst = appendText(dst, pairKey, key.Bytes())
		}
		dst = end(appendValue(dst, a, pairValue, v, nesting), start)
	}
	return dst
}

func appendValue(dst []byte, a *event.Arena, number int, v event.Value, nesting int) []byte {
	dst, start := begin(dst, number)
	switch v.Kind() {
	case event.KindNil:
	case event.KindBool:
		dst = appendVarint(dst, valueBool, boolBits(v.Truthy()))
	case event.KindInt:
		dst = appendVarint(dst, valueInt, uint64(v.Int()))
	case event.KindTime:
		dst = appendVarint(dst, valueInt, uint64(v.Time().Sec))
	case event.KindFloat:
		dst = appendFixed64(dst, valueDouble, math.Float64bits(v.Float()))
	case event.KindArray, event.KindMap:
		dst = appendNested(dst, a, v, nesting+1)
	default:
		dst = appendText(dst, valueString, v.Bytes())
	}
	return end(dst, start)
}

func appendNested(dst []byte, a *event.Arena, v event.Value, nesting int) []byte {
	var start int
	switch {
	case nesting > maxNesting:
		dst, start = begin(dst, valueString)
		dst = v.AppendJSON(dst, a)
	case v.Kind() == event.KindMap:
		dst, start = begin(dst, valuePairs)
		dst = appendPairs(dst, a, listValues, v.Map(a), nesting)
	default:
		dst, start = begin(dst, valueArray)
		for _, element := range v.Array(a) {
			dst = appendValue(dst, a, listValues, element, nesting)
		}
	}
	return end(dst, start)
}

func boolBits(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
