// Package tagpattern matches tags against Fluentd's patterns, such as app.** and {a,b}.*.
package tagpattern

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/regex"
)

// A Pattern is a list of alternatives, as in the argument of <match> or <filter>. A nil one matches every tag.
type Pattern []*regex.Regexp

// Compile reads alternatives that are separated by blanks.
func Compile(text string) (Pattern, error) {
	words := strings.Fields(text)
	if len(words) == 0 || slices.Contains(words, "**") {
		return nil, nil
	}
	var p Pattern
	for _, word := range words {
		source, isRegexp := strings.CutPrefix(word, "/")
		if !isRegexp {
			source = translateGlob(word)
		} else if source, isRegexp = strings.CutSuffix(source, "/"); !isRegexp {
			return nil, errors.New("a pattern that starts with / is a regular expression, and must end with /")
		}
		re, err := regex.Compile(`\A`+source+`\Z`, 0)
		if err != nil {
			return nil, err
		}
		p = append(p, re)
	}
	return p, nil
}

// translateGlob writes a tag pattern as a regular expression.
func translateGlob(glob string) string {
	var re strings.Builder
	open := 0
	for glob != "" {
		text, size := regexp.QuoteMeta(glob[:1]), 1
		switch c := glob[0]; {
		case strings.HasPrefix(glob, ".**"): // at the end of a part, so that a.** matches a
			text = `(?![^.])`
		case strings.HasPrefix(glob, "**."):
			text, size = `(?:.*\.|\A)`, 3
		case strings.HasPrefix(glob, "**"):
			text, size = `.*`, 2
		case c == '*':
			text = `[^.]*`
		case c == '\\' && len(glob) > 1:
			text, size = regexp.QuoteMeta(glob[1:2]), 2
		case c == '{':
			text, open = `(?:`, open+1
		case c == ',' && open > 0:
			text = `|`
		case c == '}' && open > 0:
			text, open = `)`, open-1
		}
		re.WriteString(text)
		glob = glob[size:]
	}
	return re.String() + strings.Repeat(")", open)
}

// Matches reports whether one of the alternatives fits all of tag.
func (p Pattern) Matches(tag string) bool {
	text := []byte(tag)
	return p == nil || slices.ContainsFunc(p, func(re *regex.Regexp) bool {
		found, _ := re.Match(text) // a tag that spends the step budget becomes an unmatched dead letter
		return found
	})
}
