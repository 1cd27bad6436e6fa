package plugin

import (
	"errors"

	"github.com/runnel-log/runnel/event"
)

// A Filter changes, drops or fails events.
type Filter interface {
	// Filter works on b.Events, which share one tag. It marks an event with Drop
	// or Fail, before changing it, and may replace the slice to add events.
	Filter(f Flow, b *event.Batch)
}

// An Output takes events and passes them on within the process, as copy and relabel do.
// One that sends them elsewhere is a [BufferedOutput].
type Output interface {
	// Output takes b.Events, which share one tag, and marks with Fail those that it cannot take.
	Output(f Flow, b *event.Batch)
}

// A Flow is the engine's side of one batch on its way. It is valid during the call that received it.
type Flow interface {
	// Route sends events to the top of a label, or of the current one if label is
	// empty, and takes them over. A loop ends in dead letters after [MaxHops].
	Route(label Label, events []event.Event)
	// RouteIfRoom is Route for events that may be lost. A buffer that stays full drops and counts
	// them, and their source's acknowledgement does not wait for them.
	RouteIfRoom(label Label, events []event.Event)
	// Reject sends a copy of e to @ERROR, if there is one. Unlike with Fail, e itself goes on, and so is no dead letter.
	Reject(e *event.Event, reason error)
	// InOrder waits until the earlier batches of this stream have passed.
	InOrder()
	// Source says what kind of source the batch came from.
	Source() Source
	// Hold delays the batch's acknowledgement until release is called, for a plugin that keeps events back.
	// Release gets nil once they are safe. Never hold a [Waiting] source for longer than it takes to save them.
	Hold() (release func(error))
	// WhenSafe is for a filter that puts events which it kept back into this batch. Done is called, as [Ack.Done] is,
	// once what the filter passes on is safe. It does not wait for the Holds that the filter has taken so far.
	WhenSafe(done func(error))
}

// ErrKeep makes an event a dead letter without passing @ERROR, if the reason for its failure wraps it.
var ErrKeep = errors.New("kept")

// MaxHops is how often one event may re-enter the router.
const MaxHops = 32

// A Store is an output inside another, as in <store>.
type Store interface {
	// Offer gives the store a share of the events, leaving them as they are. It returns
	// the failure of each, or nil if none failed. The caller decides what those mean.
	Offer(f Flow, events []event.Event) []error
	// Reject sends an event that the store failed on to @ERROR or the store's dead letters.
	Reject(f Flow, e *event.Event, reason error)
}

// A StoreSection is a section that holds a [Store] and has settings of its own.
// Embed it in the section's struct.
type StoreSection struct {
	Store Store
}

// A Label names a <label> section. As a parameter it is checked at load.
type Label string

// The labels with a meaning of their own.
const (
	RootLabel  Label = "@ROOT"
	ErrorLabel Label = "@ERROR"
	LogLabel   Label = "@FLUENT_LOG"
)
