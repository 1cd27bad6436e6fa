package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/runnel-log/runnel/event"
)

const (
	// windowSize keeps every batch below the megabyte that a broker accepts by default.
	windowSize    = 768 << 10
	windowRecords = 4096
	// recordOverhead is the most that Kafka's framing adds to a record, beyond what the chunk's own does.
	recordOverhead = 24
	// turnSize is how many bytes of records without a key go to one partition before the next has its turn.
	turnSize = 256 << 10
)

// A window is the part of a chunk that is on its way to the brokers.
type window struct {
	memory  *event.Batch // for its arena
	slots   []outgoing
	records []*kgo.Record
	headers []kgo.RecordHeader
	size    int
}

// An outgoing is a record and what is known about it. It is the record's own context, which
// is how the partitioner gets from the one to the other with no allocation.
type outgoing struct {
	endless
	record kgo.Record

	index        int    // in the chunk
	partition    int    // -1 unless the message names one
	partitionKey []byte // or else the key, or nil
	turn         uint32 // chooses the partition when nothing else does
	misdirected  bool   // the partition that it names does not exist
	err          error
}

func slotOf(r *kgo.Record) *outgoing { return r.Context.(*outgoing) }

// endless is [context.Background], but has no state for a slot's reuse to disturb.
type endless struct{}

func (endless) Deadline() (time.Time, bool) { return time.Time{}, false }
func (endless) Done() <-chan struct{}       { return nil }
func (endless) Err() error                  { return nil }
func (endless) Value(any) any               { return nil }

func (w *window) reset() {
	w.memory.Reset()
	w.slots = w.slots[:0]
	w.records = w.records[:0]
	w.headers = w.headers[:0]
	w.size = 0
}

// fits reports whether there is room for a message. A large one gets a window to itself.
func (w *window) fits(size, limit int) bool {
	return len(w.slots) == 0 || len(w.slots) < windowRecords && w.size+size+recordOverhead <= limit
}

// add decodes a copy of a message. The pointer is valid until the next call.
func (w *window) add(message []byte, topic string, timestamp time.Time) (*outgoing, error) {
	w.slots = append(w.slots, outgoing{})
	o, a, firstHeader := &w.slots[len(w.slots)-1], w.memory.Arena, len(w.headers)
	r := &o.record
	o.partition, r.Topic, r.Timestamp = -1, topic, timestamp
	w.size += len(message) + recordOverhead
	var headerName string
	message = a.Copy(message)
	for {
		kind, content, rest, err := cutPart(message)
		if err != nil {
			return o, err
		}
		message = rest
		switch kind {
		case partValue:
			r.Value, r.Headers = content, w.headers[firstHeader:]
			if o.partitionKey == nil {
				o.partitionKey = r.Key
			}
			return o, nil
		case partTopic:
			r.Topic = a.Intern(content)
		case partKey:
			r.Key = content
		case partPartitionKey:
			o.partitionKey = content
		case partPartition:
			o.partition = int(binary.LittleEndian.Uint32(content))
		case partTimestamp:
			r.Timestamp = time.UnixMilli(int64(binary.LittleEndian.Uint64(content)))
		case partHeaderName:
			headerName = a.Intern(content)
		case partHeaderValue:
			w.headers = append(w.headers, kgo.RecordHeader{Key: headerName, Value: content})
		default:
			return o, errMalformed
		}
	}
}

// A Hash is how a key chooses a partition.
type Hash string

// The hashes. Murmur2 is that of Kafka's own client. With NoHash keys have no say.
const (
	CRC32   Hash = "crc32"
	Murmur2 Hash = "murmur2"
	NoHash  Hash = "none"
)

// ForTopic makes a Hash a [kgo.Partitioner].
func (h Hash) ForTopic(topic string) kgo.TopicPartitioner {
	return &partitioner{hash: h, murmur2: kgo.StickyKeyPartitioner(nil).ForTopic(topic)}
}

// A partitioner is called for one record at a time.
type partitioner struct {
	hash    Hash
	murmur2 kgo.TopicPartitioner
	keyed   kgo.Record
}

// RequiresConsistency is false for a record that may avoid the partitions that have no leader.
func (p *partitioner) RequiresConsistency(r *kgo.Record) bool {
	o := slotOf(r)
	return o.partition >= 0 || o.partitionKey != nil && p.hash != NoHash
}

func (p *partitioner) Partition(r *kgo.Record, n int) int {
	switch o := slotOf(r); {
	case o.partition >= 0:
		o.misdirected = o.partition >= n
		return o.partition
	case o.partitionKey == nil || p.hash == NoHash:
		return int(o.turn % uint32(n))
	case p.hash == CRC32:
		return int(crc32.ChecksumIEEE(o.partitionKey) % uint32(n))
	default:
		p.keyed.Key = o.partitionKey
		return p.murmur2.Partition(&p.keyed, n)
	}
}
