package otlp

import (
	"bytes"
	"fmt"

	"github.com/runnel-log/runnel/event"
)

// A jsonCursor steps through the objects and arrays of a text. It leaves all but plain strings to package event.
type jsonCursor struct {
	arena *event.Arena
	text  []byte
	at    int
}

// peek skips blanks, and returns the next byte, or 0 at the end.
func (c *jsonCursor) peek() byte {
	for ; c.at < len(c.text); c.at++ {
		switch next := c.text[c.at]; next {
		case ' ', '\n', '\t', '\r':
		default:
			return next
		}
	}
	return 0
}

// take passes the next byte if it is the given one.
func (c *jsonCursor) take(want byte) bool {
	if c.peek() != want {
		return false
	}
	c.at++
	return true
}

// takeExactly passes a piece of text if it comes next, with no blank before it.
func (c *jsonCursor) takeExactly(piece string) bool {
	if len(c.text)-c.at < len(piece) || string(c.text[c.at:c.at+len(piece)]) != piece {
		return false
	}
	c.at += len(piece)
	return true
}

// takePlain passes the plain text that comes next.
func (c *jsonCursor) takePlain() []byte {
	start := c.at
	c.at += event.PlainPrefix(c.text[start:])
	return c.text[start:c.at]
}

// more reads what follows a member or an element, and reports whether another comes.
func (c *jsonCursor) more(closer byte) (bool, error) {
	switch c.peek() {
	case ',':
		c.at++
		return true, nil
	case closer:
		c.at++
		return false, nil
	}
	return false, c.expected("a comma or " + string(rune(closer)))
}

// plainString reads a string that needs no decoding, if one comes next.
func (c *jsonCursor) plainString() (text []byte, found bool) {
	start := c.at
	if c.take('"') {
		text = c.takePlain()
		if c.takeExactly(`"`) {
			return text, true
		}
	}
	c.at = start
	return nil, false
}

// value reads any value.
func (c *jsonCursor) value() (event.Value, error) {
	if text, found := c.plainString(); found {
		return event.Bytes(text), nil
	}
	first := c.peek()
	rest := c.text[c.at:]
	if first != '"' && first != '{' && first != '[' { // the decoder prepares for as much text as it is given
		const longScalar = 32
		if n := bytes.IndexByte(rest[:min(len(rest), longScalar)], '}'); n >= 0 {
			rest = rest[:n+1]
		}
	}
	v, size, err := event.ReadJSON(c.arena, rest)
	if err != nil {
		return v, fmt.Errorf("in the value at byte %d: %w", c.at+1, err)
	}
	c.at += size
	return v, nil
}

// name reads a member's name and its colon.
func (c *jsonCursor) name() ([]byte, error) {
	if c.peek() != '"' {
		return nil, c.expected("a quoted name")
	}
	name, err := c.value()
	if err == nil && !c.take(':') {
		err = c.expected("a colon")
	}
	return name.Bytes(), err
}

func (c *jsonCursor) expected(what string) error {
	return fmt.Errorf("invalid JSON at byte %d: expected %s", c.at+1, what)
}

// mismatch returns the error for the next value, which is of another kind than the one wanted.
func (c *jsonCursor) mismatch(want string) error {
	v, err := c.value()
	if err != nil {
		return err
	}
	return fmt.Errorf("expected %s, not this %s", want, v.Kind())
}
