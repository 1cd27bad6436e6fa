package message

import (
	"context"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
	"github.com/runnel-log/runnel/plugin/server"
)

// Datagrams describes an input that takes each UDP datagram as one message.
type Datagrams struct {
	Address   server.Address
	Transport server.Transport
	Decoding  Decoding
	// Limit, if set, is the length that a longer datagram is cut to.
	Limit *plugin.Size
	// Chomp removes one line end.
	Chomp bool
}

// Input builds the input.
func (d Datagrams) Input(env plugin.Env) (plugin.Input, error) {
	in := &datagramInput{server.NewPacketServer(env, d.Address.UDP(), d.Transport), d, env}
	if d.Transport.Protocol == "tls" {
		return nil, plugin.Invalid("transport", "TLS does not work over UDP")
	}
	return in, checkLimit(d.Limit)
}

func checkLimit(limit *plugin.Size) error {
	if limit != nil && *limit < 1 {
		return plugin.Invalid("message_length_limit", "must be at least 1")
	}
	return nil
}

type datagramInput struct {
	*server.PacketServer
	Datagrams
	env plugin.Env
}

func (in *datagramInput) Run(ctx context.Context, out plugin.Emitter) {
	var (
		stream   = out.Stream()
		received []server.Datagram
		from     Sender
	)
	produce := func(b *event.Batch, _ func()) {
		b.Tag = in.Decoding.Tag
		for _, d := range received {
			from = in.Decoding.sender(d.From)
			in.Decoding.Decode(b, in.message(d), &from)
		}
	}
	in.Serve(ctx, func(datagrams []server.Datagram) {
		received = datagrams
		stream.Emit(unrepeatable, produce)
	})
}

func (in *datagramInput) message(d server.Datagram) []byte {
	text := d.Bytes
	if in.Limit != nil && len(text) > int(*in.Limit) {
		in.env.Log().Warn("cut a datagram to message_length_limit", "peer", d.From.String(), "size", len(text), "limit", int64(*in.Limit))
		text = text[:*in.Limit]
	}
	if in.Chomp {
		text = parsing.Chomp(text)
	}
	return text
}
