package systemd

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/journal"
	"github.com/runnel-log/runnel/lib/journal/journaltest"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

const (
	numbersOnly = "<entry>\nfield_map {\"message\":\"m\"}\nfield_map_strict\n</entry>\n"
	stored      = "<storage>\npersistent true\npath @DIR@/cursor.json\n</storage>\n"
)

// A holder is a filter that gives the test the acknowledgement of each batch.
type holder struct{}

var holds sync.Map // by tag, a channel of releases

func (holder) Filter(f plugin.Flow, b *event.Batch) {
	releases, _ := holds.Load(b.Tag)
	releases.(chan func(error)) <- f.Hold()
}

func init() {
	plugin.RegisterFilter("hold", "", func(plugin.Env, struct{}) (plugin.Filter, error) { return holder{}, nil })
	plugin.RegisterInput("quick_systemd", "", func(env plugin.Env, c Config) (plugin.Input, error) {
		in, err := New(env, c)
		if err == nil {
			in.(*input).pollPeriod = 5 * time.Millisecond
		}
		return in, err
	})
}

func config(params string) string {
	return "<source>\n@type quick_systemd\ntag j\npath @DIR@/journal\n" + params + "\n</source>\n<match **>\n@type capture\n</match>\n"
}

func journalIn(c *plugintest.Collector) string {
	return filepath.Join(c.Dir, "journal", "system.journal")
}

// withEntries returns a collector whose journal has so many of the entries from 101 on.
func withEntries(t *testing.T, n uint64) *plugintest.Collector {
	c := plugintest.New(t)
	journaltest.WriteGrowing(t, journalIn(c), journaltest.Later, n)
	return c
}

// expect stops c once it has captured some entries, and checks that they are all.
func expect(t *testing.T, c *plugintest.Collector, numbers ...int) {
	t.Helper()
	var want []string
	for _, n := range numbers {
		want = append(want, fmt.Sprintf(`{"m":"entry %d"}`, n))
	}
	c.Await(len(want))
	c.Stop()
	if got := plugintest.Records(c.Captured()); !slices.Equal(got, want) {
		t.Fatalf("got %s\nwant %s", got, want)
	}
}

func TestEntryBecomesAnEvent(t *testing.T) {
	c := withEntries(t, 1)
	c.Start(config("read_from_head"))
	want := plugintest.Event{
		Tag: "j", Time: event.Time{Sec: 1700000101, Nsec: 101000},
		Record: fmt.Sprintf(`{"_BOOT_ID":"%032d","_HOSTNAME":"node","_SYSTEMD_UNIT":"unit2.service","PRIORITY":"1","MESSAGE":"entry 101"}`, 7),
	}
	if got := c.Await(1)[0]; got != want {
		t.Errorf("got %v", got)
	}
}

func TestMatches(t *testing.T) {
	for matches, want := range map[string][]int{
		`matches [{"_SYSTEMD_UNIT":"unit0.service"}]`:                                {102, 105, 108},
		`filters [{"_systemd_unit":"unit0.service","PRIORITY":[1,2]}]`:               {102, 105},
		`matches [{"_SYSTEMD_UNIT":"unit0.service","PRIORITY":0},{"PRIORITY":3},{}]`: {103, 107, 108},
		"matches []\n" + `filters [{"PRIORITY":9}]`:                                  {101, 102, 103, 104, 105, 106, 107, 108},
	} {
		c := withEntries(t, 8)
		c.Start(config(numbersOnly + "read_from_head\n" + matches))
		expect(t, c, want...)
	}
}

func TestNothingIsMissedBetweenRunsEvenWithoutStorage(t *testing.T) {
	c := withEntries(t, 5)
	c.Start(config(numbersOnly))
	c.Stop()
	journaltest.SetCount(t, journalIn(c), 7)
	c.Start(config(numbersOnly))
	journaltest.SetCount(t, journalIn(c), 8)
	expect(t, c, 106, 107, 108)
}

func TestReadFromHeadStartsOverOnlyWithoutStorage(t *testing.T) {
	for params, want := range map[string][]int{"": {101, 102, 101, 102, 103}, stored: {101, 102, 103}} {
		c := withEntries(t, 2)
		c.Start(config(numbersOnly + params + "read_from_head"))
		expect(t, c, 101, 102)
		journaltest.SetCount(t, journalIn(c), 3)
		c.Start(config(numbersOnly + params + "read_from_head"))
		expect(t, c, want...)
	}
}

func cursorOf(t *testing.T, c *plugintest.Collector, number int) string {
	r := journal.NewReader(filepath.Dir(journalIn(c)), journal.Start{}, nil)
	defer r.Close()
	if err := r.Refresh(); err != nil {
		t.Fatal(err)
	}
	for range number - 101 {
		r.Next()
	}
	return r.Next().String()
}

func saved(c *plugintest.Collector) string {
	text, _ := os.ReadFile(filepath.Join(c.Dir, "cursor.json"))
	return string(text)
}

func TestTakingTurnsWithFluentd(t *testing.T) {
	c := withEntries(t, 4)
	file := filepath.Join(c.Dir, "cursor.json")
	journaltest.Write(t, file, []byte(`{"journal":"`+cursorOf(t, c, 102)+`"}`))
	c.Start(config(numbersOnly + stored))
	expect(t, c, 103, 104)

	journaltest.SetCount(t, journalIn(c), 9)
	advanced := strings.Replace(saved(c), `"journal":"`+cursorOf(t, c, 104), `"journal":"`+cursorOf(t, c, 108), 1)
	journaltest.Write(t, file, []byte(advanced))
	c.Start(config(numbersOnly + stored))
	expect(t, c, 103, 104, 109)
}

func TestUselessCursor(t *testing.T) {
	c := withEntries(t, 2)
	journaltest.Write(t, filepath.Join(c.Dir, "cursor.json"), []byte(`{"journal":"nonsense"}`))
	c.Start(config(numbersOnly + stored + "read_from_head"))
	expect(t, c, 101, 102)
	if !strings.Contains(c.Log(), "of no use") {
		t.Error("no warning")
	}
}

func TestCursorWaitsForDeliveryAndFailuresAreReadAgain(t *testing.T) {
	releases := make(chan func(error), 8)
	holds.Store("j", releases)
	c := withEntries(t, 1)
	c.Start("<filter j>\n@type hold\n</filter>\n" + config(numbersOnly+stored+"read_from_head"))
	first := <-releases
	journaltest.SetCount(t, journalIn(c), 2)
	(<-releases)(nil)
	journaltest.SetCount(t, journalIn(c), 3)
	(<-releases)(nil)
	if strings.Contains(saved(c), `"journal"`) {
		t.Errorf("saved too early: %s", saved(c))
	}
	first(errors.New("no room"))
	(<-releases)(nil)
	c.Until("the cursor is saved", func() bool { return strings.Contains(saved(c), `"journal":"`+cursorOf(t, c, 103)) })
	expect(t, c, 101, 102, 103, 101, 102, 103)
}

func TestCheckpointsAreBounded(t *testing.T) {
	var p progress
	var acks []plugin.Ack
	for n := range 10 * maxCheckpoints {
		ack, after := p.expect()
		acks, after.cursor = append(acks, ack), fmt.Sprint(n)
	}
	for _, ack := range acks[:len(acks)-1] {
		ack.Done(nil)
	}
	if pending := len(p.pending); !p.settle() || pending > maxCheckpoints || p.safe.cursor != fmt.Sprint(maxCheckpoints-2) {
		t.Errorf("%d checkpoints, safe up to %s", pending, p.safe.cursor)
	}
	acks[len(acks)-1].Done(nil)
	if !p.settle() || p.safe.cursor != fmt.Sprint(len(acks)-1) {
		t.Errorf("safe up to %s", p.safe.cursor)
	}
}

func TestFolderThatAppearsLater(t *testing.T) {
	c := plugintest.Start(t, config(numbersOnly))
	if troubles := c.Status("quick_systemd").Troubles; len(troubles) != 1 {
		t.Errorf("the troubles are %v", troubles)
	}
	journaltest.WriteGrowing(t, journalIn(c), journaltest.Later, 2)
	expect(t, c, 101, 102)
	if strings.Count(c.Log(), "cannot be listed") != 1 {
		t.Error(c.Log())
	}
}

func TestMistakesAreRefused(t *testing.T) {
	for params, want := range map[string]string{
		`matches {"A":1}`:                          "array of objects",
		`matches ["A=1"]`:                          "array of objects",
		`matches [{"A-B":1}]`:                      `"A-B" cannot be`,
		"<entry>\nfield_map {\"A\":[1]}\n</entry>": "new name of A",
	} {
		if err := plugintest.New(t).Check(config(params)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", params, err)
		}
	}
}

func TestEntryFilter(t *testing.T) {
	const record = `{"_PID":7,"PID":"own","__A":null,"MESSAGE":"hi","_COMM":"sh"}`
	for params, want := range map[string]string{
		"":                         record,
		"fields_lowercase":         `{"_pid":7,"pid":"own","__a":"","message":"hi","_comm":"sh"}`,
		"fields_strip_underscores": `{"PID":"own 7","A":"","MESSAGE":"hi","COMM":"sh"}`,
		"field_map_strict\n" + `field_map {"MESSAGE":"log","_PID":["process","id"],"_COMM":"process","NONE":"x"}`: `{"log":"hi","process":"7 sh","id":7}`,
		"field_map_strict\n" + `field_map {"_PID":"pid","PID":"own_pid"}`:                                         `{"pid":"7 own","own_pid":"own"}`,
		"field_map_strict\nfield_map MESSAGE:log":                                                                 `{"log":"hi"}`,
		`field_map {"_COMM":"MESSAGE"}`:                                                                           `{"MESSAGE":"hi sh","_PID":7,"PID":"own","__A":""}`,
	} {
		f, b := plugintest.MustBuild[plugin.Filter](t, plugin.KindFilter, "@type systemd_entry\n"+params), event.NewBatch()
		fields := plugintest.Add(t, event.NewBatch(), event.Time{}, record).Record()
		filter := func() {
			b.Reset()
			b.Add(event.Time{}, fields)
			f.Filter(nil, b)
		}
		if n := testing.AllocsPerRun(20, filter); plugintest.Copy(&b.Events[0]).Record != want || n > 0 {
			t.Errorf("%s: %s, with %v allocations", params, plugintest.Copy(&b.Events[0]).Record, n)
		}
	}
}
