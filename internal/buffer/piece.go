package buffer

import (
	"math/bits"
	"sync"
)

// A piece is a block of memory that holds part of a chunk. Events' bytes fill it
// from the front and their index from the back. What is there never changes, so
// it can be read without a lock while more is added.
type piece struct {
	block   []byte
	filled  mark
	written mark  // what has gone to the chunk's file
	fileEnd int64 // the size of that file then
}

// A mark is a point in the filling of a piece.
type mark struct {
	count, data, index int
}

// Pieces double in size, so that a small chunk stays small and a large one has few.
const (
	smallestPieceBits = 10
	largestPieceBits  = 18
	// A larger event gets a piece to itself. Up to this size that is reused too, as one request of OTLP is one event.
	largestPooledBits = 20
)

var pieces [largestPooledBits + 1]sync.Pool

// newPiece returns a piece of at least the size needed, and if it can the size wanted.
func newPiece(needed, wanted int) *piece {
	size := max(needed, min(wanted, 1<<largestPieceBits), 1<<smallestPieceBits)
	class := bits.Len(uint(size - 1))
	if class > largestPooledBits {
		return &piece{block: make([]byte, size)}
	}
	if p, ok := pieces[class].Get().(*piece); ok {
		return p
	}
	return &piece{block: make([]byte, 1<<class)}
}

func (p *piece) free() {
	if class := bits.Len(uint(len(p.block) - 1)); class <= largestPooledBits {
		*p = piece{block: p.block}
		pieces[class].Put(p)
	}
}

func (p *piece) room() int { return len(p.block) - p.filled.data - p.filled.index }

// between returns the events that were added from one mark to another.
func (p *piece) between(from, to mark) frame {
	end := len(p.block)
	return frame{to.count - from.count, p.block[from.data:to.data], p.block[end-to.index : end-from.index]}
}

// A cursor is the events of one run that have yet to enter a chunk.
type cursor struct {
	key          *key
	tag          string
	notes        []note
	data, beside []byte
}

// nextSize returns the room that the next event needs at the start of an addition.
func (c *cursor) nextSize() int {
	return int(c.notes[0].size) + c.notes[0].besideSize() + len(c.tag) + noteSize
}

func (c *cursor) restSize() int {
	return len(c.data) + len(c.beside) + len(c.tag) + noteSize*len(c.notes)
}

// fill moves events from c while they fit the piece and the limits on their number and bytes.
// The first names its tag, so that a frame can start at any addition.
func (p *piece) fill(c *cursor, maxCount, maxBytes int) (count, size int) {
	back := p.block[p.filled.data : len(p.block)-p.filled.index]
	tag, flags := c.tag, uint8(flagNewTag)
	for ; count < min(len(c.notes), maxCount); count++ {
		n := &c.notes[count]
		extra, grown := n.besideSize(), size+int(n.size)
		at := len(back) - noteSize - len(tag) - extra
		if at < grown || grown > maxBytes {
			break
		}
		n.put((*[noteSize]byte)(back[len(back)-noteSize:]), flags, len(tag))
		if len(tag)+extra > 0 {
			copy(back[at+extra:], tag)
			copy(back[at:], c.beside[:extra])
			c.beside = c.beside[extra:]
		}
		back, size, tag, flags = back[:at], grown, "", 0
	}
	copy(back, c.data[:size])
	p.filled = mark{p.filled.count + count, p.filled.data + size, len(p.block) - p.filled.data - len(back)}
	c.notes, c.data = c.notes[count:], c.data[size:]
	return count, size
}
