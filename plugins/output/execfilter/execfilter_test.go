package execfilter

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/format/tsv"
	_ "github.com/runnel-log/runnel/plugins/parser/tsv"
)

var evening = event.Time{Sec: 1700000000}

// config pipes the tag raw.* through exec_filter, whose parameters have | between them.
func config(params string) string {
	return strings.ReplaceAll("<source>|@type feed|</source>|<match raw.*>|@type exec_filter|in_keys n|out_keys n|tag done|"+params+
		"|<buffer>|flush_mode immediate|retry_wait 0.01|</buffer>|</match>|<match **>|@type capture|</match>", "|", "\n")
}

func send(t *testing.T, c *plugintest.Collector, numbers ...int) (records []string) {
	t.Helper()
	for _, n := range numbers {
		records = append(records, fmt.Sprintf(`{"n":"%d"}`, n))
	}
	if err := c.Send("raw.web", evening, records...); err != nil {
		t.Fatal(err)
	}
	return records
}

func TestTagAndTimeMakeTheRoundTrip(t *testing.T) {
	c := plugintest.Start(t, config("command cat|in_keys g,t,n|out_keys g,t,n|tag_key g|time_key t|time_format %F %T|remove_prefix raw|add_prefix new"))
	want := plugintest.Event{Tag: "new.web", Time: evening, Record: send(t, c, 1)[0]}
	if got := c.Await(1)[0]; got != want {
		t.Errorf("got %+v", got)
	}
}

func TestSendersDoNotWaitForACommandThatHoldsEventsUntilTheStop(t *testing.T) {
	c := plugintest.Start(t, config("command sort -r"))
	send(t, c, 1, 2)
	c.Stop()
	if got := plugintest.Records(c.Captured()); !slices.Equal(got, []string{`{"n":"2"}`, `{"n":"1"}`}) {
		t.Errorf("got %q", got)
	}
}

func TestMoreThanAPipeHoldsPassesThroughSeveralChildren(t *testing.T) {
	c := plugintest.Start(t, config("command cat|num_children 3"))
	var want []string
	for round := range 4 {
		numbers := make([]int, 10000)
		for i := range numbers {
			numbers[i] = 1e15 + round*len(numbers) + i
		}
		want = append(want, send(t, c, numbers...)...)
	}
	if got := slices.Sorted(slices.Values(plugintest.Records(c.Await(len(want))))); !slices.Equal(got, want) {
		t.Errorf("the %d events are not the %d sent", len(got), len(want))
	}
}

func TestEventsWaitForAChildThatIsStartedAgain(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows what a child has left unread")
	}
	c := plugintest.Start(t, config("command read -r one && echo $one|child_respawn inf"))
	for n := range 3 {
		if want := send(t, c, n)[0]; c.Await(n + 1)[n].Record != want {
			t.Errorf("got %+v", c.Captured())
		}
	}
}

func TestEventsStayBufferedOnceRespawnsAreUsedUp(t *testing.T) {
	c := plugintest.Start(t, config("command echo bad script >&2; exit 2|child_respawn 1"))
	c.Until("it gives up", func() bool { return strings.Contains(c.Log(), "is not started again") })
	want := send(t, c, 1)
	c.Stop()
	if log := c.Log(); strings.Count(log, "and is started again") != 1 || !strings.Contains(log, "bad script") {
		t.Error("the log does not tell what happened")
	}
	c.Start(config("command cat"))
	if got := plugintest.Records(c.Await(1)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestMistakesAreRefusedAtLoad(t *testing.T) {
	for params, want := range map[string]string{"num_children 0": "between 1 and", "child_respawn often": "not none, inf or a number"} {
		if err := plugintest.New(t).Check(config("command cat|" + params)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", params, err, want)
		}
	}
}
