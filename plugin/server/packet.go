package server

import (
	"context"
	"errors"
	"net"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

const (
	// MaxDatagram is more than any UDP datagram holds.
	MaxDatagram = 64 << 10

	// defaultReceiveBuffer rides out a burst, or a pause while a buffer is synced.
	defaultReceiveBuffer = 4 << 20
)

// A Datagram is one UDP message.
type Datagram struct {
	Bytes []byte
	From  Peer
}

// A PacketServer receives datagrams.
type PacketServer struct {
	env       plugin.Env
	endpoint  Endpoint
	transport Transport
	conn      net.PacketConn
	raw       syscall.RawConn
}

// NewPacketServer returns a server that is not yet open. It is for a plugin's constructor.
func NewPacketServer(env plugin.Env, at Endpoint, t Transport) *PacketServer {
	return &PacketServer{env: env, endpoint: at, transport: t}
}

// Open starts to listen.
func (s *PacketServer) Open() (err error) {
	if s.conn, err = s.env.ListenPacket(s.endpoint.Network, s.endpoint.Address); err != nil {
		return err
	}
	udp, ok := s.conn.(interface {
		syscall.Conn
		SetReadBuffer(int) error
	})
	if !ok {
		return errors.New("the socket has no descriptor")
	}
	if size := s.transport.ReceiveBufferSize; size == nil {
		_ = udp.SetReadBuffer(defaultReceiveBuffer) // a system that refuses keeps its own default
	} else if err := udp.SetReadBuffer(int(*size)); err != nil {
		s.env.Log().Warn("cannot set receive_buffer_size", "error", err)
	}
	s.env.Log().Info("listening", "protocol", "udp", "address", s.Addr().String())
	s.raw, err = udp.SyscallConn()
	return err
}

// Addr returns the address of an open server.
func (s *PacketServer) Addr() net.Addr { return s.conn.LocalAddr() }

// Close gives up the socket.
func (s *PacketServer) Close() error {
	if s.conn == nil {
		return nil
	}
	return ignoreClosed(s.conn.Close())
}

// Reply sends a datagram.
func (s *PacketServer) Reply(to Peer, message []byte) error {
	_, err := s.conn.WriteTo(message, net.UDPAddrFromAddrPort(to.AddrPort))
	return err
}

// Serve calls handle with the datagrams that have arrived, which are valid during the call.
// Once ctx is cancelled, it hands over those that the system still holds and returns.
func (s *PacketServer) Serve(ctx context.Context, handle func([]Datagram)) {
	defer context.AfterFunc(ctx, func() { _ = s.conn.SetReadDeadline(time.Now()) })()

	var (
		r       = newReceiver()
		batch   []Datagram
		failure error
	)
	receive := func(fd uintptr) bool {
		batch, failure = r.receive(fd)
		return !errors.Is(failure, syscall.EAGAIN)
	}
	for ctx.Err() == nil {
		switch err := s.raw.Read(receive); {
		case errors.Is(err, net.ErrClosed):
			return
		case ctx.Err() != nil && err != nil, errors.Is(failure, syscall.EINTR):
		case err != nil || failure != nil:
			s.env.Log().Warn("cannot receive datagrams", "error", errors.Join(err, failure))
			time.Sleep(retryPause)
		default:
			s.deliver(handle, batch)
		}
	}
	for end := time.Now().Add(graceTime); time.Now().Before(end); s.deliver(handle, batch) {
		if err := s.raw.Control(func(fd uintptr) { receive(fd) }); err != nil || failure != nil {
			return
		}
	}
}

func (s *PacketServer) deliver(handle func([]Datagram), batch []Datagram) {
	defer func() {
		if cause := recover(); cause != nil {
			s.env.CountDropped(len(batch))
			s.env.Log().Error("the handler of datagrams crashed", "error", cause, "stack", string(debug.Stack()))
		}
	}()
	handle(batch)
}
