package glob

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// enterTree changes to a new folder that holds the files which the tests search.
func enterTree(t *testing.T) {
	t.Chdir(t.TempDir())
	for name := range strings.FieldsSeq("a.log b.log ab.log é.log [x].log .h.log d/a.log d/e/a.log d/e/b.txt .hid/a.log") {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"link": "d", "broken": "nowhere"} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
}

var expansions = map[string]string{
	"*.log":           "[x].log a.log ab.log b.log é.log",
	"?.log":           "a.log b.log é.log",
	"[a-b].log":       "a.log b.log",
	"[^a].log":        "b.log é.log",
	"[!a-z].log":      "é.log",
	`\[x\].log`:       "[x].log",
	`\[*`:             "[x].log",
	".*.log":          ".h.log",
	"*/a.log":         "d/a.log link/a.log",
	"**/a.log":        "a.log d/a.log d/e/a.log",
	"**/**/*.txt":     "d/e/b.txt",
	"link/**/a.log":   "link/a.log link/e/a.log",
	"d/**":            "d/a.log d/e",
	"d/**/":           "d/ d/e/",
	"*/":              "d/ link/",
	"./d/../a*":       "./d/../a.log ./d/../ab.log",
	"{b,a}.log":       "a.log b.log",
	"{d/{e/,},}a.log": "a.log d/a.log d/e/a.log",
	"br*":             "broken",
	"broken":          "broken",
	"a.log/*":         "",
	"missing/*":       "",
	"[a.log":          "",
	"{a.log":          "",
	"":                "",
}

func TestExpand(t *testing.T) {
	enterTree(t)
	for pattern, want := range expansions {
		got, err := Expand(pattern)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("Expand(%q) = %q, %v; want %q", pattern, got, err, want)
		}
		p, _ := Compile(pattern)
		for _, path := range got {
			if !p.Match(path) {
				t.Errorf("%q finds %q but does not match it", pattern, path)
			}
		}
	}
}

func TestMatchRefuses(t *testing.T) {
	for pattern, path := range map[string]string{
		"*.log": "d/a.log", "*": ".h", "**/a": ".hid/a", "d/**/a": "d", "d/*/a": "d/a", "a": "a/b", "[]a]": "a",
	} {
		if p, _ := Compile(pattern); p.Match(path) {
			t.Errorf("%q matches %q", pattern, path)
		}
	}
}

func TestLiteralHasNoWildcards(t *testing.T) {
	enterTree(t)
	path, _ := filepath.Abs("[x].log")
	if got, _ := Literal(path).Expand(nil); !slices.Equal(got, []string{path}) {
		t.Errorf("got %q", got)
	}
}

func TestNamesTheFoldersToWatch(t *testing.T) {
	enterTree(t)
	for pattern, want := range map[string]string{"d/e/new.log": "d/e", "d/new/*.log": "d", "d/**/*.log": "d d/e", "*/a.log": ". d link"} {
		var dirs []string
		p, _ := Compile(pattern)
		_, err := p.Expand(func(dir string) { dirs = append(dirs, dir) })
		slices.Sort(dirs)
		if err != nil || strings.Join(dirs, " ") != want {
			t.Errorf("%q watches %q, %v; want %q", pattern, dirs, err, want)
		}
	}
}

func TestBracesAreBounded(t *testing.T) {
	if _, err := Compile(strings.Repeat("{a,b}", 40)); err == nil {
		t.Error("a million million alternatives were accepted")
	}
}

func FuzzMatch(f *testing.F) {
	for pattern, paths := range expansions {
		f.Add(pattern, paths)
	}
	quote := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)
	f.Fuzz(func(t *testing.T, pattern, path string) {
		if p, err := Compile(pattern); err == nil {
			p.Match(path)
		}
		if p, err := Compile(quote.Replace(path)); err != nil || !p.Match(path) {
			t.Errorf("%q does not match itself when quoted: %v", path, err)
		}
	})
}
