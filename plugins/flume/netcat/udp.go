package netcat

import (
	"bytes"
	"errors"
	"net/netip"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/message"
	"github.com/runnel-log/runnel/plugin/server"
)

// UDPConfig holds the parameters of the netcatudp source.
type UDPConfig struct {
	flume.Source
	Bind   string     `param:"bind" doc:"The address to listen on. The default is all."`
	Port   int        `param:"port,required" doc:"The port to listen on."`
	Sender *event.Key `param:"remoteAddress" alias:"remoteAddressHeader" doc:"A header for the sender, as /ADDRESS:PORT."`
}

// NewUDP returns a netcatudp source.
func NewUDP(env plugin.Env, c UDPConfig) (plugin.Input, error) {
	address := server.Address{Bind: c.Bind, Port: c.Port}
	in, err := message.Datagrams{Address: address, Decoding: message.Decoding{Tag: c.Tag, Decode: c.decode}}.Input(env)
	return in, errors.Join(err, address.Prepare(env))
}

func (c UDPConfig) decode(b *event.Batch, datagram []byte, from *message.Sender) {
	var headers event.Record
	if c.Sender != nil {
		sender := netip.AddrPortFrom(from.Address, from.Port).AppendTo(append(b.Arena.Scratch(), '/'))
		headers = headers.Set(b.Arena, *c.Sender, event.Bytes(b.Arena.Keep(sender)))
	}
	line, rest, _ := bytes.Cut(datagram, []byte("\n"))
	flume.Add(b, line, headers)
	message.Unparsed(b, rest, errSecondLine)
}

var errSecondLine = errors.New("only the first line of a datagram is an event")
