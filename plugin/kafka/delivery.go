package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// A delivery is one call of Write.
type delivery struct {
	*Producer
	*window
	failures plugin.Partial
	// outage is a failure that is no broker's answer. The rest of the chunk is then not tried.
	outage error
}

func (d *delivery) run(ctx context.Context, c plugin.Chunk, topic string) error {
	limit, now := min(windowSize, cmp.Or(d.BytesPerSecond, windowSize)), time.Now()
	index := -1
	for entry, err := range c.Entries() {
		if err != nil {
			return err
		}
		index++
		if !d.fits(len(entry.Bytes), limit) {
			if err := d.flush(ctx); err != nil {
				return err
			}
			now = time.Now()
		}
		if d.outage != nil {
			d.fail(index, d.outage)
			continue
		}
		if d.EventTime {
			now = entry.Time.Std()
		}
		o, err := d.add(entry.Bytes, cmp.Or(topic, entry.Tag), now)
		o.index = index
		if err == nil {
			err = d.check(&o.record, topic == "")
		}
		if err != nil {
			o.err = plugin.Permanent(err)
		}
	}
	return d.flush(ctx)
}

// check finds what no broker need be asked about. Only a topic that is a tag has yet to be checked.
func (d *delivery) check(r *kgo.Record, byTag bool) error {
	if size := len(r.Key) + len(r.Value); d.MaxMessage > 0 && size > d.MaxMessage {
		return fmt.Errorf("the message has %d bytes, and the limit is %d", size, d.MaxMessage)
	}
	if byTag {
		return CheckTopic(r.Topic)
	}
	return nil
}

func (d *delivery) fail(index int, err error) {
	if d.Judge != nil {
		err = d.Judge(err)
	}
	d.failures = append(d.failures, plugin.Failure{Index: index, Err: err})
}

func (d *delivery) result(events int) error {
	settled := func(f plugin.Failure) bool { return plugin.IsPermanent(f.Err) || errors.Is(f.Err, event.ErrDropped) }
	switch {
	case len(d.failures) == 0:
		return nil
	case len(d.failures) == events && !slices.ContainsFunc(d.failures, settled):
		return d.failures[0].Err
	}
	return d.failures
}

// flush sends the window and empties it. It fails only if ctx ends.
func (d *delivery) flush(ctx context.Context) error {
	d.giveTurns()
	done := make(chan struct{})
	go func(p *Producer, records []*kgo.Record, size int) { // the client cannot be interrupted while it waits for a broker
		defer close(done)
		p.pace(ctx, size)
		p.deliver(ctx, records)
	}(d.Producer, d.records, d.size)
	select {
	case <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for i := range d.slots {
		if o := &d.slots[i]; o.err != nil {
			d.fail(o.index, o.err)
			if isOutage(o.err) {
				d.outage = o.err
			}
		}
	}
	d.reset()
	return nil
}

// giveTurns lists the records that can be sent, and shares them among the partitions in case they have no key.
func (d *delivery) giveTurns() {
	turn, used := d.turn.Add(1), 0
	for i := range d.slots {
		o := &d.slots[i]
		used += len(o.record.Value)
		if used > turnSize {
			turn, used = d.turn.Add(1), 0
		}
		o.turn, o.record.Context = turn, o
		if o.err == nil {
			d.records = append(d.records, &o.record)
		}
	}
}
