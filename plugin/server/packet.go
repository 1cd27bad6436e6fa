package server

import (
	"cmp"
	"context"
	"errors"
	"net"
	"runtime/debug"
	"sync/atomic"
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
	serving   atomic.Bool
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
	if s.serving.Load() { // closing waits for the handler, which runs within a read and may be stuck
		go s.conn.Close()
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
	s.serving.Store(true)
	defer s.serving.Store(false)
	defer context.AfterFunc(ctx, func() { _ = s.conn.SetReadDeadline(time.Now()) })()

	d := &drain{server: s, receiver: newReceiver(), handle: handle, over: func() bool { return ctx.Err() != nil }}
	_ = s.raw.Control(func(fd uintptr) { d.gathering = gatheringTime(fd) }) // a closed socket shows below
	for !d.over() {
		err := s.raw.Read(d.run)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if !d.over() {
			s.env.Log().Warn("cannot receive datagrams", "error", cmp.Or(err, d.failure))
			time.Sleep(retryPause)
		}
	}
	end := time.Now().Add(graceTime)
	d.over = func() bool { return time.Now().After(end) }
	_ = s.raw.Control(func(fd uintptr) { d.run(fd) }) // it fails only on a closed socket
}

// A drain takes datagrams from a socket. To be woken for each costs more than all else,
// so while they come thick and fast it lets them gather for a moment.
type drain struct {
	server   *PacketServer
	receiver *receiver
	handle   func([]Datagram)
	over     func() bool
	failure  error

	gathering time.Duration
	last      time.Time // when it last ran
	crowded   bool      // it found several then
}

// run reports false once the socket is empty, and true if it has failed or its time is over.
func (d *drain) run(fd uintptr) (ended bool) {
	if d.crowded || time.Since(d.last) < d.gathering/2 {
		pause(d.gathering)
	}
	for taken := 0; !d.over(); {
		batch, err := d.receiver.receive(fd)
		if err != nil && !errors.Is(err, syscall.EAGAIN) {
			d.failure = err
			return true
		}
		taken += len(batch)
		if len(batch) > 0 {
			d.server.deliver(d.handle, batch)
		}
		if len(batch) < datagramsPerCall {
			d.last, d.crowded = time.Now(), taken > 2
			return false
		}
	}
	return true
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
