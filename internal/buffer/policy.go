package buffer

import (
	"context"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// A Policy is all that the configuration says about a buffer. A reload replaces it.
type Policy struct {
	Primary   *Target
	Secondary *Target // may be nil
	// Dispatch, if set, takes the place of writing to Primary: it chooses the targets to write to.
	Dispatch func(ctx context.Context, write func(*Target) error) error
	Log      *slog.Logger
	// SlowFlush, unless it is 0, is how long a flush may take without being logged.
	SlowFlush time.Duration
	// Keep makes a buffer that never flushes. See [Buffer.Sweep].
	Keep bool
	// Reject takes events that failed for good, each marked with Fail, and calls done once they are
	// safe. With final set they become dead letters; otherwise they go to @ERROR if there is one.
	Reject func(b *event.Batch, final bool, done func(error))

	*plugin.Buffering
	chunkSize, totalSize int64
	fullSize             int64 // at which a chunk is flushed
	durable              bool  // events that cannot be read again go to disk
	flushes              sync.WaitGroup
}

// Defaults, where the configuration states nothing.
const (
	defaultChunkSize   = 2 << 20
	wholeChunkSize     = 256 << 20
	wholeMemoryChunk   = 8 << 20
	stateFolderSize    = 8 << 30
	namedFolderSize    = 64 << 30
	memoryOnlySize     = 512 << 20
	defaultLongestWait = 30 * time.Second
	secondaryAfter     = 72 * time.Hour
)

func (p *Policy) resolve(hasDisk bool) {
	if p.Buffering == nil {
		p.Buffering = p.Primary.Output.Buffering()
	}
	p.durable = hasDisk && p.Type != "memory"
	switch {
	case p.ChunkLimitSize != nil:
		p.chunkSize = int64(*p.ChunkLimitSize)
	case !p.Traits.WholeChunks:
		p.chunkSize = defaultChunkSize
	case p.Type == "memory":
		p.chunkSize = wholeMemoryChunk
	default:
		p.chunkSize = wholeChunkSize
	}
	p.fullSize = int64(math.Ceil(float64(p.chunkSize) * min(p.ChunkFullThreshold, 1)))
	switch {
	case p.QueueLimitLength > 0 && p.ChunkLimitSize != nil:
		p.totalSize = int64(min(float64(p.chunkSize)*float64(p.QueueLimitLength), math.MaxInt64/2))
	case p.QueueLimitLength > 0: // it counts chunks of Fluentd's size
		p.totalSize = max(p.chunkSize, wholeMemoryChunk) * int64(p.QueueLimitLength)
	case p.TotalLimitSize != nil:
		p.totalSize = int64(*p.TotalLimitSize)
	case !hasDisk:
		p.totalSize = memoryOnlySize
	case p.Path != "":
		p.totalSize = namedFolderSize
	default:
		p.totalSize = stateFolderSize
	}
}

// Wait returns once no flush is using p. Call it after p has been replaced.
func (p *Policy) Wait() { p.flushes.Wait() }

func (p *Policy) flushesAtShutdown() bool {
	if p.FlushAtShutdown != nil {
		return *p.FlushAtShutdown
	}
	return p.Path == "" || p.Type == "memory"
}

var never = time.Unix(1<<40, 0)

// dueTime says when a chunk should be flushed, if it has not filled up by then.
func (p *Policy) dueTime(k *key, created time.Time) time.Time {
	due := never
	switch p.FlushMode {
	case "immediate":
		due = created
	case "interval":
		due = created.Add(p.FlushInterval)
	}
	if k.HasTime {
		end := min(k.Time, never.Unix()) + int64(p.Timekey/time.Second)
		if longer := sliceOf(end+3600, p.Buffering); p.Timekey > time.Hour && sliceOf(end, p.Buffering) == k.Time {
			end = longer // the clocks went back within the slice
		}
		// A slice that is over already still gathers events for a while, as in Fluentd, or each batch would make a file.
		gathered := created.Add(max(min(p.Timekey, p.TimekeyWait)/11, time.Second))
		due = earlier(due, later(time.Unix(end, 0).Add(p.TimekeyWait), gathered))
	}
	return due
}

// earlier returns the earlier of two times, of which a zero one does not count.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// retry is the state of an output that is failing. The zero value is one that is not.
type retry struct {
	since, next time.Time
	times       int   // of the retries made
	cause       error // of the last failure
}

func (r retry) failing() bool { return !r.since.IsZero() }

func (p *Policy) limited() bool {
	return !p.RetryForever && (p.RetryTimeout != nil || p.RetryMaxTimes != nil)
}

// pause returns the wait before retry number n, counted from 0.
func (p *Policy) pause(n int) time.Duration {
	if p.RetryType == "periodic" {
		return p.RetryWait
	}
	longest := max(defaultLongestWait, p.RetryWait)
	if p.RetryMaxInterval != nil {
		longest = *p.RetryMaxInterval
	} else if !p.RetryForever && p.RetryMaxTimes != nil {
		longest = secondaryAfter // shorter pauses would use up the retries sooner than the user reckoned
	}
	return time.Duration(min(float64(p.RetryWait)*math.Pow(p.RetryBackoffBase, float64(min(n, 200))), float64(longest)))
}

// failed returns the state after one more failure.
func (p *Policy) failed(r retry, now time.Time, atLeast time.Duration) retry {
	if r.failing() {
		r.times++
	} else {
		r.since = now
	}
	pause := p.pause(r.times)
	if p.RetryRandomize {
		pause += time.Duration(float64(pause) * (rand.Float64() - 0.5) / 4)
	}
	r.next = now.Add(max(pause, atLeast, time.Millisecond))
	if at := p.secondaryTime(r); at.After(now) {
		r.next = earlier(r.next, at)
	}
	if p.limited() && p.RetryTimeout != nil {
		r.next = earlier(r.next, r.since.Add(*p.RetryTimeout))
	}
	return r
}

func (p *Policy) exhausted(r retry, now time.Time) bool {
	return p.limited() && (p.RetryMaxTimes != nil && r.times >= *p.RetryMaxTimes || p.RetryTimeout != nil && now.Sub(r.since) >= *p.RetryTimeout)
}

// secondaryTime says when the secondary output takes over.
func (p *Policy) secondaryTime(r retry) time.Time {
	if p.Secondary == nil || p.RetryForever || !r.failing() {
		return never
	}
	limit := secondaryAfter
	if p.RetryTimeout != nil {
		limit = *p.RetryTimeout
	}
	if p.RetryMaxTimes != nil {
		var total time.Duration
		for n := 0; n < min(*p.RetryMaxTimes, 1<<20) && total < limit; n++ {
			total += p.pause(n)
		}
		limit = min(limit, total)
	}
	return r.since.Add(time.Duration(float64(limit) * p.RetrySecondaryThreshold))
}
