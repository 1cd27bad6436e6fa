package buffer

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"time"
)

// A chunk is events with one key, on their way to one write. Its older events
// may be in its file only, and its newer ones in memory only.
//
// The buffer's lock guards it, except that the flush which has it in flight owns the last group.
type chunk struct {
	id       string
	key      *key
	created  time.Time
	due      time.Time
	heapAt   int // its place among the staged chunks, or -1 once it is sealed
	count    int
	size     int64 // of the encoded events; until a recovered chunk is measured, of its file
	measured bool  // count, size and key are known

	pieces  []*piece
	memory  int
	evicted int64 // how much of the file precedes the pieces
	stored  int64 // the size of the file
	synced  int64
	foreign *fluentdChunk

	receipts  []*Receipt // of events that are not synced
	writeBy   time.Time  // when the disk should next see this chunk, if ever
	syncBy    time.Time
	spill     bool   // give up the memory once it is written
	progress  []byte // settled, to be written once no rejected event is on its way
	rejecting int

	users    int // the flush, the writer and rejections under way
	inFlight bool
	finished bool
	failure  error // why some events are not safe, though the chunk is finished

	settled  bitmap
	verified int64 // how much of the file has been checked for damage
	doomed   error // the retry limit was reached while it waited
}

var lastID atomic.Int64

// newID returns 32 hexadecimal digits. They sort by age, as those of Fluentd's chunks do.
func newID() string {
	var stamp int64
	for {
		last := lastID.Load()
		stamp = max(time.Now().UnixMicro(), last+1)
		if lastID.CompareAndSwap(last, stamp) {
			break
		}
	}
	var id [16]byte
	binary.BigEndian.PutUint64(id[:], uint64(stamp)<<12)
	binary.BigEndian.PutUint64(id[8:], rand.Uint64())
	return hex.EncodeToString(id[:])
}

func (c *chunk) staged() bool { return c.heapAt >= 0 }

// stage orders the staged chunks by when they are due.
type stage []*chunk

func (s stage) Len() int           { return len(s) }
func (s stage) Less(i, j int) bool { return s[i].due.Before(s[j].due) }

func (s stage) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].heapAt, s[j].heapAt = i, j
}

func (s *stage) Push(x any) {
	c := x.(*chunk)
	c.heapAt, *s = len(*s), append(*s, c)
}

func (s *stage) Pop() any {
	last := len(*s) - 1
	c := (*s)[last]
	c.heapAt, (*s)[last], *s = -1, nil, (*s)[:last]
	return c
}

// A bitmap is a set of small numbers.
type bitmap []byte

func (b bitmap) has(i int) bool { return i/8 < len(b) && b[i/8]&(1<<(i%8)) != 0 }

func (b *bitmap) add(i int) {
	for len(*b) <= i/8 {
		*b = append(*b, 0)
	}
	(*b)[i/8] |= 1 << (i % 8)
}

func (b bitmap) count() (n int) {
	for _, c := range b {
		n += bits.OnesCount8(c)
	}
	return n
}
