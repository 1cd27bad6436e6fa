package buffer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// MaxEventSize is the most bytes that one encoded event may have.
const MaxEventSize = 256 << 20

// Bounds on the keys that events may have, and on what a Load keeps for its next use.
const (
	maxKeySize    = 16 << 10
	maxCachedKeys = 4096
	maxKeptBytes  = 2 << 20
)

// A Load is events that have been encoded for a target and are about to enter its buffer.
type Load struct {
	target  *Target
	section *plugin.Buffering
	largest int
	encoder plugin.Encoder
	beside  []byte
	notes   []note
	runs    []run

	head    key // of the next event, but for its fields
	current *key
	keys    map[string]*key
	keyText []byte
}

// A run is a series of events with one key and one tag. It ends where the next starts.
type run struct {
	key                     *key
	tag                     string
	noteAt, dataAt, extraAt int
}

// NewLoad returns an empty load. Give it to [Buffer.Append] or call Release.
func (t *Target) NewLoad() *Load {
	l, ok := t.loads.Get().(*Load)
	if !ok {
		section := t.Output.Buffering()
		l = &Load{target: t, section: section, largest: MaxEventSize, keys: map[string]*key{}}
		l.head = key{encoding: t.Encoding, ChunkKey: plugin.ChunkKey{HasTag: section.ByTag, HasTime: section.ByTime}}
		if section.ChunkLimitSize != nil {
			l.largest = min(int(*section.ChunkLimitSize), MaxEventSize)
		}
	}
	l.head.Dialect, l.current, l.encoder.Again = t.dialect(), nil, false
	return l
}

// Release gives l back for reuse.
func (l *Load) Release() {
	l.reset()
	if cap(l.encoder.Bytes)+cap(l.beside) <= maxKeptBytes {
		l.target.loads.Put(l)
	}
}

func (l *Load) reset() {
	l.encoder.Begin(nil)
	l.encoder.Bytes = l.encoder.Bytes[:0]
	l.beside = l.beside[:0]
	l.notes = l.notes[:0]
	l.runs = l.runs[:0]
}

// Len returns the number of events.
func (l *Load) Len() int { return len(l.notes) }

// Size returns the number of encoded bytes.
func (l *Load) Size() int { return len(l.encoder.Bytes) }

// Encode adds events, and marks with Fail those that cannot be encoded.
// It returns how many did. viaError says that they have been through @ERROR.
func (l *Load) Encode(events []event.Event, viaError bool) (failed int) {
	var flags uint8
	if viaError {
		flags = flagViaError
	}
	if b := l.encoder.Bytes; cap(b)-len(b) < len(b)/4 {
		l.encoder.Bytes = slices.Grow(b, len(b)) // append's smaller steps would leave several times the garbage
	}
	for len(events) > 0 {
		done, err := l.encodeUntilFailure(events, flags)
		if err == nil {
			break
		}
		events[done].Fail(err)
		events = events[done+1:]
		failed++
	}
	return failed
}

func (l *Load) encodeUntilFailure(events []event.Event, flags uint8) (done int, err error) {
	w := &l.encoder
	start := len(w.Bytes)
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("the output crashed: %v", crash)
		}
		if err != nil {
			w.Bytes = w.Bytes[:start]
		}
	}()
	for ; done < len(events); done++ {
		e := &events[done]
		start = len(w.Bytes)
		k, err := l.keyOf(e)
		if err != nil {
			return done, err
		}
		w.Key = &k.ChunkKey
		w.Begin(e)
		if err := l.target.Output.Encode(w, e); err != nil {
			return done, err
		}
		if size := len(w.Bytes) - start; size > l.largest {
			return done, fmt.Errorf("the event takes %d bytes, and a chunk holds at most %d", size, l.largest)
		}
		l.extendRun(k, e.Tag, start)
		l.notes = append(l.notes, note{})
		n := &l.notes[len(l.notes)-1] // filled in place, since copying a fresh struct stalls the processor
		n.time, n.size, n.flags = e.Time, uint32(len(w.Bytes)-start), flags
		l.locateRecord(n, e, start)
	}
	return done, nil
}

func (l *Load) locateRecord(n *note, e *event.Event, start int) {
	if p := l.encoder.Place(); p.Form != plugin.RecordAbsent && p.Added <= math.MaxUint16 {
		n.recordAt = uint32(p.Start - start)
		n.recordSize = uint32(p.End - p.Start)
		n.added = uint16(p.Added)
		n.flags |= uint8(p.Form)
		return
	}
	before := len(l.beside)
	l.beside = e.AppendMessagePack(l.beside)
	n.recordSize = uint32(len(l.beside) - before)
	n.flags |= flagBeside | uint8(plugin.RecordMessagePack)
}

func (l *Load) extendRun(k *key, tag string, dataAt int) {
	if last := len(l.runs) - 1; last < 0 || l.runs[last].key != k || l.runs[last].tag != tag {
		l.runs = append(l.runs, run{})
		r := &l.runs[last+1]
		r.key = k
		r.tag = tag
		r.noteAt = len(l.notes)
		r.dataAt = dataAt
		r.extraAt = len(l.beside)
	}
}

// addEntry adds an event that is encoded already.
func (l *Load) addEntry(k *key, e *entry) {
	l.extendRun(k, e.tag, len(l.encoder.Bytes))
	l.encoder.Bytes = append(l.encoder.Bytes, e.bytes...)
	l.beside = append(l.beside, e.beside...)
	l.notes = append(l.notes, e.note)
}

var errLongKey = errors.New("the values of the chunk keys are longer than 16 KB")

func (l *Load) keyOf(e *event.Event) (*key, error) {
	s, h := l.section, &l.head
	if s.ByTag && e.Tag != h.Tag {
		h.Tag, l.current = e.Tag, nil
	}
	if s.ByTime {
		if slice := sliceOf(e.Time.Sec, s); slice != h.Time {
			h.Time, l.current = slice, nil
		}
	}
	if l.current != nil && len(s.ByFields) == 0 {
		return l.current, nil
	}
	l.keyText = h.appendHead(l.keyText[:0])
	for _, path := range s.ByFields {
		l.keyText = appendString(appendString(l.keyText, path.String()), e.Text(path))
	}
	if l.current == nil || l.current.ID != string(l.keyText) {
		l.current = l.keys[string(l.keyText)]
	}
	if l.current != nil {
		return l.current, nil
	}
	if len(l.keyText) > maxKeySize {
		l.keyText = nil
		return nil, errLongKey
	}
	if len(l.keys) >= maxCachedKeys {
		clear(l.keys)
	}
	k, err := parseKey(string(l.keyText))
	l.current, l.keys[k.ID] = k, k
	return k, err
}

// A part is some of a load's runs, with one key, as a chunk for an output to write.
type part struct {
	load *Load
	id   string
	runs []run // and, beyond the last, where it ends
}

// parts splits l where its key changes.
func (l *Load) parts() iter.Seq[*part] {
	return func(yield func(*part) bool) {
		runs := l.closedRuns()
		for from, to := 0, 1; to < len(runs); to++ {
			if runs[to].key != runs[from].key {
				if !yield(&part{load: l, runs: runs[from : to+1]}) {
					return
				}
				from = to
			}
		}
	}
}

// closedRuns returns the runs followed by an empty one that marks the end.
func (l *Load) closedRuns() []run {
	closed := append(l.runs, run{noteAt: len(l.notes), dataAt: len(l.encoder.Bytes), extraAt: len(l.beside)}) //nolint:gocritic // l.runs keeps its length
	l.runs = closed[:len(closed)-1]
	return closed
}

func (p *part) bytes() []byte {
	return p.load.encoder.Bytes[p.runs[0].dataAt:p.runs[len(p.runs)-1].dataAt]
}

func (p *part) Key() *plugin.ChunkKey { return &p.runs[0].key.ChunkKey }
func (p *part) Len() int              { return p.runs[len(p.runs)-1].noteAt - p.runs[0].noteAt }
func (p *part) Size() int64           { return int64(len(p.bytes())) }
func (p *part) Reader() io.Reader     { return bytes.NewReader(p.bytes()) }

func (p *part) ID() string {
	if p.id == "" {
		p.id = newID()
	}
	return p.id
}

func (p *part) Entries() iter.Seq2[plugin.Entry, error] {
	return func(yield func(plugin.Entry, error) bool) {
		data := p.bytes()
		for i, r := range p.runs[:len(p.runs)-1] {
			for _, n := range p.load.notes[r.noteAt:p.runs[i+1].noteAt] {
				if !yield(plugin.Entry{Tag: r.tag, Time: n.time, Bytes: data[:n.size]}, nil) {
					return
				}
				data = data[n.size:]
			}
		}
	}
}
