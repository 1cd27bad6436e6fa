package ruby

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

var ipAddrFunctions = []method{
	{"new", args1, func(c *call) Value { return c.toIPAddr(c.must(kindString, c.args[0])) }},
}

func (m *machine) toIPAddr(v Value) Value {
	if v.kind() == kindIPAddr {
		return v
	}
	address, length, masked := strings.Cut(string(m.must(kindString, v).bytes()), "/")
	addr, err := netip.ParseAddr(strings.Trim(address, "[]"))
	bits := addr.BitLen()
	if err == nil && masked {
		bits, err = prefixLength(length)
	}
	if err != nil {
		m.raise(invalidAddrError, "invalid address: %s", v.bytes())
	}
	return m.newIPAddr(addr, bits)
}

// prefixLength reads what follows the slash: a number, or a mask such as 255.255.0.0.
func prefixLength(text string) (int, error) {
	if mask, err := netip.ParseAddr(text); err == nil {
		if ones, size := net.IPMask(mask.AsSlice()).Size(); size > 0 {
			return ones, nil
		}
	}
	return strconv.Atoi(text)
}

func (m *machine) newIPAddr(addr netip.Addr, bits int) Value {
	prefix, err := addr.Prefix(bits)
	m.check(invalidAddrError, err)
	o := m.newObject(kindIPAddr)
	o.text, o.opened, o.extra = prefix.Addr().AsSlice(), true, prefix
	return Value{obj: o}
}

func (v Value) prefix() netip.Prefix { return v.obj.extra.(netip.Prefix) }

func ownAddresses(c *call) Value {
	addresses, err := net.InterfaceAddrs()
	c.check(systemCallError, err)
	var list []Value
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			list = c.push(list, c.newIPAddr(prefix.Addr(), prefix.Addr().BitLen()))
		}
	}
	return c.array(list)
}

func (c *call) isIPv4(test func(netip.Addr) bool) Value {
	return boolean(c.self.prefix().Addr().Is4() && test(c.self.prefix().Addr()))
}

// An IPAddr also stands in for the Addrinfo of Socket.ip_address_list.
var ipAddrMethods = []method{
	{"ipv4_private?", args0, func(c *call) Value { return c.isIPv4(netip.Addr.IsPrivate) }},
	{"ipv4_loopback?", args0, func(c *call) Value { return c.isIPv4(netip.Addr.IsLoopback) }},
	{"ipv4_multicast?", args0, func(c *call) Value { return c.isIPv4(netip.Addr.IsMulticast) }},
	{"to_s ip_address", args0, func(c *call) Value { return c.keep(c.self.prefix().Addr().AppendTo(c.arena.Scratch())) }},
	{"to_i", args0, func(c *call) Value { return c.send(c.hex(c.self.bytes()), "hex") }},
	{"prefix", args0, func(c *call) Value { return integer(c.self.prefix().Bits()) }},
	{"mask", args1, func(c *call) Value { return c.newIPAddr(c.self.prefix().Addr(), c.int(0)) }},
	{"ipv4?", args0, func(c *call) Value { return boolean(c.self.prefix().Addr().Is4()) }},
	{"ipv6?", args0, func(c *call) Value { return boolean(c.self.prefix().Addr().Is6()) }},
	{"private?", args0, func(c *call) Value { return boolean(c.self.prefix().Addr().IsPrivate()) }},
	{"loopback?", args0, func(c *call) Value { return boolean(c.self.prefix().Addr().IsLoopback()) }},
	{"link_local?", args0, func(c *call) Value { return boolean(c.self.prefix().Addr().IsLinkLocalUnicast()) }},
	{"include?", args1, func(c *call) Value {
		inner := c.toIPAddr(c.args[0]).prefix()
		return boolean(c.self.prefix().Contains(inner.Addr()) && inner.Bits() >= c.self.prefix().Bits())
	}},
}
