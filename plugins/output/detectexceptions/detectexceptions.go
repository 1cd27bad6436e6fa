// Package detectexceptions joins the lines of stack traces.
package detectexceptions

import (
	"bytes"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/joining"
)

func init() {
	plugin.RegisterOutput("detect_exceptions", "Joins the lines of each stack trace into one event, and routes all events again under a shorter tag.", New)
}

// Config is the output's parameters.
type Config struct {
	RemovePrefix  string        `param:"remove_tag_prefix,required" doc:"The start to take off the tag, with its dot, so that the events do not come back here."`
	Message       string        `param:"message" doc:"The field that holds the line. The default is message, or else log."`
	Stream        string        `param:"stream" doc:"A field that tells apart the streams within one tag."`
	Languages     []string      `param:"languages" doc:"Whose traces to join: java, js, csharp, python, php, go, ruby or dart. The default is all."`
	FlushInterval time.Duration `param:"multiline_flush_interval" default:"5s" doc:"How long a trace waits for its next line."`
	ForceBreaks   bool          `param:"force_line_breaks" doc:"Put a newline before each further line that holds none."`
	MaxLines      int           `param:"max_lines" default:"1000" doc:"The most lines in a trace; the rest pass one by one. 0 is no limit."`
	MaxBytes      int           `param:"max_bytes" doc:"The most characters in a trace. 0 is no limit."`
}

type output struct {
	Config
	grammar *grammar
	prefix  string
	keys    []event.Key // the first that a record has holds its line
	stream  event.Key
	traces  *joining.Table // a message's State is its place in the grammar, and its Size is in characters

	// Scratch space for the batch at hand.
	identity, piece []byte
	out             []event.Event
}

// New returns the output.
func New(env plugin.Env, c Config) (plugin.Output, error) {
	g, err := compile(c.Languages)
	if err != nil {
		return nil, &plugin.ParamError{Param: "languages", Err: err}
	}
	o := &output{
		Config: c, grammar: g, prefix: c.RemovePrefix + ".", keys: []event.Key{event.NewKey(c.Message)}, stream: event.NewKey(c.Stream),
		traces: joining.New(env, max(c.FlushInterval, time.Millisecond)),
	}
	if c.Message == "" {
		o.keys = []event.Key{event.NewKey("message"), event.NewKey("log")}
	}
	return o, nil
}

func (o *output) Open() error  { return o.traces.Open() }
func (o *output) Close() error { return o.traces.Close() }

// Run passes on the traces whose streams fall silent, and all of them at a stop.
func (o *output) Run(ctx context.Context, out plugin.Emitter) { o.traces.Run(ctx, out, o.addTrace) }

func (o *output) Output(flow plugin.Flow, b *event.Batch) { flow.Route("", o.join(flow, b)) }

// join returns the events that are ready. Of a trace's lines, all but the first count as filtered.
func (o *output) join(flow plugin.Flow, b *event.Batch) []event.Event {
	o.traces.Enter(flow)
	defer o.traces.Leave()
	ready := event.Batch{Arena: b.Arena, Events: o.out[:0]}
	for i := range b.Events {
		o.take(&ready, &b.Events[i])
	}
	o.traces.KeepBack(flow, b.Arena, func(m *joining.Message) { o.addTrace(&ready, m) })
	o.out = ready.Events
	defer clear(o.out)
	return append(b.Arena.Events(len(o.out)), o.out...)
}

func (o *output) take(ready *event.Batch, e *event.Event) {
	key, value := o.lineOf(e.Record())
	line, isText := value.Bytes(), value.Kind() == event.KindString
	stream := o.streamOf(e)
	if m := o.traces.Find(stream); m != nil {
		if isText && o.extend(ready, m, e, line) {
			return
		}
		o.finish(ready, m)
	}
	if isText {
		if next, starts := o.grammar.step(outside, line); starts {
			o.add(ready, o.traces.Begin(e, stream, key), e, line, next)
			return
		}
	}
	ready.Events = append(ready.Events, *e)
	ready.Events[len(ready.Events)-1].Tag = strings.TrimPrefix(e.Tag, o.prefix)
}

func (o *output) lineOf(r event.Record) (key event.Key, line event.Value) {
	for _, key = range o.keys {
		if line, found := r.Get(key); found {
			return key, line
		}
	}
	return key, line
}

func (o *output) streamOf(e *event.Event) []byte {
	o.identity = append(o.identity[:0], e.Tag...)
	if o.Stream != "" {
		name, _ := e.Record().Get(o.stream)
		o.identity = name.AppendText(append(o.identity, 0), e.Arena())
	}
	return o.identity
}

// extend adds a line to a trace, if it belongs there and fits.
func (o *output) extend(ready *event.Batch, m *joining.Message, e *event.Event, line []byte) bool {
	if o.MaxBytes > 0 && m.Size+utf8.RuneCount(line) > o.MaxBytes {
		return false
	}
	next, belongs := o.grammar.step(state(m.State), line)
	if !belongs || o.traces.Overflows(m, line, "") {
		return false
	}
	if o.ForceBreaks && bytes.IndexByte(line, '\n') < 0 {
		o.piece = append(append(o.piece[:0], '\n'), line...)
		line = o.piece
	}
	o.add(ready, m, e, line, next)
	e.Drop()
	return true
}

func (o *output) add(ready *event.Batch, m *joining.Message, e *event.Event, line []byte, next state) {
	o.traces.Append(m, e.Time, line, 0)
	m.State, m.Size = int(next), m.Size+utf8.RuneCount(line)
	if next == outside || m.Pieces() == o.MaxLines {
		o.finish(ready, m)
	}
}

func (o *output) finish(ready *event.Batch, m *joining.Message) {
	o.addTrace(ready, m)
	o.traces.End(m)
}

// addTrace adds the event of a trace's first line, with the text of them all.
func (o *output) addTrace(b *event.Batch, m *joining.Message) {
	r := m.Fields(b.Arena)
	key, _ := o.lineOf(r)
	b.Add(m.First, r.Set(b.Arena, key, m.Text(b.Arena, ""))).Tag = strings.TrimPrefix(m.Tag, o.prefix)
}

// Rehearse implements [plugin.Rehearser].
func (o *output) Rehearse() (func(plugin.Emitter), error) { return joining.Rehearse(o) }

// Hops implements [plugin.Rerouter].
func (o *output) Hops(tag string) []plugin.Hop {
	if fixed, _, open := strings.Cut(tag, "*"); open && strings.HasPrefix(o.prefix, fixed) && fixed != o.prefix {
		return []plugin.Hop{{Tag: "**"}} // the prefix may or may not be there
	}
	return []plugin.Hop{{Tag: strings.TrimPrefix(tag, o.prefix)}}
}
