package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

const (
	// MaxConnections is how many connections a server holds. Further ones wait in the system's queue.
	MaxConnections = 16384
	// HandshakeTimeout is how long a peer may take over a handshake.
	HandshakeTimeout = 30 * time.Second

	// After a stop, a socket is read until it has been silent for quietTime, but for no longer than graceTime.
	quietTime = 25 * time.Millisecond
	graceTime = 2 * time.Second

	retryPause = 100 * time.Millisecond // after a failure that may pass, such as running out of descriptors
)

// Options describe a [Server]. Only the endpoint is required.
type Options struct {
	Endpoint  Endpoint
	Transport Transport
	// MaxPending is the most that [Conn.Fill] may be asked for. The default is 1 MiB.
	MaxPending int
	// IdleTimeout, if set, ends a connection that has been silent for so long.
	IdleTimeout time.Duration
	// MaxConnections, if set, replaces the constant of that name.
	MaxConnections int
	// Admit, if set, is asked before any handshake whether a peer may connect.
	Admit func(Peer) bool
	// Dialect, if set, lets connections outlast a reload. A handler that gets [plugin.ErrReload] leaves the
	// pending bytes alone and returns that error. The connection then starts afresh, with those bytes, in the
	// handler of the next server that has the same address, TLS settings and Dialect.
	Dialect string
}

// A Handler serves one connection, which is closed when it returns. An error is
// logged as that connection's one warning, unless it only tells of an ordinary end.
type Handler func(*Conn) error

// A Server accepts connections.
type Server struct {
	env      plugin.Env
	options  Options
	listener net.Listener
	tls      *tls.Config
}

// New returns a server that is not yet open. It is for a plugin's constructor.
func New(env plugin.Env, o Options) (*Server, error) {
	if o.Transport.Protocol == "udp" {
		return nil, plugin.Invalid("transport", "this input takes tcp or tls, not udp")
	}
	if o.MaxPending <= 0 {
		o.MaxPending = 1 << 20
	}
	if o.MaxConnections <= 0 {
		o.MaxConnections = MaxConnections
	}
	return &Server{env: env, options: o}, nil
}

// Open loads any certificates and starts to listen.
func (s *Server) Open() (err error) {
	if s.options.Transport.Protocol == "tls" {
		if s.tls, err = s.options.Transport.Open(s.env); err != nil {
			return err
		}
	}
	if s.listener, err = s.env.Listen(s.options.Endpoint.Network, s.options.Endpoint.Address); err != nil {
		return err
	}
	s.env.Log().Info("listening", "protocol", s.protocol(), "address", s.Addr().String())
	return nil
}

func (s *Server) protocol() string {
	if s.tls != nil {
		return "tls"
	}
	return s.Addr().Network()
}

// Addr returns the address of an open server.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close gives up the socket.
func (s *Server) Close() error {
	if s.listener == nil {
		return nil
	}
	return ignoreClosed(s.listener.Close())
}

func ignoreClosed(err error) error {
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

// Serve calls handle for each connection, on a goroutine of its own, until ctx is cancelled.
// Handlers then get what their peers have already sent, and [ErrStopped]. Serve returns when all have.
func (s *Server) Serve(ctx context.Context, handle Handler) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer context.AfterFunc(ctx, s.stopAccepting)()

	slots := make(chan struct{}, s.options.MaxConnections)
	start := func(c *Conn) {
		handlers.Go(func() {
			defer func() { <-slots }()
			s.serve(ctx, c, handle)
		})
	}
	if s.options.Dialect != "" {
		handlers.Go(func() { s.adopt(ctx, slots, start) })
	}
	for {
		c := s.accept(ctx)
		if c == nil {
			return
		}
		if !s.takeSlot(ctx, slots) {
			c.finish()
			return
		}
		start(c)
	}
}

// stopAccepting leaves a moment for the connections in the system's queue, whose peers may have sent data.
func (s *Server) stopAccepting() {
	listener, ok := s.listener.(interface{ SetDeadline(time.Time) error })
	if !ok || listener.SetDeadline(time.Now().Add(quietTime)) != nil {
		s.listener.Close()
	}
}

func (s *Server) takeSlot(ctx context.Context, slots chan<- struct{}) bool {
	select {
	case slots <- struct{}{}:
		return true
	default:
	}
	s.env.Log().Warn("the connection limit is reached, so new connections wait", "limit", cap(slots))
	select {
	case slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// accept returns the next connection, or nil when there will be no more.
func (s *Server) accept(ctx context.Context) *Conn {
	for {
		socket, err := s.listener.Accept()
		if err == nil {
			var c *Conn
			if c, err = newConn(socket, &s.options.Transport); err == nil {
				return c
			}
			socket.Close()
		} else if ctx.Err() != nil || errors.Is(err, net.ErrClosed) {
			return nil
		}
		s.env.Log().Warn("cannot accept a connection", "error", err)
		time.Sleep(retryPause)
	}
}

func (s *Server) serve(ctx context.Context, c *Conn, handle Handler) {
	c.options, c.account.cancel = &s.options, ctx.Done()
	defer context.AfterFunc(ctx, func() { c.deadlines.stop(s.stopReason(ctx)) })()

	err := s.run(c, handle)
	if errors.Is(err, plugin.ErrReload) {
		go s.handOver(c)
		return
	}
	if !isOrdinaryEnd(err) {
		s.env.Log().Warn("closing a connection", "peer", c.RemoteAddr(), "error", err)
	}
	c.finish()
}

func (s *Server) run(c *Conn, handle Handler) error {
	defer func() {
		if cause := recover(); cause != nil {
			s.env.Log().Error("a connection's handler crashed", "peer", c.RemoteAddr(), "error", cause, "stack", string(debug.Stack()))
		}
	}()
	if err := s.admit(c); err != nil {
		return err
	}
	return handle(c)
}

var errNotAllowed = errors.New("the client is not among those that <security> allows")

func (s *Server) admit(c *Conn) error {
	if s.options.Admit != nil && !s.options.Admit(c.Peer()) {
		return errNotAllowed
	}
	if _, done := c.Conn.(*tls.Conn); done || s.tls == nil {
		return nil
	}
	if err := c.handshake(s.tls); err != nil {
		if errors.Is(err, plugin.ErrReload) {
			return ErrStopped // half a handshake cannot be handed over
		}
		return fmt.Errorf("TLS handshake: %w", err)
	}
	return nil
}

// isOrdinaryEnd counts a reset as ordinary, since Fluentd and many health checks close that way.
func isOrdinaryEnd(err error) bool {
	return err == nil || errors.Is(err, io.EOF) || errors.Is(err, ErrStopped) || errors.Is(err, ErrIdle) || errors.Is(err, syscall.ECONNRESET)
}

func isTimeout(err error) bool { return errors.Is(err, os.ErrDeadlineExceeded) }
