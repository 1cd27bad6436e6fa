package forward

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin/plugintest"
)

func expectShares(t *testing.T, want string, servers ...*mock) {
	t.Helper()
	var got []int
	for _, s := range servers {
		got = append(got, s.messages())
	}
	if fmt.Sprint(got) != want {
		t.Fatalf("the servers got %v messages, want %s", got, want)
	}
}

func TestWeightsAndStandby(t *testing.T) {
	heavy, light, idle, spare := newMock(t), newMock(t), newMock(t), newMock(t)
	o := build(t, "recover_wait 1h", "keepalive false", heavy.section(), light.section("weight 20"), idle.section("weight 0"), spare.section("standby true", "weight 20"))
	writeTimes(t, o, 8)
	expectShares(t, "[6 2 0 0]", heavy, light, idle, spare)

	heavy.Close()
	writeTimes(t, o, 11)
	if light.messages() < 2+4 || spare.messages() < 4 || light.messages()+spare.messages() != 2+11 {
		t.Errorf("the others got %d and %d", light.messages(), spare.messages())
	}
}

func TestFailedServerGetsItsShareBack(t *testing.T) {
	for _, heartbeats := range []string{"heartbeat_interval 0.01", "heartbeat_type none"} {
		primary, spare := newMock(t), newMock(t)
		primary.Close()
		o := run(t, build(t, heartbeats, "recover_wait 0.05", primary.section(), spare.section("standby true")))
		must(t, write(o))
		expectShares(t, "[0 1]", primary, spare)

		primary = new(mock).listen(t, primary.Addr().String())
		until(t, "the primary is used", func() bool { return write(o) == nil && primary.messages() > 0 })
	}
}

func TestUDPHeartbeats(t *testing.T) {
	address := fmt.Sprint("127.0.0.1:", plugintest.FreePort(t))
	o := run(t, build(t, "heartbeat_type udp", "heartbeat_interval 0.01", "hard_timeout 0.2", "recover_wait 0", new(mock).listen(t, address).section()))
	n := o.cluster.all()[0]
	until(t, "silence detaches the server", func() bool { return !n.available() })
	serveUDP(t, address, func(beat []byte) []byte { return beat })
	until(t, "answers bring it back", n.available)
}

func TestPhiDetachesASilentServerBeforeTheHardTimeout(t *testing.T) {
	for params, want := range map[string]bool{"": false, "phi_threshold 20": true, "phi_failure_detector false": true} {
		n := build(t, params, deaf(t).section(), deaf(t).section()).cluster.all()[0]
		start := time.Now()
		n.judge(start.Add(30 * time.Second))
		if !n.available() {
			t.Errorf("with %q, it is detached too soon", params)
		}
		n.judge(start.Add(40 * time.Second))
		if n.available() != want {
			t.Errorf("with %q, available is not %v", params, want)
		}
	}
}

// names resolves every name to its addresses.
type names struct{ addresses []netip.Addr }

func (r *names) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	if r.addresses == nil {
		return nil, errors.New("no such host")
	}
	return r.addresses, nil
}

func TestServerFollowsItsName(t *testing.T) {
	one, two := netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("127.0.0.2")
	if l, err := net.Listen("tcp", "127.0.0.2:0"); err != nil {
		t.Skip("this system has one loopback address")
	} else {
		l.Close()
	}
	first := newMock(t)
	second := new(mock).listen(t, fmt.Sprint(two, ":", first.port()))
	o, dns := build(t, first.section(), "expire_dns_cache 0"), new(names)
	o.cluster.all()[0].book.resolver = dns

	expectError(t, write(o), "no such host")
	for _, step := range []struct {
		addresses []netip.Addr
		shares    string
	}{
		{[]netip.Addr{one}, "[2 0]"},
		{[]netip.Addr{two}, "[2 2]"},
		{nil, "[2 4]"}, // the last answer outlasts an outage of DNS
		{[]netip.Addr{two, one}, "[3 5]"},
	} {
		dns.addresses = step.addresses
		writeTimes(t, o, 2)
		expectShares(t, step.shares, first, second)
	}
	o.config.DNSRoundRobin = false
	writeTimes(t, o, 2)
	second.Close()
	writeTimes(t, o, 1)
	expectShares(t, "[4 7]", first, second)
}

func discovery(params string) string {
	return "<service_discovery>\n" + params + "\n</service_discovery>"
}

func TestStaticDiscovery(t *testing.T) {
	stated, found := newMock(t), newMock(t)
	writeTimes(t, build(t, stated.section(), discovery("@type static\n"+strings.ReplaceAll(found.section(), "server>", "service>"))), 2)
	expectShares(t, "[1 1]", stated, found)
}

func TestFileDiscovery(t *testing.T) {
	old, added := newMock(t), newMock(t)
	path := filepath.Join(t.TempDir(), "servers.yaml")
	save := func(format string, args ...any) {
		must(t, os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	}
	save("\ufeff- host: 127.0.0.1\r\n\r\n  port: %d\r\n", old.port())
	o := build(t, discovery("@type file\npath "+path))

	for _, damaged := range []string{"", "secret", "- host: 127.0.0.1", "- weight: secret"} {
		save("%s", damaged)
		if err := o.cluster.refresh(t.Context(), 0); err == nil || strings.Contains(strings.TrimPrefix(err.Error(), path), "secret") {
			t.Errorf("%q: %v", damaged, err)
		}
	}
	must(t, write(o))
	expectShares(t, "[1 0]", old, added)

	save(`[{"host": "127.0.0.1", "port": "%d", "weight": 1}]`, added.port())
	run(t, o)
	until(t, "the list is replaced", func() bool { return o.cluster.all()[0].Port == added.port() })
	writeTimes(t, o, 2)
	expectShares(t, "[1 2]", old, added)
}

func serveUDP(t *testing.T, address string, answer func([]byte) []byte) net.Addr {
	conn, err := net.ListenPacket("udp", address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		for {
			request := make([]byte, 1500)
			n, from, err := conn.ReadFrom(request)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(answer(request[:n]), from) // the sender asks again
		}
	}()
	return conn.LocalAddr()
}

// answerDNS says that every service is at the given ports of logs.test, which is 127.0.0.1.
func answerDNS(query []byte, ports ...int) []byte {
	const header, typeA, typeSRV = 12, 1, 33
	end := header + strings.IndexByte(string(query[header:]), 0) + 5
	reply, kind := query[:end], query[end-3]
	copy(reply[2:], "\x85\x80\x00\x01\x00\x00\x00\x00\x00\x00")
	add := func(data string) {
		reply[7]++
		reply = append(append(reply, 0xc0, header, 0, kind, 0, 1, 0, 0, 0, 0, 0, byte(len(data))), data...)
	}
	switch kind {
	case typeA:
		add("\x7f\x00\x00\x01")
	case typeSRV:
		for _, port := range ports {
			add(string(binary.BigEndian.AppendUint16(make([]byte, 4), uint16(port))) + "\x04logs\x04test\x00")
		}
	}
	return reply
}

func TestSRVDiscovery(t *testing.T) {
	a, b := newMock(t), newMock(t)
	dns := serveUDP(t, "127.0.0.1:0", func(query []byte) []byte { return answerDNS(query, a.port(), b.port()) })
	writeTimes(t, build(t, discovery("@type srv\nservice fluentd\nhostname example.test\ndns_server_host "+dns.String())), 4)
	expectShares(t, "[2 2]", a, b)
}
