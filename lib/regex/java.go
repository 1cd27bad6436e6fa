package regex

import "github.com/runnel-log/runnel/lib/regex/syntax"

// Java is a compiled pattern in the dialect of java.util.regex. As a parameter use *Java.
// Its Match is Java's find. Every group captures, whether or not others have names.
type Java struct {
	*Regexp
	whole *Regexp
}

// CompileJava compiles a pattern in Java's dialect.
func CompileJava(pattern string) (*Java, error) {
	tree, err := syntax.ParseJava(pattern)
	if err != nil {
		return nil, err
	}
	re := new(Java)
	if re.Regexp, err = fromTree(tree, pattern, 0); err != nil {
		return nil, err
	}
	re.java = true
	if re.whole, err = fromTree(tree.Anchored(), pattern, 0); err != nil {
		return nil, err
	}
	return re, nil
}

// UnmarshalText compiles a parameter.
func (re *Java) UnmarshalText(text []byte) error {
	compiled, err := CompileJava(string(text))
	if err == nil {
		*re = *compiled
	}
	return err
}

// MatchWhole reports whether the pattern matches all of text, as Java's matches does. The only error is [ErrBudget].
func (re *Java) MatchWhole(text []byte) (bool, error) { return re.whole.Match(text) }
