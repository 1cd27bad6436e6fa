package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/runnel-log/runnel/event"
)

// A BufferedOutput delivers events. It encodes each once, as it arrives, and
// later writes whole chunks. The engine buffers, retries and acknowledges.
type BufferedOutput interface {
	// Buffering returns the output's <buffer> section, with its traits filled in.
	Buffering() *Buffering
	// Encode appends to w the bytes that Write will send for e. It must not change
	// e: see [event.Record.With]. An error fails this one event.
	Encode(w *Encoder, e *event.Event) error
	// Write delivers a chunk, and keeps no hold on it after returning. An error
	// means that all of it is tried again, unless it is [Permanent], [Partial] or [ErrTooLarge].
	Write(ctx context.Context, c Chunk) error
}

// A Negotiator is a [BufferedOutput] whose encoding depends on its server.
type Negotiator interface {
	// Negotiate is called before each Write, and its error counts as Write's.
	// It should do nothing once the server is known and set up.
	Negotiate(ctx context.Context) error
	// Dialect names the encoding that is thought right at present. Encode must follow
	// the one in [Encoder.Key]; the engine encodes a chunk anew if that proves wrong.
	Dialect() string
}

// A Dispatcher is a [BufferedOutput] whose chunks are written by its stores, which are buffered outputs too.
// They have no buffers of their own. Events are encoded once if the stores agree on [Traits.Encoding], or there
// is only one, and else anew for the one that is chosen.
type Dispatcher interface {
	// Dispatch is called in place of Write. Each call of write gives a store what is left of the chunk.
	Dispatch(ctx context.Context, write func(Store) error) error
}

// A Formatter writes an event as text or bytes.
type Formatter interface {
	// Format appends e, whose record has been replaced by r, to w.
	Format(w *Encoder, e *event.Event, r event.Record) error
}

// A Chunk is a series of encoded events with one key.
type Chunk interface {
	// ID returns 32 hexadecimal digits that stay the same when the chunk is retried.
	ID() string
	Key() *ChunkKey
	// Len returns the number of events.
	Len() int
	// Size returns the number of bytes.
	Size() int64
	// Reader returns the bytes from their start. It is also an [io.WriterTo], which copies nothing.
	Reader() io.Reader
	// Entries yields the events one at a time. Each is valid until the next.
	Entries() iter.Seq2[Entry, error]
}

// An Entry is one event in a chunk.
type Entry struct {
	Tag   string
	Time  event.Time
	Bytes []byte
}

// A ChunkKey is what the events of a chunk have in common. It never changes.
type ChunkKey struct {
	ID      string // equal for equal keys
	HasTag  bool
	Tag     string
	HasTime bool
	Time    int64  // the start of the time slice, in seconds since the epoch
	Fields  []Pair // the record's chunk keys, with their values as text
	Dialect string // see Negotiator
}

// ErrTooLarge makes the engine write the chunk in halves and keep later writes
// smaller. A single event that is too large is rejected. It may be wrapped.
var ErrTooLarge = errors.New("the request is too large for the server")

// Permanent marks an error that trying again will not cure. From Write, it sends
// the chunk to <secondary> or the dead letters.
func Permanent(err error) error { return permanent{err} }

// IsPermanent reports whether err was marked by [Permanent].
func IsPermanent(err error) bool { return errors.As(err, new(permanent)) }

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Delayed is an error from Write that asks for a pause before the next attempt, as Retry-After does.
type Delayed struct {
	Err  error
	Wait time.Duration
}

func (d *Delayed) Error() string { return d.Err.Error() }
func (d *Delayed) Unwrap() error { return d.Err }

// Partial is an error from Write that lists the events that failed; all others were delivered.
// Those with a [Permanent] error go to @ERROR or the dead letters, those with
// [event.ErrDropped] are counted as dropped, and the rest are tried again.
type Partial []Failure

// A Failure is the fate of one event in a chunk.
type Failure struct {
	Index int // from 0, in the order of Chunk.Entries
	Err   error
}

func (p Partial) Error() string {
	if len(p) == 0 {
		return "no event failed"
	}
	return fmt.Sprintf("%d events failed, the first with: %v", len(p), p[0].Err)
}

// DropAll is the error from a Write that discards its whole chunk on purpose.
func DropAll(c Chunk) Partial {
	p := make(Partial, c.Len())
	for i := range p {
		p[i] = Failure{i, event.ErrDropped}
	}
	return p
}
