package regex

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
)

func find(re *Regexp, text string, from int) ([]int, error) {
	caps := make([]int, 2*(re.NumGroups()+1))
	if found, err := re.Find([]byte(text), from, caps); !found {
		return nil, err
	}
	return caps, nil
}

// show writes the match and its groups with bars between them, and ~ for what took no part.
func show(text string, caps []int) string {
	if caps == nil {
		return "~"
	}
	var parts []string
	for pair := range slices.Chunk(caps, 2) {
		if pair[0] < 0 {
			parts = append(parts, "~")
		} else {
			parts = append(parts, text[pair[0]:pair[1]])
		}
	}
	return strings.Join(parts, "|")
}

// examples are also put to real Ruby.
var examples = []struct{ pattern, text, want string }{
	{``, "a", ""},
	{`a|ab|abc`, "abc", "a"},
	{`^b$`, "a\nb\nc", "b"},
	{`^$`, "a\n", "~"},
	{`\Ab`, "a\nb", "~"},
	{`\w+\Z`, "a\nb\n", "b"},
	{`\w+\z`, "a\nb\n", "~"},
	{`a.b`, "a\nb", "~"},
	{`(?m)a.b`, "a\nb", "a\nb"},
	{`(a)(b)?(c)`, "ac", "ac|a|~|c"},
	{`(a)(?<n>b)`, "ab", "ab|b"},
	{`(?<k8s.pod-name>\S+) (?'@t'\d)`, "web 1", "web 1|web|1"},
	{`(?:(?<v>a)|(?<v>b))\k<v>`, "bb", "bb|~|b"},
	{`(?:(a)|b)*`, "ab", "ab|a"},
	{`(?:(a)x|ab)`, "ab", "ab|~"},
	{`(a*)*`, "b", "|"},
	{`a{,2}`, "aaa", "aa"},
	{`a{2}+`, "aaaaa", "aaaa"},
	{`xa{2}?`, "xa", "x"},
	{`a{,}{x}`, "a{,}{x}", "a{,}{x}"},
	{`\d{40}`, strings.Repeat("7", 41), strings.Repeat("7", 40)},
	{`\d++5`, "12345", "~"},
	{`(?>in|int)\b`, "int", "~"},
	{`(?>|a)b`, "ab", "b"},
	{`\[(.*?)\] \[(.*)\]`, "[a] [b] [c]", "[a] [b] [c]|a|b] [c"},
	{`"((?:[^"]|\\")*)" x`, `"a\"b" x`, `"a\"b" x|a\"b`},
	{`(?<=\$|EUR )\d+(?!\d*%)`, "$20% EUR 7", "7"},
	{`(?=(\w+))a`, "abc", "a|abc"},
	{`(?<!é)x.`, "éx1 x2", "x2"},
	{`(["'])(.*?)\1`, `"it's"`, `"it's"|"|it's`},
	{`(?i)(é)\k<-1>`, "éÉ", "éÉ|é"},
	{`(<)?a(?(1)>|!)`, "<a!", "a!|~"},
	{`(?<d>\d+){0}\g<d>-\g<d>`, "1-22", "1-22|22"},
	{`(?<p>\((?:[^()]|\g<p>)*\))`, "((a)(b(c)))x", "((a)(b(c)))|((a)(b(c)))"},
	{`a\g<0>?b`, "aaabb", "aabb"},
	{`/\*(?~\*/)\*/`, "/* a */ b */", "/* a */"},
	{`id=\K\d+`, "id=42", "42"},
	{`\Ga`, "ba", "~"},
	{`a\Rb\Rc`, "a\r\nb\u2028c", "a\r\nb\u2028c"},
	{`(\X)(\X)(\X)(\X)`, "e\u0301🇯🇵👩\u200d🚀\r\n", "e\u0301🇯🇵👩\u200d🚀\r\n|e\u0301|🇯🇵|👩\u200d🚀|\r\n"},
	{`\h+\H`, "0aFg", "0aFg"},
	{`\w+`, "naïve", "na"},
	{`(?u)\w+`, "naïve", "naïve"},
	{`\bve`, "naïve", "~"},
	{`(?a)\bve`, "naïve", "ve"},
	{`.{3}`, "日本語です", "日本語"},
	{`\p{Han}+\p{^Alpha}\P{L}`, "の東京 1", "東京 1"},
	{`[[:upper:]][[:^digit:]]+`, "aÉcole1", "École"},
	{`[a-z&&[^aeiou]]+`, "astre", "str"},
	{`[^]]+]`, "ab]", "ab]"},
	{`[a-c-e]+`, "d-e", "-e"},
	{`[\b\u{61 62}-d]+`, "\bac", "\bac"},
	{`\e\[\x33\061\cA\u00e9\xE6\x97\xA5\/\y`, "\x1b[31\x01é日/y", "\x1b[31\x01é日/y"},
	{`(?i)straÉ[k-m]`, "STRAé\u212a", "STRAé\u212a"},
	{`a(?i)b|c`, "C aC", "aC"},
	{`(?i:a)(?-i)b`, "AB Ab", "Ab"},
	{"(?x) a + # note\n [ ] \\  (?#note)b", "aa  b", "aa  b"},
	{`fatal|panic|timeout`, "a request ended in a timeout", "timeout"},
	{`.*error (\d+)`, "no\nan error 5", "an error 5|5"},
}

func TestExamples(t *testing.T) {
	for _, e := range examples {
		re, err := Compile(e.pattern, 0)
		if err != nil {
			t.Errorf("/%s/: %v", e.pattern, err)
			continue
		}
		if caps, err := find(re, e.text, 0); err != nil || show(e.text, caps) != e.want {
			t.Errorf("/%s/ on %q: got %q, %v; want %q", e.pattern, e.text, show(e.text, caps), err, e.want)
		}
		checkAgainstReference(t, re, e.text, 0)
	}
}

func TestAnInvalidByteIsOneCharacter(t *testing.T) {
	for _, e := range []struct{ pattern, text, want string }{
		{`^(.)(.)(.)$`, "\xe6\x97a", "\xe6\x97a|\xe6|\x97|a"},
		{`([^ ]*) (\S+)`, "\xf0 \xff\x80", "\xf0 \xff\x80|\xf0|\xff\x80"},
		{`(.*)(.)`, "\x80日", "\x80日|\x80|日"},
		{`\p{L}+`, "\xc3é\xa9", "é"},
		{`\ufffd`, "日\xa5", "\xa5"},
	} {
		if caps, err := find(MustCompile(e.pattern, 0), e.text, 0); err != nil || show(e.text, caps) != e.want {
			t.Errorf("/%s/ on %q: got %q, %v; want %q", e.pattern, e.text, show(e.text, caps), err, e.want)
		}
	}
}

func TestFindSeesTheTextBeforeItsStart(t *testing.T) {
	for pattern, want := range map[string][]int{`\Ga`: {1, 2}, `\Aa`: nil, `^a`: {3, 4}, `(?<=a)a`: {1, 2}, `\ba`: {3, 4}} {
		if got, _ := find(MustCompile(pattern, 0), "aa\na", 1); !slices.Equal(got, want) {
			t.Errorf("/%s/: got %v, want %v", pattern, got, want)
		}
	}
	if got, err := find(MustCompile(``, 0), "a", 2); got != nil || err != nil {
		t.Errorf("beyond the end: got %v, %v", got, err)
	}
}

func TestRefusalsNameCauseAndPlace(t *testing.T) {
	for pattern, want := range map[string]string{
		`é(?<a>b`:                 "this group is never closed, at character 2 of the pattern: (?<a>b",
		`a)`:                      "closes no group, at character 2",
		`*.log`:                   `nothing to repeat; write \*`,
		`[a`:                      "class is never closed",
		`[]`:                      "class is empty",
		`[z-a]`:                   "runs backwards",
		`[a-\d]`:                  "cannot end in a class",
		`[[:foo:]]`:               "no POSIX class",
		`a\`:                      "missing, at the end of the pattern",
		`(?P<a>b)`:                "without the P",
		`(?s)a`:                   "'s' is not an option",
		`(?<1a>b)`:                "cannot start with 1",
		`(?<>b)`:                  "name is empty",
		`(?<=a+)b`:                "fixed length",
		`(?~a+)`:                  "absent operator",
		`(a)\2`:                   "no group 2",
		`(?<a>x)\1`:               "by name",
		`\k<b>`:                   "no earlier group is named b",
		`(?<a>x|\g<a>y)`:          "never end",
		`(a)(?(1)b|c|d)`:          "at most two",
		`\p{Klingon}`:             "not a supported property",
		`\xff`:                    "not a character in UTF-8",
		`\u12`:                    "not a code point",
		"a\xff":                   "not valid UTF-8",
		`a{2,1}`:                  "runs backwards",
		`a{100001}`:               "at most 100000",
		`(?:(?:ab){1000}){1000}`:  "more than 100000 parts",
		strings.Repeat("(", 5000): "nested more than 1000 deep",
	} {
		if _, err := Compile(pattern, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("/%.40s/: got %v, want %q", pattern, err, want)
		}
	}
}

func TestUnmarshalTextReadsFluentdsForms(t *testing.T) {
	for _, c := range []struct {
		text, pattern string
		flags         Flags
	}{{`a/b`, `a/b`, 0}, {`/a/b/`, `a/b`, 0}, {`/a/mi`, `a`, IgnoreCase | Multiline}, {`/a b/x`, `a b`, 0}, {`/`, ``, 0}} {
		var re Regexp
		if err := re.UnmarshalText([]byte(c.text)); err != nil || re.String() != c.pattern || re.Flags() != c.flags {
			t.Errorf("%s: got /%s/ with flags %d, %v", c.text, &re, re.Flags(), err)
		}
	}
	if err := new(Regexp).UnmarshalText([]byte("/health")); err == nil || !strings.Contains(err.Error(), "closing slash") {
		t.Errorf("without a closing slash: got %v", err)
	}
}

// Plain backtracking would spend years on most of these, and the budget would end it with an error.
func TestLongLinesThatAlmostMatchGetAnAnswer(t *testing.T) {
	long := strings.Repeat("a", 50_000)
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{`^(a+)+$`, long + "!", false},
		{`^(?:\w+\s?)*$`, long + "!", false},
		{`^(a|aa)*b|!`, long + "!", true},
		{`^(a*)*(a*)*b`, long, false},
		{`^(.*)a(.*)a(.*)a(.*)b`, long, false},
		{`a.*?a.*?a.*?b`, long, false},
		{`a(?>a*)b`, long, false},
		{`a(?=.*!)b?c?a[bc]`, long + "!", false},
		{`^(?:(?!.*!).|a)*$`, long + "!", false},
		{`^(?:a{1,9}){9}(?:a{1,9})*b`, long[:5000], false},
		{`^(a)\1(?:a+)+b`, long, false},
	} {
		if got, err := MustCompile(c.pattern, 0).Match([]byte(c.text)); got != c.want || err != nil {
			t.Errorf("/%s/: got %v, %v; want %v", c.pattern, got, err, c.want)
		}
	}
}

func TestWhatMemoisationCannotHelpIsGivenUp(t *testing.T) {
	for pattern, text := range map[string]string{
		`^(a+)+\1$`:          strings.Repeat("a", 100) + "!",
		`^(?<p>\(\g<p>?\))$`: strings.Repeat("(", 2*MaxRecursion) + strings.Repeat(")", 2*MaxRecursion),
	} {
		if found, err := MustCompile(pattern, 0).Match([]byte(text)); found || !errors.Is(err, ErrBudget) {
			t.Errorf("/%s/: got %v, %v; want ErrBudget", pattern, found, err)
		}
	}
}

func TestSearchesThatOutgrowTheirStackMayRunAtOnce(t *testing.T) {
	re := MustCompile(`^(?:(\w+?),?)*(\w)$`, 0)
	var searches sync.WaitGroup
	for size := 100; size < 1000; size += 200 {
		searches.Go(func() {
			text := strings.Repeat("ab,", size) + "cd"
			if caps, err := find(re, text, 0); err != nil || show(text, caps) != text+"|c|d" {
				t.Errorf("%d items: got %v, %v", size, caps, err)
			}
		})
	}
	searches.Wait()
}
