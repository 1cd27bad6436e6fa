//go:build !linux

package quickio

import "syscall"

// Receive reads what a socket holds. Without any, the error is EAGAIN; at the end of the input, the count is 0.
func Receive(fd uintptr, p []byte) (int, error) {
	n, err := syscall.Read(int(fd), p)
	return max(n, 0), err
}

func send(fd uintptr, p []byte) (int, error) {
	n, err := syscall.Write(int(fd), p)
	return max(n, 0), err
}

func readCached(uintptr, []byte, int64) int { return 0 }
