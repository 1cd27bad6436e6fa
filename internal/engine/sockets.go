package engine

import (
	"io"
	"os"
	"slices"
	"strings"
	"sync"
)

// sockets keeps the listening sockets, and gives plugins duplicates. So a socket,
// with the connections waiting at it, outlives the plugin that a reload replaces.
type sockets struct {
	mu   sync.Mutex
	open []*socket
}

type socket struct {
	network, address string
	original         io.Closer
	user             *node
}

func share[S io.Closer](pool *sockets, user *node, network, address string,
	listen func(network, address string) (S, error), fromFile func(*os.File) (S, error)) (S, error) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	i := slices.IndexFunc(pool.open, func(s *socket) bool { return s.user == nil && s.network == network && s.address == address })
	if _, err := os.Lstat(address); i < 0 || strings.HasPrefix(network, "unix") && err != nil {
		original, err := listen(network, address)
		if err != nil && pool.closeUnused() { // the port may be held under another address, such as 0.0.0.0
			original, err = listen(network, address)
		}
		if err != nil {
			return original, err
		}
		if unix, ok := any(original).(interface{ SetUnlinkOnClose(bool) }); ok {
			unix.SetUnlinkOnClose(false) // by then the name may be a newer socket's
		}
		pool.open = append(pool.open, &socket{network: network, address: address, original: original})
		i = len(pool.open) - 1
	}
	s := pool.open[i]
	s.user = user
	file, err := s.original.(interface{ File() (*os.File, error) }).File()
	if err != nil {
		var none S
		return none, err
	}
	defer file.Close()
	return fromFile(file)
}

func (pool *sockets) release(user *node) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for _, s := range pool.open {
		if s.user == user {
			s.user = nil
		}
	}
}

// sweep closes the sockets that no plugin uses.
func (pool *sockets) sweep() {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.closeUnused()
}

func (pool *sockets) closeUnused() (closed bool) {
	pool.open = slices.DeleteFunc(pool.open, func(s *socket) bool {
		if s.user == nil {
			s.original.Close()
			closed = true
		}
		return s.user == nil
	})
	return closed
}
