package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
	_ "github.com/runnel-log/runnel/plugins/all"
)

var noon = event.Time{Sec: 1_700_000_000}

// A sink is the server of a "@type probe" output.
type sink struct {
	name string

	mu      sync.Mutex
	answer  func(records []string) error
	writes  [][]string // the records of each write that was not refused whole
	keys    []plugin.ChunkKey
	tries   int
	dialect string
}

var sinks sync.Map

func newSink(t *testing.T) *sink {
	s := new(sink)
	s.name = fmt.Sprintf("%p", s)
	sinks.Store(s.name, s)
	t.Cleanup(func() { sinks.Delete(s.name) })
	return s
}

// output returns the body of an output's section, with these lines in its <buffer>.
func (s *sink) output(keys string, buffer ...string) string {
	return fmt.Sprintf("@type probe\nsink %s\n<buffer %s>\nretry_wait 0.005\nretry_max_interval 0.02\n%s\n</buffer>\n", s.name, keys, strings.Join(buffer, "\n"))
}

const now = "flush_mode immediate"

func (s *sink) answers(answer func(records []string) error) *sink {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
	return s
}

func down([]string) error { return errors.New("the server is down") }

func (s *sink) chunks() [][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.writes)
}

func (s *sink) records() []string { return slices.Concat(s.chunks()...) }

func (s *sink) attempts() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tries
}

// await checks that s gets just these records, in this order.
func (s *sink) await(t *testing.T, c *plugintest.Collector, want ...string) {
	t.Helper()
	c.Until("the sink has its events", func() bool { return len(s.records()) >= len(want) })
	equal(t, s.records(), want)
}

type probeConfig struct {
	Sink   string           `param:"sink"`
	Prefix string           `param:"prefix"`
	Buffer plugin.Buffering `section:"buffer"`
}

type probe struct {
	probeConfig
	*sink
}

func init() {
	plugin.RegisterBufferedOutput("probe", "", func(_ plugin.Env, c probeConfig) (plugin.BufferedOutput, error) {
		s, _ := sinks.Load(c.Sink)
		return &probe{c, s.(*sink)}, nil
	})
}

func (p *probe) Buffering() *plugin.Buffering    { return &p.Buffer }
func (p *probe) Negotiate(context.Context) error { return nil }

func (p *probe) Dialect() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dialect
}

func (p *probe) Encode(w *plugin.Encoder, e *event.Event) error {
	if e.Record().Index(event.NewKey("crash")) >= 0 {
		panic("as asked")
	}
	if w.Again {
		w.Bytes = append(w.Bytes, "again:"...)
	}
	w.Bytes = append(append(w.Bytes, w.Key.Dialect...), p.Prefix...)
	w.JSON(e.Record())
	return nil
}

func (p *probe) Write(_ context.Context, c plugin.Chunk) (result error) {
	var records []string
	for entry, err := range c.Entries() {
		if err != nil {
			return err
		}
		records = append(records, string(entry.Bytes))
	}
	p.mu.Lock()
	answer := p.answer
	p.mu.Unlock()
	if answer != nil {
		result = answer(records)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tries++
	failures, partial := errors.AsType[plugin.Partial](result)
	for _, f := range slices.Backward(failures) {
		records = slices.Delete(records, f.Index, f.Index+1)
	}
	if result == nil || partial {
		p.writes, p.keys = append(p.writes, records), append(p.keys, *c.Key())
	}
	return result
}

const feed = "<source>\n@type feed\n</source>\n"

func section(name, arg string, body ...string) string {
	return fmt.Sprintf("<%s %s>\n%s\n</%[1]s>\n", name, arg, strings.Join(body, "\n"))
}

func match(pattern string, body ...string) string { return section("match", pattern, body...) }

// numbered returns the records from one number up to, but not with, another.
func numbered(from, to int) (records []string) {
	for n := from; n < to; n++ {
		records = append(records, fmt.Sprintf(`{"n":%d}`, n))
	}
	return records
}

func send(t *testing.T, c *plugintest.Collector, tag string, records ...string) {
	t.Helper()
	must(t, c.Send(tag, noon, records...))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got  %.600s\nwant %.600s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func contains(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q is missing from:\n%v", part, text)
		}
	}
}
