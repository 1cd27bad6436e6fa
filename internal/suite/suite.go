// Package suite reads and runs the files of runnel test: inputs, and the events that a configuration should make of them.
package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/suggest"
)

// A Suite is one file of tests.
type Suite struct {
	Path   string
	Config string // relative to the working folder; empty if the file names none
	Agent  string // set if Config is a file of Flume
	Cases  []Case
}

// A Case is one test.
type Case struct {
	Name string
	Line int

	source, label, tag, path string
	input                    *string
	records                  []object
	expect                   []expectation
}

// An expectation describes an event that is delivered or fails. What it leaves out may be anything.
type expectation struct {
	line           int
	output, tag    string
	failure        *string
	time           *time.Time
	record, fields object
	absent         []string
	formatted      *string
}

// Read reads a file of tests. Its error lists every mistake, each with its line.
func Read(path string) (*Suite, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(path string, text []byte) (*Suite, error) {
	var document yaml.Node
	documents := yaml.NewDecoder(bytes.NewReader(text))
	switch err := documents.Decode(&document); {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s holds no tests", path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case !errors.Is(documents.Decode(new(yaml.Node)), io.EOF):
		return nil, fmt.Errorf("%s: a file of tests is one YAML document", path)
	}
	s, r := &Suite{Path: path}, &reader{path: path}
	r.mapping(document.Content[0], keys{
		"config": r.text(&s.Config),
		"agent":  r.text(&s.Agent),
		"tests":  r.list(func(n *yaml.Node) { s.Cases = append(s.Cases, r.readCase(n)) }),
	})
	if s.Config != "" && !filepath.IsAbs(s.Config) {
		s.Config = filepath.Join(filepath.Dir(path), s.Config)
	}
	if s.Cases == nil && r.errs == nil {
		return nil, fmt.Errorf("%s holds no tests", path)
	}
	return s, errors.Join(r.errs...)
}

func (r *reader) readCase(n *yaml.Node) Case {
	c := Case{Line: n.Line, Name: fmt.Sprint("the test on line ", n.Line)}
	given := r.mapping(n, keys{
		"name": r.text(&c.Name), "source": r.text(&c.source), "label": r.text(&c.label), "tag": r.text(&c.tag), "path": r.text(&c.path),
		"input":   r.optionalText(&c.input),
		"records": r.list(func(n *yaml.Node) { c.records = append(c.records, r.object(n)) }),
		"expect":  r.list(func(n *yaml.Node) { c.expect = append(c.expect, r.readExpectation(n)) }),
	})
	if given["input"] == given["records"] {
		r.fail(n, "a test needs input, which is lines of text, or else records")
	}
	if !given["expect"] {
		r.fail(n, "a test needs expect; write expect: [] if no event should come out")
	}
	return c
}

func (r *reader) readExpectation(n *yaml.Node) expectation {
	x := expectation{line: n.Line}
	r.mapping(n, keys{
		"output": r.text(&x.output), "tag": r.text(&x.tag), "error": r.optionalText(&x.failure), "formatted": r.optionalText(&x.formatted),
		"record": func(n *yaml.Node) { x.record = r.object(n) },
		"fields": func(n *yaml.Node) { x.fields = r.object(n) },
		"absent": r.list(func(n *yaml.Node) { x.absent = append(x.absent, r.as(yaml.ScalarNode, n).Value) }),
		"time":   func(n *yaml.Node) { x.time = r.instant(n) },
	})
	return x
}

// instant reads RFC 3339, or the form that runnel try prints. Without a zone, a test would pass on some hosts only.
func (r *reader) instant(n *yaml.Node) *time.Time {
	text := strings.Replace(r.resolve(n).Value, "T", " ", 1)
	for _, zone := range []string{"Z07:00", "Z0700", " Z07:00", " Z0700"} {
		if at, err := time.Parse(time.DateTime+zone, text); err == nil {
			return &at
		}
	}
	r.fail(n, "a time is written as in 2027-01-04T13:00:00Z, with its zone")
	return nil
}

// A reader takes YAML nodes apart, and gathers the mistakes in them.
type reader struct {
	path  string
	errs  []error
	arena event.Arena
	nodes int // that have been read, with each alias counted anew
}

// mostNodes keeps aliases of aliases from filling the memory.
const mostNodes = 1_000_000

// keys says how to read the value of each key in a mapping.
type keys map[string]func(*yaml.Node)

func (r *reader) fail(n *yaml.Node, format string, args ...any) {
	if r.nodes <= mostNodes {
		r.errs = append(r.errs, fmt.Errorf("%s:%d: %s", r.path, n.Line, fmt.Sprintf(format, args...)))
	}
}

// resolve returns the node that n stands for, or an empty one once there have been too many.
func (r *reader) resolve(n *yaml.Node) *yaml.Node {
	if r.nodes == mostNodes {
		r.fail(n, "the file has over %d values", mostNodes)
	}
	r.nodes++
	if r.nodes > mostNodes {
		return new(yaml.Node)
	}
	return cmp.Or(n.Alias, n)
}

// as resolves n, and returns an empty node if it is of another kind.
func (r *reader) as(kind yaml.Kind, n *yaml.Node) *yaml.Node {
	n = r.resolve(n)
	if n.Kind != kind {
		r.fail(n, "this must be %s", map[yaml.Kind]string{yaml.ScalarNode: "text", yaml.SequenceNode: "a list", yaml.MappingNode: "keys with values"}[kind])
		return new(yaml.Node)
	}
	return n
}

// pairs visits the keys of a mapping, and returns them.
func (r *reader) pairs(n *yaml.Node, visit func(key, value *yaml.Node)) (given map[string]bool) {
	given = map[string]bool{}
	for pair := range slices.Chunk(r.as(yaml.MappingNode, n).Content, 2) {
		key := r.as(yaml.ScalarNode, pair[0])
		if given[key.Value] {
			r.fail(key, "%q is given twice", key.Value)
		}
		given[key.Value] = true
		visit(key, pair[1])
	}
	return given
}

func (r *reader) mapping(n *yaml.Node, known keys) (given map[string]bool) {
	return r.pairs(n, func(key, value *yaml.Node) {
		if read := known[key.Value]; read != nil {
			read(value)
			return
		}
		names := slices.Sorted(maps.Keys(known))
		r.fail(key, "there is no key %q here; %s", key.Value, cmp.Or(suggest.Hint(key.Value, names), fmt.Sprint("the keys are ", names)))
	})
}

func (r *reader) list(each func(*yaml.Node)) func(*yaml.Node) {
	return func(n *yaml.Node) {
		for _, item := range r.as(yaml.SequenceNode, n).Content {
			each(item)
		}
	}
}

func (r *reader) text(target *string) func(*yaml.Node) {
	return func(n *yaml.Node) { *target = r.as(yaml.ScalarNode, n).Value }
}

func (r *reader) optionalText(target **string) func(*yaml.Node) {
	return func(n *yaml.Node) { *target = new(r.as(yaml.ScalarNode, n).Value) }
}
