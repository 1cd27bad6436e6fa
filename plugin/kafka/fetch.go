package kafka

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Bounds on a consumer's memory. It holds about two fetches from each broker.
const (
	// unpackedFetch is what a fetch should come to in memory. Logs compress so well that a fixed size on the wire would bound nothing.
	unpackedFetch = 4 << 20
	smallestFetch = 64 << 10
	largestFetch  = 100 << 20
	largestBatch  = 256 << 20 // once decompressed
	recordSize    = 176       // of a [Record] itself
)

func (c *Consumer) fetchOptions(sizer *fetchSizer) []kgo.Opt {
	options := []kgo.Opt{
		kgo.FetchMaxWait(within(c.MaxWait, 5*time.Second, 10*time.Millisecond, time.Minute)),
		kgo.FetchMinBytes(int32(within(c.MinBytes, 1, 1, unpackedFetch))),
		kgo.FetchMaxBytes(smallestFetch),
		kgo.BrokerMaxReadBytes(largestFetch),
		kgo.MaxDecompressBatchBytes(largestBatch),
		kgo.Rack(c.Rack),
		kgo.WithHooks(sizer),
		kgo.WithPools(new(fetchMemory)),
	}
	if c.ReadCommitted {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	}
	return options
}

// A fetchSizer watches how much batches grow when they are unpacked.
type fetchSizer struct{ packed, unpacked atomic.Int64 }

func (f *fetchSizer) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	f.packed.Add(int64(batch.CompressedBytes))
	f.unpacked.Add(int64(batch.UncompressedBytes + batch.NumRecords*recordSize))
}

// adjust sizes the next fetches by the batches that were read since the last call.
func (f *fetchSizer) adjust(client *kgo.Client, partitionBytes int) {
	if packed, unpacked := f.packed.Swap(0), f.unpacked.Swap(0); unpacked > 0 {
		size := min(max(unpackedFetch*packed/unpacked, smallestFetch), unpackedFetch)
		client.UpdateFetchMaxBytes(int32(size), int32(within(partitionBytes, 1<<20, 1, unpackedFetch)))
	}
}

// fetchMemory reuses what a batch is unpacked into, once all its records have been recycled.
type fetchMemory struct {
	bytes   slicePool[byte]
	records slicePool[Record]
}

func (m *fetchMemory) GetDecompressBytes(packed []byte, _ kgo.CompressionCodecType) []byte {
	return m.bytes.get(len(packed))
}
func (m *fetchMemory) PutDecompressBytes(b []byte) { m.bytes.put(b) }
func (m *fetchMemory) GetRecords(n int) []Record   { return m.records.get(n) }
func (m *fetchMemory) PutRecords(r []Record)       { m.records.put(r) }

type slicePool[T any] struct{ pool sync.Pool }

func (p *slicePool[T]) get(least int) []T {
	if kept, ok := p.pool.Get().(*[]T); ok && cap(*kept) >= least {
		return (*kept)[:0]
	}
	return make([]T, 0, least+least/8) // batches differ a little in size
}

func (p *slicePool[T]) put(s []T) { p.pool.Put(&s) }
