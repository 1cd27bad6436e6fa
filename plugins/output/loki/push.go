package loki

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/runnel-log/runnel/plugin"
)

// A push turns a chunk into the body of a request. It is reused, by one flush thread at a time.
type push struct {
	threadLabel string // as a member of a JSON object, if there is one

	numbers map[string]int // of the streams, by their labels
	streams []stream       // in order of appearance
	entries []entry        // in the chunk's order
	grouped []entry        // the same, by stream
	places  []place        // by an entry's position in the chunk
	body    []byte
}

// A stream is the entries that have the same labels.
type stream struct {
	labels  string
	count   int
	entries []entry // a part of grouped
}

// An entry is all that is needed to place an event in the body.
type entry struct {
	stream, position, size int
	time                   int64
}

// A place is the part of the body that an entry fills.
type place struct{ start, end int }

var (
	errForeignChunk = errors.New("the chunk was not encoded for Loki")
	errChanged      = errors.New("the chunk changed while it was read")
)

// build groups the chunk's entries by stream, each in the order of their times. It reads the chunk twice, so as to copy it once.
func (p *push) build(c plugin.Chunk) ([]byte, error) {
	if err := p.survey(c); err != nil {
		return nil, err
	}
	p.group()
	p.layOut(int(c.Size()))
	return p.body, p.fill(c)
}

// survey lists the chunk's streams and entries.
func (p *push) survey(c plugin.Chunk) error {
	clear(p.numbers)
	p.streams, p.entries = p.streams[:0], slices.Grow(p.entries[:0], c.Len())
	for e, err := range c.Entries() {
		if err != nil {
			return err
		}
		labels, value, _ := bytes.Cut(e.Bytes, []byte("\n"))
		if !bytes.HasSuffix(labels, []byte("}")) {
			return plugin.Permanent(errForeignChunk)
		}
		number, known := p.numbers[string(labels)]
		if !known {
			number = len(p.streams)
			p.streams = append(p.streams, stream{labels: string(labels)})
			p.numbers[p.streams[number].labels] = number
		}
		p.streams[number].count++
		p.entries = append(p.entries, entry{stream: number, position: len(p.entries), size: len(value), time: nanoseconds(e.Time)})
	}
	return nil
}

// group gives each stream its entries. They mostly came in order, which takes the sort one pass to see.
func (p *push) group() {
	p.grouped = slices.Grow(p.grouped[:0], len(p.entries))
	start := 0
	for i := range p.streams {
		p.streams[i].entries = p.grouped[start:start]
		start += p.streams[i].count
	}
	for _, e := range p.entries {
		s := &p.streams[e.stream]
		s.entries = append(s.entries, e)
	}
	for _, s := range p.streams {
		slices.SortFunc(s.entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.time, b.time), a.position-b.position) })
	}
}

// layOut writes all of the body but the entries, for which it leaves places.
func (p *push) layOut(usualSize int) {
	p.places = slices.Grow(p.places[:0], len(p.entries))[:len(p.entries)]
	body := append(slices.Grow(p.body[:0], usualSize), `{"streams":[`...)
	for i, s := range p.streams {
		if i > 0 {
			body = append(body, ',')
		}
		body = p.appendLabels(append(body, `{"stream":`...), s.labels)
		body = append(body, `,"values":[`...)
		for j, e := range s.entries {
			if j > 0 {
				body = append(body, ',')
			}
			p.places[e.position] = place{len(body), len(body) + e.size}
			body = slices.Grow(body, e.size)[:len(body)+e.size]
		}
		body = append(body, "]}"...)
	}
	body = append(body, "]}"...)
	p.body = body
}

// fill copies the entries to their places.
func (p *push) fill(c plugin.Chunk) error {
	places := p.places
	for e, err := range c.Entries() {
		if err != nil {
			return err
		}
		_, value, _ := bytes.Cut(e.Bytes, []byte("\n"))
		if len(places) == 0 || len(value) != places[0].end-places[0].start {
			return errChanged
		}
		copy(p.body[places[0].start:], value)
		places = places[1:]
	}
	if len(places) > 0 {
		return errChanged
	}
	return nil
}

func (p *push) appendLabels(dst []byte, labels string) []byte {
	dst = append(dst, labels[:len(labels)-1]...)
	if p.threadLabel != "" && labels != "{}" {
		dst = append(dst, ',')
	}
	return append(append(dst, p.threadLabel...), '}')
}
