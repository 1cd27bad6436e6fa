//go:build !linux

package server

import (
	"net/netip"
	"syscall"
	"time"
)

const datagramsPerCall = 1

// A receiver reads one datagram at a time.
type receiver struct {
	space     [MaxDatagram]byte
	datagrams [datagramsPerCall]Datagram
}

func newReceiver() *receiver { return new(receiver) }

// receive returns a datagram that is waiting, without blocking.
func (r *receiver) receive(fd uintptr) ([]Datagram, error) {
	n, from, err := syscall.Recvfrom(int(fd), r.space[:], 0)
	if err != nil {
		return nil, err
	}
	var sender netip.AddrPort
	switch from := from.(type) {
	case *syscall.SockaddrInet4:
		sender = netip.AddrPortFrom(netip.AddrFrom4(from.Addr), uint16(from.Port))
	case *syscall.SockaddrInet6:
		sender = netip.AddrPortFrom(netip.AddrFrom16(from.Addr), uint16(from.Port))
	}
	r.datagrams[0] = Datagram{r.space[:n], peerAt(sender)}
	return r.datagrams[:], nil
}

func gatheringTime(uintptr) time.Duration { return 0 }

func pause(time.Duration) {}
