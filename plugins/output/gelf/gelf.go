// Package gelf sends events to Graylog, in its Extended Log Format.
package gelf

import (
	"context"
	"net"
	"strconv"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterBufferedOutput("gelf", "Sends events to Graylog as GELF messages, over UDP, TCP or TLS.", New)
	plugin.RegisterFormatter("gelf", "Writes an event as a GELF message and a zero byte.", NewFormatter)
}

// Config holds the parameters of the output.
type Config struct {
	Host     string `param:"host,required" doc:"The server's name or address."`
	Port     int    `param:"port" default:"12201" doc:"The port of its GELF input."`
	Protocol string `param:"protocol" default:"udp" enum:"udp,tcp" doc:"UDP sends compressed datagrams, which may be lost on the way."`
	Rate     int    `param:"datagrams_per_second" default:"20000" doc:"The most datagrams to send, so that a chunk does not overrun the server's socket. 0 means no limit."`
	Fields

	TLS        bool        `param:"tls" doc:"Use TLS, with protocol tcp."`
	TLSOptions plugin.Hash `param:"tls_options,secret" doc:"ca, cert and key (files), no_default_ca and no_verify (true or false), and version."`

	_ plugin.Unneeded `param:"include_tag_key" doc:"The tag is always sent, as _tag."`

	Buffer plugin.Buffering `section:"buffer" doc:"How events are gathered and retried."`
}

// A transport delivers the messages of a chunk.
type transport interface {
	Write(ctx context.Context, c plugin.Chunk) error
}

type output struct {
	transport
	composer *composer
	buffer   plugin.Buffering
}

// New returns the output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	switch {
	case c.Host == "":
		return nil, plugin.Invalid("host", "must not be empty")
	case c.Port < 1 || c.Port > 65535:
		return nil, plugin.Invalid("port", "must be from 1 to 65535")
	case c.TLS && c.Protocol == "udp":
		return nil, plugin.Invalid("tls", "needs protocol tcp; over udp the events would go unencrypted")
	}
	o := &output{composer: newComposer(c.Fields), buffer: c.Buffer}
	address, protocol := net.JoinHostPort(c.Host, strconv.Itoa(c.Port)), int64(0)
	var err error
	if c.Protocol == "udp" {
		o.transport = &datagrams{address: address, rate: c.Rate}
	} else {
		protocol = 1
		o.transport, err = newStream(env, address, &c)
	}
	o.composer.defaults = event.Record{
		field("facility", event.String("fluentd")), field("protocol", event.Int(protocol)), field("version", event.String("1.0")),
		field("host", event.String(env.System().Hostname)), field("level", event.Int(alert)),
	}
	return o, err
}

func (o *output) Buffering() *plugin.Buffering { return &o.buffer }

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	return o.composer.Format(w, e, e.Record())
}

// FormatterConfig holds the parameters of the formatter.
type FormatterConfig struct {
	Fields `defaults:"use_record_host=true"`
}

// NewFormatter returns the formatter.
func NewFormatter(_ plugin.Env, c FormatterConfig) (plugin.Formatter, error) {
	f := newComposer(c.Fields)
	f.trailer = event.Record{field("version", event.String("1.0"))}
	return f, nil
}
