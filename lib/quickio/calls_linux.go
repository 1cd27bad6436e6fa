package quickio

import (
	"math/rand/v2"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Remind goes with each call that bypasses the scheduler, and now and then makes one that does not.
// Else the monitor could sleep through a flood, and on a single core nothing else would get a turn.
func Remind() {
	if rand.N(256) == 0 {
		_, _, _ = unix.Syscall(unix.SYS_GETPID, 0, 0, 0)
	}
}

// Receive reads what a socket holds. Without any, the error is EAGAIN; at the end of the input, the count is 0.
func Receive(fd uintptr, p []byte) (int, error) { return onSocket(unix.SYS_RECVFROM, fd, p, 0) }

func send(fd uintptr, p []byte) (int, error) {
	return onSocket(unix.SYS_SENDTO, fd, p, unix.MSG_NOSIGNAL)
}

func onSocket(call, fd uintptr, p []byte, flags uintptr) (int, error) {
	Remind()
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags|unix.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// readCached returns how much of p it could fill without waiting for a disk.
func readCached(fd uintptr, p []byte, offset int64) int {
	vector := unix.Iovec{Base: unsafe.SliceData(p)}
	vector.SetLen(len(p))
	n, _, errno := unix.RawSyscall6(unix.SYS_PREADV2, fd, uintptr(unsafe.Pointer(&vector)), 1, uintptr(offset), uintptr(offset>>32), unix.RWF_NOWAIT)
	if errno != 0 {
		return 0
	}
	return int(n)
}
