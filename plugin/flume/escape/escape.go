// Package escape expands the %-escapes of Flume's paths and topics: %Y and its kin
// from an event's time, %{name} from its headers and %[IP] from this host.
//
// They look like strftime's directives, but %n, %t, %e, %k and %l differ,
// and an unknown one expands to nothing.
package escape

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
)

// A Template is a compiled text with escapes. It is safe for concurrent use.
type Template struct {
	parts       []part
	clock       Clock
	usesTime    bool
	usesHeaders bool
	seconds     event.Local[second]
}

// A part is literal text, or else one escape.
type part struct {
	kind byte   // literal, header, host, or the letter of a time escape
	text string // the literal, or the name in brackets
}

const (
	literal = 0
	header  = '{'
	host    = '['

	timeLetters = "aAbBcdDeHIjklmMnpsStyYz"
	wordBytes   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
)

// Compile reads text. A % that starts no escape stands for itself.
func Compile(text string, clock Clock) (*Template, error) {
	t := &Template{clock: clock}
	for text != "" {
		var p part
		p, text = cut(text)
		switch p.kind {
		case literal:
		case header:
			t.usesHeaders = true
		case host:
			if hostFact(p.text) == nil {
				return nil, fmt.Errorf("%%[%s] is none of %%[localhost], %%[IP] and %%[FQDN]", p.text)
			}
		default:
			t.usesTime = true
		}
		t.parts = append(t.parts, p)
	}
	return t, nil
}

// cut takes the first part off text, which is not empty.
func cut(text string) (p part, rest string) {
	switch at := strings.IndexByte(text, '%'); {
	case at < 0 || text == "%":
		return part{text: text}, ""
	case at > 0:
		return part{text: text[:at]}, text[at:]
	}
	c, rest := text[1], text[2:]
	switch {
	case c == '%':
		return part{text: "%"}, rest
	case strings.IndexByte(timeLetters, c) >= 0:
		return part{kind: c}, rest
	case strings.IndexByte(wordBytes, c) >= 0:
		return part{}, rest
	case c == header:
		if name, rest, closed := strings.Cut(rest, "}"); closed && consistsOf(name, wordBytes+".-") {
			return part{header, name}, rest
		}
	case c == host:
		if name, rest, closed := strings.Cut(rest, "]"); closed && consistsOf(name, wordBytes) {
			return part{host, name}, rest
		}
	}
	return part{text: "%"}, text[1:]
}

func consistsOf(name, allowed string) bool { return name != "" && strings.Trim(name, allowed) == "" }

// UsesTime reports whether the event's time has a say in the text.
func (t *Template) UsesTime() bool { return t.usesTime }

// UsesHeaders reports whether the event's headers have a say in the text.
func (t *Template) UsesHeaders() bool { return t.usesHeaders }

// Append appends the text for an event whose time is millis since the epoch. lookup returns
// a header's value, or nil. Values go in as they are: a caller that makes a path must check it.
func (t *Template) Append(dst []byte, millis int64, lookup func(name string) []byte) []byte {
	var at time.Time
	if t.usesTime {
		at = t.clock.read(millis)
	}
	for _, p := range t.parts {
		dst = p.append(dst, at, millis, lookup)
	}
	return dst
}

func (p part) append(dst []byte, at time.Time, millis int64, lookup func(name string) []byte) []byte {
	switch p.kind {
	case literal:
		return append(dst, p.text...)
	case header:
		return append(dst, lookup(p.text)...)
	case host:
		return append(dst, hostFact(p.text)()...)
	case 't':
		return strconv.AppendInt(dst, millis, 10)
	case 's':
		return strconv.AppendInt(dst, at.Unix(), 10)
	case 'k':
		return strconv.AppendInt(dst, int64(at.Hour()), 10)
	}
	return at.AppendFormat(dst, layouts[p.kind])
}

// A second holds the text that all events of one second share, and the gaps in it.
type second struct {
	known bool
	start int64 // in milliseconds
	text  []byte
	gaps  []gap
}

type gap struct {
	at   int
	part part
}

// AppendIn is Append for a caller with an arena, in which it keeps the text of the last second.
func (t *Template) AppendIn(a *event.Arena, dst []byte, millis int64, lookup func(name string) []byte) []byte {
	s := t.seconds.In(a)
	if !s.known || t.usesTime && uint64(millis-s.start) >= 1000 {
		at := t.clock.read(millis)
		*s = second{true, time.UnixMilli(millis).Unix() * 1000, s.text[:0], s.gaps[:0]}
		for _, p := range t.parts {
			if p.kind == header || p.kind == 't' {
				s.gaps = append(s.gaps, gap{len(s.text), p})
			} else {
				s.text = p.append(s.text, at, millis, nil)
			}
		}
	}
	from := 0
	for _, g := range s.gaps {
		dst = append(dst, s.text[from:g.at]...)
		dst = g.part.append(dst, time.Time{}, millis, lookup)
		from = g.at
	}
	return append(dst, s.text[from:]...)
}

var layouts = [...]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'B': "January", 'c': "Mon Jan 2 15:04:05 2006",
	'd': "02", 'D': "01/02/06", 'e': "2", 'H': "15", 'I': "03", 'j': "002", 'l': "3", 'm': "01",
	'M': "04", 'n': "1", 'p': "PM", 'S': "05", 'y': "06", 'Y': "2006", 'z': "-0700",
}
