// Package tcp reads delimited messages from TCP or TLS connections.
package tcp

import (
	"slices"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/message"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("tcp", "Reads lines, or messages with another delimiter, from TCP or TLS connections.", New)
}

// Config holds the parameters of the tcp input.
type Config struct {
	message.Parsing
	server.Address `defaults:"port=5170"`
	Transport      server.Transport `section:"transport" doc:"With the argument tls, serves TLS."`
	Security       *Security        `section:"security" doc:"Which clients may connect."`

	Delimiter string       `param:"delimiter" default:"\n" doc:"What ends a message. The last one on a connection needs none."`
	Limit     *plugin.Size `param:"message_length_limit" doc:"The most bytes in a message; a longer one is dropped and counted. The default is 16m."`

	_ plugin.Unneeded `param:"send_keepalive_packet" doc:"Idle connections are always probed."`
}

// Security is the <security> section.
type Security struct {
	Clients []server.Client `section:"client,required" doc:"Who may connect."`
}

func (s *Security) admits(p server.Peer) bool {
	return s == nil || slices.ContainsFunc(s.Clients, func(c server.Client) bool { return c.Includes(p) })
}

// New builds the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	return message.Connections{
		Address:   c.Address,
		Transport: c.Transport,
		Decoding:  c.Decoding(),
		Limit:     c.Limit,
		Delimiter: c.Delimiter,
		Admit:     c.Security.admits,
	}.Input(env)
}
