// Package seq is Flume's sequence generator source.
package seq

import (
	"context"
	"math"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

func init() {
	plugin.RegisterInput("flume_seq", "Flume's seq source: counts from 0, as fast as the channel takes events.", New)
}

// Config holds the parameters.
type Config struct {
	flume.Source
	flume.Polling
	Total *int64 `param:"totalEvents" doc:"How many events to make. Without it there is no end."`

	_ plugin.Unneeded `param:"batchSize" doc:"Events are made in batches that suit the processor."`
}

type source struct {
	tag         string
	next, total int64
}

// New returns the source.
func New(_ plugin.Env, c Config) (plugin.Input, error) {
	if c.Total == nil {
		return &source{tag: c.Tag, total: math.MaxInt64}, nil
	}
	return &source{tag: c.Tag, total: *c.Total}, nil
}

func (s *source) Run(ctx context.Context, out plugin.Emitter) {
	stream, produce := out.Stream(), s.produce
	for s.next < s.total && ctx.Err() == nil {
		stream.Emit(plugin.Ack{Source: plugin.Rereadable}, produce) // the next start counts from 0 again
	}
	<-ctx.Done()
}

func (s *source) produce(b *event.Batch, _ func()) {
	b.Tag = s.tag
	for ; s.next < s.total && len(b.Events) < plugin.EventsPerPass; s.next++ {
		flume.Add(b, flume.Number(b.Arena, s.next).Bytes(), nil)
	}
}
