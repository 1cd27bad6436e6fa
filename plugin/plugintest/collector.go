package plugintest

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/plugin"
)

// A Collector is the real engine, running a configuration inside a test.
//
// In the configuration, @DIR@ stands for a scratch folder, which also holds the state. Two more
// plugins exist: the input "@type feed" emits what Send is given, and the output "@type capture" keeps events for Await.
type Collector struct {
	// Dir is the scratch folder.
	Dir string

	tb     testing.TB
	log    *logging.Log
	engine *engine.Engine

	mu       sync.Mutex
	feed     plugin.Emitter
	captured []Event
	logged   []byte
}

// Start runs a configuration until the test ends.
func Start(tb testing.TB, text string) *Collector {
	tb.Helper()
	c := New(tb)
	c.Start(text)
	return c
}

// New returns a collector that has not been started, so that the test can put files in its Dir first.
func New(tb testing.TB) *Collector {
	c := &Collector{Dir: tb.TempDir(), tb: tb}
	c.log = logging.New(logWriter{c})
	tb.Cleanup(func() {
		c.Stop()
		if tb.Failed() {
			tb.Log("the collector's log:\n" + c.Log())
		}
	})
	return c
}

// Start runs a configuration, with the state that earlier runs of c left.
func (c *Collector) Start(text string) {
	c.tb.Helper()
	if err := c.TryStart(text); err != nil {
		c.tb.Fatal(err)
	}
}

// TryStart is Start, but returns the error that a user would see.
func (c *Collector) TryStart(text string) error {
	e := engine.New(c.log, buffer.NewPool())
	plan, err := c.check(e, text)
	if err == nil {
		err = e.Start(plan)
	}
	if err == nil {
		c.engine = e
	}
	return err
}

// Check does what --dry-run does. Warnings go to the log.
func (c *Collector) Check(text string) error {
	_, err := c.check(engine.New(c.log, buffer.NewPool()), text)
	return err
}

// Reload puts another configuration in force.
func (c *Collector) Reload(text string) error {
	plan, err := c.check(c.engine, text)
	if err != nil {
		return err
	}
	return c.engine.Reload(plan)
}

// building is the collector whose plugins are being built, for feed and capture to find.
var building struct {
	sync.Mutex
	collector *Collector
}

func (c *Collector) source() engine.Source {
	return engine.Source{Path: filepath.Join(c.Dir, "fluent.conf"), Override: func(s *engine.System) {
		s.RootDir, s.ConfigIncludeDir = filepath.Join(c.Dir, "state"), ""
	}}
}

func (c *Collector) check(e *engine.Engine, text string) (engine.Plan, error) {
	if err := os.WriteFile(c.source().Path, []byte(strings.ReplaceAll(text, "@DIR@", c.Dir)), 0o600); err != nil {
		return engine.Plan{}, err
	}
	building.Lock()
	defer building.Unlock()
	building.collector = c
	return e.Check(c.source().Read())
}

// Stop stops cleanly, as SIGTERM does.
func (c *Collector) Stop() {
	c.tb.Helper()
	if c.engine == nil {
		return
	}
	if err := c.engine.Stop(); err != nil {
		c.tb.Error(err)
	}
	c.engine = nil
}

// Flush does what SIGUSR1 does.
func (c *Collector) Flush() { c.engine.Flush() }

// Status returns the counters of the first plugin with the given @id or type.
func (c *Collector) Status(name string) plugin.Status {
	c.tb.Helper()
	all := c.engine.Status()
	i := slices.IndexFunc(all, func(s plugin.Status) bool { return s.ID == name || s.Type == name })
	if i < 0 {
		c.tb.Fatalf("there is no plugin %s", name)
	}
	return all[i]
}

// Send emits records, given as JSON, from the feed input, as a sender that waits for the answer.
func (c *Collector) Send(tag string, t event.Time, records ...string) error {
	c.tb.Helper()
	return <-c.SendAs(plugin.Waiting, tag, t, records...)
}

// SendAs emits records from the feed input, and returns where their acknowledgement will arrive.
func (c *Collector) SendAs(source plugin.Source, tag string, t event.Time, records ...string) <-chan error {
	c.tb.Helper()
	var feed plugin.Emitter
	c.Until("the feed input runs", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		feed = c.feed
		return feed != nil
	})
	acked := make(chan error, 1)
	feed.Stream().Emit(plugin.Ack{Source: source, Done: func(err error) { acked <- err }}, func(b *event.Batch, _ func()) {
		b.Tag = tag
		for _, record := range records {
			Add(c.tb, b, t, record)
		}
	})
	return acked
}

// Captured returns what the capture outputs have been given so far, in all runs of c.
func (c *Collector) Captured() []Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.captured)
}

// Await returns Captured once it holds at least n events.
func (c *Collector) Await(n int) []Event {
	c.tb.Helper()
	c.Until("enough events are captured", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.captured) >= n
	})
	return c.Captured()
}

// DeadLetters returns the dead letters once there are at least n on disk.
func (c *Collector) DeadLetters(n int) (letters []Event) {
	c.tb.Helper()
	c.Until("enough dead letters are stored", func() bool {
		letters = nil
		shelves, err := c.source().Read().Shelves()
		for _, shelf := range shelves {
			if err == nil && shelf.Dead {
				err = shelf.Browse(func(e *event.Event, mark engine.Postmark) error {
					e.Fail(&mark)
					letters = append(letters, Copy(e))
					return nil
				})
			}
		}
		return err == nil && len(letters) >= n
	})
	return letters
}

// Until waits for a condition, and ends the test if it does not come.
func (c *Collector) Until(what string, done func() bool) {
	c.tb.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.tb.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Log returns all that the collector has logged.
func (c *Collector) Log() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.logged)
}

type logWriter struct{ *Collector }

func (w logWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logged = append(w.logged, line...)
	return len(line), nil
}

func init() {
	plugin.RegisterInput("feed", "", func(plugin.Env, struct{}) (plugin.Input, error) { return feed{building.collector}, nil })
	plugin.RegisterOutput("capture", "", func(plugin.Env, struct{}) (plugin.Output, error) { return capture{building.collector}, nil })
}

type feed struct{ collector *Collector }

func (f feed) Run(ctx context.Context, out plugin.Emitter) {
	f.set(out)
	<-ctx.Done()
	f.set(nil)
}

func (f feed) set(out plugin.Emitter) {
	f.collector.mu.Lock()
	defer f.collector.mu.Unlock()
	f.collector.feed = out
}

type capture struct{ collector *Collector }

func (o capture) Output(f plugin.Flow, b *event.Batch) {
	f.InOrder()
	o.collector.mu.Lock()
	defer o.collector.mu.Unlock()
	for i := range b.Events {
		o.collector.captured = append(o.collector.captured, Copy(&b.Events[i]))
	}
}
