package http

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/httpserver"
)

var errNull = unfit{errors.New("the request, or an event in it, is empty or null")}

// readEvents calls add for each event in an array of objects with headers and a body. Without a batch it only checks the text.
func readEvents(text []byte, b *event.Batch, add func(headers event.Record, body []byte)) error {
	r := reader{text: text, batch: b}
	r.skipBlanks()
	if r.at == len(text) || r.takeNull() {
		return errNull
	}
	for more := r.open('[', ']', "an array of events"); more; more = r.next(']') {
		if r.takeNull() || r.peek() == ']' {
			return errNull
		}
		if headers, body := r.event(); b != nil && r.err == nil {
			add(headers, body)
		}
	}
	r.skipBlanks()
	if r.at < len(text) {
		r.fail("the end")
	}
	return r.err
}

// A reader takes JSON as leniently as Flume's parser does, which senders have come to rely on: with single
// quotes or none, with comments, and with numbers as the text that they were written in. After an error it yields nothing.
type reader struct {
	text   []byte
	at     int
	batch  *event.Batch
	naming bool // the name of an event's field is being read
	err    error
}

func (r *reader) fail(expected string) {
	if r.err == nil {
		r.err = fmt.Errorf("invalid JSON: expected %s at byte %d", expected, r.at)
	}
	r.at = len(r.text)
}

func (r *reader) event() (headers event.Record, body []byte) {
	for more := r.open('{', '}', "an object with headers and body"); more; more = r.next('}') {
		r.naming = true
		name := r.name()
		r.naming = false
		switch {
		case r.takeNull():
		case string(name) == "body":
			body = r.scalar()
		case string(name) == "headers":
			headers = r.headers()
		default:
			r.skip(0)
		}
	}
	return headers, body
}

func (r *reader) headers() (headers event.Record) {
	count := 0
	for more := r.open('{', '}', "an object of headers"); more; more = r.next('}') {
		count++
		if count > httpserver.MaxHeaders {
			r.fail(fmt.Sprint("at most ", httpserver.MaxHeaders, " headers"))
		}
		if name := r.name(); !r.takeNull() {
			if value := r.scalar(); r.batch != nil {
				headers = headers.Set(r.batch.Arena, event.KeyOf(name), event.Bytes(value))
			}
		}
	}
	return headers
}

func (r *reader) skip(depth int) {
	switch c := r.peek(); {
	case depth > event.MaxDepth:
		r.fail("less nesting")
	case c == '[':
		for more := r.open('[', ']', ""); more; more = r.next(']') {
			r.skip(depth + 1)
		}
	case c == '{':
		for more := r.open('{', '}', ""); more; more = r.next('}') {
			r.name()
			r.skip(depth + 1)
		}
	default:
		r.scalar()
	}
}

// open starts an array or an object, and reports whether it has any content.
func (r *reader) open(start, end byte, expected string) bool {
	if !r.take(start) {
		r.fail(expected)
	}
	return r.err == nil && !r.take(end)
}

// next reports whether an array or an object goes on.
func (r *reader) next(end byte) bool {
	if r.take(',') || r.take(';') {
		return true
	}
	if !r.take(end) {
		r.fail("a comma or " + string(end))
	}
	return false
}

func (r *reader) name() []byte {
	name := r.scalar()
	if r.take('=') {
		r.take('>')
	} else if !r.take(':') {
		r.fail("a colon")
	}
	return name
}

func (r *reader) takeNull() bool {
	const null = "null"
	if r.peek()|0x20 != 'n' || !bytes.EqualFold(r.word(), []byte(null)) {
		return false
	}
	r.at += len(null)
	return true
}

// word returns the text without quotes that comes next.
func (r *reader) word() []byte {
	rest := r.text[r.at:]
	if end := bytes.IndexAny(rest, "/\\;#={}[]:, \t\f\r\n"); end >= 0 {
		return rest[:end]
	}
	return rest
}

func (r *reader) scalar() []byte {
	if quote := r.peek(); quote == '"' || quote == '\'' {
		return r.quoted(quote)
	}
	word := r.word()
	r.at += len(word)
	if len(word) == 0 {
		r.fail("a string")
	}
	return word
}

func (r *reader) quoted(quote byte) []byte {
	start, escaped := r.at+1, false
	for at, end := start, r.at; ; {
		if end < at { // the quote that was found, if any, is escaped
			size := bytes.IndexByte(r.text[at:], quote)
			if size < 0 {
				r.fail("the end of the string that starts")
				return nil
			}
			end = at + size
		}
		plain := bytes.IndexByte(r.text[at:end], '\\')
		if plain < 0 {
			r.at = end + 1
			if escaped {
				return r.unescape(r.text[start:end])
			}
			return r.text[start:end]
		}
		_, size := escape(r.text[at+plain:])
		if size == 0 {
			r.at = at + plain
			r.fail("a valid escape")
			return nil
		}
		at, escaped = at+plain+size, true
	}
}

func (r *reader) unescape(text []byte) []byte {
	var dst []byte
	if r.batch != nil {
		dst = r.batch.Arena.Alloc(len(text))[:0]
	} else if !r.naming {
		return nil // while checking, only names matter
	}
	for {
		plain := bytes.IndexByte(text, '\\')
		if plain < 0 {
			return append(dst, text...)
		}
		c, size := escape(text[plain:])
		dst = append(dst, text[:plain]...)
		text = text[plain+size:]
		if utf16.IsSurrogate(c) {
			low, size := escape(text)
			c = utf16.DecodeRune(c, low)
			if c == utf8.RuneError {
				c, size = '?', 0 // as Java encodes half a pair
			}
			text = text[size:]
		}
		dst = utf8.AppendRune(dst, c)
	}
}

// escape returns the character and the size of the escape that text starts with. The size is 0 if there is none.
func escape(text []byte) (c rune, size int) {
	const letters, meanings = "btnfr\"'\\/\n", "\b\t\n\f\r\"'\\/\n"
	if len(text) < 2 || text[0] != '\\' {
		return 0, 0
	}
	if i := bytes.IndexByte([]byte(letters), text[1]); i >= 0 {
		return rune(meanings[i]), 2
	}
	const numericSize = len(`\u0000`)
	if text[1] == 'u' && len(text) >= numericSize {
		if n, err := strconv.ParseUint(string(text[2:numericSize]), 16, 16); err == nil {
			return rune(n), numericSize
		}
	}
	return 0, 0
}

func (r *reader) take(c byte) bool {
	if r.peek() != c {
		return false
	}
	r.at++
	return true
}

// mayBeBlank holds the bytes that white space or a comment can start with.
var mayBeBlank = [256]bool{' ': true, '\n': true, '\r': true, '\t': true, '#': true, '/': true}

// peek returns the next byte that counts, or 0 at the end.
func (r *reader) peek() byte {
	if r.at < len(r.text) && !mayBeBlank[r.text[r.at]] {
		return r.text[r.at]
	}
	r.skipBlanks()
	if r.at == len(r.text) {
		return 0
	}
	return r.text[r.at]
}

func (r *reader) skipBlanks() {
	for r.at < len(r.text) {
		switch rest := r.text[r.at:]; {
		case rest[0] == ' ', rest[0] == '\n', rest[0] == '\r', rest[0] == '\t':
			r.at++
		case rest[0] != '#' && rest[0] != '/':
			return
		case bytes.HasPrefix(rest, []byte("/*")):
			_, after, closed := bytes.Cut(rest[2:], []byte("*/"))
			if !closed {
				r.fail("the end of the comment that starts")
			}
			r.at = len(r.text) - len(after)
		case rest[0] == '#', bytes.HasPrefix(rest, []byte("//")):
			_, after, _ := bytes.Cut(rest, []byte("\n"))
			r.at = len(r.text) - len(after)
		default:
			return
		}
	}
}
