// Package flume is what the plugins that stand in for Apache Flume's components share.
//
// A Flume event is a body and text headers. Here it is the record
// {"message": BODY, "headers": {NAME: TEXT}}, whose time is that of a valid
// timestamp header, or else that of its arrival. [NoteCopy] may add a third field. Nothing here allocates.
package flume

import (
	"math"
	"strconv"

	"github.com/runnel-log/runnel/event"
)

// The fields of the record, and the header that holds an event's time in milliseconds since the epoch.
var (
	BodyKey      = event.NewKey("message")
	HeadersKey   = event.NewKey("headers")
	TimestampKey = event.NewKey("timestamp")
)

// Add appends an event to b. It refers to body and to headers, whose values must be strings.
// The headers may be nil, and may be shared among events, since nothing changes them in place.
func Add(b *event.Batch, body []byte, headers event.Record) *event.Event {
	const mostFields = 3
	a := b.Arena
	record := a.Record(mostFields).Add(a, BodyKey, event.Bytes(body)).Add(a, HeadersKey, event.Map(headers))
	if i := headers.Index(TimestampKey); i >= 0 {
		if millis, ok := ParseLong(headers[i].Value.Bytes()); ok {
			return b.Add(timeAt(millis), record)
		}
	}
	return b.Add(b.Now(), record)
}

// Body returns the body of e.
func Body(e *event.Event) []byte {
	v, _ := e.Record().Get(BodyKey)
	return v.Bytes()
}

// SetBody replaces the body of e.
func SetBody(e *event.Event, body []byte) { e.Set(BodyKey, event.Bytes(body)) }

// Headers returns the headers of e, which must not be changed.
func Headers(e *event.Event) event.Record {
	v, _ := e.Record().Get(HeadersKey)
	return v.Map(e.Arena())
}

// Header returns the text of one header, and whether e has it.
func Header(e *event.Event, name event.Key) ([]byte, bool) {
	v, ok := Headers(e).Get(name)
	return v.Bytes(), ok
}

// SetHeaders replaces the headers of e.
func SetHeaders(e *event.Event, headers event.Record) { e.Set(HeadersKey, event.Map(headers)) }

// SetHeader adds or replaces one header, whose value must be a string. A valid timestamp also becomes e's time.
func SetHeader(e *event.Event, name event.Key, value event.Value) {
	// Other events may share the headers, and with them any spare capacity.
	SetHeaders(e, Headers(e).Clone(e.Arena()).Set(e.Arena(), name, value))
	if name.Equal(TimestampKey) {
		if millis, ok := ParseLong(value.Bytes()); ok {
			e.Time = timeAt(millis)
		}
	}
}

// SetHeaderOfAll is [SetHeader] for many events. With preserve, it leaves alone those that have the header.
func SetHeaderOfAll(events []event.Event, name event.Key, value event.Value, preserve bool) {
	millis, isNumber := ParseLong(value.Bytes())
	setsTime := isNumber && name.Equal(TimestampKey)
	var before, after event.Record // neighbours that shared their headers go on sharing them
	for i := range events {
		e := &events[i]
		headers := Headers(e)
		if preserve && headers.Index(name) >= 0 {
			continue
		}
		if after == nil || len(headers) != len(before) || !headers.Extends(before) {
			before, after = headers, headers.Clone(e.Arena()).Set(e.Arena(), name, value)
		}
		SetHeaders(e, after)
		if setsTime {
			e.Time = timeAt(millis)
		}
	}
}

// Timestamp returns the timestamp header of e, and whether that is there and is a number.
func Timestamp(e *event.Event) (millis int64, ok bool) {
	text, _ := Header(e, TimestampKey)
	return ParseLong(text)
}

// Number returns n as the value of a header.
func Number(a *event.Arena, n int64) event.Value {
	if 0 <= n && n < 100 {
		return event.String(strconv.FormatInt(n, 10)) // strconv has these ready
	}
	return event.Bytes(a.Keep(strconv.AppendInt(a.Scratch(), n, 10)))
}

// MillisOf returns t in milliseconds since the epoch.
func MillisOf(t event.Time) int64 { return t.Sec*1e3 + int64(t.Nsec)/1e6 }

func timeAt(millis int64) event.Time {
	sec, rest := millis/1e3, millis%1e3
	if rest < 0 {
		sec, rest = sec-1, rest+1e3
	}
	return event.Time{Sec: sec, Nsec: int32(rest * 1e6)}
}

// ParseLong reads a decimal number with an optional sign, as Java's Long.parseLong does.
func ParseLong(text []byte) (n int64, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	const safeDigits = 18 // cannot overflow
	for i, c := range text {
		digit := int64(c - '0')
		if digit > 9 || i >= safeDigits && (n > math.MaxInt64/10 || n*10 > math.MaxInt64-digit) {
			return 0, false
		}
		n = n*10 + digit
	}
	if negative {
		n = -n
	}
	return n, len(text) > 0
}
