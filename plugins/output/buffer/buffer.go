// Package buffer holds events for a while, and then routes them to another label.
package buffer

import (
	"context"
	"errors"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterBufferedOutput("buffer", "Buffers events, and sends each chunk's to the top of another label.", New)
}

// Config holds the parameters.
type Config struct {
	Label  plugin.Label     `param:"@label,required" doc:"The label to go to."`
	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=tag;flush_mode=interval;flush_interval=10s" doc:"How long events are held."`
}

type output struct {
	Config
	jobs    chan job
	stopped chan struct{}
}

// A job is a chunk on its way to the router. Its outcome is nil once the events are safe there.
type job struct {
	chunk   plugin.Chunk
	outcome chan error
}

// New returns the output.
func New(_ plugin.Env, c Config) (plugin.BufferedOutput, error) {
	return &output{Config: c, jobs: make(chan job), stopped: make(chan struct{})}, nil
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	w.OwnMessagePack()
	return nil
}

var errStopped = errors.New("the router takes no more events")

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	j := job{c, make(chan error, 1)}
	select {
	case o.jobs <- j:
		return <-j.outcome
	case <-o.stopped:
		return errStopped
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (o *output) Run(ctx context.Context, out plugin.Emitter) {
	defer close(o.stopped)
	stream := out.To(o.Label).Stream()
	for {
		select {
		case j := <-o.jobs:
			j.emit(stream)
		case <-ctx.Done():
			return
		}
	}
}

func (j job) emit(stream plugin.Stream) {
	var unread error
	done := func(err error) { j.outcome <- errors.Join(unread, err) }
	stream.Emit(plugin.Ack{Source: plugin.Waiting, Done: done}, func(b *event.Batch, pass func()) {
		unread = produce(j.chunk, b, pass)
	})
}

func produce(c plugin.Chunk, b *event.Batch, pass func()) error {
	for entry, err := range c.Entries() {
		if err != nil {
			return err
		}
		if n := len(b.Events); n == plugin.EventsPerPass || n > 0 && entry.Tag != b.Tag {
			pass()
		}
		b.Tag = entry.Tag
		record := b.Arena.Copy(entry.Bytes)
		if _, err := event.MessagePackSize(record); err != nil { // a filter may have nested it too deep
			b.AddUnparsed(record, err)
		} else {
			b.AddPacked(entry.Time, record)
		}
	}
	return nil
}

// Hops implements [plugin.Rerouter].
func (o *output) Hops(tag string) []plugin.Hop { return []plugin.Hop{{Label: o.Label, Tag: tag}} }
