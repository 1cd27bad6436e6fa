package ruby

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

var letterMethods = []method{
	{"upcase", args0 | hasBang, upcase},
	{"downcase", args0 | hasBang, downcase},
	{"capitalize", args0 | hasBang, func(c *call) Value {
		s := c.self.bytes()
		first := s[:charSize(s)]
		if isASCII(first) {
			first = c.upper(first)
		} else {
			first = cases.Title(language.Und).Bytes(first)
		}
		return c.joined(first, c.lower(s[charSize(s):]))
	}},
	{"swapcase", args0 | hasBang, func(c *call) Value {
		buf := c.arena.Scratch()
		for _, char := range c.pieces(charSize) {
			if r, _ := utf8.DecodeRune(char.bytes()); unicode.IsLower(r) {
				buf = append(buf, c.upper(char.bytes())...)
			} else {
				buf = append(buf, c.lower(char.bytes())...)
			}
		}
		return c.keep(buf)
	}},
	{"casecmp", args1, func(c *call) Value {
		if c.args[0].kind() != kindString {
			return null
		}
		return integer(bytes.Compare(c.flipCase(c.self.bytes(), 'A'), c.flipCase(c.text(0), 'A')))
	}},
	{"casecmp?", args1, func(c *call) Value {
		return when(c.args[0].kind() == kindString, boolean(bytes.EqualFold(c.self.bytes(), c.args[0].bytes())))
	}},

	{"tr", args2 | hasBang, func(c *call) Value { return c.translate(false) }},
	{"tr_s", args2 | hasBang, func(c *call) Value { return c.translate(true) }},
	{"delete", someArgs | hasBang, func(c *call) Value { return c.without(func(_, _ rune) bool { return true }) }},
	{"squeeze", anyArgs | hasBang, func(c *call) Value { return c.without(func(r, previous rune) bool { return r == previous }) }},
	{"count", someArgs, func(c *call) Value {
		n := 0
		c.without(func(_, _ rune) bool {
			n++
			return true
		})
		return integer(n)
	}},
}

func upcase(c *call) Value   { return c.str(c.upper(c.self.bytes())) }
func downcase(c *call) Value { return c.str(c.lower(c.self.bytes())) }

func (m *machine) upper(s []byte) []byte {
	if isASCII(s) {
		return m.flipCase(s, 'a')
	}
	return m.recase(s, cases.Upper(language.Und))
}

func (m *machine) lower(s []byte) []byte {
	if isASCII(s) {
		return m.flipCase(s, 'A')
	}
	return m.recase(s, cases.Lower(language.Und, cases.HandleFinalSigma(false)))
}

func (m *machine) recase(s []byte, to cases.Caser) []byte {
	const mostGrowth = 3
	m.step(len(s))
	changed := m.alloc(len(s) * mostGrowth)
	n, _, err := to.Transform(changed, s, true)
	m.check(argumentError, err)
	return changed[:n]
}

// flipCase changes the case of the ASCII letters from first, which is 'a' or 'A', on.
func (m *machine) flipCase(s []byte, first byte) []byte {
	changed := m.alloc(len(s))
	for i, b := range s {
		if b-first < 26 {
			b ^= 'a' ^ 'A'
		}
		changed[i] = b
	}
	return changed
}

// A charSet is an argument of tr, such as "a-z_" or "^0-9".
type charSet struct {
	spans   [][2]rune
	negated bool
}

func (m *machine) charSet(spec []byte) *charSet {
	return cached(m, formCharacters, spec, func(spec string) *charSet {
		rest := []rune(spec)
		set := &charSet{negated: len(rest) > 1 && rest[0] == '^'}
		if set.negated {
			rest = rest[1:]
		}
		for len(rest) > 0 {
			if len(rest) > 1 && rest[0] == '\\' {
				rest = rest[1:]
			}
			span, size := [2]rune{rest[0], rest[0]}, 1
			if len(rest) > 2 && rest[1] == '-' {
				span[1], size = rest[2], 3
			}
			if span[0] > span[1] {
				m.raise(argumentError, "invalid range \"%c-%c\" in string transliteration", span[0], span[1])
			}
			set.spans = append(set.spans, span)
			rest = rest[size:]
		}
		return set
	})
}

// place returns the position of r among the characters that the set lists, or -1. The last mention counts.
func (s *charSet) place(r rune) int {
	place, before := -1, 0
	for _, span := range s.spans {
		if span[0] <= r && r <= span[1] {
			place = before + int(r-span[0])
		}
		before += int(span[1]-span[0]) + 1
	}
	return place
}

func (s *charSet) has(r rune) bool { return s.place(r) >= 0 != s.negated }

// at is the reverse of place. Beyond the end, and for -1, it gives the last character.
func (s *charSet) at(place int) rune {
	if s.negated {
		place--
		if place == -1 {
			return '^'
		}
	}
	for _, span := range s.spans {
		if 0 <= place && place <= int(span[1]-span[0]) {
			return span[0] + rune(place)
		}
		place -= int(span[1]-span[0]) + 1
	}
	return s.spans[len(s.spans)-1][1]
}

func (c *call) translate(squeeze bool) Value {
	from, to := c.charSet(c.text(0)), c.charSet(c.text(1))
	c.step(len(c.self.bytes()) * (len(from.spans) + len(to.spans)) / bytesPerStep)
	buf, previous := c.arena.Scratch(), rune(-1)
	for s := c.self.bytes(); len(s) > 0; {
		r, size := utf8.DecodeRune(s)
		if !from.has(r) {
			buf = append(buf, s[:size]...)
			previous = -1
		} else if len(to.spans) > 0 {
			r = to.at(from.place(r))
			if !squeeze || r != previous {
				buf, previous = utf8.AppendRune(buf, r), r
			}
		}
		s = s[size:]
	}
	return c.keep(buf)
}

// without leaves out the characters that are in every argument's set, if drop agrees.
func (c *call) without(drop func(r, previous rune) bool) Value {
	sets := make([]*charSet, 0, 4)
	for i := range c.args {
		sets = append(sets, c.charSet(c.text(i)))
		c.step(len(c.self.bytes()) * len(sets[i].spans) / bytesPerStep)
	}
	buf, previous := c.arena.Scratch(), rune(-1)
	for s := c.self.bytes(); len(s) > 0; {
		r, size := utf8.DecodeRune(s)
		if slices.ContainsFunc(sets, func(set *charSet) bool { return !set.has(r) }) || !drop(r, previous) {
			buf = append(buf, s[:size]...)
		}
		s, previous = s[size:], r
	}
	return c.keep(buf)
}
