// Package forward is the input for Fluentd's Forward protocol.
package forward

import (
	"context"
	"errors"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/receiver"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("forward", "Receives events over the Forward protocol, from logging libraries and other collectors.", New)
}

// Config holds the parameters.
type Config struct {
	server.Address `defaults:"port=24224"`

	Tag               *string    `param:"tag" doc:"A tag that replaces the sender's."`
	AddTagPrefix      *string    `param:"add_tag_prefix" doc:"Text to put before each tag, with a dot."`
	SourceAddressKey  *event.Key `param:"source_address_key" doc:"A field to hold the sender's address."`
	SourceHostnameKey *event.Key `param:"source_hostname_key" doc:"A field to hold the name that the sender's address resolves to."`
	ResolveHostname   bool       `param:"resolve_hostname" default:"true" doc:"Allow source_hostname_key to look names up."`
	SkipInvalidEvent  bool       `param:"skip_invalid_event" default:"true" doc:"If false, a nil or zero time means now, and a nil record is no event. Other invalid events always become dead letters."`

	ChunkSizeWarnLimit     plugin.Size `param:"chunk_size_warn_limit" doc:"Warn of a message that is larger."`
	ChunkSizeLimit         plugin.Size `param:"chunk_size_limit" doc:"Discard a message that is larger. Without it, one over 257m ends its connection."`
	DecompressionSizeLimit plugin.Size `param:"decompression_size_limit" default:"256m" doc:"The most that a compressed message may unpack to."`

	DenyKeepalive bool `param:"deny_keepalive" doc:"Close each connection after its first message."`
	LingerTimeout *int `param:"linger_timeout" deprecated:"set it in <transport>" doc:"As in <transport>."`

	Transport server.Transport `section:"transport" doc:"With the argument tls, serves TLS."`
	Security  *Security        `section:"security" doc:"Makes senders prove that they know a shared key."`

	_ plugin.Unneeded `param:"backlog" doc:"The queue of new connections is as long as the system allows."`
	_ plugin.Unneeded `param:"send_keepalive_packet" doc:"TCP keep-alive probes are always on."`
}

// Prepare checks the parameters against each other.
func (c *Config) Prepare(plugin.Env) error {
	var errs []error
	if c.Tag != nil && *c.Tag == "" {
		errs = append(errs, plugin.Invalid("tag", "must not be empty"))
	}
	if c.AddTagPrefix != nil && *c.AddTagPrefix == "" {
		errs = append(errs, plugin.Invalid("add_tag_prefix", "must not be empty"))
	}
	if c.SourceHostnameKey != nil && !c.ResolveHostname {
		errs = append(errs, plugin.Invalid("resolve_hostname", "must be true with source_hostname_key"))
	}
	return errors.Join(errs...)
}

type input struct {
	security   *Security
	admitted   string // the standing of a connection that has passed security
	receiver   receiver.Receiver
	server     *server.Server
	heartbeats *server.PacketServer
}

// New builds the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	in := &input{
		security:   c.Security,
		admitted:   "admitted " + c.Security.fingerprint(),
		heartbeats: server.NewPacketServer(env, c.UDP(), server.Transport{}),
		receiver: receiver.Receiver{
			Env:             env,
			Rules:           forward.Rules{Lenient: !c.SkipInvalidEvent},
			AddressKey:      c.SourceAddressKey,
			HostnameKey:     c.SourceHostnameKey,
			WarnSize:        int(c.ChunkSizeWarnLimit),
			DropSize:        int(c.ChunkSizeLimit),
			MaxDecompressed: int(c.DecompressionSizeLimit),
			OneMessage:      c.DenyKeepalive,
		},
	}
	if c.Tag != nil {
		in.receiver.Rules.Tag = *c.Tag
	}
	if c.AddTagPrefix != nil {
		in.receiver.Rules.Prefix = *c.AddTagPrefix + "."
	}
	if c.LingerTimeout != nil {
		c.Transport.LingerTimeout = c.LingerTimeout
	}
	var err error
	in.server, err = server.New(env, server.Options{
		Endpoint:   c.TCP(),
		Transport:  c.Transport,
		MaxPending: in.receiver.MaxMessage(),
		Dialect:    "forward",
	})
	return in, err
}

func (in *input) Open() error {
	if err := in.server.Open(); err != nil {
		return err
	}
	return in.heartbeats.Open()
}

func (in *input) Close() error { return errors.Join(in.server.Close(), in.heartbeats.Close()) }

func (in *input) Run(ctx context.Context, out plugin.Emitter) {
	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()
	heartbeats.Go(func() { in.heartbeats.Serve(ctx, in.answerHeartbeats) })

	in.server.Serve(ctx, func(conn *server.Conn) error {
		if err := in.admit(conn); err != nil {
			return err
		}
		return in.receiver.Receive(conn, out)
	})
}

// admit lets a sender stay through a reload only if <security> is as it was.
func (in *input) admit(conn *server.Conn) error {
	switch {
	case conn.Standing == in.admitted:
		return nil
	case conn.Standing != "":
		return errors.New("the sender must connect again, since <security> was reloaded")
	case in.security != nil:
		conn.Standing = "greeted"
		if err := in.security.admit(conn, !in.receiver.OneMessage); err != nil {
			return err
		}
	}
	conn.Standing = in.admitted
	return nil
}

func (in *input) answerHeartbeats(datagrams []server.Datagram) {
	for _, d := range datagrams {
		_ = in.heartbeats.Reply(d.From, []byte{0}) // a sender copes with a lost answer
	}
}

// Tags implements [plugin.Tagger].
func (in *input) Tags() []string { return in.receiver.Tags() }
