package detectexceptions

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// traces holds one of each shape that the rules know.
var traces = []string{
	"Exception in thread \"main\" a.WrapException: boom\n\tat a.B.c(B.java:1)\nCaused by: a.IOError: disk\n\tat a.B.d(B.java:2)\n\t... 3 more\n",
	"a.SendException: failed;\n  nested exception is:\na.MailException: refused\n\n\tat a.B.c(B.java:1)\n",
	"System.Exception: outer\n   at A.B() in B.cs:line 3\n   --- End of inner exception stack trace ---\n   at A.Main()\n",
	"Traceback (most recent call last):\n  File \"t.py\", line 1, in <module>\n    go()\nhttp.client.Gone: 410\n",
	"PHP Fatal error:  Uncaught oops in /a.php:3\nStack trace:\n#0 /a.php(7): f()\n#1 {main}\n  thrown in /a.php on line 3\n",
	"panic: nil map\n[signal SIGSEGV]\n\ngoroutine 1 [running]:\nmain.(*T).run(0x0)\n\t/a/main.go:5 +0x1d\ncreated by main.main\n\t/a/main.go:9\n",
	"NameError (no such thing):\n  \n  app/a.rb:3:in `show'\n  app/b.rb:9:in `call'\n",
	"Unhandled exception:\nBad state: empty\n#0      main (file:///a.dart:2:3)\n<asynchronous suspension>\n",
	"Unhandled exception:\n'file:///a.dart': error: line 2: bad type\n  new Q();\n      ^\n\n\n#0      main (file:///a.dart:2:3)\n",
	"Unhandled exception:\nFormatException: not a number\n1x\n ^\n\n#0      main (file:///a.dart:2:3)\n",
	"Unhandled exception:\nNoSuchMethodError: no f\nReceiver: null\nTried calling: f()\nFound: f(a)\n#0      main (file:///a.dart:2:3)\n",
}

const ordinary = "GET /cart answered in 12 ms for a customer who had 3 items, and nothing went wrong\n"

func config(params string) string {
	return "<source>\n@type feed\n</source>\n<match raw.**>\n@type detect_exceptions\nremove_tag_prefix raw\n" + params +
		"\n</match>\n<match **>\n@type capture\n</match>\n"
}

func record(text string) string {
	return `{"log":` + string(event.AppendJSONString(nil, []byte(text))) + `}`
}

func records(text string) (all []string) {
	for line := range strings.Lines(text) {
		all = append(all, record(line))
	}
	return all
}

func send(t *testing.T, c *plugintest.Collector, records ...string) {
	t.Helper()
	if err := c.Send("raw.app", event.Time{Sec: 1}, records...); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got []plugintest.Event, want ...string) {
	t.Helper()
	if records := plugintest.Records(got); !slices.Equal(records, want) || got[0].Tag != "app" {
		t.Errorf("got %v\nwant %s", got, want)
	}
}

func TestTracesAreJoinedHoweverTheyAreBatched(t *testing.T) {
	c, random := plugintest.Start(t, config("multiline_flush_interval 1h")), rand.New(rand.NewPCG(1, 2))
	var in, want []string
	for _, trace := range slices.Repeat(traces, 3) {
		in, want = append(in, records(trace+ordinary)...), append(want, record(trace), record(ordinary))
	}
	for len(in) > 0 {
		n := 1 + random.IntN(min(len(in), 9))
		c.SendAs(plugin.Rereadable, "raw.app", event.Time{}, in[:n]...)
		in = in[n:]
	}
	expect(t, c.Await(len(want)), want...)
}

func TestLastTraceArrivesAfterSilence(t *testing.T) {
	c := plugintest.Start(t, config("multiline_flush_interval 0.05"))
	acknowledged := c.SendAs(plugin.Rereadable, "raw.app", event.Time{}, records(traces[0])...)
	expect(t, c.Await(1), record(traces[0]))
	if <-acknowledged != nil {
		t.Error("the lines were not acknowledged")
	}
}

func TestEventWithoutALineEndsATraceAndIsKept(t *testing.T) {
	c := plugintest.Start(t, config(""))
	send(t, c, slices.Concat(records(traces[0]), []string{`{"n":1}`}, records(traces[0]), []string{`{"log":5}`})...)
	expect(t, c.Await(4), record(traces[0]), `{"n":1}`, record(traces[0]), `{"log":5}`)
}

func TestAnsweredLinesSurviveACrash(t *testing.T) {
	c, lines := plugintest.Start(t, config("@id traces\nmultiline_flush_interval 1h")), records(traces[3])
	send(t, c, lines[:2]...)
	restarted := plugintest.New(t)
	if err := os.CopyFS(restarted.Dir, os.DirFS(c.Dir)); err != nil {
		t.Fatal(err)
	}
	restarted.Start(config("@id traces\nmultiline_flush_interval 1h"))
	send(t, restarted, lines[2:]...)
	expect(t, restarted.Await(1), record(traces[3]))
}

func TestMaxBytesCountsCharacters(t *testing.T) {
	c := plugintest.Start(t, config("max_bytes 20"))
	send(t, c, records("Error: ééééé\n\tat é\n\tat b\n")...)
	expect(t, c.Await(2), record("Error: ééééé\n\tat é\n"), record("\tat b\n"))
}

func TestUnknownLanguageIsRefused(t *testing.T) {
	if err := plugintest.New(t).Check(config("languages Java, cobol")); err == nil || !strings.Contains(err.Error(), `"cobol"`) {
		t.Error(err)
	}
}

// collectingFlow keeps the text of what is routed, if it has somewhere to.
type collectingFlow struct {
	plugin.Flow
	text *strings.Builder
}

func (collectingFlow) InOrder()              {}
func (collectingFlow) Source() plugin.Source { return plugin.Unrepeatable }
func (f collectingFlow) Route(_ plugin.Label, events []event.Event) {
	for i := 0; f.text != nil && i < len(events); i++ {
		f.text.Write(events[i].Record()[0].Value.Bytes())
	}
}

// joiner returns a function that gives the lines of text to an output.
func joiner(tb testing.TB, flow plugin.Flow) func(text string) {
	o := plugintest.MustBuild[plugin.Output](tb, plugin.KindOutput, "@type detect_exceptions\nremove_tag_prefix raw\nmax_lines 7")
	b, key := event.NewBatch(), event.NewKey("log")
	return func(text string) {
		b.Reset()
		for line := range strings.Lines(text) {
			b.Add(event.Time{}, append(b.Arena.Record(1), event.Field{Key: key, Value: event.String(line)}))
		}
		b.Add(event.Time{}, append(b.Arena.Record(1), event.Field{Key: key})) // ends any trace
		o.Output(flow, b)
	}
}

func TestSteadyPathAllocatesNothing(t *testing.T) {
	join, text := joiner(t, collectingFlow{}), strings.Join(traces, ordinary)
	join(text)
	if n := testing.AllocsPerRun(20, func() { join(text) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzNoTextIsLost(f *testing.F) {
	for _, trace := range traces {
		f.Add(trace)
	}
	var out strings.Builder
	join := joiner(f, collectingFlow{text: &out})
	f.Fuzz(func(t *testing.T, text string) {
		out.Reset()
		join(text)
		if out.String() != text {
			t.Errorf("%q became %q", text, &out)
		}
	})
}

func BenchmarkHundredOrdinaryLines(b *testing.B) {
	join, text := joiner(b, collectingFlow{}), strings.Repeat(ordinary, 100)
	for b.Loop() {
		join(text)
	}
}
