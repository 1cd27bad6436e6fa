package ruby

import (
	"net/netip"
	"strconv"
	"strings"
)

var ipAddrFunctions = []method{
	{"new", args1, func(c call) Value { return c.toIPAddr(c.must(kindString, c.args[0])) }},
}

func (m *machine) toIPAddr(v Value) Value {
	if v.kind() == kindIPAddr {
		return v
	}
	address, length, masked := strings.Cut(string(m.must(kindString, v).bytes()), "/")
	addr, err := netip.ParseAddr(strings.Trim(address, "[]"))
	bits := addr.BitLen()
	if err == nil && masked {
		bits, err = strconv.Atoi(length)
	}
	if err != nil {
		m.raise(invalidAddrError, "invalid address: %s", v.bytes())
	}
	return m.newIPAddr(addr, bits)
}

func (m *machine) newIPAddr(addr netip.Addr, bits int) Value {
	prefix, err := addr.Prefix(bits)
	m.check(invalidAddrError, err)
	o := m.newObject(kindIPAddr)
	o.text, o.opened, o.extra = prefix.Addr().AsSlice(), true, prefix
	return Value{obj: o}
}

func (v Value) prefix() netip.Prefix { return v.obj.extra.(netip.Prefix) }

var ipAddrMethods = []method{
	{"to_s", args0, func(c call) Value { return c.keep(c.self.prefix().Addr().AppendTo(c.arena.Scratch())) }},
	{"to_i", args0, func(c call) Value { return c.send(c.hex(c.self.bytes()), "hex") }},
	{"prefix", args0, func(c call) Value { return integer(c.self.prefix().Bits()) }},
	{"mask", args1, func(c call) Value { return c.newIPAddr(c.self.prefix().Addr(), c.int(0)) }},
	{"ipv4?", args0, func(c call) Value { return boolean(c.self.prefix().Addr().Is4()) }},
	{"ipv6?", args0, func(c call) Value { return boolean(c.self.prefix().Addr().Is6()) }},
	{"private?", args0, func(c call) Value { return boolean(c.self.prefix().Addr().IsPrivate()) }},
	{"loopback?", args0, func(c call) Value { return boolean(c.self.prefix().Addr().IsLoopback()) }},
	{"link_local?", args0, func(c call) Value { return boolean(c.self.prefix().Addr().IsLinkLocalUnicast()) }},
	{"include?", args1, func(c call) Value {
		inner := c.toIPAddr(c.args[0]).prefix()
		return boolean(c.self.prefix().Contains(inner.Addr()) && inner.Bits() >= c.self.prefix().Bits())
	}},
}
