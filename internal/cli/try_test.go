package cli_test

import (
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// inOrder checks that text holds the parts, one after the other.
func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", part, text)
		}
	}
}

const levels = `/^(?<level>[A-Z]+) (?<message>.*)$/`

func TestTryShowsEachStepAndLeavesNothing(t *testing.T) {
	u := newUser(t, tailing(levels)+conf(
		"<filter app>; @type grep; <exclude>; key level; pattern /DEBUG/; </exclude>; </filter>",
		"<filter app>; @type record_transformer; <record>; site berlin; </record>; </filter>",
		"<match app>; @type rewrite_tag_filter; hostname_command touch ran; <rule>; key level; pattern /(.+)/; tag level.$1; </rule>; </match>",
		"<match level.WARN>; @type copy",
		"<store>; @type file; @id archive; path out/a; <format>; @type single_value; </format>; </store>",
		"<store>; @type exec_filter; command touch ran; tag x; <format>; @type json; </format>; <parse>; @type json; </parse>; </store>; </match>",
	))
	u.save("sample", "\ufeffWARN disk \x1b[2J\r\nDEBUG noise\r\n\r\nINFO lost\r\nWARNing")
	shown := u.expect("try sample", 1)
	inOrder(t, shown,
		`line 1: WARN disk \x1b[2J`, "tail reader", `app: {"level":"WARN","message":"disk \u001b[2J"}`, "grep", "leaves it as it is", `"site":"berlin"`,
		"level.WARN:", "file archive", "would deliver it", `formatted as disk \x1b[2J\n`, "exec_filter", "is not tried",
		"line 2:", "grep", "drops it",
		"line 4:", "no patterns matched", "level.INFO:",
		"line 5:", "pattern not matched", "text     WARNing\n                   ^ matching stops here", `so far   level="WARN"`,
		"2 would be delivered, 1 dropped, 2 failed")
	if strings.Contains(shown, "\x1b") {
		t.Errorf("an escape reached the terminal: %q", shown)
	}
	if files, _ := os.ReadDir(u.dir); len(files) != 2 {
		t.Errorf("it left %v", files)
	}
}

func TestTryChoosesWhereSamplesEnter(t *testing.T) {
	u := newUser(t, conf(
		"<source>; @type tail; path /logs/*.log; tag t.*; format none; </source>",
		"<source>; @type syslog; tag sys; </source>",
		"<source>; @type http; add_tag_prefix web; </source>",
		`<filter p>; @type parser; key_name $.a.b; <parse>; @type regexp; expression /^(?<n>\d+)$/; </parse>; </filter>`,
		match("**"), "<label @ERROR>; <match **>; @type null; @id failures; </match>; </label>",
	))
	u.expect("try -l x", 2, "several sources", "--source fluent.conf:1")
	u.expect("try -l x --source tail --path /logs/a.log", 0, `t.logs.a.log: {"message":"x"}`)
	u.save("sample", "<13>Jan  4 13:00:00 host app: hello\n")
	u.expect("try sample --source sys", 0, "sys.user.notice:")
	u.expect("try -l {} --source http", 2, "--tag")
	u.expect("try -l {} --source http --tag a", 0, "web.a: {}")
	u.expect("try -l [] --tag a", 1, "one JSON object a line")
	u.expect("try -l {} --tag a --label @NONE", 2, "no label @NONE")
	inOrder(t, u.expect(`try -l {"a":{"b":"12x"}} --tag p`, 1), "parser", "text     12x", "null failures", "would deliver it")
	u.expect(`try -l {"a":{"b":"12x"}} --tag p --json`, 1, `"step":"failed"`, `"text_offset":2`, `"delivered":true`)
}

func TestTryFollowsEventsThatAreHeldBack(t *testing.T) {
	u := newUser(t, tailing("none")+conf("<filter app>; @type concat; key message; multiline_start_regexp /^A/; </filter>", match("app")))
	inOrder(t, u.expect("try -l A1 -l b -l A2", 0), "line 1", "holds it back", "line 2", "holds it back", "line 3", `A1\nb`, "event 4", `"A2"`, "2 would be delivered, 0 dropped")
}

func TestTryOnePattern(t *testing.T) {
	u := newUser(t, "")
	u.expect(`try --pattern ^(?<time>\d+):(?<n>\d+)$ --set time_format=%s --set types=n:integer -l 86400:7 --json`, 0, `"time":"1970-01-02T00:00:00Z","record":{"n":7}`)
	u.expect(`try --pattern ^(?<n>日本\d+)$ -l 日本x`, 1, "text     日本x\n                   ^ matching", "pattern  ^(?<n>日本\\d+)$\n                         ^^^ this")
	u.expect(`try --parser nginx -l 1.2.3.4`, 1, "the text ends here")
	u.expect(`try --java --pattern ^(\p{Alpha}+)-(\d) -l ab-1 -l ab-c`, 1, `"1":"ab","2":"1"`, `so far   1="ab"`, "1 parsed, 1 failed")
	u.save("sample", "junk\n1 A\n  more\n2 B\nwrong\n")
	inOrder(t, u.expect(`try --first-line ^\d --pattern \A(?<n>\d)\s(?<m>\w(?:\n\s.*)?)\z sample`, 1),
		"format_firstline", `pattern  ^\d`, `{"n":"1","m":"A\n  more"}`, "in line 2 of the record", "1 parsed, 2 failed")
	u.expect(`try --pattern (?<a> -l x`, 1, "of the pattern")
	u.expect(`try --pattern (?<a>) -c fluent.conf`, 2)
}

// withExamples returns a user who has a copy of examples/test.
func withExamples(t *testing.T) *user {
	u := newUser(t, "")
	u.must(os.CopyFS(filepath.Join(u.dir, "e"), os.DirFS("../../examples/test")))
	return u
}

func TestTryAnAgent(t *testing.T) {
	u := withExamples(t)
	inOrder(t, u.expect("try -f e/agent.properties -n a1 -l ERROR:x", 0), "netcat source r1", `"headers":{"level":"ERROR"}`, "channel errors", "by logger sink alerts")
	u.expect(`try -f e/agent.properties -n a1 --records -l {"message":"x","headers":{"level":"ERROR"}}`, 0, "sink alerts")
}

func TestTestNamesEachDifference(t *testing.T) {
	u := withExamples(t)
	u.expect("test e", 0, "ok   health checks are dropped", "5 passed, 0 failed")
	u.expect("test e --run nothing", 1, "no test's name")
	u.expect("test", 2, "no *.test.yaml")
	u.save("a.test.yaml", `config: e/fluent.conf
tests:
  - name: fields
    records: [{code: 200, a: {b: 1, c: 2}, extra: x}]
    expect:
      - {output: alerts, tag: web.error, time: 2001-01-01T00:00:00Z, record: {code: "200", a: {b: 1}, gone: null}, absent: [$.a.b]}
  - name: one too many
    records: [{code: 1}, {code: 2}]
    expect: [{fields: {code: 2}}]
  - name: one too few
    records: [{code: 2}]
    expect: [{fields: {code: 1}}, {fields: {code: 2}}]
  - name: a failure
    input: junk
    expect: [{}]
  - name: no such source
    source: absent
    input: junk
    expect: []
  - name: formatted
    records: [{code: 500}]
    expect: [{formatted: '{"code":500}'}]
`)
	shown := strings.Join(strings.Fields(u.expect("test", 1)), " ")
	inOrder(t, shown, "FAIL fields a.test.yaml:6: event 1: output want alerts got file archive", "tag want web.error got web.ok", "time want 2001",
		`field code want "200" got 200`, "field a.c want (none) got 2", "field gone want null got (none)", "field extra", "field $.a.b want (none) got 1",
		`FAIL one too many a.test.yaml:7: event 1: is not expected want (none) got delivered at file archive with the tag web.ok {"code":1} FAIL`,
		`one too few a.test.yaml:12: event 1: is missing want delivered {"code":1} got (none) FAIL`,
		`a failure`, `got fails with "pattern not matched"`, "FAIL no such source", `no source "absent"`, "ok formatted 1 passed, 5 failed")
	u.expect("test -v --run failure", 1, "the text ends here")
	u.expect("test --json --run few", 1, `"passed":false,"differences":[{"line":12,"event":1,"what":"is missing"`)
	u.save("broken.conf", "<match a>\n@type stdot\n</match>\n")
	u.expect("test -c broken.conf", 1, "broken.conf:2:")
}

func TestTryTakesWhatOperatorsHave(t *testing.T) {
	u := newUser(t, tailing("none")+conf("<filter app>; @type record_transformer; <record>; city \x93\x8c\x8b\x9e; </record>; </filter>", match("app")))
	u.expect("try -c fluent.conf --conf-encoding cp932 --line -foo", 0, `{"message":"-foo","city":"東京"}`)
	var packed strings.Builder
	zipper := gzip.NewWriter(&packed)
	_, err := zipper.Write([]byte("rotated\n"))
	u.must(errors.Join(err, zipper.Close()))
	u.save("app.log.1.gz", packed.String())
	u.expect("try --parser none app.log.1.gz", 0, `{"message":"rotated"}`)
}
