package concat

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/joining"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

const (
	byStart   = "multiline_start_regexp /^S/\nseparator +\n"
	byPartial = "partial_key p\npartial_value y\nseparator +\n"
)

func section(params string) string {
	return "<filter **>\n@type concat\nkey m\n" + params + "\n</filter>\n"
}

func config(params, rest string) string {
	return "<source>\n@type feed\n</source>\n" + section(params) + rest + "\n<match **>\n@type capture\n</match>\n"
}

func lines(texts string) (records []string) {
	for text := range strings.FieldsSeq(texts) {
		records = append(records, `{"m":"`+text+`"}`)
	}
	return records
}

func send(t *testing.T, c *plugintest.Collector, sec int64, records ...string) {
	t.Helper()
	if err := c.Send("app", event.Time{Sec: sec}, records...); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, got []plugintest.Event, want ...string) {
	t.Helper()
	if records := plugintest.Records(got); !slices.Equal(records, want) {
		t.Errorf("got %.300s\nwant %.300s", records, want)
	}
}

func TestModesGiveTheSameHoweverEventsAreBatched(t *testing.T) {
	partials := []string{`{"m":"aa","p":"y"}`, `{"m":"bb","p":"y"}`, `{"m":"cc","p":"y"}`, `{"m":"dd","p":"n"}`}
	for name, c := range map[string]struct {
		params   string
		in, want []string
	}{
		"count":        {"n_lines 2", lines("a b c d e"), lines(`a\nb c\nd e`)},
		"start":        {byStart, lines("x S1 a b S2 S3 c"), lines("x S1+a+b S2 S3+c")},
		"end":          {"multiline_end_regexp /E$/\nseparator ''", lines("a bE E c"), lines("abE E c")},
		"both":         {byStart + "multiline_end_regexp /E$/", lines("S a E x S SE"), lines("S+a+E x S SE")},
		"continuation": {byStart + "continuous_line_regexp /^c/", lines("S c1 x c2"), lines("S+c1 x c2")},
		"fields": {
			byStart + "stream_identity_key id",
			[]string{`{"id":1,"m":"S","a":1}`, `{"id":2,"m":"S"}`, `{"other":1}`, `{"id":1,"m":null}`, `{"b":2,"a":2,"m":"S2","id":1}`},
			[]string{`{"other":1}`, `{"b":2,"a":1,"m":"S+","id":1}`, `{"id":2,"m":"S"}`, `{"b":2,"a":2,"m":"S2","id":1}`},
		},
		"partial":  {byPartial + "keep_partial_key", append(lines("whole"), partials...), []string{`{"m":"whole"}`, `{"m":"aa+bb+cc+dd","p":"n"}`}},
		"truncate": {byPartial + "buffer_limit_size 10\nbuffer_overflow_method truncate", partials, lines("aa+bb dd")},
		"drop":     {byPartial + "buffer_limit_size 10\nbuffer_overflow_method drop", partials, lines("dd")},
		"new":      {byPartial + "buffer_limit_size 10\nbuffer_overflow_method new", partials, lines("aa+bb cc+dd")},
		"journald": {
			"use_partial_metadata\npartial_metadata_format docker-journald\nseparator ''",
			[]string{
				`{"m":"b","CONTAINER_PARTIAL_ID":"x","CONTAINER_PARTIAL_ORDINAL":"2"}`, `{"m":"a","CONTAINER_PARTIAL_ID":"x","CONTAINER_PARTIAL_ORDINAL":"1"}`,
				`{"m":"c","CONTAINER_PARTIAL_ID":"x","CONTAINER_PARTIAL_ORDINAL":"10","CONTAINER_PARTIAL_LAST":"true"}`,
			},
			lines("abc"),
		},
		"cri keeps stdout and stderr apart": {
			"use_partial_cri_logtag\npartial_cri_logtag_key t\nseparator ''",
			[]string{`{"m":"a","t":"P","stream":"stdout"}`, `{"m":"e","t":"F","stream":"stderr"}`, `{"m":"b","t":"F:x","stream":"stdout"}`},
			lines("e ab"),
		},
	} {
		for _, size := range []int{1, 2, len(c.in)} {
			t.Run(fmt.Sprint(name, "/", size), func(t *testing.T) {
				collector := plugintest.Start(t, config(c.params, ""))
				for batch := range slices.Chunk(c.in, size) {
					collector.SendAs(plugin.Rereadable, "app", event.Time{}, batch...)
				}
				collector.Stop()
				expect(t, collector.Captured(), c.want...)
			})
		}
	}
}

func TestLastMessageArrivesAsANormalRecordAfterSilence(t *testing.T) {
	c := plugintest.Start(t, config(byStart+"flush_interval 0.05", ""))
	send(t, c, 7, lines("S a")...)
	got := c.Await(1)
	expect(t, got, lines("S+a")...)
	if got[0].Time.Sec != 7 || got[0].Tag != "app" {
		t.Errorf("got %+v", got)
	}
}

func TestTimeoutKeepsTheRouteThatTheConfigurationGivesIt(t *testing.T) {
	for label, param := range map[string]string{"@LATE": "timeout_label @LATE", "@ERROR": ""} {
		c := plugintest.Start(t, config(byStart+"flush_interval 0.05\nuse_first_timestamp\n"+param,
			"<match **>\n@type nowhere\n</match>\n<label "+label+">\n<match **>\n@type capture\n</match>\n</label>"))
		send(t, c, 7, lines("S a")...)
		got := c.Await(1)
		expect(t, got, lines("S+a")...)
		if got[0].Time.Sec != 7 {
			t.Errorf("%s: got %+v", label, got)
		}
	}
}

func TestBadPieceFailsAlone(t *testing.T) {
	c := plugintest.Start(t, config(byStart, ""))
	send(t, c, 1, `{"m":"S"}`, `{"m":5}`, `{"m":"a"}`, `{"m":"S2"}`)
	expect(t, c.Await(1), lines("S+a")...)
	expect(t, c.DeadLetters(1), `{"m":5}`)
}

// gate is an output that holds each batch until the test releases it.
type gate struct{}

var gated = make(chan func(error), 16)

func (gate) Output(f plugin.Flow, _ *event.Batch) { gated <- f.Hold() }

func init() {
	plugin.RegisterOutput("gate", "", func(plugin.Env, struct{}) (plugin.Output, error) { return gate{}, nil })
	plugin.RegisterOutput("nowhere", "", func(plugin.Env, struct{}) (plugin.Output, error) { return nowhere{}, nil })
}

type nowhere struct{}

func (nowhere) Output(plugin.Flow, *event.Batch) {}

func TestFilePositionWaitsForTheJoinedEventAndNoLonger(t *testing.T) {
	c := plugintest.Start(t, config(byStart, "<match **>\n@type gate\n</match>"))
	first := c.SendAs(plugin.Rereadable, "app", event.Time{}, lines("S a")...)
	second := c.SendAs(plugin.Rereadable, "app", event.Time{}, lines("b S2")...)
	deliver := <-gated
	if len(first) > 0 {
		t.Fatal("acknowledged before the joined event was safe")
	}
	deliver(nil)
	if len(first) != 1 || len(second) != 0 {
		t.Fatalf("acknowledgements: %d for the finished message, %d for the open one", len(first), len(second))
	}
	c.Stop()
	(<-gated)(nil)
	if len(second) != 1 {
		t.Error("the last message was never acknowledged")
	}
}

func TestFilePositionWaitsForASecondFilterToo(t *testing.T) {
	c := plugintest.Start(t, config("n_lines 2\nseparator -", section(byStart)))
	first := c.SendAs(plugin.Rereadable, "app", event.Time{}, lines("S")...)
	c.SendAs(plugin.Rereadable, "app", event.Time{}, lines("a")...)
	if len(first) > 0 {
		t.Fatal("acknowledged while the second filter has the event")
	}
	c.SendAs(plugin.Rereadable, "app", event.Time{}, lines("S2 b S3")...)
	if len(first) != 1 {
		t.Fatal("not acknowledged after delivery")
	}
	expect(t, c.Captured(), lines("S-a")...)
}

// crash returns a collector with the state that c has on disk right now.
func crash(t *testing.T, c *plugintest.Collector) *plugintest.Collector {
	next := plugintest.New(t)
	if err := os.CopyFS(filepath.Join(next.Dir, "state"), os.DirFS(filepath.Join(c.Dir, "state"))); err != nil {
		t.Fatal(err)
	}
	return next
}

func TestAnsweredPiecesSurviveACrash(t *testing.T) {
	text := config(byStart+"@id join\nuse_first_timestamp", "")
	c := plugintest.Start(t, text)
	send(t, c, 1, `{"m":"S0"}`)
	send(t, c, 2, `{"m":"S1","n":{"a":1}}`, `{"m":"a"}`)
	send(t, c, 3, `{"m":"b"}`)

	c = crash(t, c)
	c.Start(text)
	send(t, c, 4, lines("c S2")...)
	c.Stop()
	got := c.Captured()
	expect(t, got, `{"m":"S1+a+b+c","n":{"a":1}}`, `{"m":"S2"}`)
	if got[0].Time.Sec != 2 {
		t.Errorf("got %+v", got[0])
	}
	c.Start(text)
	c.Stop()
	if len(c.Captured()) != len(got) {
		t.Errorf("a clean stop left something to send again: %+v", c.Captured())
	}
}

func TestMessageThatWasPassedOnButNotSafeSurvivesACrash(t *testing.T) {
	c := plugintest.Start(t, config(byStart+"@id join", "<match **>\n@type gate\n</match>"))
	send(t, c, 1, lines("S1 a")...)
	c.SendAs(plugin.Waiting, "app", event.Time{}, lines("S2")...)
	send(t, c, 1, lines("b")...)
	next := crash(t, c)
	c.Stop()
	for len(gated) > 0 {
		(<-gated)(nil)
	}
	next.Start(config(byStart+"@id join", ""))
	next.Stop()
	expect(t, next.Captured(), lines("S1+a S2+b")...)
}

func TestEndlessMessageIsCutWithNothingLost(t *testing.T) {
	c, piece := plugintest.Start(t, config(byStart, "")), strings.Repeat("x", joining.MaxMessage/4)
	c.SendAs(plugin.Rereadable, "app", event.Time{}, lines("S "+strings.Repeat(piece+" ", 5))...)
	expect(t, c.Await(1), lines("S"+strings.Repeat("+"+piece, 3))...)
	c.Stop()
	expect(t, c.Captured()[1:], lines(piece+"+"+piece)...)
	if !strings.Contains(c.Log(), "too long") {
		t.Error("no warning")
	}
}

func TestEndlessStreamsTimeOutEarly(t *testing.T) {
	const streams = joining.MaxHeld / 1024 * 2 / 3 // each counts as about a kilobyte
	c, records := plugintest.Start(t, config(byStart+"stream_identity_key id\nflush_interval 0", "")), make([]string, streams)
	for i := range records {
		records[i] = fmt.Sprintf(`{"id":%d,"m":"S"}`, i)
	}
	for batch := range slices.Chunk(records, 1000) {
		c.SendAs(plugin.Rereadable, "app", event.Time{}, batch...)
	}
	expect(t, c.Await(streams / 4)[:2], records[:2]...)
	c.Stop()
	if len(c.Captured()) != streams {
		t.Errorf("%d of %d arrived", len(c.Captured()), streams)
	}
}

func TestInterleavedStreamsComeOutWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c := plugintest.Start(t, config(byStart+"stream_identity_key id", ""))
	var records, want []string
	var open [5]string
	finish := func(id int) {
		if open[id] != "" {
			want = append(want, fmt.Sprintf(`{"id":%d,"m":"%s"}`, id, open[id]))
		}
	}
	for i := range 2000 {
		id, text := random.IntN(len(open)), fmt.Sprint(i)
		if open[id] == "" || random.IntN(4) == 0 {
			finish(id)
			text, open[id] = "S"+text, "S"+text
		} else {
			open[id] += "+" + text
		}
		records = append(records, fmt.Sprintf(`{"id":%d,"m":"%s"}`, id, text))
		if random.IntN(20) == 0 || i == 1999 {
			c.SendAs(plugin.Source(random.IntN(3)), "app", event.Time{}, records...)
			records = nil
		}
	}
	for id := range open {
		finish(id)
	}
	c.Stop()
	if got := plugintest.Records(c.Captured()); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %d messages, want %d, or they differ", len(got), len(want))
	}
}

func TestContradictionsAreRefused(t *testing.T) {
	for params, want := range map[string]string{
		"":                          "say what to join",
		"n_lines 2\n" + byStart:     "cannot be combined with n_lines",
		"partial_key p":             "needs a partial_value",
		"use_partial_cri_logtag":    "needs a partial_cri_logtag_key",
		"multiline_end_regexp /(a/": "multiline_end_regexp",
	} {
		if _, err := plugintest.Build[plugin.Filter](plugin.KindFilter, "@type concat\nkey m\n"+params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", params, err)
		}
	}
}

type orderedFlow struct{ plugin.Flow }

func (orderedFlow) InOrder()              {}
func (orderedFlow) Source() plugin.Source { return plugin.Unrepeatable }

func joiner(tb testing.TB) func() {
	f := plugintest.MustBuild[plugin.Filter](tb, plugin.KindFilter, "@type concat\nkey m\nmultiline_end_regexp /E$/\nstream_identity_key id")
	b, samples := event.NewBatch(), event.NewBatch()
	for _, text := range []string{"one", "two", "three", "E"} {
		plugintest.Add(tb, samples, event.NoTime, `{"id":"web-1","stream":"stdout","m":"a line of some length: `+text+`"}`)
	}
	var events []event.Event
	return func() {
		for i := range 100 {
			b.Add(event.Time{}, samples.Events[i%4].Record())
		}
		events = b.Events
		f.Filter(orderedFlow{}, b)
		b.Events = events
		b.Reset()
	}
}

func TestSteadyPathAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(20, joiner(t)); allocations > 0 {
		t.Errorf("%v allocations a batch", allocations)
	}
}

func BenchmarkHundredLines(b *testing.B) {
	for join := joiner(b); b.Loop(); {
		join()
	}
}
