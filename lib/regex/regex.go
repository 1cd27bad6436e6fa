// Package regex matches bytes against regular expressions in Ruby's dialect, or in Java's.
//
// Package syntax parses a pattern into a tree. The tree is compiled into a graph of
// instructions, each of which knows the bytes that can come next, so that most
// choices are settled by one look at the text. One loop runs all that is settled so, and
// a backtracking machine the rest. If that spends too many steps, the search starts over and
// remembers the positions that failed, which takes linear time. Only where that is no help,
// as with back-references, does a search end in [ErrBudget].
//
// Text is UTF-8. A byte that is not counts as one character, U+FFFD.
package regex

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/runnel-log/runnel/lib/regex/syntax"
)

// Flags are the options that follow a Ruby literal.
type Flags = syntax.Flags

// The flags have Ruby's values.
const (
	IgnoreCase = syntax.IgnoreCase // i
	Extended   = syntax.Extended   // x: blanks and comments in the pattern are ignored
	Multiline  = syntax.Multiline  // m: a dot matches a newline too
)

// ErrBudget is the error of a match that was given up because it took too many steps or too much memory.
var ErrBudget = errors.New("the regular expression takes too many steps on this text")

// A Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	source string
	flags  Flags
	java   bool
	names  []string

	starts  starts
	finder  *program
	matcher *program        // the finder without its captures
	linear  func() *program // the finder with memoisation; most patterns never need it
}

// Compile compiles a pattern in Ruby's dialect.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	tree, err := syntax.ParseRuby(pattern, flags)
	if err != nil {
		return nil, err
	}
	return fromTree(tree, pattern, flags)
}

func fromTree(tree *syntax.Tree, pattern string, flags Flags) (re *Regexp, err error) {
	re = &Regexp{source: pattern, flags: flags, names: tree.Names}
	if re.finder, err = compile(tree, withCaptures); err != nil {
		return nil, err
	}
	re.starts, re.matcher = findStarts(tree.Root, re.finder), re.finder
	if re.NumGroups() > 0 && !readsGroups(tree.Root) {
		if re.matcher, err = compile(tree, withoutCaptures); err != nil {
			return nil, err
		}
	}
	finder := re.finder
	re.linear = sync.OnceValue(func() *program {
		if linear, err := compile(tree, withMemo); err == nil {
			return linear
		}
		return finder
	})
	return re, nil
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
// Like Fluentd, it allows any two characters after the last slash, and heeds only i and m.
func (re *Regexp) UnmarshalText(text []byte) error {
	pattern, flags := string(text), Flags(0)
	if strings.HasPrefix(pattern, "/") {
		end := strings.LastIndexByte(pattern, '/')
		options := pattern[end+1:]
		if len(options) > 2 {
			return fmt.Errorf(`%s lacks its closing slash; write \/ for a pattern that starts with a slash`, pattern)
		}
		if strings.Contains(options, "i") {
			flags |= IgnoreCase
		}
		if strings.Contains(options, "m") {
			flags |= Multiline
		}
		pattern = pattern[1:max(end, 1)]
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
func (re *Regexp) NumGroups() int { return len(re.names) - 1 }

// Names returns the name of each group by its number, so the first is always empty. A name may repeat.
func (re *Regexp) Names() []string { return re.names }

// Match reports whether the pattern occurs in text. The only error is [ErrBudget].
func (re *Regexp) Match(text []byte) (bool, error) {
	var whole [2]int
	return re.search(re.matcher, text, 0, whole[:])
}

// Find looks for the first match that starts at or after from. It stores in caps the start and end
// of the match and of each group, 2*(NumGroups()+1) offsets in all, with -1 for a group that took no part.
// Without a match, caps holds nothing of use. The only error is [ErrBudget].
func (re *Regexp) Find(text []byte, from int, caps []int) (bool, error) {
	return re.search(re.finder, text, from, caps[:2*len(re.names)])
}
