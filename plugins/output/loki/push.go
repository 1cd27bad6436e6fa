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
	values  []byte
	body    []byte
}

type entry struct {
	stream     int
	time       int64
	start, end int // in values
}

var errForeignChunk = errors.New("the chunk was not encoded for Loki")

// build groups the chunk's entries by stream, each in the order of their times.
func (p *push) build(c plugin.Chunk) ([]byte, error) {
	if err := p.gather(c); err != nil {
		return nil, err
	}
	slices.SortFunc(p.entries, func(a, b entry) int {
		if a.stream != b.stream {
			return a.stream - b.stream
		}
		return cmp.Or(cmp.Compare(a.time, b.time), a.start-b.start)
	})
	body := append(slices.Grow(p.body[:0], len(p.values)+len(p.entries)), `{"streams":[`...)
	for i, e := range p.entries {
		if i > 0 {
			body = append(body, ',')
		}
		if i == 0 || p.entries[i-1].stream != e.stream {
			body = append(p.appendLabels(append(body, `{"stream":`...), p.labels[e.stream]), `,"values":[`...)
		}
		if body = append(body, p.values[e.start:e.end]...); i == len(p.entries)-1 || p.entries[i+1].stream != e.stream {
			body = append(body, "]}"...)
		}
	}
	body = append(body, "]}"...)
	p.body = body
	return body, nil
}

func (p *push) gather(c plugin.Chunk) error {
	clear(p.streams)
	p.labels, p.entries, p.values = p.labels[:0], slices.Grow(p.entries[:0], c.Len()), slices.Grow(p.values[:0], int(c.Size()))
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
			stream, p.labels = len(p.labels), append(p.labels, string(labels))
			p.streams[p.labels[stream]] = stream
		}
		p.entries = append(p.entries, entry{stream, nanoseconds(e.Time), len(p.values), len(p.values) + len(value)})
		p.values = append(p.values, value...)
	}
	return nil
}

func (p *push) appendLabels(dst []byte, labels string) []byte {
	if dst = append(dst, labels[:len(labels)-1]...); p.threadLabel != "" && labels != "{}" {
		dst = append(dst, ',')
	}
	return append(append(dst, p.threadLabel...), '}')
}
