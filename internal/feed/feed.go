// Package feed sends the records of a stream to a collector, as fluent-cat does.
package feed

import (
	"context"
	"crypto/rand"
	"io"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/forward"
)

const (
	// largestMessage is the size beyond which a message takes no more blocks.
	largestMessage = 1 << 20
	// blocksAhead is how many blocks are read while a message awaits its acknowledgement.
	blocksAhead = 16
)

// A Feed says how a stream becomes events, and where they go.
type Feed struct {
	Tag        string
	Format     string // json, msgpack or none
	MessageKey string // for none
	// Time, unless it is zero, is that of every event.
	Time         time.Time
	WholeSeconds bool

	// Deliver sends one Forward message, and returns once it is safe.
	Deliver func(ctx context.Context, envelope *forward.Envelope, message []byte) error
	// Acknowledged makes each message ask for an acknowledgement.
	Acknowledged bool
	// Skipped is told of each record that is left out. It is called from another goroutine.
	Skipped func(error)
}

// A block is some entries of the Forward protocol.
type block struct {
	entries []byte
	count   int
}

// Run sends all that input holds. Records go out as soon as they are read, and together if they come faster than that.
func (f *Feed) Run(ctx context.Context, input io.Reader) (sent int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	blocks := make(chan block, blocksAhead)
	var readErr error
	go func() {
		defer close(blocks)
		r := reader{Feed: f, key: event.NewKey(f.MessageKey), batch: event.NewBatch()}
		readErr = r.readAll(ctx, input, blocks)
	}()
	var message []byte
	for next := range blocks {
		for len(blocks) > 0 && len(next.entries) < largestMessage {
			more := <-blocks
			next = block{append(next.entries, more.entries...), next.count + more.count}
		}
		envelope := &forward.Envelope{Tag: f.Tag, Events: next.count}
		if f.Acknowledged {
			envelope.Chunk = rand.Text()
		}
		message = envelope.AppendHead(message[:0], uint32(len(next.entries)))
		message = envelope.AppendTail(append(message, next.entries...))
		if err := f.Deliver(ctx, envelope, message); err != nil {
			return sent, err
		}
		sent += int64(next.count)
	}
	return sent, readErr
}
