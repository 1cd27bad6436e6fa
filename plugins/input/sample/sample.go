// Package sample makes up events at a steady rate, for trying a configuration out.
package sample

import (
	"context"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/storage"
)

func init() {
	plugin.RegisterInput("sample", "Makes up events at a steady rate.", New)
	plugin.RegisterInput("dummy", "The old name of sample.", New)
}

// Config holds the parameters of the sample input.
type Config struct {
	Tag              string          `param:"tag,required" doc:"The tag of the events."`
	Sample           event.Value     `param:"sample" alias:"dummy" default:"{\"message\":\"sample\"}" doc:"A JSON object, or an array of objects that take turns."`
	Rate             int             `param:"rate" default:"1" doc:"How many groups of events are made each second."`
	Size             int             `param:"size" default:"1" doc:"How many events a group has."`
	AutoIncrementKey *event.Key      `param:"auto_increment_key" doc:"A field that numbers the events from 0."`
	Storage          *storage.Config `section:"storage" doc:"Keeps the number between runs."`

	_ plugin.Unneeded `param:"suspend" doc:"Fluentd ignores it too; use <storage>."`
	_ plugin.Unneeded `param:"reuse_record" doc:"Events always share the sample's values, and no filter can change those."`
}

const (
	ticksPerSecond = 10
	eventsPerBatch = 256
	mostPerSecond  = 1 << 30 // keeps the arithmetic clear of overflow
)

// counterKey is Fluentd's name for the number that was last given out.
var counterKey = event.NewKey("auto_increment_value")

type input struct {
	Config
	env     plugin.Env
	records []event.Record
	store   *storage.Store

	turn   int
	number int64
}

// New returns a sample input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	if c.Rate < 0 || c.Rate > mostPerSecond/max(c.Size, 1) {
		return nil, plugin.Invalid("rate", "times size must lie between 0 and %d", mostPerSecond)
	}
	in, arena := &input{Config: c, env: env}, new(event.Arena)
	samples := []event.Value{c.Sample}
	if c.Sample.Kind() == event.KindArray {
		samples = c.Sample.Array(arena)
	}
	for i, sample := range samples {
		if sample.Kind() != event.KindMap {
			return nil, plugin.Invalid("sample", "record %d is of type %v, but must be an object", i+1, sample.Kind())
		}
		in.records = append(in.records, sample.Map(arena))
	}
	if len(in.records) == 0 {
		return nil, plugin.Invalid("sample", "needs at least one record")
	}
	return in, nil
}

func (in *input) Open() (err error) {
	if in.store, err = in.Storage.Open(in.env); err != nil {
		return err
	}
	if last := in.store.Get(counterKey); last.Kind() == event.KindInt {
		in.number = last.Int() + 1
	}
	return nil
}

func (in *input) Close() error {
	if in.store == nil {
		return nil
	}
	return in.store.Close()
}

// Run spreads each second's groups over its ticks. Ticks that pass while the route is full are skipped.
func (in *input) Run(ctx context.Context, out plugin.Emitter) {
	stream, ticker := out.Stream(), time.NewTicker(time.Second/ticksPerSecond)
	defer ticker.Stop()
	for tick := 0; ; tick = (tick + 1) % ticksPerSecond {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if groups := in.groupsBefore(tick+1) - in.groupsBefore(tick); groups > 0 {
			in.emit(ctx, stream, groups*max(in.Size, 1))
		}
	}
}

func (in *input) groupsBefore(tick int) int {
	return (in.Rate*tick + ticksPerSecond - 1) / ticksPerSecond
}

func (in *input) emit(ctx context.Context, stream plugin.Stream, events int) {
	stream.Emit(plugin.Ack{Source: plugin.Unrepeatable}, func(b *event.Batch, pass func()) {
		b.Tag = in.Tag
		for made := 1; made <= events; made++ {
			in.add(b)
			if made%eventsPerBatch == 0 {
				pass()
				if ctx.Err() != nil {
					return
				}
			}
		}
	})
	if in.AutoIncrementKey != nil {
		if err := in.store.Put(counterKey, event.Int(in.number-1)); err != nil {
			in.env.Log().Error("cannot save the counter", "error", err)
		}
	}
}

func (in *input) add(b *event.Batch) {
	e := b.Add(b.Now(), in.records[in.turn].Clone(b.Arena))
	in.turn = (in.turn + 1) % len(in.records)
	if in.AutoIncrementKey != nil {
		e.Set(*in.AutoIncrementKey, event.Int(in.number))
		in.number++
	}
}

// Tags implements [plugin.Tagger].
func (in *input) Tags() []string { return []string{in.Tag} }
