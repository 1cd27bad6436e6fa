package fluent

import (
	"errors"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/ruby"
)

func (p *parser) quoted() (string, config.State) {
	if p.skip("'") {
		return p.singleQuoted(), config.Set
	}
	p.at++
	return p.doubleQuoted()
}

func (p *parser) singleQuoted() string {
	start := p.at - 1
	var value strings.Builder
	for {
		value.WriteString(p.until(`'\` + "\n"))
		switch {
		case p.skip("'"):
			return value.String()
		case p.skip(`\'`):
			value.WriteByte('\'')
		case p.skip(`\\`), p.skip(`\`):
			value.WriteByte('\\')
		default:
			p.fail(start, "only double quotes may span lines", "the single quote is never closed")
			return ""
		}
	}
}

func (p *parser) doubleQuoted() (string, config.State) {
	start, state := p.at-1, config.Set
	var value strings.Builder
	for {
		value.WriteString(p.until(`"\#`))
		switch {
		case p.skip(`"`):
			if state != config.Set {
				return "", state
			}
			return value.String(), state
		case p.skip("\\\n"):
		case p.skip("#{"):
			text, embedded := p.embedded()
			value.WriteString(text)
			if embedded != config.Set && state != config.Nil {
				state = embedded
			}
		case p.skip("#"):
			value.WriteByte('#')
		case p.at+1 < len(p.text):
			value.WriteByte(p.escape())
		default:
			p.at = start // what follows is more likely configuration than text
			p.fail(start, "", "the double quote is never closed")
			return "", config.Broken
		}
	}
}

func (p *parser) escape() byte {
	const letters, meanings = "rntfb0", "\r\n\t\f\b\x00"
	p.at += 2
	c := p.text[p.at-1]
	if i := strings.IndexByte(letters, c); i >= 0 {
		return meanings[i]
	}
	if strings.IndexByte(lettersAndDigits, c) >= 0 {
		p.fail(p.at-2, "double the backslash, or use single quotes", "unknown escape in double quotes")
	}
	return c
}

// embedded evaluates the Ruby that follows "#{".
func (p *parser) embedded() (string, config.State) {
	start := p.at
	text, size, err := ruby.EvalEmbedded(p.text[start:], p.Scope)
	p.at += size
	switch {
	case err == nil:
		return text, config.Set
	case errors.Is(err, ruby.ErrUseNil):
		return "", config.Nil
	case errors.Is(err, ruby.ErrUseDefault):
		return "", config.Default
	}
	if failure, ok := errors.AsType[*ruby.Error](err); ok {
		start += failure.Offset
	}
	p.fail(start, "", "embedded Ruby: %v", err)
	if size == 0 {
		p.until("}" + lineEnds)
	}
	return "", config.Broken
}

// json reads an array or object, which may span lines and hold comments and embedded Ruby.
func (p *parser) json() string {
	start, depth, inString := p.at, 0, false
	var text []byte
scan:
	for p.at < len(p.text) && (depth > 0 || p.at == start) {
		switch c := p.text[p.at]; {
		case p.skip("#{"):
			embedded, _ := p.embedded()
			text = append(text, embedded...)
			continue
		case c == '#' && !inString:
			p.until(lineEnds)
			continue
		case c == '<' && !inString: // the next section has begun, so a bracket is missing
			break scan
		case c == '\\' && inString && p.at+1 < len(p.text):
			text = append(text, c)
			p.at++
		case c == '"':
			inString = !inString
		case (c == '[' || c == '{') && !inString:
			depth++
		case (c == ']' || c == '}') && !inString:
			depth--
		}
		text = append(text, p.text[p.at])
		p.at++
	}
	a := new(event.Arena)
	value, err := event.ParseJSON(a, text)
	if err != nil {
		if depth > 0 {
			p.at = start
		}
		p.fail(start, "a value that starts with [ or { is JSON; put quotes around other text", "%v", err)
	}
	return string(value.AppendJSON(nil, a))
}
