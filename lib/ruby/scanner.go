package ruby

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A scanner reads source with no token stream, since what a Ruby token is depends on where it stands.
// It reports a syntax error by panicking with an *Error.
type scanner struct {
	src string
	at  int
}

var keywords = []string{
	"alias", "and", "begin", "break", "case", "class", "def", "defined?", "do", "else", "elsif", "end", "ensure", "false",
	"for", "if", "in", "module", "next", "nil", "not", "or", "redo", "rescue", "retry", "return", "self", "super", "then",
	"true", "undef", "unless", "until", "when", "while", "yield",
}

// operators lists longer spellings before their prefixes.
var operators = []string{
	"**=", "<=>", "===", "...", "<<=", ">>=", "&&=", "||=",
	"**", "==", "!=", ">=", "<=", "&&", "||", "<<", ">>", "=~", "!~", "..", "+=", "-=", "*=", "/=", "%=", "|=", "&=", "^=", "=>", "&.", "::", "->",
	"+", "-", "*", "/", "%", "<", ">", "&", "|", "^", "=", "!", "~", "?", ":", ".",
}

func refuse(at int, format string, args ...any) {
	panic(&Error{Offset: at, Message: fmt.Sprintf(format, args...)})
}

func (s *scanner) expected(what string) {
	if s.at >= len(s.src) {
		refuse(len(s.src), "expected %s, but the Ruby ends here", what)
	}
	found := s.word()
	if found == "" {
		r, _ := utf8.DecodeRuneInString(s.rest())
		found = string(r)
	}
	refuse(s.at, "expected %s, found %q", what, found)
}

func (s *scanner) rest() string { return s.src[s.at:] }

// ahead returns the byte n places on, or 0 beyond the end.
func (s *scanner) ahead(n int) byte {
	if s.at+n < len(s.src) {
		return s.src[s.at+n]
	}
	return 0
}

// peek skips blanks and comments, but no line end, and returns the next byte.
func (s *scanner) peek() byte {
	for {
		switch c := s.ahead(0); {
		case c == '\\' && s.ahead(1) == '\n':
			s.at += 2
		case c == '#':
			line, _, _ := strings.Cut(s.rest(), "\n")
			s.at += len(line)
		case c != '\n' && isSpace(c):
			s.at++
		default:
			return c
		}
	}
}

func (s *scanner) skipLines() byte {
	for s.peek() == '\n' {
		s.at++
	}
	return s.ahead(0)
}

func (s *scanner) skipSeparators() {
	for s.skipLines() == ';' {
		s.at++
	}
}

func (s *scanner) afterBlank() bool { return s.at > 0 && isSpace(s.src[s.at-1]) }

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte) {
	s.skipLines()
	if !s.accept(c) {
		s.expected(fmt.Sprintf("%q", string(c)))
	}
}

// operator returns the operator that comes next, if one does, without taking it.
func (s *scanner) operator() string {
	c := s.peek()
	for _, op := range operators {
		if op[0] == c && strings.HasPrefix(s.rest(), op) {
			return op
		}
	}
	return ""
}

func (s *scanner) acceptOperator(op string) bool {
	if s.operator() != op {
		return false
	}
	s.at += len(op)
	return true
}

// word returns the name that starts right here, with its ? or !, without taking it.
func (s *scanner) word() string {
	if !isNameStart(s.ahead(0)) {
		return ""
	}
	n := 1
	for isNameByte(s.ahead(n)) {
		n++
	}
	marked := s.ahead(n) == '?' || s.ahead(n) == '!'
	if marked && (s.ahead(n+1) != '=' || strings.IndexByte("=~>", s.ahead(n+2)) >= 0) {
		n++
	}
	return s.rest()[:n]
}

func (s *scanner) takeWord() string {
	word := s.word()
	s.at += len(word)
	return word
}

func (s *scanner) atWord(words ...string) bool {
	s.peek()
	return slices.Contains(words, s.word())
}

func (s *scanner) acceptWord(word string) bool {
	if !s.atWord(word) {
		return false
	}
	s.at += len(word)
	return true
}

func (s *scanner) expectWord(word string) {
	if !s.acceptWord(word) {
		s.expected(fmt.Sprintf("%q", word))
	}
}

func isSpace(c byte) bool     { return c == ' ' || c-'\t' < 5 }
func isDigit(c byte) bool     { return c-'0' < 10 }
func isUpper(c byte) bool     { return c-'A' < 26 }
func isLetter(c byte) bool    { return c|0x20-'a' < 26 }
func isNameStart(c byte) bool { return isLetter(c) || c == '_' || c >= utf8.RuneSelf }
func isNameByte(c byte) bool  { return isNameStart(c) || isDigit(c) }

// digitValue returns what c is worth in bases up to 36, or more than that if it is no digit.
func digitValue(c byte) int {
	switch {
	case isDigit(c):
		return int(c - '0')
	case isLetter(c):
		return int(c|0x20-'a') + 10
	}
	return 99
}
