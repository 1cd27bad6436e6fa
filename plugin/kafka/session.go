package kafka

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// handOverGrace is how long a rebalance waits for events that are on their way. The next owner reads the rest again.
	handOverGrace = 5 * time.Second
	commitTimeout = 10 * time.Second
	farewellGrace = 3 * time.Second
)

// A session is one client's life, and so one membership of the group.
type session struct {
	*Consumer
	client   *kgo.Client
	progress *progress
	sizer    fetchSizer

	life       context.Context // of the tasks
	stopTasks  context.CancelFunc
	tasks      sync.WaitGroup
	disconnect context.CancelFunc
	saving     sync.Mutex // keeps offsets in order, and a commit from crossing a rebalance
}

func (c *Consumer) newSession() (_ *session, err error) {
	s := &session{Consumer: c, progress: newProgress()}
	s.life, s.stopTasks = context.WithCancel(context.Background())
	connected, disconnect := context.WithCancel(context.Background())
	s.disconnect = disconnect
	options := append(c.fetchOptions(&s.sizer), kgo.WithContext(connected))
	if c.Group == "" {
		options = append(options, s.assignPartitions())
	} else {
		options = append(options, s.groupOptions()...)
	}
	if s.client, err = c.newClient(options...); err != nil {
		return nil, err
	}
	s.tasks.Go(s.keepSaving)
	if c.Matches != nil {
		s.tasks.Go(s.keepDiscovering)
	}
	return s, nil
}

func (s *session) assignPartitions() kgo.Opt {
	starts := map[string]map[int32]kgo.Offset{}
	for at, offset := range s.Partitions {
		if saved, ok := s.positions.Get(at.String()); ok {
			offset = saved
		}
		if starts[at.Topic] == nil {
			starts[at.Topic] = map[int32]kgo.Offset{}
		}
		starts[at.Topic][at.Number] = offsetAt(offset)
		s.progress.own(map[string][]int32{at.Topic: {at.Number}}, true)
	}
	return kgo.ConsumePartitions(starts)
}

func (s *session) groupOptions() []kgo.Opt {
	timeout := within(s.SessionTimeout, 30*time.Second, time.Second, time.Hour)
	options := []kgo.Opt{
		kgo.ConsumerGroup(s.Group),
		kgo.ConsumeTopics(s.Topics...),
		kgo.ConsumeStartOffset(offsetAt(s.Start)),
		kgo.SessionTimeout(timeout),
		kgo.HeartbeatInterval(min(timeout/3, 3*time.Second)),
		kgo.DisableAutoCommit(),
		// The last two are Fluentd's and Flume's, so that a group can move over one member at a time.
		kgo.Balancers(kgo.CooperativeStickyBalancer(), kgo.RoundRobinBalancer(), kgo.RangeBalancer()),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, gained map[string][]int32) {
			s.progress.own(gained, true)
			if len(gained) > 0 {
				s.log.Info("reading partitions", "group", s.Group, "partitions", gained)
			}
		}),
		kgo.OnPartitionsRevoked(s.handOver),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, lost map[string][]int32) { s.disown(lost) }),
	}
	if s.InstanceID != "" {
		options = append(options, kgo.InstanceID(s.InstanceID))
	}
	return options
}

func (s *session) handOver(ctx context.Context, client *kgo.Client, partitions map[string][]int32) {
	grace, cancel := context.WithTimeout(s.life, handOverGrace)
	defer cancel()
	s.progress.awaitSettled(grace, partitions)
	s.save(ctx, client)
	s.disown(partitions)
}

func (s *session) disown(partitions map[string][]int32) {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.progress.own(partitions, false)
	if len(partitions) > 0 {
		s.log.Info("no longer reading partitions", "group", s.Group, "partitions", partitions)
	}
}

func (s *session) keepSaving() {
	for s.life.Err() == nil {
		interval, cancel := context.WithTimeout(s.life, s.commitInterval())
		s.progress.awaitGain(interval, s.CommitThreshold)
		cancel()
		s.save(s.life, s.client)
	}
}

// save stores the offsets that have moved. If that fails, the next call tries again.
func (s *session) save(ctx context.Context, client *kgo.Client) {
	s.saving.Lock()
	defer s.saving.Unlock()
	unsaved, undo := s.progress.take()
	if len(unsaved) == 0 {
		return
	}
	var err error
	if s.Group == "" {
		err = s.record(unsaved)
	} else {
		err = commit(ctx, client, unsaved)
	}
	if err == nil {
		return
	}
	undo()
	if ctx.Err() == nil {
		s.log.Warn("cannot save the offsets; until that works, a restart would read some records again", "error", err)
	}
}

func (s *session) record(unsaved offsets) error {
	for topic, partitions := range unsaved {
		for number, safe := range partitions {
			s.positions.Set(Partition{topic, number}.String(), safe.Offset)
		}
	}
	return s.positions.Sync()
}

func commit(ctx context.Context, client *kgo.Client, unsaved offsets) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	client.CommitOffsetsSync(ctx, unsaved, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, answer *kmsg.OffsetCommitResponse, err error) {
		failure = err
		if err != nil {
			return
		}
		for _, topic := range answer.Topics {
			for _, partition := range topic.Partitions {
				failure = cmp.Or(failure, kerr.ErrorForCode(partition.ErrorCode))
			}
		}
	})
	return failure
}

// keepDiscovering subscribes to the topics that match. The client's own patterns are Go's, not Ruby's or Java's.
func (s *session) keepDiscovering() {
	known := map[string]bool{}
	for s.life.Err() == nil {
		answer, err := kmsg.NewPtrMetadataRequest().RequestWith(s.life, s.client)
		if err != nil {
			pause(s.life, min(5*time.Second, s.metadataAge())) // the client has logged why
			continue
		}
		for _, t := range answer.Topics {
			if t.Topic != nil && !t.IsInternal && !known[*t.Topic] && s.Matches(*t.Topic) {
				known[*t.Topic] = true
				s.client.AddConsumeTopics(*t.Topic)
			}
		}
		pause(s.life, s.metadataAge())
	}
}

// end saves what it can and leaves the group, without waiting long for a cluster that is down. A nil session has ended.
func (s *session) end() {
	if s == nil {
		return
	}
	farewell, cancel := context.WithTimeout(context.Background(), farewellGrace)
	defer cancel()
	context.AfterFunc(farewell, s.disconnect)
	s.stopTasks()
	s.tasks.Wait()
	s.save(farewell, s.client)
	s.client.Close()
}
