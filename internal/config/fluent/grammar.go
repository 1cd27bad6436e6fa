package fluent

import (
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/suggest"
)

// A parser reads one file of the v1 grammar. After an error it goes on with the next line.
type parser struct {
	*Reader
	file  *config.File
	dir   string // what includes are relative to
	text  string
	at    int
	depth int               // of the section that includes the file
	stack []*config.Section // the sections open in this file

	known      config.Pos // the position last asked for, from which the next is counted
	knownAt    int
	lineFailed bool
}

func (r *Reader) parse(into *config.Section, file *config.File, dir string, depth int) {
	p := parser{Reader: r, file: file, dir: dir, text: file.Text, depth: depth, known: file.At(0)}
	for p.skipSpacing(); p.at < len(p.text); p.skipSpacing() {
		current := into
		if len(p.stack) > 0 {
			current = p.stack[len(p.stack)-1]
		}
		p.lineFailed = false
		switch {
		case p.skip("</"):
			p.endTag()
		case p.skip("<"):
			p.startTag(current)
		default:
			p.parameter(current)
		}
		p.endLine()
	}
	p.closeUnclosed(0)
}

func (p *parser) pos(offset int) config.Pos {
	offset = min(offset, len(p.text))
	if offset < p.knownAt {
		return p.file.At(offset)
	}
	p.known.Line += strings.Count(p.text[p.knownAt:offset], "\n")
	p.known.Column, p.knownAt = offset-strings.LastIndexByte(p.text[:offset], '\n'), offset
	return p.known
}

// fail reports the first error of a line.
func (p *parser) fail(offset int, hint, format string, args ...any) {
	if !p.lineFailed {
		p.Report.Errorf(p.pos(offset), hint, format, args...)
	}
	p.lineFailed = true
}

func (p *parser) skip(prefix string) bool {
	found := strings.HasPrefix(p.text[p.at:], prefix)
	if found {
		p.at += len(prefix)
	}
	return found
}

func (p *parser) skipAny(set string) {
	p.at = len(p.text) - len(strings.TrimLeft(p.text[p.at:], set))
}

// until returns the text up to any byte of set, and moves there.
func (p *parser) until(set string) string {
	rest := p.text[p.at:]
	if n := strings.IndexAny(rest, set); n >= 0 {
		rest = rest[:n]
	}
	p.at += len(rest)
	return rest
}

const (
	blanks           = " \t"
	lineEnds         = "\r\n"
	lettersAndDigits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

func (p *parser) atAny(set string) bool {
	return p.at < len(p.text) && strings.IndexByte(set, p.text[p.at]) >= 0
}

func (p *parser) atLineEnd() bool { return p.at == len(p.text) || p.atAny(lineEnds) }

func (p *parser) skipSpacing() {
	for p.skipAny(blanks + lineEnds); p.atAny("#"); p.skipAny(blanks + lineEnds) {
		p.until(lineEnds)
	}
}

func (p *parser) endLine() {
	p.skipAny(blanks)
	if !p.atLineEnd() && !p.atAny("#") {
		p.fail(p.at, "put each tag on its own line, and quotes around the whole of a value", "unexpected text at the end of the line")
	}
	p.until(lineEnds)
}

func (p *parser) name() string {
	start := p.at
	p.skipAny(lettersAndDigits + "_")
	return p.text[start:p.at]
}

func (p *parser) startTag(parent *config.Section) {
	s := &config.Section{Pos: p.pos(p.at - 1), Name: p.name()}
	if s.Name == "" {
		p.fail(p.at, "write it as in <source>", "a section needs a name right after <")
		return
	}
	p.skipSpacing()
	if p.atAny(`"'`) {
		s.Arg, _ = p.quoted()
	} else {
		s.Arg = withoutComment(p.until(">" + lineEnds))
	}
	end := p.at
	p.skipSpacing()
	if !p.skip(">") {
		p.at = end
		p.fail(end, "", "the tag <%s lacks its >", s.Name)
	}
	if p.depth+len(p.stack) >= maxNesting {
		p.fail(end, "", "sections are nested more than %d deep", maxNesting)
		p.at = len(p.text)
		return
	}
	parent.Sections = append(parent.Sections, s)
	p.stack = append(p.stack, s)
}

func (p *parser) endTag() {
	start := p.at - len("</")
	name := p.name()
	p.skipAny(blanks)
	if !p.skip(">") {
		p.fail(p.at, "an end tag has no argument", "the tag </%s lacks its >", name)
	}
	for i, s := range slices.Backward(p.stack) {
		if s.Name == name {
			p.closeUnclosed(i + 1)
			p.stack = p.stack[:i]
			return
		}
	}
	if len(p.stack) == 0 {
		p.fail(start, "a section must end in the file where it starts", "</%s> ends no section", name)
		return
	}
	innermost := p.stack[len(p.stack)-1]
	p.fail(start, "write </"+innermost.Name+">", "</%s> does not match %s on line %d", name, innermost, innermost.Pos.Line)
	p.stack = p.stack[:len(p.stack)-1]
}

func (p *parser) closeUnclosed(keep int) {
	for _, s := range p.stack[keep:] {
		p.Report.Errorf(s.Pos, "add </"+s.Name+">", "%s is never closed", s)
	}
}

var reserved = []string{"@type", "@id", "@label", "@log_level", "@include"}

func (p *parser) parameter(s *config.Section) {
	start := p.at
	param := &config.Param{Pos: p.pos(start)}
	if p.atAny(`"'`) {
		param.Name, _ = p.quoted()
	} else {
		param.Name = p.until(blanks + lineEnds)
	}
	p.skipAny(blanks)
	isInclude := param.Name == "@include" || param.Name == "include" && len(p.stack) == 0
	switch {
	case p.atLineEnd():
	case p.atAny(`"'`):
		param.Value, param.State = p.quoted()
	case p.atAny("[{") && !isInclude:
		param.Value = p.json()
	default:
		param.Value = withoutComment(p.until(lineEnds))
	}
	if p.lineFailed {
		param.State = config.Broken
	}
	isPlugin := len(p.stack) == 0 || slices.Contains([]string{"source", "filter", "match", "system"}, s.Name)
	switch {
	case isInclude && param.State == config.Set:
		for _, name := range p.expand(param.Value, p.dir, param.Pos) {
			p.within(name, param.Pos, func(file *config.File) { p.parse(s, file, dirOf(name), p.depth+len(p.stack)) })
		}
	case isPlugin && strings.HasPrefix(param.Name, "@") && param.Value != "" && !slices.Contains(reserved, param.Name):
		p.fail(start, suggest.Hint(param.Name, reserved), "%s is none of %s, and only those start with @", param.Name, strings.Join(reserved, ", "))
	case len(s.Params) >= maxParams:
		p.fail(start, "is this a configuration?", "there are more than %d parameters in a row", maxParams)
		p.at = len(p.text)
	case !isInclude:
		s.Put(param)
	}
}

// withoutComment cuts a comment, which a blank must precede, and the blanks at the end.
func withoutComment(text string) string {
	for i := 1; i < len(text); i++ {
		if text[i] == '#' && strings.IndexByte(blanks, text[i-1]) >= 0 {
			text = text[:i]
		}
	}
	return strings.TrimRight(text, blanks)
}
