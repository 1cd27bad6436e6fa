package plugintest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"testing"
)

// FreePort returns a port on loopback that nothing uses, for TCP or UDP. It lies below those
// that the system hands out, so no other socket gets it by chance before, or between, the test's uses.
func FreePort(tb testing.TB) int {
	tb.Helper()
	const first, count, attempts = 10_000, 14_000, 100
	var err error
	for range attempts {
		port := first + rand.N(count)
		if err = tryPort(fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port
		}
	}
	tb.Fatal(err)
	return 0
}

func tryPort(address string) error {
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	return udp.Close()
}
