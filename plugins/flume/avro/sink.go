package avro

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/ssl"
	"github.com/runnel-log/runnel/plugin/server"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// SinkConfig holds the parameters of the sink.
type SinkConfig struct {
	Host           string        `param:"hostname,required" doc:"The name or address of the next agent."`
	Port           int           `param:"port,required" doc:"The port of its avro source."`
	BatchSize      int           `param:"batch-size" default:"100" doc:"The most events in a call. Flume refuses more than its channel's transactionCapacity."`
	ConnectTimeout flume.Millis  `param:"connect-timeout" default:"20000" doc:"The milliseconds allowed for connecting; at least 1000."`
	RequestTimeout flume.Millis  `param:"request-timeout" default:"20000" doc:"The milliseconds allowed for a call; at least 1000. One that takes longer is sent again, and may double its events."`
	Lifetime       flume.Seconds `param:"reset-connection-interval" doc:"The seconds after which a connection is replaced, so that a load balancer can spread the work. 0 keeps it."`
	Deflate        Compression   `param:"compression-type" default:"none" doc:"none or deflate, as the source has it."`
	Level          int           `param:"compression-level" default:"6" doc:"How hard to compress, from 0 to 9."`
	ssl.Client
	Buffer plugin.Buffering `section:"buffer"`

	_ plugin.Unneeded    `param:"maxIoWorkers" doc:"There is one connection."`
	_ plugin.Unsupported `param:"client.type" default:"default" doc:"Use a sink group with a sink for each host."`
}

const (
	// fullBatch is the size at which a batch is sent, however few events it has.
	fullBatch = 8 << 20
	maxEvent  = avro.MaxMessage - 2*fullBatch
	maxAnswer = 1 << 20
)

type sink struct {
	SinkConfig
	address server.Address
	tls     *tls.Config

	mu     sync.Mutex
	link   *link // nil until it is needed
	events []byte
}

// NewSink returns the sink.
func NewSink(env plugin.Env, c SinkConfig) (plugin.BufferedOutput, error) {
	if c.BatchSize < 1 {
		env.Warn("batch-size", "must be at least 1, so the default applies, as in Flume")
		c.BatchSize = 100
	}
	c.ConnectTimeout = usableTimeout(env, "connect-timeout", c.ConnectTimeout)
	c.RequestTimeout = usableTimeout(env, "request-timeout", c.RequestTimeout)
	c.Buffer.Traits.Encoding = "event"
	s := &sink{SinkConfig: c, address: server.Address{Bind: c.Host, Port: c.Port}}
	if c.Level < 0 || c.Level > 9 {
		return nil, plugin.Invalid("compression-level", "must be from 0 to 9")
	}
	return s, s.address.Prepare(env)
}

func usableTimeout(env plugin.Env, param string, timeout flume.Millis) flume.Millis {
	if timeout.Duration() >= time.Second {
		return timeout
	}
	env.Warn(param, "must be at least 1000, so the default applies, as in Flume")
	return flume.Millis(20 * time.Second)
}

func (s *sink) Buffering() *plugin.Buffering { return &s.Buffer }

func (s *sink) Open() (err error) {
	s.tls, err = s.Config()
	return err
}

func (s *sink) Close() error {
	s.disconnect()
	return nil
}

func (s *sink) Encode(w *plugin.Encoder, e *event.Event) error {
	encoded := avro.AppendEvent(w.Bytes, e.Arena(), flume.Headers(e), flume.Body(e))
	if len(encoded)-len(w.Bytes) > maxEvent {
		return fmt.Errorf("the event exceeds the %d bytes that fit a call", maxEvent)
	}
	w.Bytes = encoded
	return nil
}

func (s *sink) Write(ctx context.Context, c plugin.Chunk) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	sent, count := 0, 0
	s.events = s.events[:0]
	for entry, err := range c.Entries() {
		if err != nil {
			return flume.FailFrom(c, sent, err, nil)
		}
		s.events = append(s.events, entry.Bytes...)
		count++
		if count < s.BatchSize && len(s.events) < fullBatch && sent+count < c.Len() {
			continue
		}
		if err := s.send(ctx, count); err != nil {
			return flume.FailFrom(c, sent, fmt.Errorf("%s: %w", s.address.TCP().Address, err), nil)
		}
		s.events = s.events[:0]
		sent += count
		count = 0
	}
	return nil
}

// send makes one call. A connection on which anything went wrong is not used again.
func (s *sink) send(ctx context.Context, count int) (err error) {
	if s.link != nil && s.Lifetime > 0 && time.Since(s.link.opened) >= s.Lifetime.Duration() {
		s.disconnect()
	}
	reused := s.link != nil
	if !reused {
		if s.link, err = s.connect(ctx); err != nil {
			return err
		}
	}
	if err = s.link.call(ctx, s.RequestTimeout.Duration(), count, s.events); err == nil {
		return nil
	}
	s.disconnect()
	closed := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
	switch {
	case closed && reused: // while it was idle, which says nothing of the server's health
		return s.send(ctx, count)
	case closed:
		return fmt.Errorf("the server closed the connection without an answer (%w); check ssl, compression-type and its ipFilter", err)
	}
	return err
}

func (s *sink) connect(ctx context.Context) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, s.ConnectTimeout.Duration())
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", s.address.TCP().Address)
	if err != nil {
		return nil, err
	}
	stream := socket
	if s.Deflate {
		stream = &deflated{Conn: socket, level: s.Level}
	}
	if s.tls != nil { // inside the compression, where Flume has had it since 1.10
		secure := tls.Client(stream, tlsconf.ForHost(s.tls, s.Host))
		stream, err = secure, secure.HandshakeContext(ctx)
		if err != nil {
			socket.Close()
			return nil, fmt.Errorf("TLS: %w", err)
		}
	}
	return &link{socket: socket, stream: stream, opened: time.Now(), frames: avro.FrameReader{From: stream, Limit: maxAnswer}}, nil
}

func (s *sink) disconnect() {
	if s.link != nil {
		s.link.socket.Close()
		s.link = nil
	}
}

// A link is a connection to the next agent.
type link struct {
	socket, stream net.Conn
	opened         time.Time
	frames         avro.FrameReader
	serial         uint32
	greeted        bool
	frame          []byte
	answer         bytes.Buffer
}

func (l *link) call(ctx context.Context, timeout time.Duration, count int, events []byte) error {
	if err := l.socket.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { l.socket.Close() })()
	first := !l.greeted
	l.serial, l.greeted = l.serial+1, true
	l.frame = avro.AppendBatch(l.frame[:0], l.serial, first, count, events)
	if _, err := l.stream.Write(l.frame); err != nil {
		return err
	}
	if serial, err := l.frames.Next(); err != nil {
		return err
	} else if serial != l.serial {
		return errors.New("the answer is not that to the call; is the server an avro source, with the same ssl and compression-type?")
	}
	l.answer.Reset()
	if _, err := l.answer.ReadFrom(&l.frames); err != nil {
		return err
	}
	return avro.ReadAnswer(l.answer.Bytes(), first)
}
