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
			pieces = append(pieces, piece{text[:at] + text[at+1:at+2], noGroup})
			text = text[at+2:]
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
		group = slices.Index(groups, name)
		if !ok || group < 1 {
			return 0, "", fmt.Errorf("the pattern has no group named %q", name)
		}
		return group, rest, nil
	}
	for rest = text; rest != "" && '0' <= rest[0] && rest[0] <= '9'; rest = rest[1:] {
		longer := group*10 + int(rest[0]-'0')
		if longer >= len(groups) {
			break
		}
		group = longer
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
	re      *regex.Java
	pieces  []piece
	charset charset.Charset
	offsets offsets
}

// NewSearchReplace returns the interceptor.
func NewSearchReplace(_ plugin.Env, c SearchReplaceConfig) (plugin.Filter, error) {
	pieces, err := parseReplacement(c.Replacement, c.Pattern.Names())
	if err != nil {
		return nil, &plugin.ParamError{Param: "replaceString", Err: err}
	}
	r := &replacer{re: c.Pattern, pieces: pieces, charset: c.Charset}
	return perEvent(r.replace), nil
}

// convert is [flume.Recode], but leaves UTF-8 as it is, valid or not.
func convert(a *event.Arena, text []byte, from, to charset.Charset) []byte {
	if from.IsUTF8() && to.IsUTF8() {
		return text
	}
	return flume.Recode(a, text, from, to)
}

func (r *replacer) replace(e *event.Event) error {
	a := e.Arena()
	body := convert(a, flume.Body(e), r.charset, flume.UTF8)
	out, copied, matched := a.Scratch(), 0, false
	err := eachMatch(r.re, body, r.offsets.of(r.re, a), func(caps []int) {
		if len(out) > maxBody {
			return
		}
		out = append(out, body[copied:caps[0]]...)
		copied = caps[1]
		matched = true
		for _, p := range r.pieces {
			out = append(out, p.text...)
			if p.group != noGroup && caps[2*p.group] >= 0 {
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
	flume.SetBody(e, convert(a, a.Keep(append(out, body[copied:]...)), flume.UTF8, r.charset))
	return nil
}
