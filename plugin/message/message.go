// Package message is what inputs share whose senders write plain messages to a socket
// and await no answer: it frames and batches the messages, and has each decoded.
package message

import (
	"bytes"
	"net/netip"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/inject"
	"github.com/runnel-log/runnel/plugin/server"
)

// unrepeatable is how all these events are acknowledged: to nobody.
var unrepeatable = plugin.Ack{Source: plugin.Unrepeatable}

// Decoding says how messages become events.
type Decoding struct {
	// Tag is what b.Tag starts as.
	Tag string
	// Tags are those of [plugin.Tagger], if Decode gives others than Tag.
	Tags []string
	// Decode adds the events of one message to b. It is called from many goroutines.
	Decode func(b *event.Batch, text []byte, from *Sender)
	// Resolve has [Sender.Hostname] looked up.
	Resolve bool
}

// A Sender is where a message came from.
type Sender struct {
	Address  netip.Addr
	Port     uint16
	Hostname string
}

func (d *Decoding) sender(p server.Peer) Sender {
	if d.Resolve {
		return Sender{p.Addr(), p.Port(), p.Hostname()}
	}
	return Sender{Address: p.Addr(), Port: p.Port()}
}

// SenderKeys are the parameters that put the sender in a record.
type SenderKeys struct {
	AddressKey  *event.Key `param:"source_address_key" doc:"The field for the sender's address."`
	HostnameKey *event.Key `param:"source_hostname_key" doc:"The field for the name that the sender's address resolves to."`
}

// Note adds the fields to e.
func (k *SenderKeys) Note(e *event.Event, from *Sender) {
	if k.AddressKey != nil {
		a := e.Arena()
		e.Set(*k.AddressKey, event.Bytes(a.Keep(from.Address.AppendTo(a.Scratch()))))
	}
	if k.HostnameKey != nil {
		e.Set(*k.HostnameKey, event.String(from.Hostname))
	}
}

// Unparsed keeps a message that gave no event as a dead letter, unless it is blank.
func Unparsed(b *event.Batch, text []byte, err error) {
	if len(bytes.TrimSpace(text)) > 0 {
		b.AddUnparsed(text, err)
	}
}

// Parsing holds the parameters of an input that gives each message to a parser. Embed it.
type Parsing struct {
	Tag     string         `param:"tag,required" doc:"The tag of the events."`
	Parser  plugin.Parser  `section:"parse,required" doc:"How messages become events."`
	Extract inject.Extract `section:"extract" doc:"The fields that hold the tag and the time."`
	SenderKeys
	OldHostnameKey *event.Key `param:"source_host_key" deprecated:"use source_hostname_key" doc:"The old name of source_hostname_key."`
}

// Decoding returns what the parameters ask for.
func (p Parsing) Decoding() Decoding {
	if p.HostnameKey == nil {
		p.HostnameKey = p.OldHostnameKey
	}
	d := Decoding{Tag: p.Tag, Decode: p.decode, Resolve: p.HostnameKey != nil}
	if p.Extract.TagKey != nil {
		d.Tags = []string{"**"}
	}
	return d
}

func (p *Parsing) decode(b *event.Batch, text []byte, from *Sender) {
	first := len(b.Events)
	if err := plugin.Parse(p.Parser, b, text); err != nil {
		Unparsed(b, text, err)
		return
	}
	for i := first; i < len(b.Events); i++ {
		e := &b.Events[i]
		if e.Err() != nil {
			continue
		}
		if err := p.Extract.Time(e); err != nil {
			e.Fail(err)
			continue
		}
		if tag, found := p.Extract.Tag(e); found {
			e.Tag = b.Arena.Intern(tag)
		}
		p.Note(e, from)
	}
}
