package ruby

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
)

const blanks = " \t\n\v\f\r"

var stringMethods = []method{
	{"size length", args0, func(c *call) Value { return integer(countChars(c.self.bytes())) }},
	{"bytesize", args0 | quick, func(c *call) Value { return integer(len(c.self.bytes())) }},
	{"empty?", args0 | quick, func(c *call) Value { return boolean(len(c.self.bytes()) == 0) }},
	{"to_s to_str -@", args0 | quick, itself},
	{"+@", args0 | quick, func(c *call) Value { return c.dup(c.self) }},
	{"to_sym intern", args0 | quick, func(c *call) Value { return symbol(c.self.bytes()) }},
	{"to_i", args0 | args1, func(c *call) Value {
		if len(c.args) == 0 {
			return c.leadingInteger(10)
		}
		return c.leadingInteger(c.base(c.int(0)))
	}},
	{"hex", args0, func(c *call) Value { return c.leadingInteger(16) }},
	{"oct", args0, func(c *call) Value { return c.leadingInteger(8) }},
	{"to_f", args0, func(c *call) Value { return float(event.Bytes(c.self.bytes()).ToFloat()) }},
	{"to_r", args0, func(c *call) Value {
		r, _ := c.scanRational(c.self.bytes())
		return c.fromRat(r)
	}},
	{"ord", args0 | quick, func(c *call) Value {
		r, size := utf8.DecodeRune(c.self.bytes())
		if r == utf8.RuneError && size <= 1 {
			c.raise(argumentError, "empty string or invalid byte sequence")
		}
		return integer(int(r))
	}},
	{"sum", args0, func(c *call) Value {
		var total uint16
		for _, b := range c.self.bytes() {
			total += uint16(b)
		}
		return integer(int(total))
	}},

	{"+", args1, func(c *call) Value { return c.joined(c.self.bytes(), c.text(0)) }},
	{"*", args1, func(c *call) Value {
		s := c.self.bytes()
		return c.str(fill(c.alloc(len(s)*min(c.count(), maxMemory+1)), s))
	}},
	{"%", args1, func(c *call) Value {
		if c.args[0].kind() == kindArray {
			return c.format(c.self.bytes(), c.items(c.args[0]))
		}
		return c.format(c.self.bytes(), c.args)
	}},

	{"[] slice", args1 | args2, func(c *call) Value {
		start, end, ok := c.locate(c.args)
		return c.substring(c.self.bytes(), start, end, ok)
	}},
	{"byteslice", args1 | args2 | quick, func(c *call) Value {
		s := c.self.bytes()
		start, end, ok := c.position(c.args, len(s))
		return c.substring(s, start, end, ok)
	}},
	{"getbyte", args1 | quick, func(c *call) Value {
		if start, _, ok := c.position(c.args, len(c.self.bytes())); ok && c.args[0].isNumber() {
			return integer(int(c.self.bytes()[start]))
		}
		return null
	}},
	{"chr", args0 | quick, func(c *call) Value { return c.str(c.self.bytes()[:charSize(c.self.bytes())]) }},
	{"include?", args1, func(c *call) Value { return boolean(bytes.Contains(c.self.bytes(), c.text(0))) }},
	{"start_with?", anyArgs | quick, func(c *call) Value {
		return boolean(slices.ContainsFunc(c.args, func(prefix Value) bool {
			if prefix.kind() == kindRegexp {
				return c.search(prefix, c.self.bytes(), 0) && c.match.obj.groups[0] == 0
			}
			return bytes.HasPrefix(c.self.bytes(), c.must(kindString, prefix).bytes())
		}))
	}},
	{"end_with?", anyArgs | quick, func(c *call) Value {
		return boolean(slices.ContainsFunc(c.args, func(suffix Value) bool {
			return bytes.HasSuffix(c.self.bytes(), c.must(kindString, suffix).bytes())
		}))
	}},

	{"strip", args0 | hasBang, func(c *call) Value { return c.str(trimEnd(trimStart(c.self.bytes()))) }},
	{"lstrip", args0 | hasBang, func(c *call) Value { return c.str(trimStart(c.self.bytes())) }},
	{"rstrip", args0 | hasBang, func(c *call) Value { return c.str(trimEnd(c.self.bytes())) }},
	{"chomp", args0 | args1 | hasBang, func(c *call) Value { return c.str(chomp(c.self.bytes(), c.textOr(0, "\n"))) }},
	{"chop", args0 | hasBang, func(c *call) Value {
		s := c.self.bytes()
		_, size := utf8.DecodeLastRune(s)
		if bytes.HasSuffix(s, []byte("\r\n")) {
			size++
		}
		return c.str(s[:len(s)-size])
	}},
	{"delete_prefix", args1 | hasBang, func(c *call) Value { return c.str(bytes.TrimPrefix(c.self.bytes(), c.text(0))) }},
	{"delete_suffix", args1 | hasBang, func(c *call) Value { return c.str(bytes.TrimSuffix(c.self.bytes(), c.text(0))) }},
	{"ljust", args1 | args2, func(c *call) Value { return c.padded(0) }},
	{"center", args1 | args2, func(c *call) Value { return c.padded(1) }},
	{"rjust", args1 | args2, func(c *call) Value { return c.padded(2) }},
	{"reverse", args0, reverseText},
	{"succ next", args0, successor},

	{"chars", args0, func(c *call) Value { return c.listed(c.pieces(charSize)) }},
	{"each_char", args0 | enumerates, func(c *call) Value { return c.listed(c.pieces(charSize)) }},
	{"lines", args0 | args1 | args2, lines},
	{"each_line", args0 | args1 | args2 | enumerates, lines},
	{"bytes", args0, byteValues},
	{"each_byte", args0 | enumerates, byteValues},
	{"codepoints", args0, func(c *call) Value {
		return c.mapped(c.pieces(charSize), func(char Value) Value { return c.send(char, "ord") })
	}},

	{"<< concat", args1 | mutates | quick, func(c *call) Value {
		o, more := c.edit(c.self), c.args[0]
		if more.isInt() {
			more = c.send(more, "chr", text("UTF-8"))
		}
		added := c.must(kindString, more).bytes()
		if need := len(o.text) + len(added); need > cap(o.text) {
			o.text = append(c.alloc(need + len(o.text))[:0], o.text...)
		}
		o.text = append(o.text, added...)
		return c.self
	}},
	{"prepend", args1 | mutates, func(c *call) Value { return c.overwrite(0, 0, c.text(0)) }},
	{"replace", args1 | mutates, func(c *call) Value { return c.become(c.must(kindString, c.args[0])) }},
	{"clear", args0 | mutates, func(c *call) Value { return c.become(text("")) }},
	{"reverse!", args0 | mutates, func(c *call) Value { return c.become(reverseText(c)) }},
	{"insert", args2 | mutates, func(c *call) Value {
		s, at := c.self.bytes(), c.int(0)
		if at < 0 {
			at += countChars(s) + 1
		}
		if at < 0 || at > countChars(s) {
			c.raise(indexError, "index %d out of string", c.int(0))
		}
		return c.overwrite(skipChars(s, at), skipChars(s, at), c.text(1))
	}},
	{"[]=", args2 | args3 | mutates, func(c *call) Value {
		last := len(c.args) - 1
		start, end, ok := c.locate(c.args[:last])
		if !ok {
			c.raise(indexError, "the index or pattern is not in the string")
		}
		c.overwrite(start, end, c.text(last))
		return c.args[last]
	}},
	{"slice!", args1 | args2 | mutates, func(c *call) Value {
		start, end, ok := c.locate(c.args)
		taken := c.substring(c.self.bytes(), start, end, ok)
		if ok {
			c.overwrite(start, end, nil)
		}
		return taken
	}},
}

var stringFunctions = []method{
	{"new", args0 | args1, func(c *call) Value { return c.str(c.textOr(0, "")) }},
}

var symbolMethods = []method{
	{"to_sym", args0, itself},
	{"name", args0, func(c *call) Value { return c.str(c.self.bytes()) }},
	{"size length", args0, func(c *call) Value { return integer(countChars(c.self.bytes())) }},
	{"empty?", args0, func(c *call) Value { return boolean(len(c.self.bytes()) == 0) }},
	{"upcase", args0, func(c *call) Value { return symbol(upcase(c).bytes()) }},
	{"downcase", args0, func(c *call) Value { return symbol(downcase(c).bytes()) }},
	{"start_with?", anyArgs, func(c *call) Value { return c.send(c.str(c.self.bytes()), "start_with?", c.args...) }},
	{"end_with?", anyArgs, func(c *call) Value { return c.send(c.str(c.self.bytes()), "end_with?", c.args...) }},
}

// bang makes strip! of strip: it changes the receiver, and returns nil if there was nothing to change.
func bang(f *method, name string) *method {
	return &method{name + "!", f.traits | mutates, func(c *call) Value {
		c.edit(c.self)
		if result := f.run(c); !bytes.Equal(result.bytes(), c.self.bytes()) {
			return c.become(result)
		}
		return null
	}}
}

func (c *call) leadingInteger(base int) Value {
	n, _, _ := c.scanInteger(c.self.bytes(), base)
	return n
}

// fill repeats s throughout dst.
func fill(dst, s []byte) []byte {
	for n := copy(dst, s); n < len(dst); n *= 2 {
		copy(dst[n:], dst[:n])
	}
	return dst
}

func (m *machine) substring(s []byte, start, end int, ok bool) Value {
	if !ok {
		return null
	}
	return m.str(s[start:end])
}

// position resolves an index, an index and a length, or a range, within a size.
func (c *call) position(args []Value, size int) (start, end int, ok bool) {
	if len(args) == 1 && args[0].kind() != kindRange {
		start = c.toIndex(args[0])
		if start < 0 {
			start += size
		}
		return start, start + 1, 0 <= start && start < size
	}
	start, end, ok = c.span(args, size)
	return start, min(end, size), ok
}

// locate finds the bytes that the arguments of [] stand for.
func (c *call) locate(args []Value) (start, end int, ok bool) {
	s := c.self.bytes()
	switch first := args[0]; {
	case first.kind() == kindString && len(args) == 1:
		start = bytes.Index(s, first.bytes())
		return start, start + len(first.bytes()), start >= 0
	case first.kind() == kindRegexp:
		if !c.search(first, s, 0) {
			return 0, 0, false
		}
		if len(args) == 1 {
			return c.match.obj.group(0)
		}
		return c.match.obj.group(c.groupNumber(c.match.obj, args[1]))
	}
	size := countChars(s)
	if start, end, ok = c.position(args, size); ok && size != len(s) {
		from := skipChars(s, start)
		return from, from + skipChars(s[from:], end-start), true
	}
	return start, end, ok
}

func (c *call) overwrite(start, end int, with []byte) Value {
	s := c.self.bytes()
	return c.become(c.joined(s[:start], with, s[end:]))
}

func skipBlanks(s []byte) []byte {
	for len(s) > 0 && isSpace(s[0]) {
		s = s[1:]
	}
	return s
}

func trimStart(s []byte) []byte {
	for len(s) > 0 && (isSpace(s[0]) || s[0] == 0) {
		s = s[1:]
	}
	return s
}

func trimEnd(s []byte) []byte {
	for len(s) > 0 && (isSpace(s[len(s)-1]) || s[len(s)-1] == 0) {
		s = s[:len(s)-1]
	}
	return s
}

func chomp(s, ending []byte) []byte {
	switch string(ending) {
	case "\n":
		return bytes.TrimSuffix(bytes.TrimSuffix(s, ending), []byte("\r"))
	case "":
		for bytes.HasSuffix(s, []byte("\n")) {
			s = chomp(s, []byte("\n"))
		}
	}
	return bytes.TrimSuffix(s, ending)
}

// padded puts so many halves of the padding on the left, and the rest on the right.
func (c *call) padded(halves int) Value {
	s, pad := c.self.bytes(), c.textOr(1, " ")
	if len(pad) == 0 {
		c.raise(argumentError, "zero width padding")
	}
	missing := min(max(c.int(0)-countChars(s), 0), maxMemory)
	padding := func(chars int) []byte {
		each := countChars(pad)
		return fill(c.alloc(chars/each*len(pad)+skipChars(pad, chars%each)), pad)
	}
	left := missing * halves / 2
	return c.joined(padding(left), s, padding(missing-left))
}

func reverseText(c *call) Value {
	s := c.self.bytes()
	reversed := c.alloc(len(s))
	for len(s) > 0 {
		size := charSize(s)
		copy(reversed[len(s)-size:], s[:size])
		s = s[size:]
	}
	return c.str(reversed)
}

// successor counts up ASCII letters and digits: "az" becomes "ba", and "9.9" becomes "10.0".
func successor(c *call) Value {
	s := c.joined(c.self.bytes()).bytes()
	at := len(s) - 1
	if at < 0 || digitValue(s[at]) >= 36 {
		c.raise(argumentError, "succ is supported for strings that end in a letter or digit")
	}
	for {
		wrapped := bytes.IndexByte([]byte("9zZ"), s[at])
		if wrapped < 0 {
			s[at]++
			return c.str(s)
		}
		s[at] = "0aA"[wrapped]
		next := at - 1
		for next >= 0 && digitValue(s[next]) >= 36 {
			next--
		}
		if next < 0 || next < at-1 && isDigit(s[next]) != isDigit(s[at]) {
			return c.joined(s[:at], []byte{"1aA"[wrapped]}, s[at:])
		}
		at = next
	}
}

// pieces cuts the receiver into the sizes that next gives.
func (c *call) pieces(next func(rest []byte) int) (list []Value) {
	for s := c.self.bytes(); len(s) > 0; {
		size := next(s)
		list, s = c.push(list, c.str(s[:size])), s[size:]
	}
	return list
}

// listed gives the items to the block if there is one, and otherwise returns them.
func (c *call) listed(items []Value) Value {
	if c.block == nil {
		return c.array(items)
	}
	return c.each(items, func(_ int, v Value) { c.yield(v) })
}

func lines(c *call) Value {
	chomps := c.option(c.options("chomp"), "chomp", null).truthy()
	ending := c.textOr(0, "\n")
	if len(ending) == 0 {
		c.raise(argumentError, "splitting into paragraphs is not supported")
	}
	list := c.pieces(func(rest []byte) int {
		line, _, _ := bytes.Cut(rest, ending)
		return min(len(line)+len(ending), len(rest))
	})
	for i, line := range list {
		if chomps && bytes.HasSuffix(line.bytes(), ending) {
			list[i] = c.str(chomp(line.bytes(), ending))
		}
	}
	return c.listed(list)
}

func byteValues(c *call) Value {
	list := c.list(len(c.self.bytes()))
	for _, b := range c.self.bytes() {
		list = append(list, integer(int(b)))
	}
	return c.listed(list)
}
