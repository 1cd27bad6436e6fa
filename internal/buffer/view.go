package buffer

import (
	"errors"
	"io"
	"iter"
	"os"
	"slices"

	"github.com/runnel-log/runnel/plugin"
)

// A view is a sealed chunk's content, for reading without the buffer's lock. It is a [plugin.Chunk].
type view struct {
	id    string
	key   *key
	count int
	size  int64

	path     string
	fileSize int64 // how much of the file comes before the frames
	foreign  *fluentdChunk
	frames   []frame

	file *os.File
}

func (b *Buffer) viewOf(c *chunk) *view {
	v := &view{id: c.id, key: c.key, count: c.count, size: c.size, fileSize: c.evicted, foreign: c.foreign}
	v.path = b.pathOf(c)
	if c.foreign != nil {
		v.path = c.foreign.path
	}
	for _, p := range c.pieces {
		v.frames = append(v.frames, p.between(mark{}, p.filled))
	}
	return v
}

func (v *view) open() (err error) {
	if v.fileSize > 0 {
		v.file, err = os.Open(v.path)
	}
	return err
}

func (v *view) close() {
	if v.file != nil {
		v.file.Close()
	}
}

// A frameSource yields the frames of a file, then io.EOF.
type frameSource interface {
	next() (storedFrame, error)
	damage() []span
}

func (s *fileScanner) damage() []span { return s.damaged }

func (v *view) source() frameSource {
	if v.foreign != nil {
		return v.foreign.scan(io.NewSectionReader(v.file, 0, v.fileSize))
	}
	return &fileScanner{file: v.file, size: v.fileSize}
}

// A measure is what a pass over a chunk's file found.
type measure struct {
	settled bitmap
	damaged []span
}

// measure counts the events that are really there, and finds the key.
func (v *view) measure() (m measure, err error) {
	v.count, v.size = 0, 0
	for source := v.source(); ; {
		f, err := source.next()
		if errors.Is(err, io.EOF) {
			m.damaged = source.damage()
			break
		}
		if err == nil && v.key == nil {
			v.key, err = parseKey(string(f.keyID))
		}
		switch {
		case err != nil:
			return m, err
		case f.kind == kindEvents:
			v.count += f.count
			v.size += int64(len(f.data))
		case f.kind == kindSettled && f.count == v.count: // else events are missing, and the bits would name others
			m.settled = slices.Clone(f.data)
		}
	}
	for _, f := range v.frames {
		v.count += f.count
		v.size += int64(len(f.data))
	}
	return m, nil
}

// A frameReader walks a view: first its file, then its memory.
type frameReader struct {
	source frameSource
	frames []frame
	rest   []byte // of the current frame's data
}

func (v *view) read() *frameReader {
	r := &frameReader{frames: v.frames}
	if v.fileSize > 0 {
		r.source = v.source()
	}
	return r
}

func (r *frameReader) next() (frame, error) {
	for r.source != nil {
		switch f, err := r.source.next(); {
		case errors.Is(err, io.EOF):
			r.source = nil
		case err != nil || f.kind == kindEvents:
			return f.frame, err
		}
	}
	if len(r.frames) == 0 {
		return frame{}, io.EOF
	}
	f := r.frames[0]
	r.frames = r.frames[1:]
	return f, nil
}

func (r *frameReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		f, err := r.next()
		if err != nil {
			return 0, err
		}
		r.rest = f.data
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// WriteTo gives w each frame's bytes where they lie.
func (r *frameReader) WriteTo(w io.Writer) (total int64, err error) {
	for data := r.rest; ; {
		if len(data) > 0 {
			n, err := w.Write(data)
			total, r.rest = total+int64(n), data[n:]
			if err != nil {
				return total, err
			}
		}
		f, err := r.next()
		if errors.Is(err, io.EOF) {
			return total, nil
		} else if err != nil {
			return total, err
		}
		data = f.data
	}
}

// each calls visit with every event and its number, until it returns an error.
func (v *view) each(visit func(i int, e *entry) error) error {
	for r, i := v.read(), 0; ; {
		f, err := r.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for e := range f.entries {
			if err := visit(i, e); err != nil {
				return err
			}
			i++
		}
	}
}

func (v *view) ID() string            { return v.id }
func (v *view) Key() *plugin.ChunkKey { return &v.key.ChunkKey }
func (v *view) Len() int              { return v.count }
func (v *view) Size() int64           { return v.size }
func (v *view) Reader() io.Reader     { return v.read() }

var errStopped = errors.New("the caller has seen enough")

func (v *view) Entries() iter.Seq2[plugin.Entry, error] {
	return func(yield func(plugin.Entry, error) bool) {
		err := v.each(func(_ int, e *entry) error {
			if !yield(plugin.Entry{Tag: e.tag, Time: e.time, Bytes: e.bytes}, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(plugin.Entry{}, err)
		}
	}
}
