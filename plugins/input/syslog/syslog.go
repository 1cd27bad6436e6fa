// Package syslog receives syslog messages over UDP, TCP or TLS.
package syslog

import (
	"cmp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/message"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("syslog", "Receives syslog messages over UDP, TCP or TLS, and tags each with its facility and severity.", New)
}

// Config holds the parameters of the syslog input.
type Config struct {
	Tag            string `param:"tag,required" doc:"The start of each tag. The facility and the severity follow, as in TAG.daemon.info."`
	server.Address `defaults:"port=5140"`
	Transport      server.Transport `section:"transport" defaults:"@arg=udp" doc:"The protocol: udp, tcp or tls."`
	Parser         plugin.Parser    `section:"parse" defaults:"@type=syslog;with_priority=true" doc:"How messages become events."`

	FrameType string       `param:"frame_type" default:"traditional" enum:"traditional,octet_count" doc:"Whether a message on a connection ends with the delimiter or starts with its length."`
	Delimiter string       `param:"delimiter" default:"\n" doc:"What ends a message on a connection. The last one needs none."`
	Limit     *plugin.Size `param:"message_length_limit" doc:"The length that a longer datagram is cut to; without it, none is cut. On a connection the limit is 16m, or this if it is more."`

	EmitUnmatchedLines bool       `param:"emit_unmatched_lines" doc:"Emit a message that does not parse as TAG.unmatched, rather than keep it as a dead letter."`
	FacilityKey        *event.Key `param:"facility_key" doc:"The field for the facility's name."`
	SeverityKey        *event.Key `param:"severity_key" alias:"priority_key" doc:"The field for the severity's name."`
	message.SenderKeys
	ResolveHostname *bool `param:"resolve_hostname" doc:"Must not be false with source_hostname_key, which alone decides whether names are looked up."`

	Protocol          string    `param:"protocol_type" enum:"tcp,udp" deprecated:"use <transport tcp> or <transport udp>" doc:"The protocol."`
	IncludeSourceHost bool      `param:"include_source_host" deprecated:"use source_address_key or source_hostname_key" doc:"Put the sender's address in source_host_key."`
	SourceHostKey     event.Key `param:"source_host_key" default:"source_host" doc:"The field for include_source_host."`

	_ plugin.Unneeded `param:"send_keepalive_packet" doc:"Idle connections are always probed."`
}

// New builds the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	if c.IncludeSourceHost {
		if c.AddressKey != nil {
			return nil, plugin.Invalid("include_source_host", "does the same as source_address_key; remove one of the two")
		}
		c.AddressKey = &c.SourceHostKey
	}
	if c.HostnameKey != nil && c.ResolveHostname != nil && !*c.ResolveHostname {
		return nil, plugin.Invalid("resolve_hostname", "must be true with source_hostname_key")
	}
	decoding := message.Decoding{Tag: c.Tag, Tags: []string{c.Tag + ".*.*"}, Decode: newDecoder(c).decode, Resolve: c.HostnameKey != nil}
	if c.EmitUnmatchedLines {
		decoding.Tags = append(decoding.Tags, c.Tag+".unmatched")
	}
	if cmp.Or(c.Protocol, c.Transport.Protocol) == "udp" {
		return message.Datagrams{Address: c.Address, Transport: c.Transport, Decoding: decoding, Limit: c.Limit, Chomp: true}.Input(env)
	}
	if c.Transport.Protocol == "udp" { // only its default, which protocol_type overrides
		c.Transport.Protocol = "tcp"
	}
	if c.Limit != nil && *c.Limit < message.DefaultLimit { // Fluentd applies it only to datagrams
		c.Limit = nil
	}
	return message.Connections{
		Address:      c.Address,
		Transport:    c.Transport,
		Decoding:     decoding,
		Limit:        c.Limit,
		Delimiter:    c.Delimiter,
		OctetCounted: c.FrameType == "octet_count",
	}.Input(env)
}
