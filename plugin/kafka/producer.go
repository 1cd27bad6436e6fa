package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// largestMessage leaves the limit to the broker, as far as Kafka's default size of a request allows.
const largestMessage = 96 << 20

// A Producer writes chunks of messages. Fill it in, then call Open.
type Producer struct {
	Connection
	Acks        Acks
	AckTimeout  time.Duration
	Idempotent  bool
	Compression Compression
	Hash        Hash
	// EventTime stamps messages with their events' times, rather than with the present.
	EventTime bool
	// MaxMessage, unless it is 0, is the size beyond which a message fails.
	MaxMessage     int
	BytesPerSecond int
	// Detour, if set, returns another topic for a message that failed, or "".
	Detour func(error) string
	// Judge, if set, may make a failure [plugin.Permanent] or [event.ErrDropped].
	Judge func(error) error

	client  *kgo.Client
	windows sync.Pool
	turn    atomic.Uint32
	alone   sync.RWMutex // held for writing while records must not share a batch with those of another window

	pacing  sync.Mutex
	paidFor time.Time
}

// Acks is a parameter that says which replicas must have a message before it counts as delivered. The zero value is all.
type Acks struct{ leaderOnly, none bool }

// UnmarshalText reads all, -1, 1 or 0.
func (a *Acks) UnmarshalText(text []byte) error {
	switch s := strings.ToLower(string(text)); s {
	case "all", "-1", "1", "0":
		*a = Acks{leaderOnly: s == "1", none: s == "0"}
		return nil
	}
	return fmt.Errorf("%q must be -1 (all replicas in sync), 1 (the leader) or 0 (no answer)", text)
}

// Compression is a parameter that names a codec. The zero value is none.
type Compression struct{ codec kgo.CompressionCodec }

// UnmarshalText looks the name up.
func (c *Compression) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "", "none":
		c.codec = kgo.NoCompression()
	case "gzip":
		c.codec = kgo.GzipCompression()
	case "snappy":
		c.codec = kgo.SnappyCompression()
	case "lz4":
		c.codec = kgo.Lz4Compression()
	case "zstd":
		c.codec = kgo.ZstdCompression().WithLevel(int(zstd.SpeedFastest))
	default:
		return fmt.Errorf("%q must be one of none, gzip, snappy, lz4, zstd", text)
	}
	return nil
}

// Check tests the settings against each other.
func (p *Producer) Check() error {
	if p.Idempotent && p.Acks != (Acks{}) {
		return errors.New("an idempotent producer must wait for all replicas: set the acks to -1")
	}
	return nil
}

// Open reads the files that p names. It connects to nothing yet.
func (p *Producer) Open(log *slog.Logger) (err error) {
	if err := p.open(log); err != nil {
		return err
	}
	ackTimeout := within(p.AckTimeout, 30*time.Second, 100*time.Millisecond, time.Hour)
	options := []kgo.Opt{
		kgo.RecordPartitioner(p.Hash),
		kgo.ProducerBatchCompression(p.Compression.codec),
		kgo.ProducerBatchMaxBytes(largestMessage),
		kgo.ProducerLinger(250 * time.Millisecond), // a window is flushed as soon as it is whole
		kgo.ProduceRequestTimeout(ackTimeout),
		// Enough to find a new leader. Longer outages are the buffer's, which reports them and knows <secondary>.
		kgo.RecordRetries(5),
		kgo.RecordDeliveryTimeout(ackTimeout + 15*time.Second),
	}
	switch {
	case p.Idempotent:
		options = append(options, kgo.AllowIdempotentProduceCancellation())
	case p.Acks.leaderOnly:
		options = append(options, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.LeaderAck()))
	case p.Acks.none:
		options = append(options, kgo.DisableIdempotentWrite(), kgo.RequiredAcks(kgo.NoAck()))
	default:
		options = append(options, kgo.DisableIdempotentWrite())
	}
	p.turn.Store(rand.Uint32()) // so that many agents do not start on one partition
	p.client, err = p.newClient(options...)
	return err
}

// Close ends the connections.
func (p *Producer) Close() error {
	p.client.Close()
	p.kerberos.Close()
	return nil
}

// Write is an output's Write. A message with no topic of its own goes to topic or, if that is empty, to its tag.
func (p *Producer) Write(ctx context.Context, c plugin.Chunk, topic string) error {
	w, ok := p.windows.Get().(*window)
	if !ok {
		w = &window{memory: event.NewBatch()}
	}
	d := delivery{Producer: p, window: w}
	if err := d.run(ctx, c, topic); err != nil {
		return err // the client may still hold the window
	}
	p.windows.Put(w)
	return d.result(c.Len())
}

// A delivery is one call of Write.
type delivery struct {
	*Producer
	*window
	failures plugin.Partial
	// outage is a failure that is no broker's answer. The rest of the chunk is then not tried.
	outage error
}

func (d *delivery) run(ctx context.Context, c plugin.Chunk, topic string) error {
	limit, index, now := min(windowSize, cmp.Or(d.BytesPerSecond, windowSize)), -1, time.Now()
	for entry, err := range c.Entries() {
		if index++; err == nil && !d.fits(entry, limit) {
			err, now = d.flush(ctx), time.Now()
		}
		if err != nil {
			return err
		}
		if d.outage != nil {
			d.fail(index, d.outage)
			continue
		}
		if d.EventTime {
			now = entry.Time.Std()
		}
		o, err := d.add(entry.Bytes, cmp.Or(topic, entry.Tag), now)
		if err == nil && topic == "" {
			err = CheckTopic(o.record.Topic)
		}
		if size := len(o.record.Key) + len(o.record.Value); d.MaxMessage > 0 && size > d.MaxMessage {
			err = fmt.Errorf("the message has %d bytes, and the limit is %d", size, d.MaxMessage)
		}
		if o.index = index; err != nil {
			o.err = plugin.Permanent(err)
		}
	}
	return d.flush(ctx)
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
	turn, used := d.turn.Add(1), 0
	for i := range d.slots {
		o := &d.slots[i]
		if used += len(o.record.Value); used > turnSize {
			turn, used = d.turn.Add(1), 0
		}
		if o.turn, o.record.Context = turn, o; o.err == nil {
			d.records = append(d.records, &o.record)
		}
	}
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
			if d.fail(o.index, o.err); isOutage(o.err) {
				d.outage = o.err
			}
		}
	}
	d.reset()
	return nil
}

// pace waits until so many more bytes may be sent.
func (p *Producer) pace(ctx context.Context, size int) {
	if p.BytesPerSecond == 0 {
		return
	}
	p.pacing.Lock()
	wait := max(time.Until(p.paidFor), 0)
	p.paidFor = time.Now().Add(wait + time.Duration(size)*time.Second/time.Duration(p.BytesPerSecond))
	p.pacing.Unlock()
	pause(ctx, wait)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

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
	for _, r := range records {
		if o := slotOf(r); o.err != nil && p.Detour != nil {
			if topic := p.Detour(o.err); topic != "" && topic != r.Topic {
				r.Topic, o.misdirected, detoured = topic, false, append(detoured, r)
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
		switch o.err = last.named; ErrorName(o.err) {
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

// Probe asks the brokers for a sign of life.
func (p *Producer) Probe(ctx context.Context) error { return p.client.Ping(ctx) }
