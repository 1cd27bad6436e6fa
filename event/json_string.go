package event

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

func (d *jsonDecoder) string() Value {
	const longestTwin = 16 << 10
	start := d.at + 1
	d.at = d.safeEnd(start)
	if d.at < len(d.text) && d.text[d.at] == '"' {
		d.at++
		return span(KindString, formJSON, d.text[start:d.at-1])
	}
	s, canonical := append(d.arena.draft(), d.text[start:d.at]...), true
	for {
		s, d.at = unescapeDense(s, d.text, d.at)
		if d.at == len(d.text) || d.text[d.at] < ' ' {
			return d.expected("a closing quote")
		}
		switch c := d.text[d.at]; {
		case c == '"':
			d.at++
			if canonical && len(s) <= longestTwin {
				return twinString(d.arena.claim(append(s, d.text[start-1:d.at]...)), len(s))
			}
			return Bytes(d.arena.claim(s))
		case c != '\\':
			end := d.safeEnd(d.at)
			if end == d.at { // invalid UTF-8 is kept until something writes it as JSON
				end, canonical = end+1, false
			}
			s = append(s, d.text[d.at:end]...)
			d.at = end
		case d.at+1 < len(d.text) && escapedBytes[d.text[d.at+1]] != 0:
			s = append(s, escapedBytes[d.text[d.at+1]])
			d.at += 2
		default:
			s, canonical = d.unescape(s), false
		}
	}
}

// safeEnd returns where the [safePrefix] of the text from at on ends.
func (d *jsonDecoder) safeEnd(at int) int {
	for text := d.text; ; {
		stop := d.stops.skip(at)
		switch {
		case stop >= len(text):
			return len(text)
		case text[stop] == '"' || text[stop] == '\\':
			return stop
		case stop > at:
			at = stop
		case text[stop] < utf8.RuneSelf: // a control character, or the map has ended
			return at + safePrefix(text[at:])
		default:
			wide := widePrefix(text[at:])
			if wide == 0 {
				return at
			}
			at += wide
		}
	}
}

// unescape reads an escape that is not in escapedBytes.
func (d *jsonDecoder) unescape(dst []byte) []byte {
	d.at++
	if d.at == len(d.text) || d.text[d.at] < ' ' {
		return dst
	}
	c := d.text[d.at]
	d.at++
	if c != 'u' {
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
