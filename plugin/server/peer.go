package server

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// A Peer is the sender of a connection or a datagram. On a Unix socket it is the zero Peer.
type Peer struct {
	netip.AddrPort
}

func peerOf(addr net.Addr) Peer {
	if a, ok := addr.(interface{ AddrPort() netip.AddrPort }); ok {
		return peerAt(a.AddrPort())
	}
	return Peer{}
}

func peerAt(a netip.AddrPort) Peer { return Peer{netip.AddrPortFrom(a.Addr().Unmap(), a.Port())} }

// Hostname returns the name that the peer's address resolves to, or else the address. Answers are cached.
func (p Peer) Hostname() string {
	return hostnames.get(p.Addr(), func(ctx context.Context) string {
		address := p.Addr().String()
		if names, _ := net.DefaultResolver.LookupAddr(ctx, address); len(names) > 0 {
			return strings.TrimSuffix(names[0], ".")
		}
		return address
	})
}

// Client names the senders that a <client> section stands for. Embed it in the section's struct.
type Client struct {
	Host    string `param:"host" doc:"The client's address or name."`
	Network string `param:"network" doc:"The clients' network, such as 10.0.0.0/8."`

	prefix netip.Prefix // not valid if Host is a name
}

// Prepare checks the section. A name is resolved only when a client connects.
func (c *Client) Prepare(plugin.Env) error {
	if (c.Host == "") == (c.Network == "") {
		return plugin.Invalid("host", "a <client> takes either host or network")
	}
	c.prefix = parseNetwork(c.Host + c.Network)
	if c.Network != "" && !c.prefix.IsValid() {
		return plugin.Invalid("network", "%q is not a network such as 10.0.0.0/8", c.Network)
	}
	return nil
}

// parseNetwork reads an address, with or without a prefix length or a mask.
func parseNetwork(text string) netip.Prefix {
	address, suffix, hasSuffix := strings.Cut(text, "/")
	ip, _ := netip.ParseAddr(strings.Trim(address, "[]"))
	if !hasSuffix {
		return netip.PrefixFrom(ip, ip.BitLen())
	}
	if mask, err := netip.ParseAddr(suffix); err == nil {
		if ones, all := net.IPMask(mask.AsSlice()).Size(); all == ip.BitLen() {
			return netip.PrefixFrom(ip, ones)
		}
	}
	prefix, _ := netip.ParsePrefix(ip.String() + "/" + suffix)
	return prefix
}

// Includes reports whether p is one of the section's senders.
func (c *Client) Includes(p Peer) bool {
	addr := p.Addr().WithZone("")
	if c.prefix.IsValid() {
		return c.prefix.Contains(addr)
	}
	known := addresses.get(c.Host, func(ctx context.Context) []netip.Addr {
		found, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", c.Host) // an unknown name admits nobody
		return found
	})
	return slices.ContainsFunc(known, func(a netip.Addr) bool { return a.Unmap() == addr })
}

var (
	hostnames lookupCache[netip.Addr, string]
	addresses lookupCache[string, []netip.Addr]
)

const (
	lookupTimeout  = 2 * time.Second
	lookupLifetime = time.Minute
	maxLookups     = 16384
)

// A lookupCache keeps a bounded number of DNS answers for a while.
type lookupCache[K comparable, V any] struct {
	mu      sync.Mutex
	answers map[K]answer[V]
}

type answer[V any] struct {
	value   V
	expires time.Time
}

func (c *lookupCache[K, V]) get(key K, lookUp func(context.Context) V) V {
	c.mu.Lock()
	known := c.answers[key]
	c.mu.Unlock()
	if time.Now().Before(known.expires) {
		return known.value
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	value := lookUp(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil || len(c.answers) >= maxLookups {
		c.answers = map[K]answer[V]{}
	}
	c.answers[key] = answer[V]{value, time.Now().Add(lookupLifetime)}
	return value
}
