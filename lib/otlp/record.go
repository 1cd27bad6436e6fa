package otlp

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
)

// A LogRecord is one log.
type LogRecord struct {
	Time       event.Time
	Severity   []byte // as the source spells it
	Body       event.Value
	Attributes event.Record
}

// Append appends r in the form that [AppendRequest] takes. Nested values are decoded into a.
func (r *LogRecord) Append(dst []byte, a *event.Arena) []byte {
	dst, start := begin(dst, scopeLogsRecords)
	if r.Time.Sec >= 0 {
		dst = appendFixed64(dst, recordTime, uint64(r.Time.Sec)*1e9+uint64(r.Time.Nsec))
	}
	if len(r.Severity) > 0 {
		if n := commonSeverity(r.Severity); n > 0 {
			dst = appendVarint(dst, recordSeverity, uint64(n))
		}
		dst = appendText(dst, recordSeverityText, r.Severity)
	}
	if !r.Body.IsNil() {
		dst = appendValue(dst, a, recordBody, r.Body)
	}
	return end(appendPairs(dst, a, recordAttributes, r.Attributes), start)
}

// commonSeverity is severityOf, and also knows the names of syslog and of common loggers.
func commonSeverity(name []byte) int {
	for _, alias := range [...]struct {
		name   string
		number int
	}{{"notice", 10}, {"warning", 13}, {"err", 17}, {"crit", 18}, {"critical", 18}, {"alert", 19}, {"emerg", 21}} {
		if len(name) == len(alias.name) && bytes.EqualFold(name, []byte(alias.name)) {
			return alias.number
		}
	}
	return severityOf(name)
}

// IsLogRecord tells what [LogRecord.Append] wrote from a [Request] in protobuf.
func IsLogRecord(encoded []byte) bool { return len(encoded) > 0 && encoded[0]>>3 == scopeLogsRecords }

// AppendRequest appends a request that holds a series of log records from one resource.
// In protobuf, requests that follow each other are one request.
func AppendRequest(dst []byte, a *event.Arena, resource event.Record, records []byte) []byte {
	dst, start := begin(dst, requestResourceLogs)
	dst, resourceStart := begin(dst, resourceLogsOrigin)
	dst = end(appendPairs(dst, a, resourceAttributes, resource), resourceStart)
	return end(appendBytes(dst, resourceLogsScopes, records), start)
}

func appendPairs(dst []byte, a *event.Arena, number int, pairs event.Record) []byte {
	for i := range pairs {
		var start int
		dst, start = begin(dst, number)
		dst = end(appendValue(appendText(dst, pairKey, pairs[i].Key.Bytes()), a, pairValue, pairs[i].Value), start)
	}
	return dst
}

func appendValue(dst []byte, a *event.Arena, number int, v event.Value) []byte {
	dst, start := begin(dst, number)
	var inner int
	switch v.Kind() {
	case event.KindNil:
	case event.KindBool:
		if dst = appendVarint(dst, valueBool, 0); v.Truthy() {
			dst[len(dst)-1] = 1
		}
	case event.KindInt:
		dst = appendVarint(dst, valueInt, uint64(v.Int()))
	case event.KindTime:
		dst = appendVarint(dst, valueInt, uint64(v.Time().Sec))
	case event.KindFloat:
		dst = appendFixed64(dst, valueDouble, math.Float64bits(v.Float()))
	case event.KindArray:
		dst, inner = begin(dst, valueArray)
		for _, element := range v.Array(a) {
			dst = appendValue(dst, a, listValues, element)
		}
		dst = end(dst, inner)
	case event.KindMap:
		dst, inner = begin(dst, valuePairs)
		dst = end(appendPairs(dst, a, listValues, v.Map(a)), inner)
	default:
		dst = appendText(dst, valueString, v.Bytes())
	}
	return end(dst, start)
}

// appendText appends a string. One that is not UTF-8 would make a server refuse the whole request.
func appendText(dst []byte, number int, text []byte) []byte {
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\ufffd"))
	}
	return appendBytes(dst, number, text)
}
