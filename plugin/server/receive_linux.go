package server

import (
	"encoding/binary"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/runnel-log/runnel/lib/quickio"
)

// datagramsPerCall sets aside 4 MiB of address space, of which only the pages that datagrams reach are ever resident.
const datagramsPerCall = 64

// A receiver reads many datagrams with one recvmmsg. x/sys has no wrapper for
// that call, and the one in x/net allocates for each datagram.
type receiver struct {
	headers   [datagramsPerCall]messageHeader
	vectors   [datagramsPerCall]unix.Iovec
	senders   [datagramsPerCall][unix.SizeofSockaddrInet6]byte
	datagrams [datagramsPerCall]Datagram
	space     []byte
}

// messageHeader is the kernel's struct mmsghdr.
type messageHeader struct {
	unix.Msghdr
	size uint32
}

func newReceiver() *receiver {
	r := &receiver{space: make([]byte, datagramsPerCall*MaxDatagram)}
	for i := range r.headers {
		r.vectors[i].Base = &r.space[i*MaxDatagram]
		r.vectors[i].SetLen(MaxDatagram)
		r.headers[i].Msghdr = unix.Msghdr{Name: &r.senders[i][0], Namelen: unix.SizeofSockaddrInet6, Iov: &r.vectors[i], Iovlen: 1}
	}
	return r
}

// receive returns the datagrams that are waiting, without blocking.
func (r *receiver) receive(fd uintptr) ([]Datagram, error) {
	quickio.Remind()
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&r.headers)), datagramsPerCall, unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return nil, errno
	}
	for i := range int(n) {
		r.datagrams[i] = Datagram{r.space[i*MaxDatagram:][:r.headers[i].size], sender(&r.senders[i])}
	}
	return r.datagrams[:n], nil
}

// gatheringTime returns how long a socket may go unread: too short for the fastest senders to fill it, or for a pause to hold up other work.
func gatheringTime(fd uintptr) time.Duration {
	const bytesPerNanosecond = 2
	size, _ := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF) // unknown, it allows no time
	return min(time.Duration(size/bytesPerNanosecond), 500*time.Microsecond)
}

// pause stops the thread unknown to the scheduler, which would set another to poll, and each datagram would wake that.
func pause(d time.Duration) {
	span := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&span)), 0, 0) // a signal may cut it short
}

// sender reads a struct sockaddr_in or sockaddr_in6.
func sender(raw *[unix.SizeofSockaddrInet6]byte) Peer {
	addr := netip.AddrFrom4([4]byte(raw[4:]))
	if binary.NativeEndian.Uint16(raw[:]) == unix.AF_INET6 {
		addr = netip.AddrFrom16([16]byte(raw[8:]))
	}
	return peerAt(netip.AddrPortFrom(addr, binary.BigEndian.Uint16(raw[2:])))
}
