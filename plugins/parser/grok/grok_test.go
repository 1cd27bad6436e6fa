package grok

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing/parsingtest"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/parser/regexp"
)

const accessLine = `192.0.2.10 - maria [03/Mar/2022:09:15:01 +0000] "GET /shop/cart?id=7&x=a%20b HTTP/1.1" 200 5120 "https://www.example.com/shop" "Mozilla/5.0 (X11; Linux x86_64) Firefox/121.0"`

func newGrok(t testing.TB, pattern string, settings ...string) plugin.Parser {
	return parsingtest.New(t, "@type grok\ngrok_failure_key failed\ngrok_pattern '"+pattern+"'\n"+strings.Join(settings, "\n"))
}

func TestEveryStandardPatternCompiles(t *testing.T) {
	for _, series := range []string{"legacy", "ecs-v1"} {
		patterns := standardLibrary(series)
		for name := range patterns {
			var x expansion
			err := patterns.expand(&x, "%{"+name+"}", nil)
			if err == nil {
				_, err = regex.Compile(x.regexp.String(), 0)
			}
			if err != nil || strings.Contains(x.regexp.String(), "%{") {
				t.Errorf("%s %s: %v", series, name, err)
			}
		}
	}
}

// Each sample is a pattern's name, a line, and its records in the legacy and the ecs-v1 series.
func TestLogFormats(t *testing.T) {
	text, err := os.ReadFile("testdata/formats.txt")
	if err != nil {
		t.Fatal(err)
	}
	for sample := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
		lines := strings.Split(sample, "\n")
		for i, series := range []string{"legacy", "ecs-v1"} {
			if got := parsingtest.Show(newGrok(t, "%{"+lines[0]+"}", "grok_pattern_series "+series), lines[1]); got != lines[2+i] {
				t.Errorf("%s in %s:\n got %s\nwant %s", lines[0], series, got, lines[2+i])
			}
		}
	}
}

func TestIPTakesEveryAddress(t *testing.T) {
	p, random := newGrok(t, `^%{IP:ip}$`), rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var raw [16]byte
		for i := 0; i < len(raw); i += 2 {
			if random.IntN(2) == 0 {
				raw[i], raw[i+1] = byte(random.Int()), byte(random.Int())
			}
		}
		v4 := netip.AddrFrom4([4]byte(raw[:4]))
		for _, address := range []string{netip.AddrFrom16(raw).String(), netip.AddrFrom16(raw).StringExpanded(), v4.String(), "::ffff:" + v4.String()} {
			parsingtest.Check(t, p, map[string]string{address: `{"ip":"` + address + `"}`})
		}
	}
	for _, text := range []string{"256.1.1.1", "1.2.3", "1:2:3", "1::2::3", "12345::"} {
		parsingtest.Check(t, p, map[string]string{text: `{"message":"` + text + `","failed":"No grok pattern matched"}`})
	}
}

func writePatterns(t *testing.T, text string) (setting string) {
	path := filepath.Join(t.TempDir(), "patterns")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "custom_pattern_path " + path
}

func TestPatternFileSavedOnWindows(t *testing.T) {
	p := newGrok(t, `^%{ORDER:order} %{INT:n:int}$`, writePatterns(t, "\ufeffORDER\t%{PREFIX}-\\d+\r\n \r\n# a note\r\n  PREFIX  [A-Z]+\r\n"))
	parsingtest.Check(t, p, map[string]string{"AB-12 3": `{"order":"AB-12","n":3}`})
}

func TestRefusals(t *testing.T) {
	doubling := []byte("P0 xxxxxxxx\n")
	for i := range 30 {
		doubling = fmt.Appendf(doubling, "P%d %%{P%d}%%{P%[2]d}\n", i+1, i)
	}
	for settings, want := range map[string]string{
		"grok_pattern %{GREEDYDTA:a}":                                  "GREEDYDATA",
		"grok_pattern %{NAGIOSLOGLINE}":                                "custom_pattern_path",
		"grok_pattern %{INT:a:long}":                                   `"long" is not one of`,
		"grok_pattern %{INT}":                                          "names no field",
		"<grok>\npattern (%{INT:a}\n</grok>":                           "pattern 1",
		"grok_pattern %{A:a}\n" + writePatterns(t, "A %{B}\nB x%{A}"):  "A > B > A",
		"grok_pattern %{P30:a}\n" + writePatterns(t, string(doubling)): "exceeds",
	} {
		if _, err := plugintest.Build[plugin.Parser](plugin.KindParser, "@type grok\n"+settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestNoAllocation(t *testing.T) {
	p := newGrok(t, "%{COMBINEDAPACHELOG}", "grok_name_key rule")
	parsingtest.CheckNoAllocation(t, p, accessLine)
	parsingtest.CheckNoAllocation(t, p, "no match")
}

// FuzzExpand checks that any definitions and pattern are written out within the limit, or refused.
func FuzzExpand(f *testing.F) {
	f.Add("A %{B:[x][y]:integer}+\nB \\d%{", "%{A:a:time:%H:%M} %{%{B}}")
	f.Fuzz(func(t *testing.T, definitions, pattern string) {
		patterns, x := library{}, new(expansion)
		patterns.define(definitions)
		if err := patterns.expand(x, pattern, nil); err == nil && x.regexp.Len() > maxExpansion {
			t.Errorf("%d bytes", x.regexp.Len())
		}
	})
}

func BenchmarkAccessLine(b *testing.B) {
	var x expansion
	if err := standardLibrary("legacy").expand(&x, "%{COMBINEDAPACHELOG}", nil); err != nil {
		b.Fatal(err)
	}
	expanded := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(x.regexp.String())
	b.Run("grok", func(b *testing.B) { parsingtest.Benchmark(b, newGrok(b, "%{COMBINEDAPACHELOG}"), accessLine) })
	b.Run("regexp", func(b *testing.B) {
		parsingtest.Benchmark(b, parsingtest.New(b, "@type regexp\nexpression '"+expanded+"'"), accessLine)
	})
}
