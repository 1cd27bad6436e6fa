package ruby

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/charset"
)

// Every string is read as UTF-8. One that was given another encoding keeps its name only for encode to convert from.
var encodingMethods = []method{
	{"force_encoding", args1 | quick, func(c *call) Value { return c.labelled(c.self, c.text(0)) }},
	{"b", args0 | quick, func(c *call) Value { return c.labelled(c.dup(c.self), text("BINARY").bytes()) }},
	{"encode", args0 | args1 | args2 | args3, encode},
	{"encode!", args0 | args1 | args2 | args3 | mutates, func(c *call) Value {
		converted := encode(c)
		c.become(converted).obj.extra = converted.obj.extra
		return c.self
	}},
	{"ascii_only?", args0, func(c *call) Value { return boolean(isASCII(c.self.bytes())) }},
	{"valid_encoding?", args0, func(c *call) Value {
		return boolean(!charsetOf(c.self).IsUTF8() || utf8.Valid(c.self.bytes()))
	}},
	{"scrub", args0 | args1, scrub},
	{"scrub!", args0 | args1 | mutates, func(c *call) Value { return c.become(scrub(c)) }},
	{"unpack", args1, unpack},
	{"unpack1", args1, func(c *call) Value { return c.element(unpack(c), 0) }},
}

func (m *machine) charset(name []byte) *charset.Charset {
	return cached(m, formCharset, name, func(name string) *charset.Charset {
		found := new(charset.Charset)
		m.check(argumentError, found.UnmarshalText([]byte(name)))
		return found
	})
}

func charsetOf(s Value) charset.Charset {
	if s.obj != nil && s.obj.extra != nil {
		return *s.obj.extra.(*charset.Charset)
	}
	return charset.Charset{}
}

func (m *machine) labelled(s Value, name []byte) Value {
	if s.obj == nil {
		s.obj = m.newObject(kindString)
	}
	s.obj.extra = m.charset(name)
	return s
}

func encode(c *call) Value {
	options := c.options("invalid", "undef", "replace")
	target := c.textOr(0, "UTF-8")
	conversion := charset.Conversion{
		From: charsetOf(c.self), To: *c.charset(target),
		ReplaceInvalid:   c.option(options, "invalid", null).is("replace"),
		ReplaceUndefined: c.option(options, "undef", null).is("replace"),
	}
	if len(c.args) > 1 {
		conversion.From = *c.charset(c.text(1))
	}
	s := c.self.bytes()
	if conversion.From.Is(conversion.To) && !conversion.ReplaceInvalid {
		return c.labelled(c.str(s), target)
	}
	if replacement := c.option(options, "replace", null); !replacement.isNil() {
		conversion.Replacement = append([]byte{}, c.must(kindString, replacement).bytes()...) // never nil
	}
	c.fits(len(s) * max(utf8.UTFMax, len(conversion.Replacement)))
	c.step(len(s) / 2)
	converted, err := conversion.Append(c.arena.Scratch(), s)
	if errors.Is(err, charset.ErrInvalid) {
		c.check(invalidBytesError, err)
	}
	c.check(conversionError, err)
	return c.labelled(c.keep(converted), target)
}

func scrub(c *call) Value {
	s, replacement := c.self.bytes(), c.textOr(0, "\uFFFD")
	if utf8.Valid(s) {
		return c.dup(c.self)
	}
	buf := c.arena.Scratch()
	for len(s) > 0 {
		before, invalid, after := charset.CutInvalid(s)
		buf, s = append(buf, before...), after
		switch {
		case invalid == nil:
		case c.block != nil:
			buf = c.appendBytes(buf, c.must(kindString, c.yield(c.str(invalid))).bytes())
		default:
			buf = c.appendBytes(buf, replacement)
		}
	}
	return c.keep(buf)
}

func (c *call) unknownDirective() Value {
	return c.raise(argumentError, "only the directives m, m0, H*, C* and U* are supported, not %q", c.text(0))
}

func unpack(c *call) Value {
	s := c.self.bytes()
	switch string(c.text(0)) {
	case "m", "m*":
		return c.arrayOf(c.looseBase64(s))
	case "m0":
		return c.arrayOf(c.strictBase64(s))
	case "H*":
		return c.arrayOf(c.hex(s))
	case "C*":
		return c.send(c.self, "bytes")
	case "U*":
		return c.send(c.self, "codepoints")
	}
	return c.unknownDirective()
}

func pack(c *call) Value {
	first := func() []byte { return c.must(kindString, c.element(c.self, 0)).bytes() }
	buf := c.arena.Scratch()
	switch string(c.text(0)) {
	case "m", "m*":
		buf = appendBase64Lines(buf, first())
	case "m0":
		buf = base64.StdEncoding.AppendEncode(buf, first())
	case "H*":
		var err error
		buf, err = hex.AppendDecode(buf, bytes.Join([][]byte{first(), []byte("0")[:len(first())%2]}, nil))
		c.check(argumentError, err)
	case "C*", "c*":
		for _, v := range c.members() {
			buf = append(buf, byte(c.toIndex(v)))
		}
	case "U*":
		for _, v := range c.members() {
			buf = utf8.AppendRune(buf, rune(c.toIndex(v)))
		}
	default:
		c.unknownDirective()
	}
	return c.keep(buf)
}
