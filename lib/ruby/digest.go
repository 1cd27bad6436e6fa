package ruby

import (
	"bytes"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"slices"
	"strings"
)

// algorithms are the hashes that have a class in Digest.
var algorithms = []struct {
	name string
	new  func() hash.Hash
}{{"MD5", md5.New}, {"SHA1", sha1.New}, {"SHA256", sha256.New}, {"SHA384", sha512.New384}, {"SHA512", sha512.New}}

var digestFunctions = []method{
	{"digest", args1, func(c *call) Value { return c.keep(c.digest()) }},
	{"hexdigest", args1, func(c *call) Value { return c.hex(c.keep(c.digest()).bytes()) }},
	{"base64digest", args1, func(c *call) Value { return c.base64(base64.StdEncoding, c.keep(c.digest()).bytes()) }},
}

// namedDigestFunctions take the name of a hash first. What new returns serves as that name for an HMAC.
var namedDigestFunctions = []method{
	{"new", args1, func(c *call) Value { return c.str(c.text(0)) }},
	{"digest", args2, func(c *call) Value { return c.keep(c.sum(c.text(0), c.text(1))) }},
	{"hexdigest", args2, func(c *call) Value { return c.hex(c.keep(c.sum(c.text(0), c.text(1))).bytes()) }},
}

var hmacFunctions = []method{
	{"digest", args3, func(c *call) Value { return c.keep(c.hmac()) }},
	{"hexdigest", args3, func(c *call) Value { return c.hex(c.keep(c.hmac()).bytes()) }},
	{"base64digest", args3, func(c *call) Value { return c.base64(base64.StdEncoding, c.keep(c.hmac()).bytes()) }},
}

var zlibFunctions = []method{
	{"crc32", args1, func(c *call) Value { return integer(int64(crc32.ChecksumIEEE(c.text(0)))) }},
}

// algorithm finds a hash by its name, or by that of its class.
func (m *machine) algorithm(name string) func() hash.Hash {
	for _, a := range algorithms {
		if strings.EqualFold(name[strings.LastIndexByte(name, ':')+1:], a.name) {
			return a.new
		}
	}
	m.raise(runtimeError, "unsupported digest algorithm (%s)", name)
	return nil
}

func (c *call) digest() []byte {
	return c.sum(text(c.self.obj.extra.(*class).name).bytes(), c.text(0))
}

func (m *machine) sum(algorithm, data []byte) []byte {
	h := cached(m, formDigest, algorithm, func(name string) hash.Hash { return m.algorithm(name)() })
	h.Reset()
	h.Write(data)
	return h.Sum(m.arena.Scratch())
}

func (c *call) hmac() []byte {
	c.step(50)
	h := hmac.New(c.algorithm(string(c.text(0))), c.text(1))
	h.Write(c.text(2))
	return h.Sum(c.arena.Scratch())
}

func (m *machine) hex(s []byte) Value { return m.str(hex.AppendEncode(m.alloc(2 * len(s))[:0], s)) }

var base64Functions = []method{
	{"encode64", args1, func(c *call) Value { return c.keep(appendBase64Lines(c.arena.Scratch(), c.text(0))) }},
	{"strict_encode64", args1, func(c *call) Value { return c.base64(base64.StdEncoding, c.text(0)) }},
	{"urlsafe_encode64", args1 | args2, func(c *call) Value {
		if c.option(c.options("padding"), "padding", boolean(true)).truthy() {
			return c.base64(base64.URLEncoding, c.text(0))
		}
		return c.base64(base64.RawURLEncoding, c.text(0))
	}},
	{"decode64", args1, func(c *call) Value { return c.looseBase64(c.text(0)) }},
	{"strict_decode64", args1, func(c *call) Value { return c.strictBase64(c.text(0)) }},
	{"urlsafe_decode64", args1, func(c *call) Value {
		s := c.send(c.str(c.text(0)), "tr", text("-_"), text("+/")).bytes()
		if !bytes.HasSuffix(s, []byte("=")) {
			s = c.joined(s, []byte("===")[:-len(s)&3]).bytes()
		}
		return c.strictBase64(s)
	}},
}

func (m *machine) base64(encoding *base64.Encoding, s []byte) Value {
	return m.str(encoding.AppendEncode(m.alloc(encoding.EncodedLen(len(s)))[:0], s))
}

func appendBase64Lines(dst, s []byte) []byte {
	const bytesPerLine = 45
	for line := range slices.Chunk(s, bytesPerLine) {
		dst = append(base64.StdEncoding.AppendEncode(dst, line), '\n')
	}
	return dst
}

func (m *machine) strictBase64(s []byte) Value {
	decoded, err := base64.StdEncoding.AppendDecode(m.alloc(len(s))[:0], s)
	if err != nil || !bytes.Equal(m.base64(base64.StdEncoding, decoded).bytes(), s) {
		m.raise(argumentError, "invalid base64")
	}
	return m.str(decoded)
}

// looseBase64 skips what is not of the alphabet, and stops at padding.
func (m *machine) looseBase64(s []byte) Value {
	clean := m.alloc(len(s))[:0]
	for _, b := range s {
		if b == '=' && len(clean)%4 >= 2 {
			break
		}
		if isLetter(b) || isDigit(b) || b == '+' || b == '/' {
			clean = append(clean, b)
		}
	}
	if len(clean)%4 == 1 {
		clean = clean[:len(clean)-1]
	}
	decoded, _ := base64.RawStdEncoding.AppendDecode(m.alloc(len(clean))[:0], clean) // nothing invalid is left
	return m.str(decoded)
}

var secureRandomFunctions = []method{
	{"hex", args0 | args1, func(c *call) Value { return c.hex(c.randomBytes()) }},
	{"base64", args0 | args1, func(c *call) Value { return c.base64(base64.StdEncoding, c.randomBytes()) }},
	{"urlsafe_base64", args0 | args1, func(c *call) Value { return c.base64(base64.RawURLEncoding, c.randomBytes()) }},
	{"random_bytes bytes", args0 | args1, func(c *call) Value { return c.str(c.randomBytes()) }},
	{"random_number rand", args0 | args1, func(c *call) Value { return c.random(secureSource{}) }},
	{"alphanumeric", args0 | args1, func(c *call) Value {
		s := c.randomBytes()
		for i := range s {
			for !isLetter(s[i]) && !isDigit(s[i]) {
				rand.Read(s[i : i+1])
			}
		}
		c.step(len(s) * 4)
		return c.str(s)
	}},
	{"uuid uuid_v4", args0, func(c *call) Value {
		id := c.randomBytes()
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
		s, dash := c.hex(id).bytes(), []byte("-")
		return c.joined(s[:8], dash, s[8:12], dash, s[12:16], dash, s[16:20], dash, s[20:])
	}},
}

func (c *call) randomBytes() []byte {
	n := 16
	if len(c.args) > 0 {
		n = c.count()
	}
	b := c.alloc(n)
	rand.Read(b)
	return b
}

type secureSource struct{}

func (secureSource) Uint64() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.LittleEndian.Uint64(b[:])
}
