package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/runnel-log/runnel/plugin"
)

// deliver sends records, and leaves the fate of each in its slot.
func (p *Producer) deliver(ctx context.Context, records []*kgo.Record) {
	p.alone.RLock()
	refused := p.send(ctx, records)
	if detoured := p.detour(records); detoured != nil {
		refused = append(refused, p.send(ctx, detoured)...)
	}
	p.alone.RUnlock()
	if refused != nil {
		p.alone.Lock()
		defer p.alone.Unlock()
		p.isolate(ctx, refused)
	}
}

func (p *Producer) detour(records []*kgo.Record) (detoured []*kgo.Record) {
	if p.Detour == nil {
		return nil
	}
	for _, r := range records {
		if o := slotOf(r); o.err != nil {
			if topic := p.Detour(o.err); topic != "" && topic != r.Topic {
				r.Topic = topic
				o.misdirected = false
				detoured = append(detoured, r)
			}
		}
	}
	return detoured
}

// isolate finds, by halves, the records for whose sake a broker refused whole batches.
// An outage ends the search, and becomes the failure of all that are left.
func (p *Producer) isolate(ctx context.Context, suspects []*kgo.Record) {
	var outage error
	for half := range slices.Chunk(suspects, (len(suspects)+1)/2) {
		if outage != nil {
			for _, r := range half {
				slotOf(r).err = outage
			}
			continue
		}
		if refused := p.send(ctx, half); refused != nil && len(half) == 1 {
			slotOf(half[0]).err = plugin.Permanent(slotOf(half[0]).err)
		} else if refused != nil {
			p.isolate(ctx, refused)
		}
		if i := slices.IndexFunc(half, func(r *kgo.Record) bool { return isOutage(slotOf(r).err) }); i >= 0 {
			outage = slotOf(half[i]).err
		}
	}
}

// ErrNoSuchPartition is the failure of a message that names a partition which its topic lacks.
var ErrNoSuchPartition = errors.New("the topic has no such partition")

// produce is the client's ProduceSync, but leaves each result in its slot rather than allocate a list of them.
func (p *Producer) produce(ctx context.Context, records []*kgo.Record) {
	var answers sync.WaitGroup
	answers.Add(len(records))
	note := func(r *kgo.Record, err error) {
		slotOf(r).err = err
		answers.Done()
	}
	for _, r := range records {
		p.client.Produce(ctx, r, note)
	}
	flushing, stop := context.WithCancel(ctx)
	defer stop()
	go p.client.Flush(flushing) // it only ends the lingering, and would also wait for other threads' records
	answers.Wait()
}

// send makes one attempt. It returns the records whose batches were refused for their content.
func (p *Producer) send(ctx context.Context, records []*kgo.Record) (refused []*kgo.Record) {
	var last struct {
		topic        string
		cause, named error
	}
	var recreated []string
	p.produce(ctx, records)
	for _, r := range records {
		o := slotOf(r)
		switch {
		case o.err == nil:
			continue
		case o.misdirected:
			o.err = plugin.Permanent(fmt.Errorf("topic %s, partition %d: %w", r.Topic, o.partition, ErrNoSuchPartition))
			continue
		case last.topic != r.Topic || !errors.Is(o.err, last.cause):
			last.topic, last.cause, last.named = r.Topic, o.err, fmt.Errorf("topic %s: %w", r.Topic, o.err)
			if errors.Is(o.err, kerr.UnknownTopicID) {
				recreated = append(recreated, r.Topic)
			}
		}
		o.err = last.named
		switch ErrorName(o.err) {
		case kerr.MessageTooLarge.Message, kerr.RecordListTooLarge.Message, kerr.InvalidRecord.Message, kerr.InvalidTimestamp.Message:
			refused = append(refused, r)
		case kerr.InvalidTopicException.Message:
			o.err = plugin.Permanent(o.err)
		}
	}
	if recreated != nil {
		p.client.PurgeTopicsFromProducing(recreated...) // else the client keeps to the old topic's ID
	}
	return refused
}

// ErrorName returns Kafka's name for the answer behind err, such as MESSAGE_TOO_LARGE, or "" if there was none.
func ErrorName(err error) string {
	if answer, ok := errors.AsType[*kerr.Error](err); ok {
		return answer.Message
	}
	return ""
}

// isOutage reports whether err is a failure to get any answer.
func isOutage(err error) bool { return err != nil && !plugin.IsPermanent(err) && ErrorName(err) == "" }
