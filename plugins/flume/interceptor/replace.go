package interceptor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

// SearchReplaceConfig holds the parameters.
type SearchReplaceConfig struct {
	Pattern     *regex.Java     `param:"searchPattern,required" doc:"What to replace."`
	Replacement string          `param:"replaceString" doc:"What to put in its place. $1 and ${name} are groups, and a backslash makes the next character plain."`
	Charset     charset.Charset `param:"charset" default:"UTF-8" doc:"The encoding of the body."`
}

// A piece of a replacement is plain text, then the text of a group unless that is noGroup.
type piece struct {
	text  string
	group int
}

const noGroup = -1

// parseReplacement follows Java's Matcher.appendReplacement.
func parseReplacement(text string, groups []string) (pieces []piece, err error) {
	for {
		at := strings.IndexAny(text, `\$`)
		switch {
		case at < 0:
			return append(pieces, piece{text, noGroup}), nil
		case at == len(text)-1:
			return nil, fmt.Errorf(`it ends in %c; in an agent file, write \\ before that for the character itself`, text[at])
		case text[at] == '\\':
			pieces, text = append(pieces, piece{text[:at] + text[at+1:at+2], noGroup}), text[at+2:]
		default:
			p := piece{text: text[:at]}
			if p.group, text, err = cutGroup(text[at+1:], groups); err != nil {
				return nil, err
			}
			pieces = append(pieces, p)
		}
	}
}

// cutGroup reads what follows a dollar sign. Digits count for as long as they name a group.
func cutGroup(text string, groups []string) (group int, rest string, err error) {
	if name, ok := strings.CutPrefix(text, "{"); ok {
		name, rest, ok = strings.Cut(name, "}")
		if group = slices.Index(groups, name); !ok || group < 1 {
			return 0, "", fmt.Errorf("the pattern has no group named %q", name)
		}
		return group, rest, nil
	}
	for rest = text; rest != "" && rest[0]-'0' <= 9 && group*10+int(rest[0]-'0') < len(groups); rest = rest[1:] {
		group = group*10 + int(rest[0]-'0')
	}
	if rest == text {
		return 0, "", fmt.Errorf(`$%.1s is not a group of the pattern; in an agent file, write \\$ for a dollar sign`, text)
	}
	return group, rest, nil
}

// maxBody bounds a body's growth, since each of many matches may repeat the whole of it.
const maxBody = 64 << 20

var errTooLong = errors.New("the replacements make the body longer than 64 MB")

type replacer struct {
	re             *regex.Java
	pieces         []piece
	decode, encode *charset.Conversion // nil for UTF-8
	offsets        offsets
}

// NewSearchReplace returns the interceptor.
func NewSearchReplace(_ plugin.Env, c SearchReplaceConfig) (plugin.Filter, error) {
	pieces, err := parseReplacement(c.Replacement, c.Pattern.Names())
	if err != nil {
		return nil, &plugin.ParamError{Param: "replaceString", Err: err}
	}
	r := &replacer{re: c.Pattern, pieces: pieces}
	if !c.Charset.IsUTF8() {
		r.decode = &charset.Conversion{From: c.Charset, ReplaceInvalid: true, ReplaceUndefined: true}
		r.encode = &charset.Conversion{To: c.Charset, ReplaceInvalid: true, ReplaceUndefined: true}
	}
	return perEvent(r.replace), nil
}

func convert(c *charset.Conversion, a *event.Arena, text []byte) []byte {
	if c == nil {
		return text
	}
	converted, _ := c.Append(a.Scratch(), text) // it replaces what it cannot convert
	return a.Keep(converted)
}

func (r *replacer) replace(e *event.Event) error {
	a := e.Arena()
	body := convert(r.decode, a, flume.Body(e))
	out, copied, matched := a.Scratch(), 0, false
	err := eachMatch(r.re, body, r.offsets.of(r.re, a), func(caps []int) {
		if len(out) > maxBody {
			return
		}
		out, copied, matched = append(out, body[copied:caps[0]]...), caps[1], true
		for _, p := range r.pieces {
			if out = append(out, p.text...); p.group != noGroup && caps[2*p.group] >= 0 {
				out = append(out, body[caps[2*p.group]:caps[2*p.group+1]]...)
			}
		}
	})
	if len(out) > maxBody {
		return errTooLong
	}
	if err != nil || !matched {
		a.Discard(out)
		return err
	}
	flume.SetBody(e, convert(r.encode, a, a.Keep(append(out, body[copied:]...))))
	return nil
}
