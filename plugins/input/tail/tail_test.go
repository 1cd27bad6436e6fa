package tail

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
	_ "github.com/runnel-log/runnel/plugins/parser/multiline"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
	_ "github.com/runnel-log/runnel/plugins/parser/regexp"
)

const (
	plain       = "<parse>\n@type none\nmessage_key m\n</parse>\n"
	asJSON      = "<parse>\n@type json\n</parse>\n"
	byFirstLine = "<parse>\n@type multiline\nformat_firstline /^\\d/\nformat1 /^(?<m>\\d.*)/\n</parse>\n"
	byMatch     = "<parse>\n@type multiline\nformat1 /^BEGIN\\n(?<m>.*)\\nEND/\n</parse>\n"
	fromHead    = "path @DIR@/*.log\nread_from_head true\n"
	withPosFile = "path @DIR@/*.log\npos_file @DIR@/tail.pos\n"
)

// A rig is the real engine with one tail input.
type rig struct {
	*plugintest.Collector
	t *testing.T
}

func newRig(t *testing.T) rig {
	t.Parallel()
	return rig{plugintest.New(t), t}
}

func source(params string) string { return "<source>\n@type tail\ntag t\n" + params + "</source>\n" }
func config(params string) string { return source(params) + "<match t>\n@type capture\n</match>\n" }

func (r rig) start(params string)     { r.Start(config(params)) }
func (r rig) path(name string) string { return filepath.Join(r.Dir, name) }

func (r rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) append(name, text string) {
	file, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	r.check(err)
	defer file.Close()
	_, err = file.WriteString(text)
	r.check(err)
}

// expectRecords stops the collector, which first reads what is left, and compares all that has arrived.
func (r rig) expectRecords(want ...string) {
	r.t.Helper()
	r.Stop()
	r.Await(len(want))
	r.compare(r.Captured(), want)
}

func (r rig) compare(events []plugintest.Event, want []string) {
	r.t.Helper()
	got := strings.ReplaceAll(strings.Join(plugintest.Records(events), "\n"), r.Dir, "")
	if got != strings.Join(want, "\n") {
		r.t.Fatalf("got\n%.2000s\nwant\n%.2000s\nlog:\n%s", got, strings.Join(want, "\n"), r.Log())
	}
}

// expect is expectRecords for records with the one field m.
func (r rig) expect(messages ...string) {
	r.t.Helper()
	for i, m := range messages {
		messages[i] = fmt.Sprintf(`{"m":%q}`, m)
	}
	r.expectRecords(messages...)
}

func TestRefusals(t *testing.T) {
	for params, want := range map[string]string{
		"path ,":                                                      "names no file",
		"path a\npath_delimiter *":                                    "path_delimiter",
		"path a\nglob_policy always":                                  "another path_delimiter",
		"path x{a,b}*\nglob_policy extended":                          "glob_policy always",
		"path a\nfollow_inodes true":                                  "needs pos_file",
		"path a\nfrom_encoding GBK":                                   "needs encoding",
		"path a\nencoding Klingon":                                    "not known",
		"path a\nencoding UTF-16":                                     "UTF-16LE",
		"path a\npath_timezone Nowhere/Special":                       "path_timezone",
		"path a\n<group>\n</group>":                                   "rule",
		"path a\n<group>\n<rule>\nlimit -2\n</rule>\n</group>":        "-1 or more",
		"path a\nenable_watch_timer false\nenable_stat_watcher false": "both be false",
	} {
		_, err := plugintest.Build[plugin.Input](plugin.KindInput, "@type tail\ntag t\n"+params+"\n"+plain)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", params, err, want)
		}
	}
}

func TestTagsTakeThePath(t *testing.T) {
	for tag, want := range map[string]string{"t": "t", "*": "var.log.a.log", "k.*.end": "k.var.log.a.log.end", "a.*.b.*.c": "a.var.log.a.log.b."} {
		if got := expandTag(tag, "/var//log/./a.log"); got != want {
			t.Errorf("%s gave %s", tag, got)
		}
	}
}

func TestPathsAreSelectedByPatternTimeAndAge(t *testing.T) {
	r := newRig(t)
	year := fmt.Sprint(time.Now().UTC().Year())
	for _, name := range []string{"a.log", "left-out.log", "stale.log", "stale.txt", year + ".txt", "[x].txt", "x.txt"} {
		r.append(name, name+"\n")
	}
	for _, name := range []string{"stale.log", "stale.txt"} {
		r.check(os.Chtimes(r.path(name), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	r.start("path @DIR@/*.log, @DIR@/%Y.txt,@DIR@/[x].txt,@DIR@/stale.txt\npath_timezone +00:00\nexclude_path @DIR@/left*\n" +
		"limit_recently_modified 1h\nread_from_head true\n" + plain)
	r.Stop()
	got := r.Await(4)
	slices.SortFunc(got, func(a, b plugintest.Event) int { return strings.Compare(a.Record, b.Record) })
	r.compare(got, []string{`{"m":"` + year + `.txt"}`, `{"m":"[x].txt"}`, `{"m":"a.log"}`, `{"m":"stale.txt"}`})
}

func TestAFileThatGrewStaleGoesOnWhereItWas(t *testing.T) {
	r := newRig(t)
	const params = withPosFile + "read_from_head true\nlimit_recently_modified 1h\nrotate_wait 0\n" + plain
	r.append("a.log", "1\n")
	r.start(params)
	r.Stop()
	r.check(os.Chtimes(r.path("a.log"), time.Time{}, time.Now().Add(-2*time.Hour)))
	r.start(params)
	r.Until("the file to be let go", func() bool { return r.posFile() == "" })
	r.append("a.log", "2\n")
	r.expect("1", "2")
}

func TestUnparsedLinesBecomeDeadLetters(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "{\"a\":1}\n\n \r\nbroken\n{\"file\":null}\n")
	r.start(fromHead + "path_key file\n" + asJSON)
	r.expectRecords(`{"a":1,"file":"/a.log"}`, `{"file":"/a.log"}`)
	r.compare(r.DeadLetters(1), []string{`{"unmatched_line":"broken","file":"/a.log"}`})
}

func TestUnmatchedLinesAreEmittedOnRequestButBadTimesAreNot(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "broken\n\nat never\n")
	r.start(fromHead + "emit_unmatched_lines true\n<parse>\n@type regexp\nexpression /^at (?<time>.*)/\ntime_format %Y\n</parse>\n")
	r.expectRecords(`{"unmatched_line":"broken"}`, `{"unmatched_line":""}`)
	r.compare(r.DeadLetters(1), []string{`{"unmatched_line":"at never"}`})
}

func TestReadingItsOwnLogIsNoFeedbackLoop(t *testing.T) {
	r := newRig(t)
	r.append("own.log", strings.Repeat(strings.Repeat("x", 5000)+"\n", 200))
	r.start(fromHead + asJSON)
	lines, copied := 200, 0
	for range 10 {
		r.Until("the lines to fail", func() bool { return r.Status("tail").Failed == int64(lines) })
		news := r.Log()[copied:]
		if news == "" {
			break
		}
		r.append("own.log", news)
		lines += strings.Count(news, "\n")
		copied += len(news)
	}
	if copied > 20_000 || lines > 250 {
		t.Errorf("the log grew to %d bytes in %d lines", copied, lines-200)
	}
}

func TestEncodings(t *testing.T) {
	for name, c := range map[string]struct{ params, text string }{
		"UTF-8 with BOM and CRLF": {"", "\uFEFFé上\r\n2\r\n"},
		"UTF-16LE with BOM":       {"from_encoding UTF-16LE\nencoding UTF-8\n", "\xff\xfe\xe9\x00\nN\r\x00\n\x002\x00\n\x00"},
		"UTF-16BE alone":          {"encoding utf-16be\n", "\x00\xe9N\n\x00\n\x002\x00\n"},
		"UTF-32LE":                {"encoding UTF-32LE\n", "\xff\xfe\x00\x00\xe9\x00\x00\x00\nN\x00\x00\n\x00\x00\x002\x00\x00\x00\n\x00\x00\x00"},
		"GBK":                     {"from_encoding CP936\nencoding UTF-8\n", "\xa8\xa6\xc9\xcf\n2\n"},
		"UTF-8 alone":             {"encoding UTF-8\n", "é上\n2\n"},
		"bytes":                   {"from_encoding ASCII-8BIT\nencoding UTF-8\n", "é上\n2\n"},
	} {
		for parser, section := range map[string]string{"lines": plain, "records": strings.ReplaceAll(byFirstLine, `\d`, `[\dé]`)} {
			t.Run(name+" "+parser, func(t *testing.T) {
				r := newRig(t)
				r.append("a.log", c.text)
				r.start(withPosFile + "read_from_head true\n" + c.params + section)
				r.expect("é上", "2")
				r.expectPosFile(r.entry("a.log", len(c.text)))
			})
		}
	}
}

func TestRubysNamesForEncodings(t *testing.T) {
	for name := range strings.FieldsSeq("Windows-31J CP932 SJIS eucJP EUC-KR CP949 GB2312 GB18030 Big5 Big5-HKSCS CP950 ISO8859-1 ISO-8859-15 " +
		"CP1251 Windows-1252 KOI8-R IBM437 CP850 CP866 TIS-620 macRoman ISO-2022-JP BINARY") {
		var c fileCharset
		if err := c.UnmarshalText([]byte(name)); err != nil || string(c.encode("\n")) != "\n" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLongLinesAreSkippedAndCounted(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "1234\n 56789\n ok\n23456\n"+strings.Repeat("3", 1<<20)+"\n too\n4\n")
	r.start(fromHead + "max_line_size 5\n" + byFirstLine)
	r.Until("the count", func() bool { return r.Status("tail").Dropped == 3 })
	r.expect("1234\n ok\n too", "4")
}

func TestLinesBeforeAFirstLineAreKept(t *testing.T) {
	r := newRig(t)
	r.append("a.log", "lost\n child\n1\n trace\n")
	r.start(fromHead + "multiline_flush_interval 0.01\n" + byFirstLine)
	r.Await(1)
	r.expect("1\n trace")
	r.compare(r.DeadLetters(1), []string{`{"unmatched_line":"lost\n child"}`})
}

func TestRecordsStayWholeAndInOrderAcrossBlocks(t *testing.T) {
	r := newRig(t)
	var text strings.Builder
	var want []string
	for i := range 3000 {
		lines := i % 40
		if i%1000 == 500 {
			lines = 30_000
		}
		want = append(want, fmt.Sprint(i, strings.Repeat("\n  at some.Frame", lines)))
		text.WriteString(want[i] + "\n")
	}
	r.append("a.log", text.String())
	r.start(fromHead + byFirstLine)
	r.Await(len(want) - 1)
	r.expect(want...)
}

func TestWithoutAFirstLineARecordWaitsForItsEndThroughARestart(t *testing.T) {
	r := newRig(t)
	const params = withPosFile + "read_from_head true\n" + byMatch
	r.append("a.log", strings.Repeat("noise\n", maxMatchedLines)+"BEGIN\n1\nEND\nBEGIN\n2\n")
	r.start(params)
	r.Await(1)
	r.Stop()
	r.append("a.log", "3\nEND\n")
	r.start(params)
	r.expect("1", "2\n3")
	if letters := r.DeadLetters(1); len(letters) != 1 || strings.Count(letters[0].Record, "noise") != maxMatchedLines {
		t.Errorf("the noise became %d dead letters", len(letters))
	}
}

func TestReloadsLoseAndDoubleNothing(t *testing.T) {
	r := newRig(t)
	r.start(withPosFile + plain)
	var want []string
	for round := range 10 {
		for range 20 {
			want = append(want, fmt.Sprint(len(want)))
			r.append("a.log", want[len(want)-1]+"\n")
		}
		r.check(r.Reload(config(fmt.Sprintf("%srotate_wait %d\n%s", withPosFile, round/2, plain))))
	}
	r.expect(want...)
}
