package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/runnel-log/runnel/event"
)

// An Input brings events in.
type Input = Runner

// A Backfiller is an input that can also read a file once, from start to end. It is neither opened nor run for that.
type Backfiller interface {
	// Follows reports whether the input would follow a file at an absolute path.
	Follows(path string) bool
	// Backfill emits what content holds as if it had been read from path. It returns once all of that has been routed.
	Backfill(ctx context.Context, out Emitter, path string, content io.Reader) error
}

// An Emitter leads into the router.
type Emitter interface {
	// Stream starts an ordered series of batches: one for each file or connection. It is cheap and needs no closing.
	Stream() Stream
	// To returns an emitter into another label.
	To(label Label) Emitter
	// Onward returns, for a filter, an emitter whose events go on from just after that filter.
	Onward() Emitter
	// Has reports whether the configuration defines a label.
	Has(label Label) bool
}

// A Stream carries batches that must stay in order. It belongs to one goroutine at a time.
// Its methods block while a buffer on the events' route is full.
type Stream interface {
	// Emit calls produce, and returns once the events have been routed and buffered.
	Emit(ack Ack, produce Producer)
	// Go is Emit, but may run produce, the filters and the encoding on another
	// core and return at once. Use it when more input is already waiting.
	Go(ack Ack, produce Producer)
	// Wait returns once all that was given to Go has been routed and buffered.
	Wait()
}

// A Producer sets b.Tag and adds events to b. It may call pass at any point to
// send the events so far on their way and reset b; doing so every [EventsPerPass]
// keeps the work in the processor's cache. What is left when it returns is
// passed too, so a producer that frees its input calls pass first.
type Producer func(b *event.Batch, pass func())

// EventsPerPass is how many events a [Producer] should add before it calls pass.
const EventsPerPass = 128

// An Ack tells the engine how to acknowledge all the events of one [Producer].
type Ack struct {
	Source Source
	// Done, if set, is called once: with nil when every event is safe (delivered, dropped on
	// purpose or synced to disk), else with the reason. Calls may come in any order, from
	// any goroutine, even before Emit returns. It must not block.
	Done func(error)
}

// Source says what happens to a source's events if the process dies, and so how soon they must reach the disk.
type Source uint8

const (
	// Unrepeatable events, as from a TCP or UDP socket, exist nowhere else. They are written at once.
	Unrepeatable Source = iota
	// Waiting events have a sender that awaits the answer. They are synced at once.
	Waiting
	// Rereadable events, as from a file, are read again unless acknowledged. They may wait in memory.
	Rereadable
)

// A Parser turns text into events.
type Parser interface {
	// Parse adds the events that text holds to b: nearly always one. They may borrow from text.
	// An event without a time of its own gets b.Now(), or [event.NoTime] if the parser is set not to estimate.
	Parse(b *event.Batch, text []byte) error
}

// A ParserSection is a section that holds a [Parser] and has settings of its own.
// Embed it in the section's struct.
type ParserSection struct {
	Parser Parser
}

// ErrNoMatch is what a parser returns for text that does not fit its pattern.
var ErrNoMatch = errors.New("pattern not matched")

// Parse is how plugins call a parser. After an error, or a panic on odd text, b is as it was.
func Parse(p Parser, b *event.Batch, text []byte) (err error) {
	before, finished := len(b.Events), false
	defer func() {
		if !finished {
			err = fmt.Errorf("the parser crashed: %v", recover())
		}
		if err != nil {
			b.Events = b.Events[:before]
		}
	}()
	err = p.Parse(b, text)
	finished = true
	return err
}

// A MultilineParser takes text of several lines.
type MultilineParser interface {
	Parser
	// HasFirstLine reports whether records are told apart by their first line. If not, one ends once its lines parse.
	HasFirstLine() bool
	// IsFirstLine reports whether line, with its line end, starts a record.
	IsFirstLine(line []byte) bool
}

// A SplitParser reads a stream whose records are not lines, such as MessagePack or concatenated JSON.
type SplitParser interface {
	Parser
	// Split returns the length of the record that data starts with, or an error that wraps [event.ErrTruncated].
	Split(a *event.Arena, data []byte) (int, error)
}
