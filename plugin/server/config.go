// Package server is the listening service of the network inputs: their shared
// parameters, an accept loop with limits, TLS, pooled reading and a graceful stop.
//
// A plugin embeds [Address], declares a [Transport] section and builds a [Server]
// for connections or a [PacketServer] for datagrams. It passes Open and Close on
// to that, and calls Serve from Run.
package server

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Address is where an input listens. Embed it with `defaults:"port=N"`.
type Address struct {
	Bind string `param:"bind" default:"0.0.0.0" doc:"The address to listen on."`
	Port int    `param:"port" doc:"The port to listen on."`

	_ plugin.Unneeded `param:"blocking_timeout" doc:"Sockets are not polled."`
}

// Prepare checks the port.
func (a *Address) Prepare(plugin.Env) error {
	if a.Port < 0 || a.Port > 65535 {
		return plugin.Invalid("port", "%d is not between 0 and 65535", a.Port)
	}
	return nil
}

// TCP returns the address as a TCP endpoint.
func (a Address) TCP() Endpoint { return a.endpoint("tcp") }

// UDP returns the address as a UDP endpoint.
func (a Address) UDP() Endpoint { return a.endpoint("udp") }

// endpoint keeps a literal address to its own family, so that 0.0.0.0 and :: can share a port.
func (a Address) endpoint(network string) Endpoint {
	host := strings.Trim(a.Bind, "[]")
	switch ip, _ := netip.ParseAddr(host); {
	case ip.Unmap().Is4():
		network += "4"
	case ip.Is6():
		network += "6"
	}
	return Endpoint{network, net.JoinHostPort(host, strconv.Itoa(a.Port))}
}

// An Endpoint is a network and an address, as [net.Listen] takes them.
type Endpoint struct {
	Network, Address string
}

// Transport is the <transport> section. Its zero value is plain TCP. An input declares it as
//
//	Transport server.Transport `section:"transport"`
type Transport struct {
	Protocol          string       `param:"@arg" default:"tcp" enum:"tcp,udp,tls" doc:"The protocol."`
	ReceiveBufferSize *plugin.Size `param:"receive_buffer_size" doc:"The size of the socket's receive buffer. For UDP the default is 4m, or the most that the system allows."`
	LingerTimeout     *int         `param:"linger_timeout" doc:"How many seconds a closing connection may take to send what is left; 0 resets it. Without this, connections are closed in order."`

	tlsconf.Server
}

// Prepare checks the TLS settings, if they are used.
func (t *Transport) Prepare(env plugin.Env) error {
	if t.Protocol != "tls" {
		return nil
	}
	return t.Check(env)
}
