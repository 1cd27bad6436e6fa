package ruby

import (
	"bytes"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/regex"
)

var cgiFunctions = []method{
	{"escape", args1, func(c *call) Value { return c.percentEncoded(c.text(0), "-._~", true) }},
	{"unescape", args1 | args2, func(c *call) Value { return c.percentDecoded(c.text(0), true, false) }},
	{"escapeURIComponent escape_uri_component", args1, func(c *call) Value { return c.percentEncoded(c.text(0), "-._~", false) }},
	{"unescapeURIComponent unescape_uri_component", args1, func(c *call) Value { return c.percentDecoded(c.text(0), false, false) }},
	{"escapeHTML escape_html", args1, func(c *call) Value { return c.htmlEscaped(c.text(0)) }},
	{"unescapeHTML unescape_html", args1, unescapeHTML},
	{"parse", args1, func(c *call) Value {
		hash := c.newHash(0)
		hash.obj.extra = &fallback{value: c.array(nil)}
		for pair := range bytes.FieldsFuncSeq(c.text(0), func(r rune) bool { return r == '&' }) {
			name, value, given := bytes.Cut(pair, []byte("="))
			key := c.percentDecoded(name, true, false)
			values, found := c.lookUp(hash, key)
			if !found {
				values = c.array(nil)
				c.store(hash.obj, key, values)
			}
			if given {
				values.obj.items = c.push(values.obj.items, c.percentDecoded(value, true, false))
			}
		}
		return hash
	}},
}

var erbFunctions = []method{
	{"url_encode u", args1, func(c *call) Value { return c.percentEncoded(c.toText(c.args[0]), "-._~", false) }},
	{"html_escape h", args1, func(c *call) Value { return c.htmlEscaped(c.toText(c.args[0])) }},
}

var uriFunctions = []method{
	{"parse", args1, parseURI},
	{"encode_www_form_component", args1, func(c *call) Value { return c.formEncoded(c.args[0]) }},
	{"decode_www_form_component", args1, func(c *call) Value { return c.percentDecoded(c.text(0), true, true) }},
	{"encode_uri_component", args1, func(c *call) Value { return c.percentEncoded(c.toText(c.args[0]), "*-._", false) }},
	{"decode_uri_component", args1, func(c *call) Value { return c.percentDecoded(c.text(0), false, true) }},
	{"encode_www_form", args1, func(c *call) Value {
		var fields []Value
		for _, pair := range c.toList(c.args[0]) {
			key, value := c.asPair(pair)
			key = c.formEncoded(key)
			if value.isNil() {
				fields = c.push(fields, key)
			} else if value.kind() != kindArray {
				value = c.arrayOf(value)
			}
			for _, v := range c.toList(value) {
				fields = c.push(fields, c.joined(key.bytes(), []byte("="), c.formEncoded(v).bytes()))
			}
		}
		return c.send(c.array(fields), "join", text("&"))
	}},
	{"decode_www_form", args1, func(c *call) Value {
		if !isASCII(c.text(0)) {
			c.raise(argumentError, "the input of URI.decode_www_form must be ASCII only string")
		}
		var pairs []Value
		for rest := c.text(0); len(rest) > 0; {
			var pair []byte
			pair, rest, _ = bytes.Cut(rest, []byte("&"))
			name, value, _ := bytes.Cut(pair, []byte("="))
			pairs = c.push(pairs, c.arrayOf(
				c.send(c.percentDecoded(name, true, false), "scrub"), c.send(c.percentDecoded(value, true, false), "scrub")))
		}
		return c.array(pairs)
	}},
}

// uriParserFunctions are also URI's own, as they were in the Ruby 2 of td-agent.
var uriParserFunctions = []method{
	{"escape encode", args1, func(c *call) Value { return c.percentEncoded(c.text(0), "-_.!~*'();/?:@&=+$,[]", false) }},
	{"unescape decode", args1, func(c *call) Value { return c.percentDecoded(c.text(0), false, false) }},
}

func (m *machine) formEncoded(v Value) Value { return m.percentEncoded(m.toText(v), "*-._", true) }

func (m *machine) percentEncoded(s []byte, kept string, plusForBlank bool) Value {
	const digits = "0123456789ABCDEF"
	m.fits(3 * len(s))
	buf := m.arena.Scratch()
	for _, b := range s {
		switch {
		case isLetter(b) || isDigit(b) || strings.IndexByte(kept, b) >= 0:
			buf = append(buf, b)
		case b == ' ' && plusForBlank:
			buf = append(buf, '+')
		default:
			buf = append(buf, '%', digits[b>>4], digits[b&0xf])
		}
	}
	return m.keep(buf)
}

func (m *machine) percentDecoded(s []byte, plusForBlank, strict bool) Value {
	decoded := m.alloc(len(s))[:0]
	for i := 0; i < len(s); i++ {
		b := s[i]
		switch {
		case b == '+' && plusForBlank:
			b = ' '
		case b == '%' && i+2 < len(s) && digitValue(s[i+1]) < 16 && digitValue(s[i+2]) < 16:
			b = byte(digitValue(s[i+1])<<4 | digitValue(s[i+2]))
			i += 2
		case b == '%' && strict:
			m.raise(argumentError, "invalid %%-encoding (%s)", s)
		}
		decoded = append(decoded, b)
	}
	return m.str(decoded)
}

const htmlSpecials = `&<>"'`

var htmlEntities = [...]string{"amp", "lt", "gt", "quot", "#39"}

func (m *machine) htmlEscaped(s []byte) Value {
	m.fits(len("&quot;") * len(s))
	buf := m.arena.Scratch()
	for _, b := range s {
		if i := strings.IndexByte(htmlSpecials, b); i >= 0 {
			buf = append(append(append(buf, '&'), htmlEntities[i]...), ';')
		} else {
			buf = append(buf, b)
		}
	}
	return m.keep(buf)
}

func unescapeHTML(c *call) Value {
	const longestEntity = 12
	buf := c.arena.Scratch()
	for s := c.text(0); len(s) > 0; s = s[1:] {
		if s[0] == '&' {
			name, _, closed := bytes.Cut(s[1:min(len(s), longestEntity)], []byte(";"))
			if r := entity(string(name)); closed && utf8.ValidRune(r) {
				buf, s = utf8.AppendRune(buf, r), s[len(name)+1:]
				continue
			}
		}
		buf = append(buf, s[0])
	}
	return c.keep(buf)
}

// entity returns the character that a name stands for, or -1.
func entity(name string) rune {
	for i, known := range htmlEntities {
		if name == known || name == "apos" && known == "#39" {
			return rune(htmlSpecials[i])
		}
	}
	number, isNumber := strings.CutPrefix(name, "#")
	base := 10
	if number != "" && number[0]|0x20 == 'x' {
		number, base = number[1:], 16
	}
	if n, err := strconv.ParseUint(number, base, 31); isNumber && err == nil {
		return rune(n)
	}
	return -1
}

// uriPattern is RFC 3986's grammar, but as lax about the query as Ruby is. A parsed URI is a match of it.
var uriPattern = sync.OnceValue(func() Value {
	const plain = `(?:%\h\h|[\w\-.~!$&'()*+,;=`
	return regexpValue(regex.MustCompile(`\A(?:([A-Za-z][A-Za-z0-9+\-.]*+):|(?![^/?#]*:))`+
		`(?://(?:(`+plain+`:])*+)@)?(\[[\h:.]++\]|`+plain+`])*+)(?::(\d*+))?(?=[/?#]|\z)|(?!//))`+
		`(`+plain+`:@/])*+)(?:\?([^#]*+))?(?:#(`+plain+`:@/?])*+))?\z`, 0))
})

// The groups of uriPattern.
const (
	uriScheme = iota + 1
	uriUserInfo
	uriHost
	uriPort
	uriPath
	uriQuery
	uriFragment
)

func parseURI(c *call) Value {
	s := c.args[0].bytes()
	uri := c.newMatch(uriPattern(), s)
	if c.args[0].kind() != kindString || !isASCII(s) || !c.next(uri, uriPattern(), 0) {
		c.raise(invalidURIError, "bad URI (is not URI?): %s", c.appendInspect(nil, c.args[0], 0))
	}
	uri.kind = kindURI
	return Value{obj: uri}
}

func (c *call) part(group int) Value { return c.captured(c.self.obj, group) }

var uriMethods = []method{
	{"to_s", args0, func(c *call) Value { return c.part(0) }},
	{"scheme", args0, func(c *call) Value {
		return when(!c.part(uriScheme).isNil(), c.str(c.lower(c.part(uriScheme).bytes())))
	}},
	{"userinfo", args0, func(c *call) Value { return c.part(uriUserInfo) }},
	{"user", args0, func(c *call) Value {
		user, _, _ := bytes.Cut(c.part(uriUserInfo).bytes(), []byte(":"))
		return when(!c.part(uriUserInfo).isNil(), c.str(user))
	}},
	{"password", args0, func(c *call) Value {
		_, password, given := bytes.Cut(c.part(uriUserInfo).bytes(), []byte(":"))
		return when(given, c.str(password))
	}},
	{"host", args0, func(c *call) Value { return c.part(uriHost) }},
	{"hostname", args0, func(c *call) Value {
		return when(!c.part(uriHost).isNil(), c.str(bytes.Trim(c.part(uriHost).bytes(), "[]")))
	}},
	{"port", args0, func(c *call) Value {
		if port := c.part(uriPort); len(port.bytes()) > 0 {
			return c.send(port, "to_i")
		}
		switch string(c.lower(c.part(uriScheme).bytes())) {
		case "http", "ws":
			return integer(80)
		case "https", "wss":
			return integer(443)
		case "ftp":
			return integer(21)
		}
		return null
	}},
	{"path", args0, func(c *call) Value {
		opaque := !c.part(uriScheme).isNil() && c.part(uriHost).isNil() && !bytes.HasPrefix(c.part(uriPath).bytes(), []byte("/"))
		return when(!opaque, c.part(uriPath))
	}},
	{"query", args0, query},
	{"fragment", args0, func(c *call) Value { return c.part(uriFragment) }},
	{"request_uri", args0, func(c *call) Value {
		path := c.part(uriPath).bytes()
		if len(path) == 0 {
			path = []byte("/")
		}
		if c.part(uriQuery).isNil() {
			return c.str(path)
		}
		return c.joined(path, []byte("?"), query(c).bytes())
	}},
}

func query(c *call) Value {
	raw := c.part(uriQuery)
	return when(!raw.isNil(), c.percentEncoded(raw.bytes(), "!$%&()*+,-./:;=?@[\\]^_{|}~", false))
}
