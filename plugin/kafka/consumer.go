package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/ledger"
	"github.com/runnel-log/runnel/plugin"
)

// A Record is a message that has been fetched.
type Record = kgo.Record

// Blame adds to err where its record lies.
func Blame(r *Record, err error) error {
	return fmt.Errorf("topic %s, partition %d, offset %d: %w", r.Topic, r.Partition, r.Offset, err)
}

// The offsets with a meaning of their own.
const (
	Latest   = -1
	Earliest = -2
	// Committed reads no partition for which the group has no offset.
	Committed = -3
)

// A Consumer is an input. It saves an offset only when the events of all the records before it are safe.
type Consumer struct {
	Connection
	Env plugin.Env
	// Decode adds the events of some records, which are of one partition, to b. It runs on many goroutines at once.
	Decode func(b *event.Batch, records []*Record)

	// Partitions, without a Group, are what to read and where to begin. Those that begin
	// at Latest go on, after a restart, from an offset that is kept in the state folder.
	Partitions map[Partition]int64

	Group  string
	Topics []string
	// Matches, if set, chooses further topics among those that exist, now or later.
	Matches func(topic string) bool
	// Start is where a group begins a partition that it has no offset for.
	Start          int64
	InstanceID     string // makes the member static
	SessionTimeout time.Duration

	CommitInterval    time.Duration
	CommitThreshold   int // records
	MaxWait           time.Duration
	MinBytes          int
	MaxPartitionBytes int
	ReadCommitted     bool
	Rack              string

	positions *ledger.Ledger[int64]
	session   *session
}

// Open reads the files that c names.
func (c *Consumer) Open() (err error) {
	if err := c.open(c.Env.Log()); err != nil || c.Group != "" {
		return err
	}
	path, err := c.Env.StateDir()
	if err == nil {
		path = filepath.Join(path, "offsets")
	} else {
		c.log.Warn("offsets are kept in memory only", "error", err)
		path = ""
	}
	if c.positions, err = ledger.Open[int64](path); err != nil {
		return err
	}
	for at, offset := range c.Partitions {
		if offset != Latest {
			c.positions.Delete(at.String())
		}
	}
	return nil
}

func (p Partition) String() string { return fmt.Sprintf("%s/%d", p.Topic, p.Number) }

// Run consumes until ctx ends. Offsets go on being saved until Close.
func (c *Consumer) Run(ctx context.Context, out plugin.Emitter) {
	for stream := out.Stream(); ctx.Err() == nil; pause(ctx, 2*time.Second) {
		var err error
		if c.session, err = c.newSession(); err == nil {
			err = c.consume(ctx, c.session, stream)
		}
		if ctx.Err() == nil {
			c.log.Warn("reading starts again from the saved offsets", "error", err)
			c.session.end()
			c.session = nil
		}
		if deleted, ok := errors.AsType[deletedTopic](err); ok {
			c.rewind(string(deleted))
		}
	}
}

// A deletedTopic may have been made again, and is then another to the client.
type deletedTopic string

func (t deletedTopic) Error() string { return "the topic " + string(t) + " has been deleted" }

// rewind forgets the offsets in a deleted topic, as the brokers do for a group.
func (c *Consumer) rewind(topic string) {
	for at := range c.Partitions {
		if at.Topic == topic {
			c.positions.Set(at.String(), Earliest)
		}
	}
}

// Close saves the last offsets and leaves the group.
func (c *Consumer) Close() error {
	c.session.end()
	c.kerberos.Close()
	if c.positions != nil {
		return c.positions.Close()
	}
	return nil
}

// consume returns when ctx ends, or when records must be fetched anew.
func (c *Consumer) consume(ctx context.Context, s *session, stream plugin.Stream) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer stream.Wait()
	for ctx.Err() == nil {
		fetches := s.client.PollFetches(ctx)
		s.sizer.adjust(s.client, c.MaxPartitionBytes)
		fetches.EachError(func(topic string, partition int32, err error) {
			switch {
			case errors.Is(err, kerr.UnknownTopicID):
				giveUp(deletedTopic(topic))
			case ctx.Err() == nil && topic != "": // the client logs the group's errors itself
				c.log.Warn("cannot fetch", "topic", topic, "partition", partition, "error", err)
			}
		})
		fetches.EachPartition(func(p kgo.FetchTopicPartition) {
			for rest := p.Records; len(rest) > 0 && ctx.Err() == nil; {
				n := blockLength(rest)
				s.emit(stream, rest[:n], giveUp)
				rest = rest[n:]
			}
		})
	}
	return context.Cause(ctx)
}

// blockSize bounds what is decoded and encoded in one go, so that the memory for that is reused.
const blockSize = 256 << 10

// blockLength returns how many of the records make up the next block.
func blockLength(records []*Record) (n int) {
	for size := 0; n < len(records) && size < blockSize; n++ {
		size += len(records[n].Value) + recordSize
	}
	return n
}

// emit sends records of one partition on their way. Failed is called if their events cannot be made safe.
func (s *session) emit(stream plugin.Stream, block []*Record, failed func(error)) {
	settle := s.progress.track(block)
	ack := plugin.Ack{Source: plugin.Rereadable, Done: func(err error) {
		if err != nil {
			failed(err)
		} else {
			settle()
		}
	}}
	stream.Go(ack, func(b *event.Batch, pass func()) {
		for records := range slices.Chunk(block, plugin.EventsPerPass) {
			s.Decode(b, records)
			pass()
			for _, r := range records {
				r.Recycle()
			}
		}
	})
}

func (c *Consumer) commitInterval() time.Duration {
	return cmp.Or(max(c.CommitInterval, 0), time.Second)
}

func offsetAt(offset int64) kgo.Offset {
	switch offset {
	case Latest:
		return kgo.NewOffset().AtEnd()
	case Earliest:
		return kgo.NewOffset().AtStart()
	case Committed:
		return kgo.NewOffset().AtCommitted()
	}
	return kgo.NewOffset().At(offset)
}
