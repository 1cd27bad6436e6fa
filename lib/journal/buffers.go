package journal

import (
	"errors"
	"io"
)

// A window is a stretch of a file in memory. Files are not mapped, since one that shrank would crash the process.
type window struct {
	before, size uint64 // how much it takes in ahead of what is asked for, and in all
	start        uint64
	bytes        []byte
}

func (w *window) holds(offset, n uint64) bool {
	return offset >= w.start && offset-w.start <= uint64(len(w.bytes)) && n <= uint64(len(w.bytes))-(offset-w.start)
}

// at returns n bytes, which are valid until the next call. A nil window reads just those.
func (w *window) at(content io.ReaderAt, offset, n uint64) ([]byte, error) {
	if w == nil {
		w = new(window)
	}
	if !w.holds(offset, n) {
		w.start = offset - min(offset, w.before)
		size := max(w.size, offset-w.start+n)
		if uint64(cap(w.bytes)) < size {
			w.bytes = make([]byte, size)
		}
		got, err := content.ReadAt(w.bytes[:size], int64(w.start))
		w.bytes = w.bytes[:got]
		if !w.holds(offset, n) {
			if errors.Is(err, io.EOF) {
				err = errCutShort
			}
			return nil, err
		}
	}
	return w.bytes[offset-w.start:][:n], nil
}

const (
	commonBits = 10
	maxCommon  = 256
)

// buffers spare the reader of a file nearly all system calls.
type buffers struct {
	index, entries, elsewhere window
	common                    [1 << commonBits]commonField
}

// A commonField is a short one that was needed again, such as the name of the host.
type commonField struct {
	offset uint64
	field  []byte
}

func newBuffers() *buffers {
	return &buffers{index: window{size: 4 << 10}, entries: window{before: 4 << 10, size: 64 << 10}, elsewhere: window{size: 512}}
}

// expire empties the windows, whose ends may have been written to since. A field never changes.
func (b *buffers) expire() {
	if b != nil {
		b.index.bytes, b.entries.bytes, b.elsewhere.bytes = b.index.bytes[:0], b.entries.bytes[:0], b.elsewhere.bytes[:0]
	}
}

func (b *buffers) forIndex() *window {
	if b == nil {
		return nil
	}
	return &b.index
}

func (b *buffers) forEntries() *window {
	if b == nil {
		return nil
	}
	return &b.entries
}

// holding returns a window for some bytes, such that the one on the entry at hand does not move.
func (b *buffers) holding(offset, n uint64) *window {
	if b.entries.holds(offset, n) {
		return &b.entries
	}
	return &b.elsewhere
}

func (b *buffers) slot(offset uint64) *commonField {
	const goldenRatio = 0x9e3779b97f4a7c15
	return &b.common[offset*goldenRatio>>(64-commonBits)]
}
