package suite

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/plugin"
)

// A Result is how a test went.
type Result struct {
	Differences []Difference
	// Untried lists the plugins that events passed by, since they need files, servers or commands.
	Untried []string
	Traces  []engine.Trace
}

// A Difference is one way in which the events are not as expected. Either side is empty if it has nothing there.
type Difference struct {
	Line  int    `json:"line"`  // of the expectation, or else of the test
	Event int    `json:"event"` // counted from 1
	What  string `json:"what"`
	Want  string `json:"want,omitempty"`
	Got   string `json:"got,omitempty"`
}

// Run puts the case's input through a configuration, which it uses up.
func (c Case) Run(config *engine.Config) (result Result, err error) {
	rehearsal, err := engine.Rehearse(config)
	if err != nil {
		return result, err
	}
	traces, err := rehearsal.Play(c.sample())
	if err == nil {
		result.Traces = slices.Collect(traces)
	}
	result.Traces = append(result.Traces, rehearsal.End()...)
	var outcomes []engine.Turn
	for _, trace := range result.Traces {
		for _, t := range trace.Turns {
			if t.Final || t.Step == engine.Failed {
				outcomes = append(outcomes, t)
			}
			if name := t.Node.Title() + " at " + t.Node.Place; t.Untried && !slices.Contains(result.Untried, name) {
				result.Untried = append(result.Untried, name)
			}
		}
	}
	result.Differences = c.compare(outcomes)
	return result, err
}

func (c Case) sample() engine.Sample {
	s := engine.Sample{Source: c.source, Label: plugin.Label(c.label), Tag: c.tag, Path: c.path, Records: c.input == nil}
	if c.input != nil {
		s.Text = []byte(*c.input)
	}
	for _, record := range c.records {
		s.Text = append(record.AppendJSON(s.Text, new(event.Arena)), '\n')
	}
	return s
}

// compare pairs expectations and outcomes in order. Where their numbers differ, one that fits
// nothing is taken to be missing or unexpected, so that it does not shift the blame onto the rest.
func (c Case) compare(outcomes []engine.Turn) (all []Difference) {
	expect := c.expect
	for number := 1; len(expect)+len(outcomes) > 0; number++ {
		var found []Difference
		if len(expect) > 0 && len(outcomes) > 0 {
			found = expect[0].compare(outcomes[0])
		}
		switch {
		case len(outcomes) == 0, found != nil && len(expect) > len(outcomes) && expect[1].compare(outcomes[0]) == nil:
			found, expect = []Difference{{Line: expect[0].line, What: "is missing", Want: expect[0].String()}}, expect[1:]
		case len(expect) == 0, found != nil && len(outcomes) > len(expect) && expect[0].compare(outcomes[1]) == nil:
			found, outcomes = []Difference{{Line: c.Line, What: "is not expected", Got: describe(outcomes[0])}}, outcomes[1:]
		default:
			expect, outcomes = expect[1:], outcomes[1:]
		}
		for _, d := range found {
			d.Event = number
			all = append(all, d)
		}
	}
	return all
}

func (x expectation) compare(t engine.Turn) (found []Difference) {
	differ := func(what, want, got string) {
		found = append(found, Difference{Line: x.line, What: what, Want: want, Got: got})
	}
	if !x.endsAs(t) {
		differ("ends otherwise", x.String(), describe(t))
		return found
	}
	if x.output != "" && !slices.ContainsFunc(append(t.Sinks, t.Node), func(n engine.Node) bool { return n.IsCalled(x.output) }) {
		differ("output", x.output, t.Node.Title()+" at "+t.Node.Place)
	}
	if x.tag != "" && x.tag != t.Tag {
		differ("tag", x.tag, t.Tag)
	}
	if got := t.Time.Std(); x.time != nil && !x.time.Equal(got) {
		differ("time", x.time.Format(time.RFC3339Nano), got.In(x.time.Location()).Format(time.RFC3339Nano))
	}
	if got := strings.TrimSuffix(string(t.Formatted), "\n"); x.formatted != nil && strings.TrimSuffix(*x.formatted, "\n") != got {
		differ("formatted", strings.TrimSuffix(*x.formatted, "\n"), got)
	}
	a := new(event.Arena)
	record, _, _ := event.ParseJSONRecord(a, t.Record) // the engine has just written it
	fields := comparison{a, differ}
	if x.record != nil {
		fields.objects("", x.record, record, true)
	}
	fields.objects("", x.fields, record, false)
	for _, name := range x.absent {
		path, err := event.ParsePath(name)
		if err != nil {
			differ("field "+name, "a name, or a path such as $.a.b", "")
		} else if got, present := path.Get(a, record); present {
			differ("field "+name, "", fields.show(got))
		}
	}
	return found
}

// endsAs reports whether the event was delivered, or has failed, as x expects.
func (x expectation) endsAs(t engine.Turn) bool {
	if x.failure == nil {
		return t.Final
	}
	return !t.Final && strings.Contains(t.Reason, *x.failure)
}

// A comparison names each field in which two records differ.
type comparison struct {
	arena  *event.Arena
	differ func(what, want, got string)
}

func (c comparison) show(v event.Value) string { return string(v.AppendJSON(nil, c.arena)) }

// objects allows further fields in got, at any depth, unless exact is set.
func (c comparison) objects(prefix string, want, got event.Record, exact bool) {
	for _, field := range want {
		switch v, present := got.Get(field.Key); {
		case !present:
			c.differ("field "+prefix+field.Key.String(), c.show(field.Value), "")
		case v.Kind() == event.KindMap && field.Value.Kind() == event.KindMap:
			c.objects(prefix+field.Key.String()+".", field.Value.Map(c.arena), v.Map(c.arena), exact)
		case !v.Equal(c.arena, field.Value):
			c.differ("field "+prefix+field.Key.String(), c.show(field.Value), c.show(v))
		}
	}
	for _, field := range got {
		if exact && want.Index(field.Key) < 0 {
			c.differ("field "+prefix+field.Key.String(), "", c.show(field.Value))
		}
	}
}

func (x expectation) String() string {
	words := []string{"delivered"}
	if x.failure != nil {
		words = []string{fmt.Sprintf("fails with %q", *x.failure)}
	}
	if x.output != "" {
		words = append(words, "at", x.output)
	}
	if x.tag != "" {
		words = append(words, "with the tag", x.tag)
	}
	if fields := slices.Concat(x.record, x.fields); fields != nil {
		words = append(words, string(fields.AppendJSON(nil, new(event.Arena))))
	}
	return strings.Join(words, " ")
}

func describe(t engine.Turn) string {
	end := "delivered"
	if !t.Final {
		end = fmt.Sprintf("fails with %q", t.Reason)
	}
	return fmt.Sprintf("%s at %s with the tag %s %s", end, t.Node.Title(), t.Tag, t.Record)
}
