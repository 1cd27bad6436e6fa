package channel

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// A testSink keeps the bodies that it is given, each followed by a blank.
type testSink struct {
	Name    string           `param:"name"`
	Headers bool             `param:"headers"`
	Buffer  plugin.Buffering `section:"buffer"`
}

// sinks holds, by name, what the test sinks have written and what they do first.
var sinks struct {
	sync.Mutex
	written map[string]string
	before  map[string]func() error
	encoded atomic.Int64
}

func init() {
	plugin.RegisterBufferedOutput("test_sink", "", func(_ plugin.Env, s testSink) (plugin.BufferedOutput, error) {
		s.Buffer.Traits.Encoding = fmt.Sprint(s.Headers)
		return &s, nil
	})
}

func (s *testSink) Buffering() *plugin.Buffering { return &s.Buffer }

func (s *testSink) Encode(w *plugin.Encoder, e *event.Event) error {
	sinks.encoded.Add(1)
	if s.Headers {
		w.Bytes = flume.AppendHeaders(w.Bytes, e)
	}
	w.Bytes = append(append(w.Bytes, flume.Body(e)...), ' ')
	return nil
}

func (s *testSink) Write(_ context.Context, c plugin.Chunk) error {
	if before := sinks.before[s.Name]; before != nil {
		if err := before(); err != nil {
			return err
		}
	}
	text, err := io.ReadAll(c.Reader())
	sinks.Lock()
	defer sinks.Unlock()
	sinks.written[s.Name] += string(text)
	return err
}

func written(name string) string {
	sinks.Lock()
	defer sinks.Unlock()
	return sinks.written[name]
}

// newCollector has the sink "down" fail, and the others do as before says.
func newCollector(t *testing.T, before map[string]func() error) *plugintest.Collector {
	sinks.written, sinks.before = map[string]string{}, map[string]func() error{"down": func() error { return errDown }}
	maps.Copy(sinks.before, before)
	return plugintest.New(t)
}

func channelWith(params string, groups ...string) string {
	return "<source>\n@type feed\n</source>\n<match>\n@id c1\n" + params + "\n" + strings.Join(groups, "") + "</match>"
}

func groupWith(params string, names ...string) string {
	for _, name := range names {
		params += fmt.Sprintf("\n<sink %s>\n@type test_sink\nname %[1]s\nheaders %v\n</sink>", name, name == "headers")
	}
	return "<group>\n" + params + "\n</group>\n"
}

func records(from, to int) (all []string) {
	for n := from; n < to; n++ {
		all = append(all, fmt.Sprintf(`{"message":"%d","headers":{"n":"%[1]d"}}`, n))
	}
	return all
}

func bodies(from, to int) (text string) {
	for n := from; n < to; n++ {
		text += fmt.Sprint(n, " ")
	}
	return text
}

func send(t *testing.T, c *plugintest.Collector, from, to int) {
	t.Helper()
	if err := c.Send("flume", event.Time{}, records(from, to)...); err != nil {
		t.Error(err)
	}
}

func awaitWritten(c *plugintest.Collector, name, want string) {
	c.Until(name+" has written "+want, func() bool { return written(name) == want })
}

func TestAFullChannelHoldsItsSourceBackAndKeepsTheOrder(t *testing.T) {
	gate := make(chan error)
	c := newCollector(t, map[string]func() error{"a": func() error { return <-gate }})
	c.Start(channelWith("@type flume_memory\ncapacity 10", groupWith("", "a")))
	var sender sync.WaitGroup
	sender.Go(func() { send(t, c, 0, 95) })
	c.Until("the channel is full", func() bool { return c.Status("c1").Buffer.Events >= 10 })
	if held := c.Status("c1").Buffer.Events; held != 10 {
		t.Errorf("the channel holds %d events", held)
	}
	close(gate)
	sender.Wait()
	awaitWritten(c, "a", bodies(0, 95))
}

// The sink's first write shows that it keeps up. Each later one waits for the gate.
func startWithSlack(t *testing.T) (c *plugintest.Collector, gate chan error) {
	gate = make(chan error)
	c = newCollector(t, map[string]func() error{"a": func() error {
		if written("a") == "" {
			return nil
		}
		return <-gate
	}})
	c.Start(channelWith("@type flume_memory\ncapacity 1000", groupWith("", "a")))
	send(t, c, 0, 1000)
	c.Until("the first write is over", func() bool { return c.Status("c1").Buffer.Empty() })
	return c, gate
}

func TestASinkThatKeepsUpGetsMoreThanTheCapacityButTheSenderWaits(t *testing.T) {
	c, gate := startWithSlack(t)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		send(t, c, 1000, 2010)
	}()
	c.Until("a write of all is under way", func() bool {
		b := c.Status("c1").Buffer
		return b.Events == 1010 && !b.WritingSince.IsZero()
	})
	select {
	case <-answered:
		t.Error("the sender was answered for more events than the capacity")
	case <-time.After(50 * time.Millisecond):
	}
	close(gate)
	<-answered
	awaitWritten(c, "a", bodies(0, 2010))
	if writes := c.Status("c1").Buffer.Writes; writes > 2 {
		t.Errorf("there were %d writes", writes)
	}
}

func TestAFailureEndsTheSlack(t *testing.T) {
	c, gate := startWithSlack(t)
	send(t, c, 1000, 1001)
	gate <- errDown
	c.Until("the write has failed", func() bool { return !c.Status("c1").Buffer.FailingSince.IsZero() })
	var sender sync.WaitGroup
	sender.Go(func() { send(t, c, 1001, 2100) })
	c.Until("the channel is full", func() bool { return c.Status("c1").Buffer.Events >= 1000 })
	if held := c.Status("c1").Buffer.Events; held != 1000 {
		t.Errorf("the channel holds %d events", held)
	}
	close(gate)
	c.Flush()
	sender.Wait()
	awaitWritten(c, "a", bodies(0, 2100))
}

func TestASinkThatHangsDoesNotHoldUpItsRival(t *testing.T) {
	entered, gate := make(chan struct{}), make(chan error)
	c := newCollector(t, map[string]func() error{"a": func() error { close(entered); return <-gate }})
	c.Start(channelWith("@type flume_memory", groupWith("", "a"), groupWith("", "b")))
	send(t, c, 0, 2)
	<-entered
	send(t, c, 2, 500)
	awaitWritten(c, "b", bodies(2, 500))
	close(gate)
	awaitWritten(c, "a", bodies(0, 2))
}

func TestOnlyWhatOneSinkTurnedAwayGoesToTheNext(t *testing.T) {
	c := newCollector(t, map[string]func() error{"a": func() error {
		return plugin.Partial{{Index: 1, Err: errDown}, {Index: 2, Err: plugin.Permanent(errDown)}}
	}})
	c.Start(channelWith("@type flume_memory", groupWith("processor.type failover", "a", "headers")))
	send(t, c, 0, 4)
	awaitWritten(c, "headers", "{n=1}1 ")
	if got := plugintest.Records(c.DeadLetters(1)); !slices.Equal(got, records(2, 3)) {
		t.Errorf("got the dead letters %v", got)
	}
}

func TestSinksThatEncodeAlikeEncodeEachEventOnce(t *testing.T) {
	c := newCollector(t, nil)
	c.Start(channelWith("@type flume_memory", groupWith("processor.type failover", "down", "a")))
	before := sinks.encoded.Load()
	send(t, c, 0, 4)
	awaitWritten(c, "a", bodies(0, 4))
	if n := sinks.encoded.Load() - before; n != 4 {
		t.Errorf("4 events were encoded %d times", n)
	}
}

func TestPrioritiesOrderAFailoverGroup(t *testing.T) {
	for priorities, want := range map[string]string{
		"": "a",
		"processor.priority.b 1\nprocessor.priority.c 2":    "c",
		"processor.priority.a -5":                           "b",
		"processor.priority.down 9\nprocessor.priority.b 0": "b",
		"processor.priority.b 3\nprocessor.priority.c high": "b",
	} {
		c := newCollector(t, nil)
		c.Start(channelWith("@type flume_memory", groupWith("processor.type failover\n"+priorities, "a", "b", "c", "down")))
		send(t, c, 0, 1)
		awaitWritten(c, want, "0 ")
		c.Stop()
	}
}

func TestUndeliveredEventsReachAnotherSinkAfterARestartOrAReload(t *testing.T) {
	for _, params := range []string{"@type flume_memory", "@type flume_file\ndataDirs @DIR@/data"} {
		c := newCollector(t, nil)
		c.Start(channelWith(params, groupWith("", "down")))
		send(t, c, 0, 1)
		c.Stop()
		c.Start(channelWith(params))
		send(t, c, 1, 2)
		if err := c.Reload(channelWith(params, groupWith("", "headers"))); err != nil {
			t.Fatal(err)
		}
		awaitWritten(c, "headers", "{n=0}0 {n=1}1 ")
		c.Stop()
	}
}

func TestAFileChannelAnswersOnceOnDiskAndLeavesFlumesFilesAlone(t *testing.T) {
	c := newCollector(t, nil)
	flumesOwn := filepath.Join(c.Dir, "log-1")
	if err := os.WriteFile(flumesOwn, []byte("Flume's"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.Start(channelWith("@type flume_file\ndataDirs @DIR@, @DIR@/second", groupWith("", "down")))
	send(t, c, 0, 3)
	if chunks, _ := filepath.Glob(filepath.Join(c.Dir, "runnel", "*.chunk")); len(chunks) == 0 {
		t.Error("the sender was answered with nothing on disk")
	}
	if text, _ := os.ReadFile(flumesOwn); string(text) != "Flume's" || !strings.Contains(c.Log(), "holds Flume's own files") {
		t.Errorf("log-1 holds %q", text)
	}
}

func TestCapacities(t *testing.T) {
	for params, want := range map[string]int64{
		"@type flume_memory":                                               100,
		"@type flume_memory\ncapacity 10,000":                              100,
		"@type flume_file\ndataDirs @DIR@\ncapacity 0":                     1_000_000,
		"@type flume_spillablememory\ndataDirs @DIR@\noverflowCapacity 50": 10_050,
	} {
		c := newCollector(t, nil)
		c.Start(channelWith(params))
		if got := c.Status("c1").Buffer.Capacity; got != want || strings.Contains(params, "\ncapacity") != strings.Contains(c.Log(), "as in Flume") {
			t.Errorf("%q: got %d, want %d", params, got, want)
		}
	}
}

func TestEncryptionIsRefusedWithoutShowingTheKey(t *testing.T) {
	err := newCollector(t, nil).Check(channelWith("@type flume_file\ndataDirs @DIR@\nencryption.activeKey hunter2"))
	if err == nil || !strings.Contains(err.Error(), "encrypted file system") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
