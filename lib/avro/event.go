package avro

import (
	"fmt"

	"github.com/runnel-log/runnel/event"
)

// MaxHeaders is the most headers that a decoded event may have.
const MaxHeaders = 10000

var errTooManyHeaders = fmt.Errorf("an event has more than %d headers", MaxHeaders)

// AppendEvent appends an AvroFlumeEvent. Headers that are not strings are written as their text.
func AppendEvent(dst []byte, a *event.Arena, headers event.Record, body []byte) []byte {
	if len(headers) > 0 {
		dst = appendLong(dst, len(headers))
	}
	for _, h := range headers {
		dst = appendBytes(appendBytes(dst, h.Key.Bytes()), h.Value.Text(a))
	}
	return appendBytes(append(dst, 0), body)
}

// ReadEvent decodes the AvroFlumeEvent that data starts with, and returns what follows it.
func ReadEvent(a *event.Arena, data []byte) (headers event.Record, body, rest []byte, err error) {
	d := decoder{data: data}
	headers, body = d.event(a)
	return headers, body, d.data, d.err
}

func (d *decoder) event(a *event.Arena) (headers event.Record, body []byte) {
	ahead := *d
	count := ahead.skipHeaders()
	if count == 0 || ahead.err != nil {
		*d = ahead
		return nil, d.bytes()
	}
	headers = a.Record(count)
	for range d.items {
		name := d.bytes()
		headers = headers.Add(a, event.KeyOf(name), event.Bytes(d.bytes()))
	}
	return headers.Dedupe(), d.bytes()
}

func (d *decoder) skipHeaders() int {
	count := d.skipMap()
	if count > MaxHeaders {
		d.fail(errTooManyHeaders)
	}
	return count
}

func (d *decoder) skipEvent() {
	d.skipHeaders()
	d.bytes()
}
