package syslog

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/message"
)

// mostHeaders is how many headers an event can get here.
const mostHeaders = 10

// A parser reads messages. Its headers come in the order of Flume's HashMap, since that settles ties when they are printed.
type parser interface {
	// parse returns the headers and the body of a message. For an invalid one the body is nil.
	parse(a *event.Arena, text []byte, keep Fields) (headers event.Record, body []byte)
	// withStatus adds a status, and returns how many headers Flume then copies: see [flume.NoteCopy].
	withStatus(a *event.Arena, headers event.Record, status string) (_ event.Record, copied int)
}

// A decoder turns lines into events.
type decoder struct {
	Common
	parser
	eventSize int          // 0 for no limit
	constant  event.Record // headers for every event
}

func newDecoder(c Common, p parser) *decoder { return &decoder{Common: c, parser: p} }

func (d *decoder) decoding(decode func(*event.Batch, []byte, *message.Sender)) message.Decoding {
	return message.Decoding{Tag: d.Tag, Decode: decode, Resolve: d.HostnameHeader != nil}
}

func (d *decoder) line(b *event.Batch, line []byte, from *message.Sender) {
	for ; d.eventSize > 0 && len(line) >= d.eventSize; line = line[d.eventSize:] {
		d.add(b, line[:d.eventSize], from, true)
	}
	if len(line) > 0 {
		d.add(b, line, from, false)
	}
}

func (d *decoder) add(b *event.Batch, text []byte, from *message.Sender, cut bool) {
	a := b.Arena
	headers, body := d.parse(a, text, d.Keep)
	copied := len(headers)
	if body == nil {
		headers, copied = d.withStatus(a, headers, "Invalid")
		body = text
	} else if cut {
		headers, copied = d.withStatus(a, headers, "Incomplete")
	}
	for _, h := range d.constant {
		headers = headers.Set(a, h.Key, h.Value)
	}
	if d.AddressHeader != nil {
		headers = headers.Set(a, *d.AddressHeader, event.Bytes(a.Keep(flume.AppendAddress(a.Scratch(), from.Address))))
	}
	if d.HostnameHeader != nil {
		headers = headers.Set(a, *d.HostnameHeader, event.String(from.Hostname))
	}
	flume.NoteCopy(flume.Add(b, body, headers), copied)
}

// parts are the pieces of a message. One that it lacks is nil.
type parts struct {
	priority, version, timestamp, hostname, rest []byte
}

// body returns the rest of the message behind the fields that are kept.
func (p *parts) body(a *event.Arena, keep Fields) []byte {
	if keep == (Fields{}) {
		return p.rest
	}
	body := a.Scratch()
	if keep.priority {
		body = append(append(append(body, '<'), p.priority...), '>')
	}
	if keep.version && len(p.version) > 0 {
		body = appendWord(body, p.version)
	}
	if keep.timestamp {
		body = appendWord(body, p.timestamp)
	}
	if keep.hostname {
		body = appendWord(body, p.hostname)
	}
	return a.Keep(append(body, p.rest...))
}

func appendWord(dst, word []byte) []byte {
	if word == nil {
		return append(dst, "null "...) // as Java prints it
	}
	return append(append(dst, word...), ' ')
}

// keys are the names of the headers.
type keys struct {
	facility, severity, priority, version, host, status event.Key
}

func newKeys(priority, version string) keys {
	return keys{
		event.NewKey("Facility"), event.NewKey("Severity"), event.NewKey(priority), event.NewKey(version),
		event.NewKey("host"), event.NewKey("flume.syslog.status"),
	}
}

// withLevels adds the headers that a priority stands for.
func (k *keys) withLevels(a *event.Arena, headers event.Record, priority int64) event.Record {
	const severities = 8
	headers = headers.Add(a, k.severity, flume.Number(a, priority%severities))
	return headers.Add(a, k.facility, flume.Number(a, priority/severities))
}

// with adds a header, unless its text is empty.
func with(a *event.Arena, headers event.Record, name event.Key, text []byte) event.Record {
	if len(text) == 0 {
		return headers
	}
	return headers.Add(a, name, event.Bytes(text))
}
