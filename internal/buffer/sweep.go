package buffer

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/runnel-log/runnel/event"
)

// Stored is the mark, given to Fail, of an event that Sweep or Browse reads back. It holds the event's encoded bytes.
type Stored []byte

func (s Stored) Error() string { return string(s) }

// A Moment divides the chunks that exist from those that are yet to be made.
type Moment string

// Now returns the present moment.
func Now() Moment { return Moment(newID()) }

// Sweep empties a buffer that never flushes of the chunks made before a moment. It gives the events
// to take, each marked with [Stored], and removes them once take has called done with nil.
func (b *Buffer) Sweep(before Moment, take func(b *event.Batch, done func(error))) (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sealAll()
	for len(b.queue) > 0 && b.queue[0].id < string(before) && err == nil {
		a := b.takeOff(b.dequeue())
		b.mu.Unlock()
		if err = a.open(); err == nil {
			err = a.batches(func(i int, e *entry) (bool, error) {
				if a.chunk.settled.has(i) {
					return false, nil
				}
				return false, Stored(string(e.bytes))
			}, func(batch *event.Batch, _ bool, done func(error)) {
				b.Delivered.Add(int64(len(batch.Events)))
				take(batch, done)
			})
		}
		a.view.close()
		b.mu.Lock()
		b.land(a, err == nil)
	}
	return err
}

// Browse reads the events in a buffer's folder, which may be in use, and changes nothing.
// Each is marked with [Stored], and is valid during its visit.
func Browse(dir string, visit func(e *event.Event) error) error {
	chunks, err := findChunks(dir)
	batch := event.NewBatch()
	for _, c := range chunks {
		v := &view{path: filepath.Join(dir, c.id+fileSuffix), fileSize: c.stored}
		if err := v.open(); errors.Is(err, fs.ErrNotExist) {
			continue // it was delivered meanwhile
		} else if err != nil {
			return err
		}
		m, err := v.measure()
		err = cmp.Or(err, v.each(func(i int, e *entry) error {
			if m.settled.has(i) {
				return nil
			}
			batch.Reset()
			stored := e.addTo(batch)
			stored.Fail(Stored(e.bytes))
			return visit(stored)
		}))
		v.close()
		if err != nil {
			return err
		}
	}
	return err
}
