package elasticsearch

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/plugintest"
)

var eventTime = event.Time{Sec: 1700000000, Nsec: 123456789}

// A rig drives an output as the engine does, one chunk at a time.
type rig struct {
	*output
	t   testing.TB
	tag string
}

// newRig builds an output for s. The settings start with its type, and semicolons part them.
func newRig(t testing.TB, s *server, settings string) *rig {
	t.Helper()
	if !strings.Contains(settings, "host") {
		settings += ";hosts " + s.URL
	}
	o, err := build(t, "@type "+strings.ReplaceAll(settings, ";", "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return &rig{o, t, "app.web"}
}

func (r *rig) batch(records ...string) *event.Batch {
	b := event.NewBatch()
	b.Tag = r.tag
	for _, text := range records {
		record, _, err := event.ParseJSONRecord(b.Arena, []byte(text))
		if err != nil {
			r.t.Fatal(err)
		}
		b.Add(eventTime, record)
	}
	return b
}

func (r *rig) key() *plugin.ChunkKey {
	return &plugin.ChunkKey{HasTag: true, Tag: r.tag, Dialect: r.Dialect()}
}

// encode returns a chunk of the records that could be encoded, and the errors of the rest.
func (r *rig) encode(records ...string) (*chunk, error) {
	c, b := &chunk{key: r.key()}, r.batch(records...)
	var errs []error
	for i := range b.Events {
		w := plugin.Encoder{Key: c.key}
		w.Begin(&b.Events[i])
		if err := r.Encode(&w, &b.Events[i]); err != nil {
			errs = append(errs, err)
		} else {
			c.entries = append(c.entries, w.Bytes)
		}
	}
	return c, errors.Join(errs...)
}

// send negotiates, encodes and writes once.
func (r *rig) send(records ...string) error {
	r.t.Helper()
	if err := r.Negotiate(r.t.Context()); err != nil {
		return err
	}
	c, err := r.encode(records...)
	if err != nil {
		r.t.Fatal(err)
	}
	return r.Write(r.t.Context(), c)
}

func (r *rig) mustSend(records ...string) {
	r.t.Helper()
	if err := r.send(records...); err != nil {
		r.t.Fatal(err)
	}
}

// fates spells the result of a write with a letter for each event: delivered, to retry, rejected (x) or dropped (-).
func fates(events int, result error) string {
	letter := func(err error) byte {
		switch {
		case err == nil:
			return 'd'
		case errors.Is(err, event.ErrDropped):
			return '-'
		case plugin.IsPermanent(err):
			return 'x'
		}
		return 'r'
	}
	failures, partial := errors.AsType[plugin.Partial](result)
	if partial {
		result = nil
	}
	letters := bytes.Repeat([]byte{letter(result)}, events)
	for _, f := range failures {
		letters[f.Index] = letter(f.Err)
	}
	return string(letters)
}

type chunk struct {
	key     *plugin.ChunkKey
	entries [][]byte
}

func (c *chunk) String() string        { return string(bytes.Join(c.entries, nil)) }
func (c *chunk) ID() string            { return "0123456789abcdef0123456789abcdef" }
func (c *chunk) Key() *plugin.ChunkKey { return c.key }
func (c *chunk) Len() int              { return len(c.entries) }
func (c *chunk) Size() int64           { return int64(len(c.String())) }
func (c *chunk) Reader() io.Reader     { return strings.NewReader(c.String()) }

func (c *chunk) Entries() iter.Seq2[plugin.Entry, error] {
	return func(yield func(plugin.Entry, error) bool) {
		for _, e := range c.entries {
			if !yield(plugin.Entry{Tag: c.key.Tag, Time: eventTime, Bytes: e}, nil) {
				return
			}
		}
	}
}

// build makes and opens an output.
func build(t testing.TB, body string) (*output, error) {
	o, err := plugintest.Build[*output](plugin.KindOutput, body)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = o.Close() })
	return o, o.Open()
}
