// Package udp takes each UDP datagram as a message.
package udp

import (
	"cmp"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/message"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() { plugin.RegisterInput("udp", "Takes each UDP datagram as one message.", New) }

// Config holds the parameters of the udp input.
type Config struct {
	message.Parsing
	server.Address `defaults:"port=5160"`
	Transport      server.Transport `section:"transport" defaults:"@arg=udp" doc:"The options of the socket."`

	RemoveNewline bool         `param:"remove_newline" default:"true" doc:"Remove one line end from each message."`
	Limit         *plugin.Size `param:"message_length_limit" doc:"The length that a longer datagram is cut to. Without it, none is cut."`

	OldLimit         *plugin.Size `param:"body_size_limit" deprecated:"use message_length_limit" doc:"The old name of message_length_limit."`
	OldReceiveBuffer *plugin.Size `param:"receive_buffer_size" deprecated:"set it in <transport>" doc:"The size of the socket's receive buffer."`
}

// New builds the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	if c.Transport.Protocol != "udp" {
		return nil, plugin.Invalid("transport", "this input takes udp, not %s", c.Transport.Protocol)
	}
	c.Transport.ReceiveBufferSize = cmp.Or(c.OldReceiveBuffer, c.Transport.ReceiveBufferSize)
	return message.Datagrams{
		Address:   c.Address,
		Transport: c.Transport,
		Decoding:  c.Decoding(),
		Limit:     cmp.Or(c.OldLimit, c.Limit),
		Chomp:     c.RemoveNewline,
	}.Input(env)
}
