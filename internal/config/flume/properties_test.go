package flume

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/runnel-log/runnel/internal/config"
)

type property struct{ Key, Value string }

func readProperties(data string) (found []property, report *config.Report) {
	report = new(config.Report)
	for _, p := range parseProperties(&config.File{Name: "agent.conf", Text: cleanText([]byte(data))}, report) {
		found = append(found, property{p.Name, p.Value})
	}
	return found, report
}

var syntaxExamples = map[string][]property{
	"a=1\nb : 2\n c\t3\nd\ne = = 5 ": {{"a", "1"}, {"b", "2"}, {"c", "3"}, {"d", ""}, {"e", "= 5 "}},
	"# a=1\n  ! b=2\nc=3 # 4":        {{"c", "3 # 4"}},
	"# a \\\nb=1":                    {{"b", "1"}},
	"a=1\\\n   2\\\n#3":              {{"a", "12#3"}},
	"a=1\\\n\nb=2":                   {{"a", "1"}, {"b", "2"}},
	"a=1\\\\\nb=2\\":                 {{"a", `1\`}, {"b", "2"}},
	`a\ b\=c=\d\\d\t\n`:              {{"a b=c", "d\\d\t\n"}},
	`a=\u00E9\ud83d\ude80`:           {{"a", "é🚀"}},
	"a=1\rb=2\\\r\n3\r\n":            {{"a", "1"}, {"b", "23"}},
	"a=caf\xe9":                      {{"a", "café"}},
	"\ufeffa=café":                   {{"a", "café"}},
	"\xff\xfea\x00=\x00\xe9\x00":     {{"a", "é"}},
}

func TestSyntax(t *testing.T) {
	for text, want := range syntaxExamples {
		if got, report := readProperties(text); !slices.Equal(got, want) || report.Failed() {
			t.Errorf("%q: got %q, %v; want %q", text, got, report.Err(), want)
		}
	}
}

func TestABadEscapeNamesItsLineAndSparesTheRest(t *testing.T) {
	got, report := readProperties("a=1\\\n2\npath=C:\\users\nb=\\u12\nc=3")
	if want := []property{{"a", "12"}, {"c", "3"}}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if len(report.Problems) != 2 || report.Problems[0].Pos.Line != 3 || report.Problems[1].Pos.Line != 4 {
		t.Errorf("got %v", report.Problems)
	}
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

// spell writes text in one of the ways that a properties file allows.
func spell(r *rand.Rand, text, lineEnd string) string {
	var out strings.Builder
	for i, c := range text {
		if i > 0 && r.IntN(8) == 0 {
			out.WriteString(`\` + lineEnd + pick(r, "", "  ", "\t"))
		}
		switch {
		case c < ' ' || c == '\ufeff' || r.IntN(8) == 0:
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&out, pick(r, `\u%04x`, `\u%04X`), unit)
			}
		case strings.ContainsRune(` =:#!\`, c):
			out.WriteString(`\` + string(c))
		default:
			out.WriteRune(c)
		}
	}
	return out.String()
}

func writeProperties(r *rand.Rand, properties []property) string {
	text, lineEnd := pick(r, "", "\ufeff"), pick(r, "\n", "\r\n", "\r")
	for _, p := range properties {
		text += pick(r, "", "", " \t", lineEnd, `# a=b \`+lineEnd, " !"+lineEnd)
		text += spell(r, p.Key, lineEnd) + pick(r, "=", " = ", ":", "\t: ", " ", "\f") + spell(r, p.Value, lineEnd) + lineEnd
	}
	return text
}

func TestEverySpellingReadsTheSame(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	word := func(least int) (text string) {
		for range least + r.IntN(6) {
			text += pick(r, "a", "u", "n", "0", ".", " ", "\t", "\n", "\r", "=", ":", "#", "!", `\`, "é", "日", "🚀")
		}
		return text
	}
	for range 2000 {
		want := []property{{word(1), word(0)}, {word(1), word(0)}, {word(1), word(0)}}
		text := writeProperties(r, want)
		if got, report := readProperties(text); !slices.Equal(got, want) || report.Failed() {
			t.Fatalf("%q: got %q, %v; want %q", text, got, report.Err(), want)
		}
	}
}

func FuzzProperties(f *testing.F) {
	for text := range syntaxExamples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read, _ := readProperties(text)
		read = slices.DeleteFunc(read, func(p property) bool { return p.Key == "" })
		if again, _ := readProperties(writeProperties(rand.New(rand.NewPCG(1, 1)), read)); !slices.Equal(again, read) {
			t.Errorf("%q reads as %q, and once written as %q", text, read, again)
		}
	})
}
