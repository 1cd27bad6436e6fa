package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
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

// Probe asks the brokers for a sign of life.
func (p *Producer) Probe(ctx context.Context) error { return p.client.Ping(ctx) }
