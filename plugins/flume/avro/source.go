// Package avro is Flume's avro source and sink, which link one agent to the next.
package avro

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/klauspost/compress/zlib"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/ssl"
	"github.com/runnel-log/runnel/plugin/server"
)

func init() {
	plugin.RegisterInput("flume_avro", "Flume's avro source: takes events from avro sinks and Flume's RPC clients, and answers OK once they are safe.", NewSource)
	plugin.RegisterBufferedOutput("flume_avro", "Flume's avro sink: sends events to an avro source. They leave the channel once that has answered OK.", NewSink)
}

// SourceConfig holds the parameters of the source.
type SourceConfig struct {
	flume.Source
	Bind    string      `param:"bind,required" doc:"The address to listen on."`
	Port    int         `param:"port,required" doc:"The port to listen on."`
	Deflate Compression `param:"compression-type" default:"none" doc:"none or deflate, as the senders have it."`
	Filter  flume.Bool  `param:"ipFilter" doc:"Apply ipFilterRules."`
	Rules   Rules       `param:"ipFilterRules" doc:"Rules with commas between them, such as allow:ip:10.0.*,allow:name:localhost,deny:ip:*. The first that fits decides; a peer that fits none is admitted."`
	ssl.Server

	_ plugin.Unneeded `param:"threads" doc:"Each connection is served by itself."`
}

const (
	// transferTimeout is how long a call that has begun, or its answer, may take. It keeps a stalled peer from holding memory.
	transferTimeout = 5 * time.Minute
	// tlsHandshakeRecord is the first byte that a TLS client sends.
	tlsHandshakeRecord = 0x16
)

type source struct {
	*server.Server
	config SourceConfig
	env    plugin.Env
	tls    *tls.Config // if TLS goes with compression; otherwise the server sees to it
}

// NewSource returns the source.
func NewSource(env plugin.Env, c SourceConfig) (plugin.Input, error) {
	address := server.Address{Bind: c.Bind, Port: c.Port}
	options := server.Options{Endpoint: address.TCP()}
	if !c.Deflate {
		options.Transport = c.Transport()
	}
	switch {
	case bool(c.Filter) && c.Rules == nil:
		return nil, plugin.Invalid("ipFilter", "needs ipFilterRules")
	case bool(c.Filter):
		options.Admit = c.Rules.admit
	case c.Rules != nil:
		env.Warn("ipFilterRules", "has no effect, as ipFilter is not true: anyone may connect")
	}
	listener, err := server.New(env, options)
	return &source{Server: listener, config: c, env: env}, errors.Join(err, address.Prepare(env))
}

func (s *source) Open() (err error) {
	if transport := s.config.Transport(); bool(s.config.Enabled) && bool(s.config.Deflate) {
		if s.tls, err = transport.Open(s.env); err != nil {
			return err
		}
	}
	return s.Server.Open()
}

func (s *source) Run(ctx context.Context, out plugin.Emitter) {
	s.Serve(ctx, func(conn *server.Conn) error {
		stream, err := s.unwrap(conn)
		if err != nil {
			return err
		}
		c := &connection{source: s, conn: conn, stream: stream, putter: flume.NewPutter(out), frames: avro.FrameReader{From: stream, Limit: avro.MaxMessage}}
		c.produceFunc = c.produce
		for first := true; err == nil; first = false {
			err = c.exchange(first)
		}
		return err
	})
}

// unwrap returns the stream that carries the frames. Up to 1.9 Flume compresses and then encrypts; since then it does the reverse.
func (s *source) unwrap(conn *server.Conn) (net.Conn, error) {
	compress := func(c net.Conn) net.Conn { return &deflated{Conn: c, level: zlib.NoCompression} } // answers are a few bytes
	switch {
	case !bool(s.config.Deflate):
		return conn, nil
	case s.tls == nil:
		return compress(conn), nil
	}
	if err := conn.SetDeadline(time.Now().Add(server.HandshakeTimeout)); err != nil {
		return nil, err
	}
	start, err := conn.Fill(1)
	if err != nil {
		return nil, err
	}
	if start[0] == tlsHandshakeRecord {
		secure := tls.Server(conn, s.tls)
		return compress(secure), secure.Handshake()
	}
	secure := tls.Server(compress(conn), s.tls)
	return secure, secure.Handshake()
}

type connection struct {
	*source
	conn        *server.Conn
	stream      net.Conn
	frames      avro.FrameReader
	putter      *flume.Putter
	produceFunc plugin.Producer // c.produce, kept so that a call allocates nothing

	message server.Buffer
	call    avro.Call
	answer  []byte
}

// exchange reads one call and answers it. Nothing of a call is emitted unless all of it is sound.
func (c *connection) exchange(first bool) error {
	if err := c.conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	serial, err := c.frames.Next()
	if err != nil {
		return err
	}
	c.message = c.conn.NewBuffer()
	defer c.message.Release()
	if err := errors.Join(c.conn.SetDeadline(time.Now().Add(transferTimeout)), c.message.ReadAll(&c.frames, avro.MaxMessage)); err != nil {
		return err
	}
	if c.call, err = avro.ReadCall(c.message.Bytes, first); err != nil {
		return err
	}
	if err = c.putter.Put(c.produceFunc); err != nil {
		c.env.Log().Error("cannot store the events of a call", "peer", c.conn.RemoteAddr(), "error", err)
	}
	c.answer = c.call.AppendAnswer(c.answer[:0], serial, err == nil)
	if err = c.conn.SetDeadline(time.Now().Add(transferTimeout)); err == nil {
		_, err = c.stream.Write(c.answer)
	}
	return err
}

func (c *connection) produce(b *event.Batch, pass func()) {
	b.Tag = c.config.Tag
	for headers, body := range c.call.Events(b) {
		flume.NoteCopy(flume.Add(b, body, headers), len(headers))
		if len(b.Events) >= plugin.EventsPerPass {
			pass()
		}
	}
	pass()
	c.message.Release() // not held while the events await their sync
}
