package rewritetagfilter

import (
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
)

// A piece is a part of a rule's tag.
type piece struct {
	kind  pieceKind
	text  string
	index int
}

type pieceKind uint8

const (
	plainText pieceKind = iota
	group
	wholeTag
	tagPart
	hostname
)

var placeholders = sync.OnceValue(func() *regex.Regexp {
	return regex.MustCompile(`\$\d+|\$\{[a-z_]+(?:\[\d+\])?\}|__[A-Z_]+__`, 0)
})

// compileTag cuts the tag into pieces, so that what a record fills in is never read as a placeholder.
func (r *Rule) compileTag(env plugin.Env, param string) {
	text, at := []byte(r.Tag), make([]int, 2)
	for pos := 0; pos < len(text); pos = at[1] {
		if found, _ := placeholders().Find(text, pos, at); !found {
			at[0], at[1] = len(text), len(text)
		}
		if plain := r.Tag[pos:at[0]]; plain != "" {
			r.pieces = append(r.pieces, piece{text: plain})
			if strings.Contains(plain, "${") || strings.Contains(plain, "__TAG_PARTS[") {
				env.Warn(param, "%q stays as it is; a part of the tag is written ${tag_parts[0]}, with one index", plain)
			}
		}
		if name := r.Tag[at[0]:at[1]]; name != "" && !r.addPlaceholder(name) {
			env.Warn(param, "%s stands for nothing, and is left out", name)
		}
	}
}

func (r *Rule) addPlaceholder(name string) (known bool) {
	index, _ := strconv.Atoi(strings.Trim(strings.TrimPrefix(name, "${tag_parts["), "$]}"))
	p := piece{index: index}
	switch isGroup := name[0] == '$' && name[1] != '{'; {
	case isGroup && r.Invert:
		p.text = name
	case isGroup && 1 <= index && index <= r.Pattern.NumGroups():
		p.kind, r.useGroups = group, true
	case name == "${tag}" || name == "__TAG__":
		p.kind = wholeTag
	case name == "${hostname}" || name == "__HOSTNAME__":
		p.kind = hostname
	case strings.HasPrefix(name, "${tag_parts["):
		p.kind = tagPart
	default:
		return false
	}
	r.pieces = append(r.pieces, p)
	return true
}

// appendTag appends a rule's tag, given the old one and the match in value.
func (o *output) appendTag(dst []byte, r *Rule, old string, value []byte, caps []int) []byte {
	for _, p := range r.pieces {
		switch p.kind {
		case plainText:
			dst = append(dst, p.text...)
		case wholeTag:
			dst = append(dst, old...)
		case tagPart:
			dst = append(dst, part(old, p.index)...)
		case hostname:
			dst = append(dst, o.hostname...)
		case group:
			if start := caps[2*p.index]; start >= 0 {
				dst = o.appendGroup(dst, value[start:caps[2*p.index+1]])
			}
		}
	}
	return dst
}

func part(tag string, index int) string {
	for part := range strings.SplitSeq(tag, ".") {
		index--
		if index < 0 {
			return part
		}
	}
	return ""
}

func (o *output) appendGroup(dst, text []byte) []byte {
	if !utf8.Valid(text) {
		text = charset.AppendScrubbed(nil, text)
	}
	if !o.Capitalize {
		return append(dst, text...)
	}
	for toCase := unicode.ToTitle; len(text) > 0; toCase = unicode.ToLower {
		r, size := utf8.DecodeRune(text)
		dst, text = utf8.AppendRune(dst, toCase(r)), text[size:]
	}
	return dst
}
