package event

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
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
	var d jsonDecoder
	d.begin(a, text, len(text))
	v := d.document()
	return v, d.err
}

// ParseJSONRecord is [ParseJSON] for an object. The record may be changed and given to an event.
// For valid JSON of another type it returns that value and a nil record.
func ParseJSONRecord(a *Arena, text []byte) (Record, Value, error) {
	var d jsonDecoder
	d.begin(a, text, len(text))
	v := d.document()
	if d.err != nil || v.kind != KindMap {
		return nil, v, d.err
	}
	return d.last, v, nil
}

// ReadJSON decodes the value that text starts with, and returns how many bytes it took.
// The error wraps [ErrTruncated] if more text could complete the value.
func ReadJSON(a *Arena, text []byte) (v Value, size int, err error) {
	var d jsonDecoder
	d.begin(a, text, a.lastJSONSize*3/2) // text may hold many more values
	v = d.value(0)
	a.lastJSONSize = d.at
	return v, d.at, d.err
}

// A jsonDecoder stops at its first error: every later step then finds the end of the text.
type jsonDecoder struct {
	arena *Arena
	text  []byte
	stops stopMap
	at    int
	eager bool   // decode nested values too
	last  Record // the object finished last, with its spare capacity
	err   error
}

// begin readies d for a text, of which it is likely to read so many bytes.
func (d *jsonDecoder) begin(a *Arena, text []byte, size int) {
	d.arena, d.text, d.stops = a, text, a.mapStops(text, size)
}

func (d *jsonDecoder) document() (v Value) {
	if follows(d.text, 0, '{') {
		d.at++
		v = d.object(1)
	} else {
		v = d.value(0)
	}
	if d.at < len(d.text) {
		d.skipBlanks()
	}
	if d.at < len(d.text) {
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
	if d.at < len(d.text) && d.text[d.at] > ' ' && d.text[d.at] != '/' {
		return d.text[d.at]
	}
	return d.skipBlanks()
}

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
	if d.at >= len(d.text) {
		return d.fail(ErrTruncated)
	}
	c := d.text[d.at]
	if c <= ' ' || c == '/' {
		c = d.skipBlanks()
	}
	switch c {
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
		if end := d.skipCanonical(d.at, depth); end > 0 {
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

// object is the loop that every JSON log spends its time in. It takes plain names, strings and
// integers in its stride, with its place in a register, and leaves all else to the general methods.
func (d *jsonDecoder) object(depth int) Value {
	a, text, ahead := d.arena, d.text, d.stops
	usual := a.layoutOf(text, d.at)
	names, known := usual.names, 0 // known counts those that have been found, which are distinct
	var r Record
	if depth == 1 {
		r = a.Record(len(names))
	} else {
		r = a.Record(0)
	}
	for at, more := d.at, d.first('}'); more; {
		r = r.grow(a)
		f := &r[len(r)-1]
		if known < len(names) && names[known].endsFit(text, at) && names[known].middleFits(text, at) {
			end := at + len(names[known].text)
			f.Key, at, known = quotedKeyAt(text, at, end-2), skipBlank(text, end), known+1
		} else if end := ahead.skip(at + 1); follows(text, at, '"') && follows(text, end, '"') && follows(text, end+1, ':') {
			f.Key, at = quotedKeyAt(text, at, end), skipBlank(text, end+2)
		} else {
			d.at = at
			f.Key = d.name()
			at = d.at
		}
		if follows(text, at, '"') {
			if end := ahead.skip(at + 1); follows(text, end, '"') {
				f.Value, at = quotedAt(text, at, end), end+1
			} else {
				d.at = at
				f.Value = d.string()
				at = d.at
			}
		} else if end, n := scanDigits(text, at, 0); isWholeNumber(text, at, end) {
			f.Value, at = Int(n).withJSON(text[at:end]), end
		} else {
			d.at = at
			f.Value = d.value(depth)
			at = d.at
		}
		if follows(text, at, ',') {
			at = skipBlank(text, at+1)
			continue
		}
		d.at = at
		if follows(text, at, '}') {
			d.at++
			break
		}
		more = d.next('}')
		at = d.at
	}
	if known < len(r) {
		r = r.Dedupe()
		if depth == 1 { // an inner object must not change what an outer one is relying on
			usual.missed(r)
		}
	}
	d.last = r
	return Map(r)
}

// isWholeNumber reports whether the digits from at to end are an exact integer, and all of a member's value.
func isWholeNumber(text []byte, at, end int) bool {
	return end > at && end-at <= maxExactDigits && follows(text, end, ',') && (text[at] != '0' || end == at+1)
}

// skipBlank skips the one blank that many libraries put after a colon or a comma.
func skipBlank(text []byte, at int) int {
	if follows(text, at, ' ') {
		return at + 1
	}
	return at
}

// name reads a member's name and its colon.
func (d *jsonDecoder) name() Key {
	if d.peek() != '"' {
		d.expected("a quoted name")
		return Key{}
	}
	name := d.string()
	if d.peek() != ':' {
		d.expected("a colon")
		return Key{}
	}
	d.at++
	if name.form == formJSON {
		return safeKey(name.raw())
	}
	return KeyOf(name.raw())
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
	if !follows(d.text, d.at, '"') && d.peek() == closer {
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

// word reads true, false or null, whose first letter has been seen.
func (d *jsonDecoder) word(word string, v Value) Value {
	text, start := d.text, d.at
	for i := 1; i < len(word); i++ {
		if !follows(text, start+i, word[i]) {
			d.at = start + i
			return d.expected(word)
		}
	}
	d.at += len(word)
	return v.withJSON(text[start:d.at])
}

func (d *jsonDecoder) number() Value {
	start := d.at
	n := scanNumber(d.text, start)
	d.at = n.end
	text := d.text[start:n.end]
	switch {
	case n.shape == notNumber:
		return d.expected("a value")
	case n.shape >= exactInteger:
		return n.value(text[0] == '-').withJSON(text)
	case n.shape == otherInteger:
		return leadingInt(d.arena, text)
	}
	f, _ := strconv.ParseFloat(string(text), 64) // out of range gives an infinity, as in Ruby
	return Float(f)
}
