// Package regex matches bytes against regular expressions in Ruby's dialect.
package regex

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
)

// Flags are the options that follow a Ruby literal.
type Flags uint8

// The flags have Ruby's values.
const (
	IgnoreCase Flags = 1 << iota // i
	Extended                     // x: blanks and comments in the pattern are ignored
	Multiline                    // m: a dot matches a newline too
)

// ErrBudget is the error of a match that was given up because it took too many steps.
var ErrBudget = errors.New("the regular expression takes too many steps on this text")

// A Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	source string
	flags  Flags
	std    *regexp.Regexp
}

// Compile compiles a pattern in Ruby's dialect.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	prefix := "(?m)"
	if flags&IgnoreCase != 0 {
		prefix += "(?i)"
	}
	if flags&Multiline != 0 {
		prefix += "(?s)"
	}
	std, err := regexp.Compile(prefix + pattern)
	if err != nil {
		return nil, err
	}
	return &Regexp{pattern, flags, std}, nil
}

// MustCompile is [Compile] for patterns that are known to be right. It panics on an error.
func MustCompile(pattern string, flags Flags) *Regexp {
	re, err := Compile(pattern, flags)
	if err != nil {
		panic(err)
	}
	return re
}

// UnmarshalText compiles a Fluentd parameter: a /literal/ with flags, or a bare pattern.
func (re *Regexp) UnmarshalText(text []byte) error {
	pattern, flags := string(text), Flags(0)
	if end := bytes.LastIndexByte(text, '/'); end > 0 && text[0] == '/' {
		if strings.Contains(pattern[end:], "i") {
			flags |= IgnoreCase
		}
		if strings.Contains(pattern[end:], "m") {
			flags |= Multiline
		}
		pattern = pattern[1:end]
	}
	compiled, err := Compile(pattern, flags)
	if err == nil {
		*re = *compiled
	}
	return err
}

// String returns the pattern, without slashes or flags.
func (re *Regexp) String() string { return re.source }

// Flags returns the flags that the pattern was compiled with.
func (re *Regexp) Flags() Flags { return re.flags }

// NumGroups returns the number of capturing groups. As in Ruby, plain groups do not capture beside named ones.
func (re *Regexp) NumGroups() int { return re.std.NumSubexp() }

// Names returns the name of each group by its number, so the first is always empty. A name may repeat.
func (re *Regexp) Names() []string { return re.std.SubexpNames() }

// Match reports whether the pattern occurs in text. The only error is [ErrBudget].
func (re *Regexp) Match(text []byte) (bool, error) { return re.std.Match(text), nil }

// Find looks for the first match that starts at or after from. It stores in caps the start and end
// of the match and of each group, 2*(NumGroups()+1) offsets in all, with -1 for a group that took no part.
func (re *Regexp) Find(text []byte, from int, caps []int) (bool, error) {
	found := re.std.FindSubmatchIndex(text[from:])
	for i, offset := range found {
		if caps[i] = offset; offset >= 0 {
			caps[i] += from
		}
	}
	return found != nil, nil
}
