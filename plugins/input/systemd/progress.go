package systemd

import (
	"maps"
	"sync/atomic"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/journal"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/storage"
)

// The storage holds the cursor of the last entry under the gem's name for it, so that either can take over from the other.
// Beside it stands the exact position, which counts only as long as the cursor is the one that it was saved with.
const (
	cursorName      = "journal"
	positionName    = "runnel"
	positionVersion = 1
)

// A mark is a place in the journal.
type mark struct {
	cursor   string // of the last entry that was emitted, if any
	position journal.Position
}

func (m mark) equal(other mark) bool {
	return m.cursor == other.cursor && (m.position == nil) == (other.position == nil) && maps.Equal(m.position, other.position)
}

func loadMark(store *storage.Store) (m mark) {
	a := new(event.Arena)
	get := func(r event.Record, name string) event.Value {
		v, _ := r.Get(event.NewKey(name))
		return v
	}
	m.cursor = store.Get(event.NewKey(cursorName)).String()
	exact := store.Get(event.NewKey(positionName)).Map(a)
	if get(exact, "version").Int() != positionVersion || get(exact, "cursor").String() != m.cursor {
		return m
	}
	m.position = journal.Position{}
	for _, f := range get(exact, "files").Map(a) {
		if id, err := journal.ParseID(f.Key.String()); err == nil { // a file that is left out is read again
			m.position[id] = uint64(max(f.Value.Int(), 0))
		}
	}
	return m
}

func (m mark) save(store *storage.Store) error {
	var values, files event.Record
	add := func(r *event.Record, name string, v event.Value) {
		*r = append(*r, event.Field{Key: event.NewKey(name), Value: v})
	}
	if m.cursor != "" {
		add(&values, cursorName, event.String(m.cursor))
	}
	if len(m.position) > 0 {
		for id, n := range m.position {
			add(&files, id.String(), event.Int(int64(n)))
		}
		var exact event.Record
		add(&exact, "version", event.Int(positionVersion))
		add(&exact, "cursor", event.String(m.cursor))
		add(&exact, "files", event.Map(files))
		add(&values, positionName, event.Map(exact))
	}
	return store.PutAll(values)
}

// maxCheckpoints bounds the memory that an outage costs. Beyond it, the last checkpoint covers ever more.
const maxCheckpoints = 64

// A checkpoint is the mark after some batches.
type checkpoint struct {
	mark
	unsettled atomic.Int64
	failed    atomic.Bool
}

// progress moves the safe mark on, in order, as batches are acknowledged.
type progress struct {
	safe    mark
	pending []*checkpoint
}

// expect returns the acknowledgement for the next batch, and where to put the mark after it.
func (p *progress) expect() (plugin.Ack, *mark) {
	if len(p.pending) < maxCheckpoints {
		p.pending = append(p.pending, new(checkpoint))
	}
	c := p.pending[len(p.pending)-1]
	c.unsettled.Add(1)
	return plugin.Ack{Source: plugin.Rereadable, Done: func(err error) {
		if err != nil {
			c.failed.Store(true)
		}
		c.unsettled.Add(-1)
	}}, &c.mark
}

// settle reports false if a batch has failed. Reading must then go back to the safe mark.
func (p *progress) settle() bool {
	for len(p.pending) > 0 && p.pending[0].unsettled.Load() == 0 {
		if p.pending[0].failed.Load() {
			p.pending = nil
			return false
		}
		p.safe, p.pending = p.pending[0].mark, p.pending[1:]
	}
	return true
}
