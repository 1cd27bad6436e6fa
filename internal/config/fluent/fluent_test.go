package fluent

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/internal/config"
)

// outline writes a tree on one line.
func outline(s *config.Section) string {
	var parts []string
	for _, p := range s.Params {
		parts = append(parts, p.Name+"="+strconv.Quote(p.Value))
	}
	for _, sub := range s.Sections {
		parts = append(parts, sub.String()+"("+outline(sub)+")")
	}
	return strings.Join(parts, " ")
}

// save writes files, given as names and texts in turn, and returns their folder.
func save(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(file[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// read saves files, and reads the first.
func read(t *testing.T, files ...string) (string, *config.Report) {
	root, report := new(config.Section), new(config.Report)
	(&Reader{Report: report}).ReadFile(root, filepath.Join(save(t, files...), files[0]), IsYAML(files[0]))
	return outline(root), report
}

func expect(t *testing.T, want string, files ...string) {
	t.Helper()
	if got, report := read(t, files...); got != want || report.Failed() {
		t.Errorf("%q\ngot  %s\nwant %s\n%v", files, got, want, report.Err())
	}
}

func TestValues(t *testing.T) {
	t.Setenv("WHO", "you")
	for text, want := range map[string]string{
		`two words # comment`: "two words", `a#b`: "a#b", ``: "", `'it\'s #{x}'`: "it's #{x}", `"a\tb\"" # comment`: "a\tb\"",
		"\"two\nlines\"": "two\nlines", `"#{ENV['WHO'].upcase}#{1 + 1}"`: "YOU2", "[1, # one\n \"<\"]": `[1,"<"]`, `{"a": "#{ENV['WHO']}"}`: `{"a":"you"}`,
	} {
		expect(t, "k="+strconv.Quote(want), "a.conf", "k "+text+"\n")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = `<match a.**>(@type="file" path="/a b" <buffer tag,time>(timekey="1d"))`
	for name, clean := range map[string]string{
		"a.conf": "<match a.**>\n  @type file\n  path /a b\n  <buffer tag,time>\n    timekey 1d\n  </buffer>\n</match>\n",
		"a.yaml": "config:\n  - match:\n      $type: file\n      $tag: a.**\n      path: /a b\n      buffer:\n        $arg: tag,time\n        timekey: 1d\n",
	} {
		for _, text := range []string{
			clean, "\ufeff" + clean, strings.TrimSpace(clean), strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", " \n\n"),
			strings.ReplaceAll(clean, "\n", "\r"),
		} {
			expect(t, want, name, text)
		}
	}
}

func TestIncludes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "c 3") }))
	defer server.Close()
	expect(t, `<source>(a="1" b="2" c="3")`, "main.conf", "<source>\n@include *.inc\n@include "+server.URL+"/c.conf\n</source>", "b.inc", "b 2", "a.inc", "a 1")
}

func TestIncludesInAFolderWhoseNameLooksLikeAPattern(t *testing.T) {
	expect(t, `a="1"`, "[x]{y}/main.conf", "@include *.inc", "[x]{y}/a.inc", "a 1")
}

// Kubernetes mounts a ConfigMap as links into a hidden folder.
func TestAFolderGivesEachFileOnce(t *testing.T) {
	dir, root := save(t, "main.conf", "", "conf.d/..2027/a.conf", "<a>\n</a>"), new(config.Section)
	if err := os.Symlink("..2027/a.conf", filepath.Join(dir, "conf.d/a.conf")); err != nil {
		t.Fatal(err)
	}
	reader := Reader{Report: new(config.Report)}
	reader.ReadFile(root, filepath.Join(dir, "main.conf"), false)
	reader.ReadFolder(root, filepath.Join(dir, "conf.d"))
	reader.ReadFolder(root, filepath.Join(dir, "absent"))
	if got := outline(root); got != "<a>()" || reader.Report.Problems != nil {
		t.Errorf("got %s, with %v", got, reader.Report.Problems)
	}
}

// The results are those of Ruby's Psych, which Fluentd reads YAML with.
func TestYAMLKeysReplaceEachOther(t *testing.T) {
	const bases = "system:\n  a: &a {k: a, buffer: {size: 1}}\n  b: &b {k: b, l: b}\n"
	for members, want := range map[string]string{
		"<<: *a, buffer: {size: 2}": `k="a" <buffer>(size="2")`,
		"<<: [*a, *b]":              `k="a" l="b" <buffer>(size="1")`,
		"k: own, <<: *b":            `k="b" l="b"`,
		"s: {n: 1}, s: {n: 2}":      `<s>(n="2")`,
	} {
		got, report := read(t, "a.yaml", bases+"config:\n  - match: {"+members+"}\n")
		if !strings.HasSuffix(got, "<match>("+want+")") || report.Failed() {
			t.Errorf("%s gives %s\n%v", members, got, report.Err())
		}
	}
}

func TestYAMLThatHasNoEffectDrawsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		"system:\n  k: 1\n  k: 2\n":        `a.yaml:3: "k" is given twice`,
		"system: {}\n---\nconfig: []\n":    "a.yaml:2: only the first YAML document",
		"---\nsystem: {}\n---\n# an end\n": "",
	} {
		_, report := read(t, "a.yaml", text)
		if got := fmt.Sprint(report.Problems); report.Failed() || !strings.Contains(got, want) || want == "" && got != "[]" {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestALogInPlaceOfAConfigurationIsRefused(t *testing.T) {
	var log strings.Builder
	for n := range 2 * maxParams {
		fmt.Fprintln(&log, n, "GET /")
	}
	if _, report := read(t, "a.conf", log.String()); !strings.Contains(report.Error(), "is this a configuration?") {
		t.Errorf("got %q", report.Error())
	}
}

func TestErrorsNameTheirPlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"<source>\n  k v\n":                 "a.conf:1: <source> is never closed",
		"<source>\n</match>\n":              "a.conf:2: </match> does not match <source> on line 1",
		"\nk \"open\n":                      "a.conf:2: the double quote is never closed",
		"<a>\nk [1,\n</a>\n":                "a.conf:2: invalid JSON",
		"k \"#{`id`}\"":                     "embedded Ruby",
		"<source>\n@tpye tail\n</source>\n": `did you mean "@type"?`,
		"@include a.conf":                   "includes itself",
		strings.Repeat("<a>\n", 100):        "nested more than 64 deep",
	} {
		if _, report := read(t, "a.conf", text); !strings.Contains(report.Error(), want) {
			t.Errorf("%q: %q is missing from:\n%v", text, want, report.Error())
		}
	}
}

func TestErrorsShowNoSecret(t *testing.T) {
	_, report := read(t, "a.conf", "password \"hunter2\" x\nhosts 'https://me:hunter2@host' x\n")
	if got := report.Error(); len(report.Problems) != 2 || strings.Contains(got, "hunter2") {
		t.Error(got)
	}
}

func TestAnyValueSurvivesQuoting(t *testing.T) {
	const alphabet = "a \t\n\"'\\#{}<>[]@/"
	random, quote := rand.New(rand.NewPCG(1, 1)), strings.NewReplacer(`\`, `\\`, `"`, `\"`, "#", `\#`)
	for range 2000 {
		value := make([]byte, random.IntN(12))
		for i := range value {
			value[i] = alphabet[random.IntN(len(alphabet))]
		}
		root, report := new(config.Section), new(config.Report)
		(&Reader{Report: report}).ReadText(root, "a.conf", `<a>`+"\n"+`k "`+quote.Replace(string(value))+"\"\n</a>")
		if got, want := outline(root), fmt.Sprintf("<a>(k=%q)", value); got != want || report.Failed() {
			t.Fatalf("got %s, want %s: %v", got, want, report.Err())
		}
	}
}

func FuzzConfiguration(f *testing.F) {
	f.Add("<source>\ntype tail\nformat /a/\ntime_format %s\nk \"a#{1}\"\nj {\"a\":[1]} # c\n</source>\n<match 'a'>\ntype file\nflush_interval 1\n</match>", false)
	f.Add("system: {workers: 2}\nconfig:\n  - match: &a\n      $type: !fluent/s \"#{1}\"\n      k: !fluent/json {a: 1}\n  - label: {$name: x, config: [match: *a]}", true)
	f.Fuzz(func(t *testing.T, text string, yaml bool) {
		for _, outside := range []string{"include", "File", "IO", "Dir", "Socket", "Resolv", "Addrinfo", "ENV"} {
			if strings.Contains(text, outside) {
				t.Skip("it could reach beyond the text")
			}
		}
		root, report := new(config.Section), new(config.Report)
		if reader := (&Reader{Report: report}); yaml {
			reader.parseYAML(root, &config.File{Name: "a.yaml", Text: text})
		} else {
			reader.ReadText(root, "a.conf", text)
		}
		Modernize(root, report)
		if report.Failed() == (report.Error() == "") || !strings.HasPrefix(root.Dump(), "<") {
			t.Errorf("failed is %v, with the errors %q", report.Failed(), report.Error())
		}
	})
}
