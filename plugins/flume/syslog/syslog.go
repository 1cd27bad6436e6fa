// Package syslog is Flume's syslogtcp, syslogudp and multiport_syslogtcp sources.
package syslog

import (
	"bytes"
	"errors"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/ssl"
	"github.com/runnel-log/runnel/plugin/message"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("flume_syslogtcp", "Flume's syslogtcp source: takes a syslog message from each line of TCP connections. A full channel holds the senders back.", NewTCP)
	plugin.RegisterInput("flume_syslogudp", "Flume's syslogudp source: takes a syslog message from each UDP datagram.", NewUDP)
	plugin.RegisterInput("flume_multiport_syslogtcp", "Flume's multiport_syslogtcp source: takes a syslog message from each line of TCP connections to several ports.", NewMultiport)
}

// Common holds the parameters that all three sources have.
type Common struct {
	flume.Source
	Host           string     `param:"host" doc:"The address to listen on. The default is all."`
	Keep           Fields     `param:"keepFields" default:"none" doc:"What stays in the body: none, all, or any of priority, version, timestamp and hostname."`
	AddressHeader  *event.Key `param:"clientIPHeader" doc:"A header for the sender's address."`
	HostnameHeader *event.Key `param:"clientHostnameHeader" doc:"A header for the name that the sender's address resolves to."`
}

// Fields is a parameter that names the parts of a message that stay in its body.
type Fields struct {
	all, priority, version, timestamp, hostname bool
}

// UnmarshalText never fails: Flume merely looks for the words.
func (f *Fields) UnmarshalText(text []byte) error {
	words := strings.ToLower(string(text))
	*f = Fields{
		all:       words == "all" || words == "true",
		priority:  strings.Contains(words, "priority"),
		version:   strings.Contains(words, "version"),
		timestamp: strings.Contains(words, "timestamp"),
		hostname:  strings.Contains(words, "hostname"),
	}
	return nil
}

// Stream holds the parameters of the sources that take connections.
type Stream struct {
	EventSize int `param:"eventSize" doc:"The bytes at which a line is cut, and its rest becomes further events. Without it, lines of up to 16 MB stay whole."`
	ssl.Server
}

// OnePort holds the parameters of syslogtcp and syslogudp.
type OnePort struct {
	Common
	Port int `param:"port,required" doc:"The port to listen on."`

	_ plugin.Unsupported `param:"format.*" doc:"Set keepFields to all, and read the message with a regex_extractor interceptor."`
}

// TCPConfig holds the parameters of syslogtcp.
type TCPConfig struct {
	OnePort
	Stream
}

// smallestEvent keeps a priority whole.
const smallestEvent = 10

// NewTCP returns a syslogtcp source.
func NewTCP(env plugin.Env, c TCPConfig) (plugin.Input, error) {
	return c.listen(env, server.Address{Bind: c.Host, Port: c.Port}, newDecoder(c.Common, newMatcher()))
}

func (s *Stream) listen(env plugin.Env, address server.Address, d *decoder) (plugin.Input, error) {
	if env.Given("eventSize") {
		d.eventSize = max(s.EventSize, smallestEvent)
	}
	in, err := message.Connections{Address: address, Transport: s.Transport(), Delimiter: "\n", Decoding: d.decoding(d.line)}.Input(env)
	return in, errors.Join(err, address.Prepare(env))
}

var errSecondLine = errors.New("only the first line of a datagram is an event")

// NewUDP returns a syslogudp source.
func NewUDP(env plugin.Env, c OnePort) (plugin.Input, error) {
	address, d := server.Address{Bind: c.Host, Port: c.Port}, newDecoder(c.Common, newMatcher())
	in, err := message.Datagrams{Address: address, Decoding: d.decoding(func(b *event.Batch, datagram []byte, from *message.Sender) {
		line, rest, _ := bytes.Cut(bytes.TrimLeft(datagram, "\n"), []byte("\n"))
		d.line(b, line, from)
		message.Unparsed(b, rest, errSecondLine)
	})}.Input(env)
	return in, errors.Join(err, address.Prepare(env))
}
