package ruby

import (
	"bytes"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/regex"
)

// regexpFlagLetters are in the order of the flags' bits.
const regexpFlagLetters = "ixm"

func newRegexp(source string, flags int) (Value, error) {
	re, err := regex.Compile(source, regex.Flags(flags))
	return regexpValue(re), err
}

func regexpValue(re *regex.Regexp) Value {
	return Value{obj: &object{kind: kindRegexp, frozen: true, extra: re}}
}

func (v Value) regexp() *regex.Regexp { return v.obj.extra.(*regex.Regexp) }

func (m *machine) regexpOf(source []byte, flags int) Value {
	return cached(m, flags, source, func(source string) Value {
		re, err := newRegexp(source, flags)
		m.check(regexpError, err)
		return re
	})
}

// toRegexp compiles a string, as match does with its argument.
func (m *machine) toRegexp(v Value) Value {
	if v.kind() == kindString {
		return m.regexpOf(v.bytes(), 0)
	}
	return m.must(kindRegexp, v)
}

var regexpMethods = []method{
	{"=~", args1, func(c *call) Value { return c.matchPosition(c.self, c.args[0]) }},
	{"match", args1 | args2, func(c *call) Value { return c.matchData(c.self, c.args[0]) }},
	{"match?", args1 | args2, func(c *call) Value { return c.matches(c.self, c.args[0]) }},
	{"source", args0, func(c *call) Value { return c.strOf(c.self.regexp().String()) }},
	{"names", args0, func(c *call) Value { return c.groupNames(c.self.regexp()) }},
	{"to_s", args0, func(c *call) Value {
		on, off := flagLetters(c.self.regexp().Flags()), flagLetters(^c.self.regexp().Flags())
		return c.strOf("(?" + strings.TrimSuffix(on+"-"+off, "-") + ":" + slashed(c.self) + ")")
	}},
	{"inspect", args0, func(c *call) Value {
		return c.strOf("/" + slashed(c.self) + "/" + flagLetters(c.self.regexp().Flags()))
	}},
}

func flagLetters(flags regex.Flags) (letters string) {
	for _, letter := range "mix" {
		if flags&(1<<strings.IndexRune(regexpFlagLetters, letter)) != 0 {
			letters += string(letter)
		}
	}
	return letters
}

func slashed(re Value) string {
	return strings.NewReplacer(`\\`, `\\`, `\/`, `\/`, `/`, `\/`).Replace(re.regexp().String())
}

var regexpFunctions = []method{
	{"new compile", args1 | args2, func(c *call) Value {
		flags := 0
		switch given := c.arg(1); {
		case c.args[0].kind() == kindRegexp:
			return c.args[0]
		case given.isInt():
			flags = c.int(1) & (1<<len(regexpFlagLetters) - 1)
		case given.kind() == kindString:
			for i := range len(regexpFlagLetters) {
				flags |= min(bytes.Count(given.bytes(), []byte{regexpFlagLetters[i]}), 1) << i
			}
		case given.truthy():
			flags = int(regex.IgnoreCase)
		}
		return c.regexpOf(c.text(0), flags)
	}},
	{"escape quote", args1, func(c *call) Value { return c.keep(appendQuoted(c.arena.Scratch(), c.subject(c.args[0]))) }},
	{"union", anyArgs, func(c *call) Value {
		choices := c.args
		if len(choices) == 1 {
			choices = c.toList(choices[0])
		}
		switch {
		case len(choices) == 0:
			return c.regexpOf([]byte("(?!)"), 0)
		case len(choices) == 1 && choices[0].kind() == kindRegexp:
			return choices[0]
		}
		source := c.arena.Scratch()
		for i, choice := range choices {
			source = separate(source, i, "|")
			if choice.kind() == kindRegexp {
				source = c.appendText(source, choice)
			} else {
				source = appendQuoted(source, c.subject(choice))
			}
			c.fits(len(source))
		}
		return c.regexpOf(c.keep(source).bytes(), 0)
	}},
	{"last_match", args0 | args1, func(c *call) Value {
		if len(c.args) == 0 || c.match.isNil() {
			return c.match
		}
		return c.send(c.match, "[]", c.args[0])
	}},
}

func appendQuoted(dst, s []byte) []byte {
	for _, b := range s {
		if i := strings.IndexByte("\t\n\v\f\r", b); i >= 0 {
			dst = append(dst, '\\', "tnvfr"[i])
		} else if strings.IndexByte(`[]{}()|-*.\?+^$# `, b) >= 0 {
			dst = append(dst, '\\', b)
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

// subject returns the text of a string or a symbol.
func (m *machine) subject(v Value) []byte {
	if v.kind() == kindSymbol {
		return v.bytes()
	}
	return m.must(kindString, v).bytes()
}

// newMatch returns a MatchData for next to fill in. The pattern is a regexp or a string.
func (m *machine) newMatch(pattern Value, s []byte) *object {
	o, offsets := m.newObject(kindMatch), 2
	if pattern.kind() == kindRegexp {
		o.extra, offsets = pattern.regexp(), 2*pattern.regexp().NumGroups()+2
	} else if pattern.kind() != kindString {
		m.raise(typeError, "wrong argument type %s (expected Regexp)", describe(pattern))
	}
	m.use(offsets * 8)
	o.text, o.groups = s, m.ints.take(offsets)
	return o
}

// next looks for the first match at or after an offset.
func (m *machine) next(match *object, pattern Value, from int) (found bool) {
	s := match.text
	switch {
	case from > len(s):
		return false
	case pattern.kind() == kindString:
		i := bytes.Index(s[from:], pattern.bytes())
		match.groups[0], match.groups[1], found = from+i, from+i+len(pattern.bytes()), i >= 0
	default:
		var err error
		if found, err = pattern.regexp().Find(s, from, match.groups); err != nil {
			m.raise(limitError, "%v", err)
		}
	}
	if found {
		s = s[:match.groups[1]]
	}
	m.step(1 + max(len(s)-from, 0)/regexpBytesPerStep)
	return found
}

const regexpBytesPerStep = 8

// search is next for a single match, which becomes $~.
func (m *machine) search(pattern Value, s []byte, from int) bool {
	match := m.newMatch(pattern, s)
	found := m.next(match, pattern, from)
	m.match = when(found, Value{obj: match})
	return found
}

// startAt turns the optional position argument, in characters, into an offset. It is beyond s if out of range.
func (c *call) startAt(s []byte) int {
	if len(c.args) < 2 {
		return 0
	}
	n, size := c.int(1), countChars(s)
	if n < -size || n > size {
		return len(s) + 1
	}
	if n < 0 {
		n += size
	}
	return skipChars(s, n)
}

func (c *call) matchPosition(re, subject Value) Value {
	c.match = null
	if subject.isNil() || !c.search(re, c.subject(subject), 0) {
		return null
	}
	return integer(countChars(subject.bytes()[:c.match.obj.groups[0]]))
}

func (c *call) matchData(re, subject Value) Value {
	c.match = null
	if subject.isNil() || !c.search(re, c.subject(subject), c.startAt(subject.bytes())) {
		return null
	}
	return c.through(c.match)
}

func (c *call) matches(re, subject Value) Value {
	if subject.isNil() {
		return boolean(false)
	}
	s := c.subject(subject)
	return boolean(c.next(c.newMatch(re, s), re, c.startAt(s)))
}

// group returns where a group of a match lies, if it took part.
func (o *object) group(n int) (start, end int, ok bool) {
	if n < 0 || n >= len(o.groups)/2 {
		return 0, 0, false
	}
	return o.groups[2*n], o.groups[2*n+1], o.groups[2*n] >= 0
}

func (o *object) groupNames() []string {
	if re, ok := o.extra.(*regex.Regexp); ok {
		return re.Names()
	}
	return nil
}

// groupNumber resolves a group's name or position. Of groups with one name, the last that took part counts.
func (m *machine) groupNumber(match *object, which Value) int {
	if k := which.kind(); k != kindString && k != kindSymbol {
		n := m.toIndex(which)
		if n < 0 {
			n += len(match.groups) / 2
		}
		return n
	}
	number := 0
	for i, name := range match.groupNames() {
		if name != "" && which.is(name) && (number == 0 || match.groups[2*i] >= 0) {
			number = i
		}
	}
	if number == 0 {
		m.raise(indexError, "undefined group name reference: %s", which.bytes())
	}
	return number
}

func (m *machine) captured(match *object, n int) Value {
	start, end, ok := match.group(n)
	return m.substring(match.text, start, end, ok)
}

// captures returns the groups from first on.
func (m *machine) captures(match *object, first int) Value {
	list := m.list(len(match.groups)/2 - first)
	for n := range cap(list) {
		list = append(list, m.captured(match, first+n))
	}
	return m.array(list)
}

func (m *machine) groupNames(re *regex.Regexp) Value {
	var list []Value
	for i, name := range re.Names() {
		if name != "" && slices.Index(re.Names(), name) == i {
			list = m.push(list, m.strOf(name))
		}
	}
	return m.array(list)
}

var matchMethods = []method{
	{"[]", args1 | args2, func(c *call) Value {
		if len(c.args) == 2 || c.args[0].kind() == kindRange {
			return c.sliceOf(c.captures(c.self.obj, 0))
		}
		return c.capturedBy(c.args[0])
	}},
	{"values_at", anyArgs, func(c *call) Value { return c.mapped(c.args, c.capturedBy) }},
	{"to_s", args0, func(c *call) Value { return c.captured(c.self.obj, 0) }},
	{"to_a", args0, func(c *call) Value { return c.captures(c.self.obj, 0) }},
	{"captures", args0, func(c *call) Value { return c.captures(c.self.obj, 1) }},
	{"size length", args0, func(c *call) Value { return integer(len(c.self.obj.groups) / 2) }},
	{"names", args0, func(c *call) Value {
		if re, ok := c.self.obj.extra.(*regex.Regexp); ok {
			return c.groupNames(re)
		}
		return c.array(nil)
	}},
	{"named_captures", args0, func(c *call) Value {
		hash := c.newHash(len(c.self.obj.groups) / 2)
		for _, name := range c.self.obj.groupNames() {
			if name != "" {
				c.store(hash.obj, text(name), c.capturedBy(text(name)))
			}
		}
		return hash
	}},
	{"pre_match", args0, func(c *call) Value { return c.str(c.self.obj.text[:c.self.obj.groups[0]]) }},
	{"post_match", args0, func(c *call) Value { return c.str(c.self.obj.text[c.self.obj.groups[1]:]) }},
	{"string", args0, func(c *call) Value { return c.str(c.self.obj.text) }},
	{"begin", args1, func(c *call) Value {
		start, _, ok := c.self.obj.group(c.groupNumber(c.self.obj, c.args[0]))
		return when(ok, integer(countChars(c.self.obj.text[:max(start, 0)])))
	}},
	{"end", args1, func(c *call) Value {
		_, end, ok := c.self.obj.group(c.groupNumber(c.self.obj, c.args[0]))
		return when(ok, integer(countChars(c.self.obj.text[:max(end, 0)])))
	}},
}

func (c *call) capturedBy(which Value) Value {
	return c.captured(c.self.obj, c.groupNumber(c.self.obj, which))
}
