package event

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// MaxDepth is the deepest nesting that the JSON and MessagePack decoders accept.
const MaxDepth = 128

// Errors that the decoders wrap.
var (
	ErrTruncated = errors.New("the value is cut short")
	ErrTooDeep   = fmt.Errorf("values are nested more than %d deep", MaxDepth)
)

// ParseJSON decodes text, which must hold one value. The result borrows from text.
// Like Ruby's parser, it also accepts comments and unknown escapes.
func ParseJSON(a *Arena, text []byte) (Value, error) {
	d := jsonDecoder{arena: a, text: text}
	v := d.document()
	return v, d.err
}

// ParseJSONRecord is [ParseJSON] for an object. The record may be changed and given to an event.
// For valid JSON of another type it returns that value and a nil record.
func ParseJSONRecord(a *Arena, text []byte) (Record, Value, error) {
	d := jsonDecoder{arena: a, text: text}
	v := d.document()
	if d.err != nil || v.kind != KindMap {
		return nil, v, d.err
	}
	return d.last, v, nil
}

// ReadJSON decodes the value that text starts with, and returns how many bytes it took.
// The error wraps [ErrTruncated] if more text could complete the value.
func ReadJSON(a *Arena, text []byte) (v Value, size int, err error) {
	d := jsonDecoder{arena: a, text: text}
	v = d.value(0)
	return v, d.at, d.err
}

// A jsonDecoder stops at its first error: every later step then finds the end of the text.
type jsonDecoder struct {
	arena *Arena
	text  []byte
	at    int
	eager bool   // decode nested values too
	last  Record // the object finished last, with its spare capacity
	err   error
}

func (d *jsonDecoder) document() Value {
	v := d.value(0)
	if d.peek(); d.at < len(d.text) {
		d.expected("the end")
	}
	return v
}

func (d *jsonDecoder) fail(err error) Value {
	if d.err == nil {
		d.err = fmt.Errorf("invalid JSON at byte %d: %w", d.at+1, err)
	}
	d.at = len(d.text)
	return Value{}
}

func (d *jsonDecoder) expected(what string) Value {
	if d.at >= len(d.text) {
		return d.fail(ErrTruncated)
	}
	r, _ := utf8.DecodeRune(d.text[d.at:])
	return d.fail(fmt.Errorf("expected %s, found %q", what, r))
}

// peek skips blanks and comments, and returns the next byte, or 0 at the end.
func (d *jsonDecoder) peek() byte {
	if d.at < len(d.text) && significant[d.text[d.at]] {
		return d.text[d.at]
	}
	return d.skipBlanks()
}

var significant = func() (table [256]bool) {
	for c := range table {
		table[c] = c > ' ' && c != '/'
	}
	return table
}()

func (d *jsonDecoder) skipBlanks() byte {
	for d.at < len(d.text) {
		switch rest := d.text[d.at:]; {
		case rest[0] == ' ', rest[0] == '\n', rest[0] == '\t', rest[0] == '\r':
			d.at++
		case rest[0] != '/':
			return rest[0]
		case bytes.HasPrefix(rest, []byte("/*")):
			d.skipComment("*/")
		case bytes.HasPrefix(rest, []byte("//")):
			d.skipComment("\n")
		default:
			return rest[0]
		}
	}
	return 0
}

func (d *jsonDecoder) skipComment(end string) {
	if n := bytes.Index(d.text[d.at+2:], []byte(end)); n >= 0 {
		d.at += 2 + n + len(end)
	} else {
		d.fail(ErrTruncated)
	}
}

func (d *jsonDecoder) value(depth int) Value {
	switch c := d.peek(); c {
	case '"':
		return d.string()
	case '{', '[':
		return d.container(c, depth)
	case 't':
		return d.word("true", Bool(true))
	case 'f':
		return d.word("false", Bool(false))
	case 'n':
		return d.word("null", Value{})
	}
	return d.number()
}

func (d *jsonDecoder) container(opener byte, depth int) Value {
	kind := KindMap
	if opener == '[' {
		kind = KindArray
	}
	if depth >= MaxDepth {
		return d.fail(ErrTooDeep)
	}
	if depth > 0 && !d.eager {
		if end := skipCanonical(d.text, d.at, depth); end > 0 {
			text := d.text[d.at:end]
			d.at = end
			return span(kind, formJSON, text)
		}
		d.eager = true // trying again at each depth would be quadratic
	}
	d.at++
	if kind == KindArray {
		return d.array(depth + 1)
	}
	return d.object(depth + 1)
}

func (d *jsonDecoder) object(depth int) Value {
	a := d.arena
	base := len(a.fieldStack)
	for more := d.first('}'); more; more = d.next('}') {
		if d.peek() != '"' {
			d.expected("a quoted name")
			break
		}
		name := d.string()
		key := KeyOf(name.raw())
		key.jsonSafe = name.form == formJSON
		if d.peek() != ':' {
			d.expected("a colon")
			break
		}
		d.at++
		v := d.value(depth)
		a.fieldStack = append(a.fieldStack, Field{key, v})
	}
	d.last = Record(a.fieldStack[base:]).Dedupe().Clone(a)
	a.fieldStack = a.fieldStack[:base]
	return Map(d.last)
}

func (d *jsonDecoder) array(depth int) Value {
	a := d.arena
	base := len(a.valueStack)
	for more := d.first(']'); more; more = d.next(']') {
		v := d.value(depth)
		a.valueStack = append(a.valueStack, v)
	}
	elements := append(a.Values(len(a.valueStack)-base), a.valueStack[base:]...)
	a.valueStack = a.valueStack[:base]
	return Array(elements)
}

// first reports whether a container has a first member.
func (d *jsonDecoder) first(closer byte) bool {
	if d.peek() == closer {
		d.at++
		return false
	}
	return true
}

// next reports whether another member follows.
func (d *jsonDecoder) next(closer byte) bool {
	c := d.peek()
	if c != ',' && c != closer {
		d.expected("a comma or " + string(rune(closer)))
		return false
	}
	d.at++
	return c == ','
}

func (d *jsonDecoder) word(word string, v Value) Value {
	for i := range len(word) {
		if d.at == len(d.text) || d.text[d.at] != word[i] {
			return d.expected(word)
		}
		d.at++
	}
	return v
}

func (d *jsonDecoder) string() Value {
	start := d.at + 1
	d.at = start + safePrefix(d.text[start:])
	if d.at < len(d.text) && d.text[d.at] == '"' {
		d.at++
		return span(KindString, formJSON, d.text[start:d.at-1])
	}
	s := append(d.arena.Scratch(), d.text[start:d.at]...)
	for d.at < len(d.text) && d.text[d.at] >= ' ' {
		switch c := d.text[d.at]; c {
		case '"':
			d.at++
			return Bytes(d.arena.Keep(s))
		case '\\':
			s = d.unescape(s)
		default: // invalid UTF-8 is kept until something writes it as JSON
			s = append(s, c)
			d.at++
		}
		n := safePrefix(d.text[d.at:])
		s = append(s, d.text[d.at:d.at+n]...)
		d.at += n
	}
	d.arena.Discard(s)
	return d.expected("a closing quote")
}

var escapedBytes = [256]byte{'"': '"', '\\': '\\', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func (d *jsonDecoder) unescape(dst []byte) []byte {
	d.at++
	if d.at == len(d.text) || d.text[d.at] < ' ' {
		return dst
	}
	c := d.text[d.at]
	d.at++
	switch {
	case escapedBytes[c] != 0:
		return append(dst, escapedBytes[c])
	case c != 'u':
		return append(dst, c)
	}
	r := d.hex()
	if utf16.IsSurrogate(r) && bytes.HasPrefix(d.text[d.at:], []byte(`\u`)) {
		second := d.at
		d.at += 2
		if pair := utf16.DecodeRune(r, d.hex()); pair != utf8.RuneError {
			r = pair
		} else if d.err == nil {
			d.at = second
		}
	}
	return utf8.AppendRune(dst, r)
}

func (d *jsonDecoder) hex() (r rune) {
	for range 4 {
		switch {
		case d.at < len(d.text) && isDigit(d.text[d.at]):
			r = r<<4 | rune(d.text[d.at]-'0')
		case d.at < len(d.text) && d.text[d.at]|0x20-'a' < 6:
			r = r<<4 | rune(d.text[d.at]|0x20-'a'+10)
		default:
			d.expected("four hexadecimal digits")
			return 0
		}
		d.at++
	}
	return r
}

func (d *jsonDecoder) number() Value {
	start := d.at
	n := scanNumber(d.text, start)
	d.at = n.end
	text := d.text[start:n.end]
	switch {
	case !n.valid:
		return d.expected("a value")
	case n.canonical:
		return n.value(text[0] == '-').withJSON(text)
	case n.integer:
		return leadingInt(d.arena, text)
	}
	f, _ := strconv.ParseFloat(string(text), 64) // out of range gives an infinity, as in Ruby
	return Float(f)
}
