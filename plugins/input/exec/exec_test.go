package exec

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/child"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/parser/json"
	_ "github.com/runnel-log/runnel/plugins/parser/msgpack"
	_ "github.com/runnel-log/runnel/plugins/parser/none"
	_ "github.com/runnel-log/runnel/plugins/parser/tsv"
)

// run starts an exec input, whose parameters have | between them. The command finds output in the file @DIR@/output.
func run(t *testing.T, params, output string) *plugintest.Collector {
	c := plugintest.New(t)
	if err := os.WriteFile(c.Dir+"/output", []byte(output), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Start(strings.ReplaceAll("<source>|@type exec|command cat @DIR@/output|"+params+"|</source>|<match **>|@type capture|</match>", "|", "\n"))
	return c
}

func expect(t *testing.T, events []plugintest.Event, want ...string) {
	t.Helper()
	if got := plugintest.Records(events); !slices.Equal(got, want) {
		t.Errorf("got %.100q, want %.100q", got, want)
	}
}

func TestOutputIsCutIntoRecords(t *testing.T) {
	for params, output := range map[string]string{
		"keys a":                     "\ufeffé\r\n\r\n2",
		"keys a|encoding ISO-8859-1": "\xe9\n2\n",
		"format json":                "\ufeff {\"a\":\r\n\"é\"}{\"a\":\"2\"}\n\n",
		"format msgpack":             "\x81\xa1a\xa2é\x81\xa1a\xa12",
	} {
		expect(t, run(t, "tag t|"+params, output).Await(2), `{"a":"é"}`, `{"a":"2"}`)
	}
}

func TestTagAndTimeComeFromExtractAlone(t *testing.T) {
	got := run(t, "tag plain|<parse>|@type json|</parse>|<extract>|tag_key g|time_key at|time_format %Y-%m-%d %z|</extract>",
		`{"g":"own","at":"1970-01-02 +0000","time":5} {"time":5}`).Await(2)
	if want := (plugintest.Event{Tag: "own", Time: event.Time{Sec: 86400}, Record: `{"time":5}`}); got[0] != want || got[1].Tag != "plain" || got[1].Time.Sec < 1e9 {
		t.Errorf("got %+v", got)
	}
}

func TestABadRecordFailsAlone(t *testing.T) {
	c := run(t, "<parse>|@type json|</parse>|<extract>|tag_key g|time_key at|</extract>",
		"{\"g\":\"t\",\"n\":1}\nwarning: no JSON\n{\"n\":2}\n{\"g\":\"t\",\"at\":[]}\n{\"g\":\"t\",\"n\":3}\n{\"cut\":")
	expect(t, c.Await(2), `{"n":1}`, `{"n":3}`)
	letters := plugintest.Records(c.DeadLetters(4))
	slices.Sort(letters)
	if !slices.Equal(letters, []string{`{"at":[]}`, `{"n":2}`, `{"unmatched_line":"warning: no JSON"}`, `{"unmatched_line":"{\"cut\":"}`}) {
		t.Errorf("dead letters: %q", letters)
	}
}

func TestARecordOverTheLimitIsCountedAndItsNeighboursArrive(t *testing.T) {
	large := `{"a":"` + strings.Repeat("x", 1<<20) + `"}`
	c := run(t, "tag t|format json", large+"\n"+`{"a":"`+strings.Repeat("x", child.MaxRecord+1<<20)+"\"}\n{\"n\":1}\n")
	expect(t, c.Await(2), large, `{"n":1}`)
	if dropped := c.Status("exec").Dropped; dropped != 1 {
		t.Errorf("%d dropped", dropped)
	}
}

func TestALongRecordIsNotHeldBackByACommandThatGoesQuiet(t *testing.T) {
	large := `{"a":"` + strings.Repeat("x", 700<<10) + `"}`
	expect(t, run(t, "tag t|format json|command cat @DIR@/output; sleep 600", large).Await(1), large)
}

func TestAFailingCommandIsReportedAndRunAgain(t *testing.T) {
	c := run(t, "tag t|format none|run_interval 0.01|command echo hi; echo broken >&2; exit 1", "")
	expect(t, c.Await(2)[:2], `{"message":"hi"}`, `{"message":"hi"}`)
	if !strings.Contains(c.Log(), "broken") {
		t.Error("the cause is not in the log")
	}
}

func TestWhatIsPrintedWhileStoppingIsEmitted(t *testing.T) {
	c := run(t, "tag t|format none|command trap 'echo bye; exit' TERM; echo hi; while true; do sleep 0.05; done", "")
	c.Await(1)
	c.Stop()
	expect(t, c.Captured(), `{"message":"hi"}`, `{"message":"bye"}`)
}

func TestATagIsRequired(t *testing.T) {
	if err := plugintest.New(t).Check("<source>\n@type exec\ncommand true\nkeys a\n</source>"); err == nil || !strings.Contains(err.Error(), "tag_key") {
		t.Errorf("got %v", err)
	}
}

func TestACommandThatOutlastsItsTimeoutIsEnded(t *testing.T) {
	c := run(t, "tag t|keys a|command sleep 1000|command_timeout 0.05", "")
	c.Until("the command is ended", func() bool { return strings.Contains(c.Log(), "took too long") })
}
