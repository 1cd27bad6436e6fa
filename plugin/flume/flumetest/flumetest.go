// Package flumetest adds to [plugintest] what the tests of Flume's components share.
package flumetest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

// Source returns a configuration in which a source, given as lines of parameters, feeds the capture output.
func Source(lines ...string) string {
	return "<source>\n" + strings.Join(lines, "\n") + "\n</source>\n<match **>\n@type capture\n</match>\n"
}

// Sink returns a configuration in which the feed input feeds a sink that flushes and retries at once.
func Sink(lines ...string) string {
	return "<source>\n@type feed\n</source>\n<match **>\n" + strings.Join(lines, "\n") +
		"\n<buffer>\nflush_mode immediate\nretry_wait 0.01\nretry_type periodic\n</buffer>\n</match>\n"
}

// Send gives the feed input one batch of events, written as by [Texts].
func Send(tb testing.TB, c *plugintest.Collector, texts ...string) {
	tb.Helper()
	var records []string
	for _, text := range texts {
		body, pairs, _ := strings.Cut(text, " | ")
		headers := map[string]string{}
		for pair := range strings.FieldsSeq(pairs) {
			name, value, _ := strings.Cut(pair, "=")
			headers[name] = value
		}
		record, _ := json.Marshal(map[string]any{"message": body, "headers": headers}) // strings cannot fail
		records = append(records, string(record))
	}
	if err := c.Send("flume", event.Time{Sec: 1700000000}, records...); err != nil {
		tb.Fatal(err)
	}
}

// Texts shows each event as its body and then, if it has any, its headers by name: "body | a=1 b=2".
func Texts(events []plugintest.Event) (texts []string) {
	for _, e := range events {
		var record struct {
			Message string
			Headers map[string]string
		}
		if json.Unmarshal([]byte(e.Record), &record) != nil || !strings.Contains(e.Record, `"message":`) {
			record.Message = e.Record
		}
		if len(record.Headers) > 0 {
			record.Message += " |"
		}
		for _, name := range slices.Sorted(maps.Keys(record.Headers)) {
			record.Message += " " + name + "=" + record.Headers[name]
		}
		texts = append(texts, record.Message)
	}
	return texts
}

// Expect waits for as many captured events as are wanted, and compares their [Texts].
func Expect(tb testing.TB, c *plugintest.Collector, want ...string) {
	tb.Helper()
	if got := Texts(c.Await(len(want))); !slices.Equal(got, want) {
		tb.Errorf("got  %.200q\nwant %.200q", got, want)
	}
}

// Write adds text to the file at a path within c's folder, and returns its whole path.
func Write(tb testing.TB, c *plugintest.Collector, name, text string) string {
	tb.Helper()
	path := filepath.Join(c.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		tb.Fatal(err)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err == nil {
		defer f.Close()
		_, err = f.WriteString(text)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

// Dial connects to a port of 127.0.0.1 until the test ends, and sends text.
func Dial(tb testing.TB, network string, port int, text string) net.Conn {
	tb.Helper()
	conn, err := net.Dial(network, fmt.Sprint("127.0.0.1:", port))
	if err == nil {
		tb.Cleanup(func() { conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		_, err = io.WriteString(conn, text)
	}
	if err != nil {
		tb.Fatal(err)
	}
	return conn
}

// A Gate is the filter "@type gate". It passes events on, but keeps their acknowledgements until it is told the result.
type Gate struct {
	mu   sync.Mutex
	held []func(error)
	open bool
}

var gates sync.Map // by the name of their test

// NewGate returns a gate, and a configuration in which a source feeds the capture output through it.
func NewGate(tb testing.TB, source ...string) (*Gate, string) {
	g := new(Gate)
	gates.Store(tb.Name(), g)
	return g, fmt.Sprintf("<filter **>\n@type gate\nname %s\n</filter>\n%s", tb.Name(), Source(source...))
}

func init() {
	type config struct {
		Name string `param:"name"`
	}
	plugin.RegisterFilter("gate", "", func(_ plugin.Env, c config) (plugin.Filter, error) {
		g, _ := gates.Load(c.Name)
		return g.(*Gate), nil
	})
}

// Filter implements [plugin.Filter].
func (g *Gate) Filter(f plugin.Flow, _ *event.Batch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.open {
		g.held = append(g.held, f.Hold())
	}
}

// Run lets a stop go through, which makes the events that are held count as not stored.
func (g *Gate) Run(ctx context.Context, _ plugin.Emitter) {
	<-ctx.Done()
	g.Open(context.Canceled)
}

// Open gives the events so far their result, and holds no more.
func (g *Gate) Open(result error) {
	g.mu.Lock()
	held := g.held
	g.held, g.open = nil, true
	g.mu.Unlock()
	for _, release := range held {
		release(result)
	}
}
