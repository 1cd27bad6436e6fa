package kafka

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Partition names one partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

type offsets = map[string]map[int32]kgo.EpochOffset

// progress knows, for each partition, the offset below which every record is safe.
// Acknowledgements come in any order, and an offset moves only past an unbroken series of them.
type progress struct {
	mu      sync.Mutex
	lanes   map[Partition]*lane
	changed chan struct{} // closed and replaced when a span is settled
	gained  int           // records that became safe since the last call of take
}

// A lane outlives the loss of its partition, so that no span can overtake one from before a rebalance.
type lane struct {
	waiting []*span
	safe    kgo.EpochOffset
	started bool
	unsaved bool
	owned   bool
	tenure  int // counts the changes of owned
}

// A span is a block of records from one partition.
type span struct {
	end     kgo.EpochOffset
	records int
	tenure  int
	safe    bool
}

func newProgress() *progress {
	return &progress{lanes: map[Partition]*lane{}, changed: make(chan struct{})}
}

func (p *progress) lane(at Partition) *lane {
	if p.lanes[at] == nil {
		p.lanes[at] = new(lane)
	}
	return p.lanes[at]
}

// track notes that records, which are of one partition, are on their way. Call settle once they are safe.
func (p *progress) track(records []*kgo.Record) (settle func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	first, last := records[0], records[len(records)-1]
	l := p.lane(Partition{first.Topic, first.Partition})
	if !l.started {
		// Save the start too: one who begins at the end would otherwise skip these records after a crash.
		l.started = true
		l.unsaved = true
		l.safe = kgo.EpochOffset{Epoch: -1, Offset: first.Offset}
	}
	s := &span{end: kgo.EpochOffset{Epoch: last.LeaderEpoch, Offset: last.Offset + 1}, records: len(records), tenure: l.tenure}
	l.waiting = append(l.waiting, s)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.safe = true
		for len(l.waiting) > 0 && l.waiting[0].safe {
			head := l.waiting[0]
			l.waiting = l.waiting[1:]
			if head.tenure == l.tenure { // else another member may be further on
				l.safe, l.unsaved = head.end, true
				p.gained += head.records
			}
		}
		close(p.changed)
		p.changed = make(chan struct{})
	}
}

// own notes that partitions have been gained or lost.
func (p *progress) own(partitions map[string][]int32, owned bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for topic, numbers := range partitions {
		for _, n := range numbers {
			l := p.lane(Partition{topic, n})
			l.owned = owned
			l.unsaved = false
			l.tenure++
		}
	}
}

// take returns the offsets that have yet to be saved. Call undo if that fails.
func (p *progress) take() (unsaved offsets, undo func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	unsaved, p.gained = offsets{}, 0
	taken := map[*lane]int{}
	for at, l := range p.lanes {
		if l.unsaved && l.owned {
			if unsaved[at.Topic] == nil {
				unsaved[at.Topic] = map[int32]kgo.EpochOffset{}
			}
			unsaved[at.Topic][at.Number], l.unsaved, taken[l] = l.safe, false, l.tenure
		}
	}
	return unsaved, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for l, tenure := range taken {
			l.unsaved = l.unsaved || l.tenure == tenure
		}
	}
}

// await returns once done, which is called under the lock, holds, or ctx ends.
func (p *progress) await(ctx context.Context, done func() bool) {
	for ctx.Err() == nil {
		p.mu.Lock()
		finished, changed := done(), p.changed
		p.mu.Unlock()
		if finished {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// awaitSettled waits until nothing of the partitions is on its way.
func (p *progress) awaitSettled(ctx context.Context, partitions map[string][]int32) {
	for topic, numbers := range partitions {
		for _, n := range numbers {
			p.await(ctx, func() bool { return len(p.lane(Partition{topic, n}).waiting) == 0 })
		}
	}
}

// awaitGain waits until so many more records are safe, which 0 never are.
func (p *progress) awaitGain(ctx context.Context, records int) {
	p.await(ctx, func() bool { return records > 0 && p.gained >= records })
}
