package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// sections joins pieces of a configuration, in which "; " ends a line, and returns where each piece starts.
func sections(lines ...string) (text string, lineOf []int) {
	for _, line := range lines {
		lineOf = append(lineOf, 1+strings.Count(text, "\n"))
		text += strings.ReplaceAll(line, "; ", "\n") + "\n"
	}
	return text, lineOf
}

func conf(lines ...string) string {
	text, _ := sections(lines...)
	return text
}

func source(tag string) string  { return "<source>; @type sample; tag " + tag + "; </source>" }
func match(tags string) string  { return "<match " + tags + ">; @type null; </match>" }
func filter(tags string) string { return "<filter " + tags + ">; @type stdout; </filter>" }

func retag(tags, to string) string {
	return "<match " + tags + ">; @type rewrite_tag_filter; <rule>; key k; pattern /(.+)/; tag " + to + "; </rule>; </match>"
}

func relabel(tags, to string) string {
	return "<match " + tags + ">; @type relabel; @label " + to + "; </match>"
}

const anyTag = "<source>; @type forward; </source>"

func TestCheckFollowsRoutes(t *testing.T) {
	for name, c := range map[string]struct {
		sections []string
		want     []string // the section's index, the severity, and a part of the message
	}{
		"narrow before wide":   {[]string{anyTag, filter("*.x"), match("a.*"), match("a.**"), match("/b+/"), match("**")}, nil},
		"wide before narrow":   {[]string{anyTag, match("a.**"), match("a.b")}, []string{"2 warning shadowed by <match a.**> at fluent.conf:4"}},
		"shadowed by two":      {[]string{match("a"), match("b.*"), match("{a,b.c}")}, []string{"2 warning and <match b.*>"}},
		"shadowed in part":     {[]string{anyTag, match("a.* a.*.*"), match("a.**")}, nil},
		"a regexp may miss":    {[]string{anyTag, match(`/\D+/`), match("a.*")}, nil},
		"filter after match":   {[]string{source("a"), match("a"), filter("a")}, []string{"2 warning <filter a> gets no events"}},
		"filter for no tag":    {[]string{source("nginx"), filter("ngnix"), match("**")}, []string{"1 warning no event reaches"}},
		"match for no tag":     {[]string{source("a"), match("b"), match("a"), match("fluent.*"), match("**")}, []string{"1 note no event reaches"}},
		"too few parts":        {[]string{"<source>; @type syslog; tag sys; </source>", match("sys.*")}, []string{"0 warning tags like sys.*.*", "1 note no event"}},
		"tag of a path":        {[]string{"<source>; @type tail; path *.conf; tag t.*; format none; </source>", match("t.*.conf")}, nil},
		"new tag goes nowhere": {[]string{anyTag, retag("a", "b")}, []string{"1 warning the tag b"}},
		"new tag is matched":   {[]string{anyTag, retag("a.**", "x.${tag}"), filter("x.a.b"), match("x.a.*")}, nil},
		"tag loop":             {[]string{anyTag, retag("a.**", "a.$1")}, []string{"1 warning routing loop"}},
		"loop that ends":       {[]string{anyTag, match("done.**"), retag("**", "done.${tag}")}, nil},
		"label loop": {
			[]string{source("a"), relabel("a", "@B"), "<label @B>", relabel("**", "@ROOT"), "</label>"}, []string{"3 warning routing loop"},
		},
		"unused label": {[]string{source("a"), match("a"), "<label @B>", filter("a"), match("a"), "</label>"}, []string{"2 warning nothing sends"}},
		"special labels": {
			[]string{source("a"), match("a"), "<label @ERROR>", filter("x"), match("x"), "</label>", "<label @FLUENT_LOG>", match("fluent.warn"), "</label>"}, nil,
		},
		"timeout label": {
			[]string{source("a"), "<filter a>; @type concat; key m; n_lines 2; timeout_label @T; </filter>", match("a"), "<label @T>", match("a"), "</label>"}, nil,
		},
		"workers": {[]string{"<system>; workers 2; </system>", source("a"), `<filter a>; @type record_transformer; remove_keys "#{worker_id}"; </filter>`, match("a")}, nil},
		"beside errors": {
			[]string{source("a"), "<match a>; @type stdot; </match>", match("a"), source("b")},
			[]string{"1 error no output plugin", "2 warning shadowed", "3 warning the tag b"},
		},
		"losses": {
			[]string{"<match a>; @type null; <buffer>", "@type memory", "overflow_action drop_oldest_chunk", "retry_max_times 3", "</buffer>; </match>"},
			[]string{"1 note can lose data", "2 note can lose data", "3 note can lose data"},
		},
		"files": {
			[]string{"<source>; @type tail; tag a; format none", "path loop", "</source>", "<source>; @type tail; tag a; format none", "path absent", "</source>", match("a")},
			[]string{"1 warning cannot read loop", "4 note names no file"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, lineOf := sections(c.sections...)
			u := newUser(t, text)
			u.must(os.Symlink("loop", filepath.Join(u.dir, "loop"))) // not even root can read it
			status := 0
			if strings.Contains(fmt.Sprint(c.want), " error ") {
				status = 1
			}
			got := slices.Collect(strings.Lines(u.expect("check --json", status)))
			if len(got) != len(c.want) {
				t.Fatalf("want %q, got %s", c.want, got)
			}
			for i, line := range got {
				var remark struct {
					Severity, Message string
					Line              int
				}
				u.must(json.Unmarshal([]byte(line), &remark))
				section, _ := slices.BinarySearch(lineOf, remark.Line+1)
				part, ok := strings.CutPrefix(c.want[i], fmt.Sprintf("%d %s ", section-1, remark.Severity))
				if !ok || !strings.Contains(remark.Message, part) {
					t.Errorf("want %q, got %s", c.want[i], line)
				}
			}
		})
	}
}

func TestCheckShowsLinesAndSetsItsStatus(t *testing.T) {
	u := newUser(t, conf(source("a"), match("a")))
	u.expect("check --strict", 0, "fluent.conf: no problems")
	u.save("other.conf", conf("<match a>; @type null; never_flsh true; </match>"))
	shown := u.expect("check other.conf", 0, "warning: other.conf:3:", "3 | never_flsh true", `did you mean "never_flush"?`, "1 warning")
	if strings.Contains(shown, "\x1b") {
		t.Errorf("a pipe got colours: %q", shown)
	}
	u.expect("check other.conf --strict", 1)
	u.expect("check absent.conf", 1, "cannot read absent.conf")
	u.expect("check a.conf b.conf", 2)
}

func TestCheckAnAgent(t *testing.T) {
	u := newUser(t, "")
	u.save("a.conf", conf(
		"a1.sources = r1; a1.channels = c1 c2; a1.sinks = k1 k2",
		"a1.sources.r1.type = spooldir; a1.sources.r1.spoolDir = absent; a1.sources.r1.channels = c1",
		"a1.channels.c1.type = memory; a1.channels.c2.type = file",
		"a1.sinks.k1.type = null; a1.sinks.k1.channel = c1; a1.sinks.k2.type = null; a1.sinks.k2.channel = c2",
	))
	u.expect("check -f a.conf -n a1", 0, "a.conf:5: cannot read", "a.conf:7: can lose data", "a.conf:8: no source feeds the channel c2", "2 warnings, 1 note")
	u.expect("check a.conf", 2, "-f a.conf -n AGENT")
}
