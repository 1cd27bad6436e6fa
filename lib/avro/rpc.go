package avro

import (
	"bytes"
	"crypto/md5"
	"errors"
	"fmt"
	"iter"

	"github.com/runnel-log/runnel/event"
)

const protocol = `{"protocol":"AvroSourceProtocol","namespace":"org.apache.flume.source.avro","types":[` +
	`{"type":"enum","name":"Status","symbols":["OK","FAILED","UNKNOWN"]},` +
	`{"type":"record","name":"AvroFlumeEvent","fields":[{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}],` +
	`"messages":{"append":{"request":[{"name":"event","type":"AvroFlumeEvent"}],"response":"Status"},` +
	`"appendBatch":{"request":[{"name":"events","type":{"type":"array","items":"AvroFlumeEvent"}}],"response":"Status"}}}`

func protocolHash() []byte {
	hash := md5.Sum([]byte(protocol))
	return hash[:]
}

// How much of the protocol a server says that the two ends share.
const (
	matchBoth = iota
	matchClient
	matchNone
	matches
)

// The branches of a union of null and a value, and the empty map.
const (
	absent, present = 0, 1
	emptyMap        = 0
)

const (
	statusOK = iota
	statusFailed
	statusUnknown
	statuses
)

// ErrRefused is a server's answer that it has not stored the events of a call.
var ErrRefused = errors.New("the server answered that it could not store the events, as when its channel is full or their number exceeds its transactionCapacity")

// optional reads the branch of a union of null and a value.
func (d *decoder) optional() bool { return d.choice(2) == present }

// A Call is a client's request, checked to its end.
type Call struct {
	// IsPing marks a handshake that calls nothing.
	IsPing bool

	shakesHands bool
	knowsServer bool
	isBatch     bool
	arguments   []byte
}

// ReadCall decodes a message. The first of each connection starts with a handshake.
// Any client is taken to speak Flume's protocol, since its hash varies with the comments in it.
func ReadCall(message []byte, first bool) (Call, error) {
	c, d := Call{shakesHands: first}, decoder{data: message}
	if first {
		d.fixed(md5.Size)
		if d.optional() {
			d.bytes()
		}
		c.knowsServer = bytes.Equal(d.fixed(md5.Size), protocolHash())
		if d.optional() {
			d.skipMap()
		}
	}
	d.skipMap()
	name := d.bytes()
	c.arguments = d.data
	switch string(name) {
	case "":
		c.IsPing = true
	case "append":
		d.skipEvent()
	case "appendBatch":
		c.isBatch = true
		for range d.items {
			d.skipEvent()
		}
	default:
		d.fail(fmt.Errorf("Flume's protocol has no message %.40q", name)) //nolint:staticcheck // a proper name
	}
	return c, d.err
}

// Events yields the headers and the body of each event. They borrow from the message, and from the arena that b has at the time.
func (c *Call) Events(b *event.Batch) iter.Seq2[event.Record, []byte] {
	return func(yield func(event.Record, []byte) bool) {
		switch d := (decoder{data: c.arguments}); {
		case c.isBatch:
			for range d.items {
				if !yield(d.event(b.Arena)) {
					return
				}
			}
		case !c.IsPing:
			yield(d.event(b.Arena))
		}
	}
}

// AppendAnswer appends the frame that says whether the events of c are stored.
func (c *Call) AppendAnswer(dst []byte, serial uint32, stored bool) []byte {
	start := len(dst)
	dst = appendFrameHead(dst, serial, 0)
	switch {
	case c.knowsServer:
		dst = append(appendLong(dst, matchBoth), absent, absent, absent)
	case c.shakesHands:
		dst = appendBytes(appendLong(appendLong(dst, matchClient), present), protocol)
		dst = append(append(appendLong(dst, present), protocolHash()...), absent)
	}
	if !c.IsPing {
		status := statusFailed
		if stored {
			status = statusOK
		}
		const isNoError = 0
		dst = appendLong(append(dst, emptyMap, isNoError), status)
	}
	return endFrame(dst, start)
}

// AppendBatch appends the frame that sends so many events, at least one, each from [AppendEvent].
// The first of a connection carries the protocol's text, so that no server has to ask for it.
func AppendBatch(dst []byte, serial uint32, first bool, count int, events []byte) []byte {
	start := len(dst)
	dst = appendFrameHead(dst, serial, 0)
	if first {
		dst = appendBytes(appendLong(append(dst, protocolHash()...), present), protocol)
		dst = append(append(dst, protocolHash()...), absent)
	}
	dst = appendLong(appendBytes(append(dst, emptyMap), "appendBatch"), count)
	return endFrame(append(append(dst, events...), 0), start)
}

// ReadAnswer returns nil if a server's message says that it has stored the events.
func ReadAnswer(message []byte, first bool) error {
	d := decoder{data: message}
	if first {
		if d.choice(matches) == matchNone {
			return errors.New("the server does not accept Flume's protocol")
		}
		if d.optional() {
			d.bytes()
		}
		if d.optional() {
			d.fixed(md5.Size)
		}
		if d.optional() {
			d.skipMap()
		}
	}
	d.skipMap()
	if isError := d.fixed(1); d.err == nil && isError[0] != 0 {
		d.long() // the branch of a union whose first is text
		return fmt.Errorf("the server failed: %.500q", d.bytes())
	}
	if d.choice(statuses) != statusOK {
		return ErrRefused
	}
	return d.err
}
