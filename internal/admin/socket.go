package admin

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
)

const (
	socketSuffix  = ".sock"
	controlSocket = "control" + socketSuffix
)

// A socket is a name in a folder that only its owner can enter.
type socket struct{ folder, name string }

// at calls use with the address of s.
func at[T any](s socket, use func(address string) (T, error)) (none T, err error) {
	if runtime.GOOS != "linux" {
		return use(filepath.Join(s.folder, s.name))
	}
	// An address holds about a hundred bytes, which the folder's path may exceed.
	dir, err := os.Open(s.folder)
	if err != nil {
		return none, err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), s.name))
}

func (s socket) listen() (net.Listener, error) {
	s.remove() // a crash leaves it behind; the engine's locks show that nobody listens there
	l, err := at(s, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, err
	}
	l.SetUnlinkOnClose(false)
	return l, nil
}

func (s socket) dial() (net.Conn, error) {
	return at(s, func(address string) (net.Conn, error) { return net.Dial("unix", address) })
}

func (s socket) remove() { _ = os.Remove(filepath.Join(s.folder, s.name)) }

// serviceFolder returns the folder that systemd has made for this service, or "".
func serviceFolder() string {
	first, _, _ := strings.Cut(os.Getenv("RUNTIME_DIRECTORY"), ":")
	return first
}

// ownRuntimeFolder makes the folder in which this user's collectors can be found.
func ownRuntimeFolder() (string, error) {
	folder := filepath.Join(cmp.Or(serviceFolder(), os.TempDir()), fmt.Sprint("runnel-", os.Geteuid()))
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if !isPrivate(folder) {
		return "", fmt.Errorf("%s is not a private folder of this user", folder)
	}
	return folder, nil
}

// isPrivate reports whether only the user that a runtime folder is named after can enter it. Anyone could have made it.
func isPrivate(folder string) bool {
	info, err := os.Lstat(folder)
	if err != nil || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return false
	}
	return info.Name() == fmt.Sprint("runnel-", info.Sys().(*syscall.Stat_t).Uid)
}

// runtimeSockets lists the sockets in the runtime folders of all users, and the folders that may not be read.
func runtimeSockets() (sockets []socket, closed []string) {
	bases := []string{serviceFolder()}
	if bases[0] == "" {
		bases, _ = filepath.Glob("/run/*") // the pattern is valid
		bases = append(bases, os.TempDir())
	}
	for _, base := range bases {
		candidates, _ := fs.Glob(os.DirFS(base), "runnel-[0-9]*")
		for _, name := range candidates {
			folder := filepath.Join(base, name)
			if !isPrivate(folder) {
				continue
			}
			entries, err := os.ReadDir(folder)
			if errors.Is(err, fs.ErrPermission) {
				closed = append(closed, folder)
			}
			for _, entry := range entries {
				if entry.Type() == fs.ModeSocket {
					sockets = append(sockets, socket{folder, entry.Name()})
				}
			}
		}
	}
	return sockets, closed
}
