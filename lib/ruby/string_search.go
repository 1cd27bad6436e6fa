package ruby

import (
	"bytes"
	"math"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/regex"
)

var searchMethods = []method{
	{"=~", args1, func(c *call) Value {
		if c.args[0].isNil() {
			return null
		}
		return c.matchPosition(c.must(kindRegexp, c.args[0]), c.self)
	}},
	{"match", args1 | args2, func(c *call) Value { return c.matchData(c.toRegexp(c.args[0]), c.self) }},
	{"match?", args1 | args2, func(c *call) Value { return c.matches(c.toRegexp(c.args[0]), c.self) }},
	{"index", args1 | args2, func(c *call) Value {
		s := c.self.bytes()
		start, _, ok := c.searchFrom(c.startAt(s))
		return when(ok, integer(countChars(s[:start])))
	}},
	{"rindex", args1 | args2, func(c *call) Value {
		s := c.self.bytes()
		from := len(s)
		if len(c.args) == 2 {
			from = c.startAt(s)
			if from > len(s) && c.int(1) < 0 {
				return null
			}
		}
		start, _, ok := c.searchBack(min(from, len(s)))
		return when(ok, integer(countChars(s[:start])))
	}},
	{"partition", args1, func(c *call) Value {
		start, end, ok := c.searchFrom(0)
		if !ok {
			start, end = len(c.self.bytes()), len(c.self.bytes())
		}
		return c.thirds(start, end)
	}},
	{"rpartition", args1, func(c *call) Value {
		start, end, _ := c.searchBack(len(c.self.bytes()))
		return c.thirds(start, end)
	}},
	{"sub", args1 | args2, func(c *call) Value { return c.substitute(1) }},
	{"gsub", args1 | args2, func(c *call) Value { return c.substitute(math.MaxInt) }},
	{"sub!", args1 | args2 | mutates, func(c *call) Value { return c.substituteInPlace(1) }},
	{"gsub!", args1 | args2 | mutates, func(c *call) Value { return c.substituteInPlace(math.MaxInt) }},
	{"scan", args1, scan},
	{"split", args0 | args1 | args2, split},
}

// searchFrom finds the first argument. Only a regexp sets $~.
func (c *call) searchFrom(from int) (start, end int, ok bool) {
	before := c.match
	ok = c.search(c.args[0], c.self.bytes(), from)
	if ok {
		start, end, _ = c.match.obj.group(0)
	}
	if c.args[0].kind() == kindString {
		c.match = before
	}
	return start, end, ok
}

// searchBack finds the last place, up to from, where the first argument starts.
func (c *call) searchBack(from int) (start, end int, ok bool) {
	s, pattern := c.self.bytes(), c.args[0]
	if pattern.kind() == kindString {
		start = bytes.LastIndex(s[:min(from+len(pattern.bytes()), len(s))], pattern.bytes())
		if start < 0 {
			return 0, 0, false
		}
		return start, start + len(pattern.bytes()), true
	}
	match, last := c.newMatch(pattern, s), -1
	for at := 0; c.next(match, pattern, at) && match.groups[0] <= from; at = last + max(charSize(s[last:]), 1) {
		last = match.groups[0]
	}
	if last < 0 {
		last = len(s) + 1
	}
	return c.searchFrom(last)
}

func (c *call) thirds(start, end int) Value {
	s := c.self.bytes()
	return c.arrayOf(c.str(s[:start]), c.str(s[start:end]), c.str(s[end:]))
}

// eachMatch visits up to limit matches of the first argument, each of which is $~ in its turn.
func (c *call) eachMatch(limit int, visit func(match *object)) {
	s, pattern := c.self.bytes(), c.args[0]
	var last Value
	match, spare := c.newMatch(pattern, s), (*object)(nil)
	for from := 0; limit > 0 && c.next(match, pattern, from); limit-- {
		last = Value{obj: match}
		c.match = last
		visit(match)
		from = match.groups[1]
		if from == match.groups[0] {
			from += max(charSize(s[from:]), 1)
		}
		if spare == nil || c.block != nil { // a block may keep its match
			spare = c.newMatch(pattern, s)
		}
		match, spare = spare, match
	}
	c.match = last
}

func (c *call) substitute(limit int) Value {
	if len(c.args) == 1 && c.block == nil {
		c.raise(argumentError, "give a replacement or a block")
	}
	with := c.arg(1)
	if len(c.args) == 2 && with.kind() != kindHash {
		c.must(kindString, with)
	}
	s, buf, done := c.self.bytes(), c.arena.Scratch(), 0
	verbatim := with.kind() == kindString && bytes.IndexByte(with.bytes(), '\\') < 0
	c.eachMatch(limit, func(match *object) {
		buf = append(buf, s[done:max(done, match.groups[0])]...)
		done = match.groups[1]
		switch {
		case verbatim:
			buf = c.appendBytes(buf, with.bytes())
		case with.kind() == kindString:
			buf = c.appendReplacement(buf, with.bytes(), match)
		case with.kind() == kindHash:
			buf = c.appendText(buf, c.get(with, c.captured(match, 0)))
		default:
			buf = c.appendText(buf, c.yield(c.captured(match, 0)))
		}
	})
	if c.match.isNil() {
		c.arena.Discard(buf)
		return c.dup(c.self)
	}
	return c.keep(append(buf, s[done:]...))
}

func (c *call) substituteInPlace(limit int) Value {
	c.edit(c.self)
	if result := c.substitute(limit); !c.match.isNil() {
		return c.become(result)
	}
	return null
}

// appendReplacement expands \1, \k<name> and their kin.
func (m *machine) appendReplacement(dst, replacement []byte, match *object) []byte {
	m.step(len(replacement) / bytesPerStep)
	for {
		before, rest, found := bytes.Cut(replacement, []byte(`\`))
		if !found || len(rest) == 0 {
			return m.appendBytes(dst, replacement)
		}
		dst = append(dst, before...)
		replacement = rest[1:]
		start, end := 0, 0
		switch escape := rest[0]; {
		case isDigit(escape):
			if names := match.groupNames(); escape == '0' || len(names) < 2 || names[1] == "" { // named groups have no numbers here
				start, end, _ = match.group(int(escape - '0'))
			}
		case escape == '&':
			start, end, _ = match.group(0)
		case escape == '`':
			end = match.groups[0]
		case escape == '\'':
			start, end = match.groups[1], len(match.text)
		case escape == '\\':
			dst = append(dst, '\\')
		case bytes.HasPrefix(rest, []byte("k<")) && bytes.IndexByte(rest, '>') > 0:
			name, after, _ := bytes.Cut(rest[2:], []byte(">"))
			start, end, _ = match.group(m.groupNumber(match, symbol(name)))
			replacement = after
		default:
			dst = append(dst, '\\', escape)
		}
		dst = m.appendBytes(dst, match.text[max(start, 0):max(end, 0)])
	}
}

// A Replacer is String#gsub with a fixed pattern and replacement. It is safe for concurrent use.
type Replacer struct {
	program *Program
	args    []Value
}

// NewReplacer returns a replacer. The replacement may hold \1, \k<name> and the like.
func NewReplacer(pattern *regex.Regexp, replacement string) *Replacer {
	return &Replacer{NewProgram(Scope{}), []Value{regexpValue(pattern), text(replacement)}}
}

// Replace returns s with every match replaced.
func (r *Replacer) Replace(a *event.Arena, s []byte) (replaced []byte, err error) {
	m := &r.program.runs.In(a).m
	m.begin(r.program, a)
	defer m.report(&err)
	c := call{machine: m, self: m.str(s), args: r.args}
	return c.substitute(math.MaxInt).bytes(), nil
}

func scan(c *call) Value {
	var found []Value
	c.eachMatch(math.MaxInt, func(match *object) {
		item := c.captured(match, 0)
		if len(match.groups) > 2 {
			item = c.captures(match, 1)
		}
		if c.block != nil {
			c.yield(item)
		} else {
			found = c.push(found, item)
		}
	})
	if c.block != nil {
		return c.self
	}
	return c.array(found)
}

func split(c *call) Value {
	s, pattern, limit := c.self.bytes(), c.arg(0), c.intOr(1, 0)
	cuts := limit - 1
	if limit <= 0 {
		cuts = math.MaxInt
	}
	var fields []Value
	switch {
	case len(s) == 0:
		return c.listed(nil)
	case cuts == 0:
	case pattern.isNil() || pattern.kind() == kindString && pattern.is(" "):
		fields, s = c.cutAtBlanks(s, cuts)
	default:
		fields, s = c.cutAtMatches(s, pattern, cuts)
	}
	fields = c.push(fields, c.str(s))
	for limit == 0 && len(fields) > 0 && len(fields[len(fields)-1].bytes()) == 0 {
		fields = fields[:len(fields)-1]
	}
	return c.listed(fields)
}

func (m *machine) cutAtBlanks(s []byte, cuts int) (fields []Value, rest []byte) {
	for s = skipBlanks(s); cuts > 0; cuts-- {
		end := slices.IndexFunc(s, isSpace)
		if end < 0 {
			break
		}
		fields, s = m.push(fields, m.str(s[:end])), skipBlanks(s[end:])
	}
	return fields, s
}

func (m *machine) cutAtMatches(s []byte, pattern Value, cuts int) (fields []Value, rest []byte) {
	match, start := m.newMatch(pattern, s), 0
	for from := 0; cuts > 0 && m.next(match, pattern, from); {
		if match.groups[1] == start { // an empty match cannot make an empty field
			from += max(charSize(s[from:]), 1)
			continue
		}
		fields = m.push(fields, m.str(s[start:max(start, match.groups[0])]))
		for n := 1; n < len(match.groups)/2; n++ {
			if group := m.captured(match, n); !group.isNil() {
				fields = m.push(fields, group)
			}
		}
		start = match.groups[1]
		from = match.groups[1]
		cuts--
	}
	return fields, s[start:]
}
