package plugintest

import (
	"net"
	"testing"
)

// FreePort returns a port of 127.0.0.1 that is unused for both TCP and UDP.
func FreePort(tb testing.TB) int {
	tb.Helper()
	for {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			tb.Fatal(err)
		}
		udp, err := net.ListenPacket("udp", l.Addr().String())
		l.Close()
		if err == nil {
			udp.Close()
			return l.Addr().(*net.TCPAddr).Port
		}
	}
}
