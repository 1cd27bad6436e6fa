package child

import (
	"os"

	"golang.org/x/sys/unix"
)

// unread returns how many bytes lie in a pipe, or 0 if it is closed.
func unread(pipe *os.File) (n uint32) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ) })
	}
	return n
}
