package regex

import (
	"strings"
	"testing"
)

// javaExamples give the text of the first match, or "-" if there is none.
var javaExamples = []struct{ pattern, text, want string }{
	{`^b`, "a\nb", "-"},
	{`(?m)^b$`, "a\r\nb\r\nc", "b"},
	{`a$`, "a\r\n", "a"},
	{`a.`, "a\r", "-"},
	{`(?s)a.`, "a\n", "a\n"},
	{`(?i)é`, "É", "-"},
	{`(?iu)é`, "É", "É"},
	{`a(?i)b|c`, "C", "C"},
	{`\h+`, "a \tb", " \t"},
	{`\Q.*\E+`, "a.**", ".**"},
	{`a{1,2}+a`, "aa", "-"},
	{`a{2}?`, "a", "-"},
	{`(?<n>a)(b)\2\k<n>`, "abba", "abba"},
	{`(a)\11`, "aa1", "aa1"},
	{`(a)|\2`, "b", "-"},
	{`(?<=a{1,3}b?)c`, "aabc", "c"},
	{`[a-z&&[^aeiou]]+`, "aebcd", "bcd"},
	{`[[:alpha:]]+`, "b:al", ":al"},
	{`[\w-.]+`, " a-b.c ", "a-b.c"},
	{`\p{Alpha}+`, "éab", "ab"},
	{`\p{IsHan}\pL`, "a日本", "日本"},
	{`\0101\x42\u0043\x{44}\uD83D\uDE80`, "ABCD🚀", "ABCD🚀"},
	{`(?x) a [ b c ] # d`, "a ab", "ab"},
}

func TestJavaExamples(t *testing.T) {
	for _, e := range javaExamples {
		re, err := CompileJava(e.pattern)
		if err != nil {
			t.Errorf("%s: %v", e.pattern, err)
			continue
		}
		got, caps := "-", make([]int, 2*len(re.Names()))
		if found, _ := re.Find([]byte(e.text), 0, caps); found {
			got = e.text[caps[0]:caps[1]]
		}
		if got != e.want {
			t.Errorf("%s on %q: got %q, want %q", e.pattern, e.text, got, e.want)
		}
	}
}

func TestMatchWholeTriesEveryAlternative(t *testing.T) {
	var re Java
	if err := re.UnmarshalText([]byte(`a|ab`)); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"a": true, "ab": true, "abc": false, "ab\n": false, "cab": false} {
		if got, _ := re.MatchWhole([]byte(text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestJavaErrorsSayWhatIsWrong(t *testing.T) {
	for pattern, want := range map[string]string{
		`*.log`: "nothing to repeat", `a{`: "brace", `(a`: "never closed", `[a`: "never closed", `\y`: "not an escape",
		`(?<a_b>x)`: "name", `(?<=a+)b`: "upper limit", `\p{InGreek}`: "property", `[z-a]`: "backwards",
	} {
		if _, err := CompileJava(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}

func FuzzJava(f *testing.F) {
	for _, e := range javaExamples {
		f.Add(e.pattern, e.text)
	}
	f.Fuzz(func(t *testing.T, pattern, text string) {
		re, err := CompileJava(pattern)
		if err != nil {
			return
		}
		whole, _ := re.MatchWhole([]byte(text))
		if found, err := re.Match([]byte(text)); whole && !found && err == nil {
			t.Errorf("%s matches all of %q, but is not found in it", pattern, text)
		}
	})
}
