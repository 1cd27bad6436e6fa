package engine_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

func chunkFiles(t *testing.T, c *plugintest.Collector) []string {
	files, err := filepath.Glob(c.Dir + "/state/runnel/*/*/buffer/*.chunk")
	must(t, err)
	return files
}

func TestChunksFollowTheirKeysAndLimits(t *testing.T) {
	s := newSink(t)
	c := plugintest.Start(t, feed+match("**", s.output("tag,time,k", "timekey 1h\ntimekey_use_utc\nchunk_limit_records 2\nflush_mode interval")))
	send(t, c, "a", `{"k":1}`, `{"k":2}`, `{"k":1}`, `{"k":1}`)
	send(t, c, "b", `{"k":1}`)
	must(t, c.Send("a", event.Time{Sec: noon.Sec + 3600}, `{"k":1}`))
	c.Stop()
	var got []string
	for i, k := range s.keys {
		got = append(got, fmt.Sprint(k.Tag, k.Time, k.Fields, len(s.writes[i])))
	}
	slices.Sort(got)
	equal(t, got, []string{"a1699999200 [{k 1}] 1", "a1699999200 [{k 1}] 2", "a1699999200 [{k 2}] 1", "a1700002800 [{k 1}] 1", "b1699999200 [{k 1}] 1"})
}

func TestADayIsOneSliceAcrossAClockChange(t *testing.T) {
	const midnight = 1698530400 // in Berlin, on a day of 25 hours
	s := newSink(t)
	c := plugintest.Start(t, feed+match("**", s.output("time", "timekey 1d\ntimekey_zone Europe/Berlin\n"+now)))
	for hours, want := range map[int64]int64{0: 0, 12: 0, 24: 0, 25: 25} {
		before := len(s.chunks())
		must(t, c.Send("a", event.Time{Sec: midnight + hours*3600}, "{}"))
		c.Until("it is written", func() bool { return len(s.chunks()) > before })
		equal(t, s.keys[before].Time, midnight+want*3600)
	}
}

func TestASenderIsAnsweredOnceItsEventsAreOnDisk(t *testing.T) {
	c := plugintest.Start(t, feed+match("**", newSink(t).answers(down).output("")))
	send(t, c, "a", `{"needle":1}`)
	stored, err := os.ReadFile(chunkFiles(t, c)[0])
	must(t, err)
	contains(t, string(stored), "needle")
}

func TestAMemoryBufferAnswersSendersButHoldsPositions(t *testing.T) {
	s := newSink(t).answers(down)
	c := plugintest.Start(t, feed+match("**", s.output("", "@type memory", now)))
	send(t, c, "a", `{"n":0}`)
	acked := c.SendAs(plugin.Rereadable, "a", noon, `{"n":1}`)
	c.Until("it has been retried", func() bool { return s.attempts() > 2 })
	equal(t, []int{len(acked), len(chunkFiles(t, c))}, []int{0, 0})
	s.answers(nil)
	must(t, <-acked)
	s.await(t, c, numbered(0, 2)...)
}

func TestWhatIsUndeliveredAtAStopIsSentAfterTheStart(t *testing.T) {
	for _, kind := range []string{"", "@type memory", "compress gzip", "@type file\npath @DIR@/a.*.buf", "@type file_single\npath @DIR@/b"} {
		s, other := newSink(t).answers(down), newSink(t)
		first, second := match("a", s.output("tag", kind, "chunk_limit_records 7", now)), match("b", other.output("", now))
		c := plugintest.Start(t, feed+first+second)
		send(t, c, "a", numbered(0, 50)...)
		c.Stop()
		s.answers(nil)
		c.Start(feed + second + first)
		s.await(t, c, numbered(0, 50)...)
		equal(t, len(other.records()), 0)
	}
}

func TestBufferedEventsFollowAChangedConfiguration(t *testing.T) {
	s := newSink(t).answers(down)
	c := plugintest.Start(t, feed+match("a", s.output("", now)))
	send(t, c, "a", `{"n":0}`)
	c.Stop()
	c.Start(feed + match("a", "prefix new", s.answers(nil).output("", now)))
	s.await(t, c, `new{"n":0}`)
}

func TestAChangeOfDialectKeepsTheOrder(t *testing.T) {
	s := newSink(t)
	c := plugintest.Start(t, feed+match("a", s.output("", "chunk_limit_records 2")))
	send(t, c, "a", `{"n":0}`)
	s.dialect = "v2"
	send(t, c, "a", numbered(1, 3)...)
	s.await(t, c, `again:v2{"n":0}`, `v2{"n":1}`, `v2{"n":2}`)
}

func TestOnlyFailedEventsAreSentAgain(t *testing.T) {
	s := newSink(t).answers(func(records []string) error {
		if len(records) < 4 {
			return errors.New("not yet")
		}
		return plugin.Partial{{Index: 1, Err: errors.New("busy")}, {Index: 2, Err: plugin.Permanent(errors.New("bad mapping"))}}
	})
	config := feed + match("a", s.output("", now))
	c := plugintest.Start(t, config)
	send(t, c, "a", numbered(0, 4)...)
	contains(t, c.DeadLetters(1), `{"n":2}`, "bad mapping")
	c.Stop()
	s.answers(nil)
	c.Start(config)
	s.await(t, c, `{"n":0}`, `{"n":3}`, `{"n":1}`)
	equal(t, len(c.DeadLetters(1)), 1)
}

func TestRequestsThatAreTooLargeAreHalved(t *testing.T) {
	s := newSink(t).answers(func(records []string) error {
		if len(strings.Join(records, "")) > 100 {
			return plugin.ErrTooLarge
		}
		return nil
	})
	c, huge := plugintest.Start(t, feed+match("a", s.output("", now))), `{"n":"`+strings.Repeat("x", 100)+`"}`
	send(t, c, "a", slices.Insert(numbered(0, 100), 40, huge)...)
	s.await(t, c, numbered(0, 100)...)
	equal(t, plugintest.Records(c.DeadLetters(1)), []string{huge})
}

func TestAnEventOverAStatedChunkSizeFailsAlone(t *testing.T) {
	s, huge := newSink(t), `{"n":"`+strings.Repeat("x", 2000)+`"}`
	c := plugintest.Start(t, feed+match("a", s.output("", now, "chunk_limit_size 1k")))
	send(t, c, "a", slices.Insert(numbered(0, 9999), 5000, huge)...)
	s.await(t, c, numbered(0, 9999)...)
	contains(t, c.DeadLetters(1)[0].Reason, "a chunk holds at most 1024")
}

func TestWhatIsGivenUpIsKept(t *testing.T) {
	primary, secondary := newSink(t).answers(down), newSink(t)
	c := plugintest.Start(t, feed+
		match("a", primary.output("", now, "retry_max_times 1"), section("secondary", "", "sink "+secondary.name))+
		match("b", primary.output("", now, "retry_max_times 1")))
	send(t, c, "a", `{"n":0}`)
	send(t, c, "b", `{"n":1}`)
	secondary.await(t, c, `{"n":0}`)
	contains(t, c.DeadLetters(1), `{"n":1}`, "the server is down")
}

func TestAFullBufferHoldsBackItsOwnSourcesOnly(t *testing.T) {
	dead, healthy, unrelated := newSink(t).answers(down), newSink(t), newSink(t)
	c := plugintest.Start(t, feed+match("b", unrelated.output("", now))+
		match("a", "@type copy", section("store", "", healthy.output("", now)), section("store", "", dead.output("", now, "total_limit_size 100"))))
	sent := make(chan error)
	go func() { sent <- c.Send("a", noon, numbered(0, 100)...) }()
	c.Until("the source waits", func() bool { return strings.Contains(c.Log(), "the buffer is full") })
	send(t, c, "b", `{"n":0}`)
	unrelated.await(t, c, `{"n":0}`)
	dead.answers(nil)
	must(t, <-sent)
	dead.await(t, c, numbered(0, 100)...)
	healthy.await(t, c, numbered(0, 100)...)
}

func TestStatedOverflowActionsAreObeyed(t *testing.T) {
	s, small := newSink(t).answers(down), "total_limit_size 21\nchunk_limit_records 1\nretry_wait 60\nretry_max_interval 60"
	c := plugintest.Start(t, feed+
		match("a", "@id dropping", s.output("", small, "overflow_action drop_oldest_chunk"))+
		match("b", s.output("", small, "overflow_action throw_exception")))
	send(t, c, "a", numbered(0, 10)...)
	status := c.Status("dropping")
	equal(t, status.Dropped+status.Buffer.Events, 10)
	if status.Dropped < 6 {
		t.Errorf("only %d are dropped", status.Dropped)
	}
	send(t, c, "b", numbered(0, 3)...)
	contains(t, c.Send("b", noon, `{"n":3}`), "the buffer is full")
}

func TestAStopDoesNotWaitForAFullBuffer(t *testing.T) {
	s, c, lines := newSink(t).answers(down), plugintest.New(t), numbered(0, 100_000)
	must(t, os.WriteFile(filepath.Join(c.Dir, "a.log"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	config := section("source", "", "@type tail\ntag a\npath @DIR@/a.log\npos_file @DIR@/pos\nread_from_head\nformat json") + match("a", s.output("", now, "total_limit_size 64k"))
	c.Start(config)
	c.Until("the source waits", func() bool { return strings.Contains(c.Log(), "the buffer is full") })
	c.Stop()
	s.answers(nil)
	c.Start(config)
	s.await(t, c, lines...)
}

func TestABacklogBeyondTheMemoryBudgetGoesToDisk(t *testing.T) {
	s, record := newSink(t).answers(down), `{"n":"`+strings.Repeat("x", 10_000)+`"}`
	c := plugintest.Start(t, section("system", "", "buffer_memory 1m")+feed+match("a", s.output("", "@type memory", "chunk_limit_size 256k", now)))
	for range 100 {
		send(t, c, "a", slices.Repeat([]string{record}, 10)...)
	}
	if files := len(chunkFiles(t, c)); files < 20 {
		t.Errorf("10 MB are in only %d files", files)
	}
	s.answers(nil)
	s.await(t, c, slices.Repeat([]string{record}, 1000)...)
}

func TestDamageCostsOnlyTheBatchesThatItTouches(t *testing.T) {
	s := newSink(t).answers(down)
	config := feed + match("a", s.output("", "chunk_limit_records 3"))
	c := plugintest.Start(t, config)
	for _, record := range numbered(0, 9) {
		send(t, c, "a", record)
	}
	c.Stop()
	for i, file := range chunkFiles(t, c) {
		data, err := os.ReadFile(file)
		must(t, err)
		switch i {
		case 0:
			clear(data[len(data)-10:])
		case 1:
			data = nil
		case 2:
			data[9]++
		}
		must(t, os.WriteFile(file, data, 0o600))
	}
	s.answers(nil)
	c.Start(config)
	s.await(t, c, `{"n":0}`, `{"n":1}`, `{"n":7}`, `{"n":8}`)
	equal(t, strings.Count(c.Log(), "torn or damaged"), 3)
}

func TestAReloadKeepsBuffersAndSurvivesABrokenConfiguration(t *testing.T) {
	s := newSink(t).answers(down)
	c := plugintest.Start(t, feed+match("a", s.output("", now)))
	for n := range 30 {
		send(t, c, "a", numbered(n, n+1)...)
		must(t, c.Reload(feed+match("a", s.output("", now, fmt.Sprint("chunk_limit_records ", n)))))
	}
	contains(t, c.Reload(feed+match("a", "@type nonsense")), "nonsense")
	contains(t, c.Reload(feed+section("source", "", "@type unix\npath /dev/null/socket")+match("a", s.output(""))), "cannot start")
	send(t, c, "a", `{"n":30}`)
	s.answers(nil)
	s.await(t, c, numbered(0, 31)...)
}

func TestEventsThatNoOutputClaimsAreReported(t *testing.T) {
	s := newSink(t).answers(down)
	c := plugintest.Start(t, feed+match("a", s.output("")))
	send(t, c, "a", `{"n":0}`)
	c.Stop()
	c.Start(feed + match("b", s.answers(nil).output("", now)))
	contains(t, c.Log(), "no plugin claims these events")
	c.Stop()
	equal(t, []int{len(s.records()), len(chunkFiles(t, c))}, []int{0, 1})
}

func TestManySendersOnAFullBufferHoldBackNoOther(t *testing.T) {
	dead, healthy := newSink(t).answers(down), newSink(t)
	c := plugintest.Start(t, feed+match("a", dead.output("", now, "total_limit_size 10"))+match("b", healthy.output("", now)))
	senders, sent := 10*runtime.GOMAXPROCS(0), make(chan error)
	for range senders {
		go func() { sent <- c.Send("a", noon, `{"n":0}`) }()
	}
	c.Until("they all wait", func() bool { return c.Status("feed").Emitted == int64(senders) })
	send(t, c, "b", `{"n":1}`)
	healthy.await(t, c, `{"n":1}`)
	dead.answers(nil)
	for range senders {
		must(t, <-sent)
	}
}

func TestASlowOutputGetsFullChunks(t *testing.T) {
	release := make(chan struct{})
	s := newSink(t).answers(func([]string) error { <-release; return nil })
	c := plugintest.Start(t, feed+match("*", s.output("tag", "@type memory", now)))
	for range 50 {
		send(t, c, "a", "{}")
		send(t, c, "b", "{}")
	}
	close(release)
	s.await(t, c, slices.Repeat([]string{"{}"}, 100)...)
	equal(t, len(s.chunks()), 3)
}
