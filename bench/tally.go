//go:build linux

package main

import (
	"bytes"
	"fmt"
	"strconv"
	"sync"
	"time"
)

// Every event carries one marker: markerPrefix and its number in markerDigits digits.
const (
	markerPrefix = "req_"
	markerDigits = 8
)

const sampleEvery = 499

func marker(id int) string { return fmt.Sprintf("%s%0*d", markerPrefix, markerDigits, id) }

// A tally compares the events that arrive with those that should.
type tally struct {
	want func(id int) []string // what the output line of an event must hold; nil checks nothing

	mu         sync.Mutex
	owed, seen []bool
	counts
	example     string // of a wrong line
	lastArrival time.Time
}

type counts struct{ expected, arrived, duplicates, lost, sampled, wrong int }

func (t *tally) grow(id int) {
	for len(t.owed) <= id {
		t.owed = append(t.owed, false)
		t.seen = append(t.seen, false)
	}
}

// expect notes that event id has to arrive.
func (t *tally) expect(id int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.grow(id)
	t.owed[id] = true
	t.expected++
	if !t.seen[id] {
		t.lost++
	}
}

func (t *tally) note(id int) {
	t.grow(id)
	if t.seen[id] {
		t.duplicates++
		return
	}
	t.seen[id] = true
	t.arrived++
	if t.owed[id] {
		t.lost--
	}
}

// await returns once nothing is missing, or nothing has arrived for the given time.
func (t *tally) await(patience time.Duration) counts {
	for begin := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		t.mu.Lock()
		c, quiet := t.counts, min(time.Since(begin), time.Since(t.lastArrival))
		t.mu.Unlock()
		if c.lost == 0 || quiet > patience {
			return c
		}
	}
}

// A stream tallies bytes that arrive in pieces.
type stream struct {
	tally   *tally
	lines   int
	window  []byte
	carried int                // how much of the window was there before the last piece
	onChunk func(token []byte) // called with the value of each Forward "chunk" option
}

func (s *stream) Write(piece []byte) (int, error) {
	const overlap = 64
	s.window = append(s.window[:0], s.window[max(0, len(s.window)-overlap):]...)
	s.carried = len(s.window)
	s.window = append(s.window, piece...)
	s.lines += bytes.Count(piece, []byte("\n"))

	t := s.tally
	t.mu.Lock()
	t.lastArrival = time.Now()
	s.each([]byte(markerPrefix), func([]byte) int { return markerDigits }, func(from, to int) {
		if id, err := strconv.Atoi(string(s.window[from:to])); err == nil && id >= 0 {
			t.note(id)
			if t.want != nil && id%sampleEvery == 0 {
				s.sample(id, from)
			}
		}
	})
	t.mu.Unlock()
	if s.onChunk != nil {
		s.each([]byte("\xa5chunk"), packedStringSize, func(from, to int) { s.onChunk(s.window[from:to]) })
	}
	return len(piece), nil
}

// sample checks the line around the given offset, if all of it is in the window.
func (s *stream) sample(id, at int) {
	start, length := bytes.LastIndexByte(s.window[:at], '\n'), bytes.IndexByte(s.window[at:], '\n')
	if start < 0 || length < 0 {
		return
	}
	s.tally.sampled++
	for _, text := range s.tally.want(id) {
		if line := s.window[start+1 : at+length]; !bytes.Contains(line, []byte(text)) {
			s.tally.wrong++
			s.tally.example = fmt.Sprintf("no %s in %s", text, line)
		}
	}
}

// each calls found with the bounds of what follows each needle, once, when size(rest) bytes of it are there.
func (s *stream) each(needle []byte, size func(rest []byte) int, found func(from, to int)) {
	for at := 0; ; {
		i := bytes.Index(s.window[at:], needle)
		if i < 0 {
			return
		}
		at += i + len(needle)
		if end := at + size(s.window[at:]); end > s.carried && end <= len(s.window) {
			found(at, end)
		}
	}
}

// packedStringSize is the size of the fixstr, str8 or bin8 MessagePack value that starts b.
func packedStringSize(b []byte) int {
	switch {
	case len(b) < 2:
		return 2
	case b[0]&0xe0 == 0xa0:
		return 1 + int(b[0]&0x1f)
	}
	return 2 + int(b[1])
}
