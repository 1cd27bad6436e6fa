package ruby

import (
	"bytes"
	"slices"

	"github.com/runnel-log/runnel/event"
)

// toText returns v as to_s shows it.
func (m *machine) toText(v Value) []byte {
	if k := v.kind(); k == kindString || k == kindSymbol {
		return v.bytes()
	}
	buf := m.appendText(m.arena.Scratch(), v)
	m.use(len(buf))
	return m.arena.Keep(buf)
}

func (m *machine) appendText(dst []byte, v Value) []byte {
	switch k := v.kind(); {
	case k == kindString || k == kindSymbol:
		return m.appendBytes(dst, v.bytes())
	case k == kindArray || k == kindHash:
		return m.appendInspect(dst, v, 0)
	case k > kindSymbol:
		return m.appendBytes(dst, m.send(v, "to_s").bytes())
	}
	return v.plain.AppendText(dst, m.arena)
}

// appendBytes is append within the run's memory.
func (m *machine) appendBytes(dst, b []byte) []byte {
	m.fits(len(dst) + len(b))
	return append(dst, b...)
}

func (m *machine) appendInspect(dst []byte, v Value, depth int) []byte {
	m.fits(len(dst) + len(v.bytes()))
	switch k := v.kind(); {
	case k == kindString:
		m.step(len(v.bytes()) / 2)
		return event.Bytes(v.bytes()).AppendInspect(dst, m.arena)
	case k == kindSymbol && (isIdentifier(v.bytes()) || isOperatorName(v.bytes())):
		return append(append(dst, ':'), v.bytes()...)
	case k == kindSymbol:
		return v.plain.AppendInspect(append(dst, ':'), m.arena)
	case k == kindArray || k == kindHash:
		return m.appendMembers(dst, v, depth)
	case k > kindSymbol:
		return append(dst, m.send(v, "inspect").bytes()...)
	}
	return v.plain.AppendInspect(dst, m.arena)
}

func (m *machine) appendMembers(dst []byte, v Value, depth int) []byte {
	m.descend(depth)
	items := m.items(v)
	m.step(len(items))
	if v.kind() == kindArray {
		dst = append(dst, '[')
		for i, item := range items {
			dst = m.appendInspect(separate(dst, i, ", "), item, depth+1)
		}
		return append(dst, ']')
	}
	dst = append(dst, '{')
	for i := 0; i < len(items); i += 2 {
		dst = separate(dst, i, ", ")
		switch key := items[i]; {
		case key.kind() != kindSymbol:
			dst = append(m.appendInspect(dst, key, depth+1), " => "...)
		case isIdentifier(key.bytes()):
			dst = append(append(dst, key.bytes()...), ": "...)
		default:
			dst = append(key.plain.AppendInspect(dst, m.arena), ": "...)
		}
		dst = m.appendInspect(dst, items[i+1], depth+1)
	}
	return append(dst, '}')
}

// separate appends the separator before every item but the first.
func separate(dst []byte, position int, separator string) []byte {
	if position == 0 {
		return dst
	}
	return append(dst, separator...)
}

func isIdentifier(name []byte) bool {
	if n := len(name); n > 1 && (name[n-1] == '?' || name[n-1] == '!') {
		name = name[:n-1]
	}
	return len(name) > 0 && isNameStart(name[0]) && !slices.ContainsFunc(name, func(c byte) bool { return !isNameByte(c) })
}

func isOperatorName(name []byte) bool {
	for _, mark := range []string{"@", "$"} {
		if rest, ok := bytes.CutPrefix(name, []byte(mark)); ok {
			return isIdentifier(rest)
		}
	}
	rest, setter := bytes.CutSuffix(name, []byte("="))
	return setter && isIdentifier(rest) && isNameByte(rest[len(rest)-1]) || binding(string(name)) > bindsAnd ||
		slices.Contains([]string{"[]", "[]=", "!", "~", "-@", "+@"}, string(name))
}
