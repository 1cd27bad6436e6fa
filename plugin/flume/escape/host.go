package escape

import (
	"cmp"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
)

// This host, as Java's InetAddress.getLocalHost sees it. Each is looked up once, when first needed.
var (
	// HostName returns the name that the kernel has.
	HostName = sync.OnceValue(func() string {
		name, _ := os.Hostname()
		return cmp.Or(name, "localhost")
	})
	// HostAddress returns the address that this name resolves to, IPv4 for choice, or "".
	HostAddress = sync.OnceValue(func() string {
		addresses, _ := net.LookupIP(HostName())
		if len(addresses) == 0 {
			return ""
		}
		return addresses[max(0, slices.IndexFunc(addresses, func(ip net.IP) bool { return ip.To4() != nil }))].String()
	})
	// CanonicalHostName returns the name of that address, or else the address.
	CanonicalHostName = sync.OnceValue(func() string {
		if names, _ := net.LookupAddr(HostAddress()); len(names) > 0 {
			return strings.TrimSuffix(names[0], ".")
		}
		return HostAddress()
	})
)

func hostFact(name string) func() string {
	switch {
	case strings.EqualFold(name, "localhost"):
		return HostName
	case strings.EqualFold(name, "IP"):
		return HostAddress
	case strings.EqualFold(name, "FQDN"):
		return CanonicalHostName
	}
	return nil
}
