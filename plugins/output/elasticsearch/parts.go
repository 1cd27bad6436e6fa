package elasticsearch

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

// maxSearchRequests bounds the search, by halving, for the actions that spoil a chunk's requests.
const maxSearchRequests = 256

// rewrites reports whether Write must look at each action, or change it.
func (o *output) rewrites() bool {
	return o.IndexInURL || o.Metadata.IncludeChunkID || o.hostsInAction || o.usesAffinity() || o.setup.needsIndices()
}

// A part is the events of a chunk that make one request.
type part struct {
	to        destination
	body      []byte
	starts    []int // of each event in body
	positions []int // of each event in the chunk
}

func (p *part) halves() (first, second *part) {
	n, size := len(p.starts)/2, p.starts[len(p.starts)/2]-p.starts[0]
	return &part{p.to, p.body[:size], p.starts[:n], p.positions[:n]}, &part{p.to, p.body[size:], p.starts[n:], p.positions[n:]}
}

// A delivery is a chunk on its way in several requests.
type delivery struct {
	*output
	chunk    plugin.Chunk
	fallback destination
	homes    map[string]string // the index that already has each id
	scratch  *event.Batch

	parts    map[destination]*part
	order    []destination
	failures plugin.Partial
	down     map[string]error // the servers that have failed, which are not troubled again
	searches int
}

func (o *output) deliverInParts(ctx context.Context, to destination, c plugin.Chunk) (_ plugin.Partial, err error) {
	d := &delivery{output: o, chunk: c, fallback: to, scratch: event.NewBatch(), parts: map[destination]*part{}, down: map[string]error{}}
	if o.usesAffinity() {
		if d.homes, err = o.findHomes(ctx, to.hosts, c); err != nil {
			return nil, err
		}
	}
	position := 0
	for entry, err := range c.Entries() {
		if err != nil {
			return nil, err
		}
		if err := d.add(ctx, position, entry.Bytes); err != nil {
			d.failures = append(d.failures, plugin.Failure{Index: position, Err: err})
		}
		position++
	}
	for _, to := range d.order {
		d.send(ctx, d.parts[to])
	}
	for _, err := range d.down {
		if d.befellAll(err) {
			return nil, err // so that the engine can act on Retry-After or the size
		}
	}
	return d.failures, nil
}

func (d *delivery) befellAll(err error) bool {
	isOther := func(f plugin.Failure) bool { return !errors.Is(f.Err, err) }
	return len(d.failures) == d.chunk.Len() && !slices.ContainsFunc(d.failures, isOther)
}

func (d *delivery) add(ctx context.Context, position int, entry []byte) error {
	to, rest := d.fallback, entry
	var line event.Record
	if d.rewrites() {
		d.scratch.Reset()
		action, err := parseAction(d.scratch.Arena, entry)
		if err != nil {
			return err
		}
		if err := d.redirect(ctx, &action, &to); err != nil {
			return err
		}
		line, rest = append(d.scratch.Arena.Record(1), event.Field{Key: action.name, Value: event.Map(action.fields)}), action.rest
	}
	p := d.parts[to]
	if p == nil {
		p = &part{to: to}
		d.parts[to], d.order = p, append(d.order, to)
	}
	if d.SplitAbove >= 0 && len(p.body) > int(d.SplitAbove) {
		d.send(ctx, p)
		*p = part{to, p.body[:0], p.starts[:0], p.positions[:0]}
	}
	p.starts = append(p.starts, len(p.body))
	p.positions = append(p.positions, position)
	if line != nil {
		p.body = line.AppendJSON(p.body, d.scratch.Arena)
	}
	if d.Metadata.IncludeChunkID {
		rest = bytes.ReplaceAll(rest, []byte(chunkIDMark), []byte(d.chunk.ID()))
	}
	p.body = append(p.body, rest...)
	return nil
}

// redirect moves from an action to its destination what belongs there.
func (d *delivery) redirect(ctx context.Context, a *action, to *destination) error {
	if hosts, ok := a.fields.Get(hostsKey); ok {
		to.hosts, a.fields = string(hosts.Bytes()), a.fields.Delete(hostsKey)
	}
	if id, ok := a.fields.Get(idKey); ok {
		if home, ok := d.homes[string(id.Text(d.scratch.Arena))]; ok {
			a.fields = a.fields.Set(d.scratch.Arena, indexKey, event.String(home))
		}
	}
	index, _ := a.fields.Get(indexKey)
	if d.IndexInURL {
		if len(index.Bytes()) == 0 {
			return plugin.Permanent(errors.New("the name of the index is empty"))
		}
		to.index, a.fields = string(index.Bytes()), a.fields.Delete(indexKey)
	}
	if err := d.down[to.hosts]; err != nil || !d.setup.needsIndices() {
		return err
	}
	err := d.setup.forIndex(ctx, to.hosts, d.chunk.Key(), string(index.Bytes()))
	if err != nil && !plugin.IsPermanent(err) {
		d.down[to.hosts] = err
	}
	return err
}

func (d *delivery) send(ctx context.Context, p *part) {
	err := d.down[p.to.hosts]
	if err == nil {
		var failures plugin.Partial
		if failures, err = d.bulk(ctx, p.to, httpclient.Bytes(p.body), len(p.positions)); err == nil {
			for _, f := range failures {
				d.failures = append(d.failures, plugin.Failure{Index: p.positions[f.Index], Err: f.Err})
			}
			return
		}
		err = d.verdict(d.chunk.Key(), err)
	}
	tooLarge, malformed := errors.Is(err, plugin.ErrTooLarge), errors.Is(err, errMalformed)
	switch {
	case tooLarge && len(p.positions) == d.chunk.Len():
		d.down[p.to.hosts] = err
	case len(p.positions) > 1 && (tooLarge || malformed && d.searches < maxSearchRequests):
		d.searches += 2
		first, second := p.halves()
		d.send(ctx, first)
		d.send(ctx, second)
		return
	case tooLarge, malformed:
		err = plugin.Permanent(err)
	case !plugin.IsPermanent(err) && !errors.Is(err, event.ErrDropped):
		d.down[p.to.hosts] = err
	}
	for _, position := range p.positions {
		d.failures = append(d.failures, plugin.Failure{Index: position, Err: err})
	}
}
