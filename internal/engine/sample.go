package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/parsing"
)

// A Sample is text for a rehearsal, and where it enters.
type Sample struct {
	Text []byte
	// Source is the id, type, tag or place of a source. It may be empty if there is only
	// one. With several, or with a label, a tag alone makes records enter the router directly.
	Source string
	Label  plugin.Label
	Tag    string // replaces the source's own
	Path   string // of the file that the text is from
	// Records says that each line is a record in JSON, as if the source had parsed it.
	Records bool
}

// Play yields what becomes of each event in a sample.
func (r *Rehearsal) Play(s Sample) (iter.Seq[Trace], error) {
	from, err := r.entrance(s)
	if err != nil {
		return nil, err
	}
	read, whole, err := readerFor(from.node, s)
	if err != nil {
		return nil, err
	}
	text := bytes.TrimPrefix(s.Text, []byte("\ufeff"))
	if len(text) > 0 && text[len(text)-1] != '\n' {
		text = append(slices.Clip(text), '\n')
	}
	pieces := slices.Collect(bytes.Lines(text))
	if whole {
		pieces = [][]byte{text}
	}
	return func(yield func(Trace) bool) {
		for i, piece := range pieces {
			b := event.NewBatch() // never reset, so that its events outlast their turns
			read(b, slices.Clone(piece))
			for j := range b.Events {
				trace := Trace{Turns: r.play(from, &b.Events[j])}
				if !whole {
					trace.Line, trace.Text = i+1, parsing.Chomp(piece)
				}
				if !yield(trace) {
					return
				}
			}
		}
	}, nil
}

func (r *Rehearsal) entrance(s Sample) (emitter, error) {
	sources := where(ofKind(r.pipeline.nodes, plugin.KindInput), func(n *node) bool { return len(n.tags()) > 0 })
	if s.Label != "" && r.pipeline.workers[0][s.Label] == nil {
		return emitter{}, fmt.Errorf("there is no label %s", s.Label)
	}
	if s.Source == "" && s.Tag != "" && (len(sources) != 1 || s.Label != "") {
		outside := &node{engine: r.engine, kind: plugin.KindInput, owner: state.Owner{ID: "sample", Type: "sample"}, home: r.pipeline.unmatched.home, log: r.engine.own}
		return emitter{node: outside, label: s.Label}, nil
	}
	if sources == nil {
		return emitter{}, errors.New("the configuration has no source; give a tag, and records in JSON")
	}
	n, err := oneSource(sources, s.Source)
	if err != nil {
		return emitter{}, err
	}
	return emitter{node: n, label: cmp.Or(s.Label, n.emitsTo)}, nil
}

// readerFor returns what makes events of a line, or else of the whole text, as the source n would.
func readerFor(n *node, s Sample) (read func(b *event.Batch, text []byte), whole bool, err error) {
	reader, readsText := n.plugin.(plugin.TextReader)
	if readsText && !s.Records {
		_, whole = n.parser.(plugin.MultilineParser)
		return func(b *event.Batch, text []byte) {
			reader.ReadText(b, text, s.Path)
			for i := range b.Events {
				b.Events[i].Tag = cmp.Or(s.Tag, b.Events[i].Tag)
			}
		}, whole, nil
	}
	tag, err := n.tagFor(s.Tag, readsText)
	return func(b *event.Batch, line []byte) {
		var err error
		b.Tag, line = tag, parsing.Chomp(line)
		switch {
		case len(bytes.TrimSpace(line)) == 0:
		case !s.Records && n.isFlume():
			flume.Add(b, line, nil)
		case !s.Records && n.parser != nil && n.section.Named("parse") != nil:
			err = plugin.Parse(n.parser, b, line)
		default:
			err = addRecord(b, line)
		}
		if err != nil {
			b.AddUnparsed(line, err)
		}
	}, false, err
}

func addRecord(b *event.Batch, text []byte) error {
	record, _, err := event.ParseJSONRecord(b.Arena, text)
	if record == nil {
		return fmt.Errorf("a sample for this source is one JSON object a line: %w", cmp.Or(err, errors.New("this is another kind of value")))
	}
	b.Add(event.NoTime, record)
	return nil
}

// tagFor returns the tag of an event from n, given the one that its sender chose or that replaces n's own.
func (n *node) tagFor(given string, replaces bool) (string, error) {
	own := n.tags()[0]
	if n.isFlume() {
		own = firstOf(n.section, "tag")
	}
	prefix, isOpen := strings.CutSuffix(own, "**")
	switch {
	case given != "" && isOpen && !replaces:
		return prefix + given, nil
	case given == "" && strings.Contains(own, "*"):
		return "", fmt.Errorf("%s has no fixed tag, so give one with --tag, or as the tag of the test", n.title())
	}
	return cmp.Or(given, own), nil
}

// tags returns the shapes of an input's tags.
func (n *node) tags() []string {
	if tagger, ok := n.plugin.(plugin.Tagger); ok {
		return tagger.Tags()
	}
	return []string{"**"}
}
