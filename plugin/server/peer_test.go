package server

import (
	"context"
	"net/netip"
	"testing"
)

func TestClientIncludes(t *testing.T) {
	for _, c := range []struct {
		client  Client
		in, out string
	}{
		{Client{Host: "192.0.2.1"}, "192.0.2.1", "192.0.2.2"},
		{Client{Host: "localhost"}, "127.0.0.1", "192.0.2.2"},
		{Client{Network: "192.0.2.77/24"}, "::ffff:192.0.2.1", "192.0.3.1"},
		{Client{Network: "192.0.2.0/255.255.255.128"}, "192.0.2.127", "192.0.2.128"},
		{Client{Network: "fe80::/10"}, "fe80::1%eth0", "192.0.2.1"},
	} {
		must(t, c.client.Prepare(nil))
		for address, want := range map[string]bool{c.in: true, c.out: false} {
			if got := c.client.Includes(peerAt(netip.AddrPortFrom(netip.MustParseAddr(address), 1))); got != want {
				t.Errorf("%+v includes %s: %v", c.client, address, got)
			}
		}
	}
}

func TestDoubtfulClientIsRefused(t *testing.T) {
	for _, c := range []Client{{}, {Host: "a", Network: "10.0.0.0/8"}, {Network: "ten"}, {Network: "10.0.0.0/33"}, {Network: "10.0.0.0/255.0.255.0"}} {
		if c.Prepare(nil) == nil {
			t.Errorf("%+v is accepted", c)
		}
	}
}

func TestLookupsAreCachedWithinABound(t *testing.T) {
	var cache lookupCache[int, int]
	lookups := 0
	for i := range 2 * (maxLookups + 10) {
		cache.get(i/2, func(context.Context) int { lookups++; return i })
	}
	if lookups != maxLookups+10 || len(cache.answers) > maxLookups {
		t.Errorf("%d lookups, %d answers kept", lookups, len(cache.answers))
	}
}
