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

	streams map[string]int // their numbers by their labels, in order of appearance
	labels  []string
	entries []entry
	places  []place // by an entry's position in the chunk
	body    []byte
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
	slices.SortFunc(p.entries, func(a, b entry) int {
		switch {
		case a.stream != b.stream:
			return a.stream - b.stream
		case a.time != b.time:
			return cmp.Compare(a.time, b.time)
		}
		return a.position - b.position
	})
	p.layOut(int(c.Size()))
	return p.body, p.fill(c)
}

// survey lists the chunk's streams and entries.
func (p *push) survey(c plugin.Chunk) error {
	clear(p.streams)
	p.labels, p.entries = p.labels[:0], slices.Grow(p.entries[:0], c.Len())
	for e, err := range c.Entries() {
		if err != nil {
			return err
		}
		labels, value, _ := bytes.Cut(e.Bytes, []byte("\n"))
		if !bytes.HasSuffix(labels, []byte("}")) {
			return plugin.Permanent(errForeignChunk)
		}
		stream, known := p.streams[string(labels)]
		if !known {
			stream = len(p.labels)
			p.labels = append(p.labels, string(labels))
			p.streams[p.labels[stream]] = stream
		}
		p.entries = append(p.entries, entry{stream: stream, position: len(p.entries), size: len(value), time: nanoseconds(e.Time)})
	}
	return nil
}

// layOut writes all of the body but the entries, for which it leaves places.
func (p *push) layOut(usualSize int) {
	p.places = slices.Grow(p.places[:0], len(p.entries))[:len(p.entries)]
	body := append(slices.Grow(p.body[:0], usualSize), `{"streams":[`...)
	for i, e := range p.entries {
		if i > 0 {
			body = append(body, ',')
		}
		if i == 0 || p.entries[i-1].stream != e.stream {
			body = p.appendLabels(append(body, `{"stream":`...), p.labels[e.stream])
			body = append(body, `,"values":[`...)
		}
		p.places[e.position] = place{len(body), len(body) + e.size}
		body = slices.Grow(body, e.size)[:len(body)+e.size]
		if i == len(p.entries)-1 || p.entries[i+1].stream != e.stream {
			body = append(body, "]}"...)
		}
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
