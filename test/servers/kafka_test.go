//go:build servers && linux

package servers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestKafka(t *testing.T) {
	k := startKafka(t)
	t.Run("Running", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"Messages": k.testMessages, "Partitions": k.testPartitions, "Compression": k.testCompression,
			"Refusals": k.testRefusals, "Inputs": k.testInputs, "OffsetsWaitForDelivery": k.testOffsetsWaitForDelivery,
			"Group": k.testGroup, "Logins": k.testLogins, "FlumeLogins": k.testFlumeLogins, "BesideFlume": k.testBesideFlume,
			"Example": k.testExample,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
	t.Run("Kills", k.testKills)
}

// A kafkaBroker is a cluster of one. It makes no topic by itself.
type kafkaBroker struct {
	*process
	kafkaSecurity
	dir              string
	port, controller int
	address          string
	client           *kgo.Client
}

func startKafka(t *testing.T) *kafkaBroker {
	k := &kafkaBroker{dir: t.TempDir(), port: freePort(t), controller: freePort(t)}
	k.address = fmt.Sprint("127.0.0.1:", k.port)
	writeFile(t, k.dir, "more.properties", "auto.create.topics.enable=false\nlog.retention.ms=-1\n"+k.secure(t))
	var err error
	k.client, err = kgo.NewClient(kgo.SeedBrokers(k.address), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(100*time.Millisecond), kgo.UnknownTopicRetries(-1))
	must(t, err)
	t.Cleanup(k.client.Close)
	k.start(t)
	return k
}

func (k *kafkaBroker) start(t *testing.T) {
	k.process = start(t, exec.Command(filepath.Join(os.Getenv("RUNNEL_SERVERS"), "kafka", "broker"), k.dir, fmt.Sprint(k.port), fmt.Sprint(k.controller),
		"--add-scram", "SCRAM-SHA-256=[name=alice,password=wonderland]", "--add-scram", "SCRAM-SHA-512=[name=alice,password=wonderland]"))
	k.awaitPort(t, k.port)
}

// createTopic takes settings as name=value.
func (k *kafkaBroker) createTopic(t *testing.T, name string, partitions int32, settings ...string) {
	t.Helper()
	request, topic := kmsg.NewPtrCreateTopicsRequest(), kmsg.NewCreateTopicsRequestTopic()
	topic.Topic = name
	topic.NumPartitions = partitions
	topic.ReplicationFactor = 1
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request.Topics = append(request.Topics, topic)
	k.await(t, func() error {
		answer, err := request.RequestWith(t.Context(), k.client)
		if err != nil || answer.Topics[0].ErrorCode == kerr.TopicAlreadyExists.Code {
			return err
		}
		return cmp.Or(kerr.ErrorForCode(answer.Topics[0].ErrorCode), errors.New("the topic is being made"))
	})
}

// deleteTopic returns once the broker, and not only the controller, knows.
func (k *kafkaBroker) deleteTopic(t *testing.T, name string) {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
	_, err := request.RequestWith(t.Context(), k.client)
	must(t, err)
	eventually(t, func() error {
		answer, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}).RequestWith(t.Context(), k.client)
		if err == nil && answer.Topics[0].ErrorCode != kerr.UnknownTopicOrPartition.Code {
			err = errors.New("the topic is still there")
		}
		return err
	})
}

func (k *kafkaBroker) produce(t *testing.T, records ...*kgo.Record) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, k.client.ProduceSync(ctx, records...).FirstErr())
}

// follow reads a topic from its start until the test ends. The result returns what has come so far.
func (k *kafkaBroker) follow(t *testing.T, topic string) func() []*kgo.Record {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.address), kgo.ConsumeTopics(topic), kgo.MetadataMinAge(100*time.Millisecond), kgo.FetchMaxWait(time.Second))
	must(t, err)
	t.Cleanup(client.Close)
	var mu sync.Mutex
	var records []*kgo.Record
	go func() {
		for t.Context().Err() == nil {
			fetched := client.PollFetches(t.Context()).Records()
			mu.Lock()
			records = append(records, fetched...)
			mu.Unlock()
		}
	}()
	return func() []*kgo.Record {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clip(records)
	}
}

// read returns the records of a topic, by partition, once there are n.
func (k *kafkaBroker) read(t *testing.T, topic string, n int) (records []*kgo.Record) {
	t.Helper()
	arrived := k.follow(t, topic)
	eventually(t, func() error {
		records = slices.Clone(arrived())
		if len(records) < n {
			return fmt.Errorf("%s has %d records of %d", topic, len(records), n)
		}
		return nil
	})
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	return records
}

// expect waits for a topic to hold exactly the given records, each shown as by describeRecord.
func (k *kafkaBroker) expect(t *testing.T, topic string, want ...string) {
	t.Helper()
	var got []string
	for _, r := range k.read(t, topic, len(want)) {
		got = append(got, describeRecord(r))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s holds\n%.2000q, want\n%.2000q", topic, got, want)
	}
}

func describeRecord(r *kgo.Record) string {
	text := fmt.Append(nil, r.Partition, " ")
	if r.Key != nil {
		text = fmt.Appendf(text, "key=%s ", r.Key)
	}
	for _, h := range r.Headers {
		text = fmt.Appendf(text, "%s:%s ", h.Key, h.Value)
	}
	return string(append(text, r.Value...))
}

// committed returns the sum of a group's offsets, and the partitions that have one.
func (k *kafkaBroker) committed(t *testing.T, group string) (sum int64, partitions int, err error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = group
	answer, err := request.RequestWith(t.Context(), k.client)
	if err != nil {
		return 0, 0, err
	}
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			sum += p.Offset
			partitions++
		}
	}
	return sum, partitions, nil
}

func (k *kafkaBroker) awaitCommitted(t *testing.T, group string, want int64) {
	t.Helper()
	eventually(t, func() error {
		sum, partitions, err := k.committed(t, group)
		if err == nil && (sum != want || partitions == 0) {
			err = fmt.Errorf("the offsets of %s add up to %d, want %d", group, sum, want)
		}
		return err
	})
}

// awaitMembers waits until a group has settled with so many members, which all have partitions.
func (k *kafkaBroker) awaitMembers(t *testing.T, group string, want int) {
	t.Helper()
	eventually(t, func() error {
		answer, err := (&kmsg.DescribeGroupsRequest{Groups: []string{group}}).RequestWith(t.Context(), k.client)
		if err != nil {
			return err
		}
		g, busy := answer.Groups[0], 0
		for _, member := range g.Members {
			var share kmsg.ConsumerMemberAssignment
			if share.ReadFrom(member.MemberAssignment) == nil && len(share.Topics) > 0 {
				busy++
			}
		}
		if g.State != "Stable" || len(g.Members) != want || busy != want {
			return fmt.Errorf("%s is %s with %d members, %d of them with partitions; want %d", group, g.State, len(g.Members), busy, want)
		}
		return nil
	})
}

// output returns a <match> for a tag. In the settings, semicolons stand for line ends.
func (k *kafkaBroker) output(tag, kind, settings string) string {
	if !strings.Contains(settings, "<buffer") && kind != "kafka" {
		settings += ";<buffer>;flush_mode immediate;retry_max_interval 1;</buffer>"
	}
	return fmt.Sprintf("<match %s>\n@type %s\nbrokers %s\n%s\n</match>\n", tag, kind, k.address, strings.ReplaceAll(settings, ";", "\n"))
}

func (k *kafkaBroker) input(kind, settings string) string {
	return fmt.Sprintf("<source>\n@type %s\nbrokers %s\n%s\n</source>\n", kind, k.address, strings.ReplaceAll(settings, ";", "\n"))
}

// eventsOnce returns a <source> that emits JSON records. A field named at becomes the time.
func eventsOnce(t *testing.T, tag string, records ...string) string {
	path := writeFile(t, t.TempDir(), "in.log", strings.Join(records, "\n")+"\n")
	return fmt.Sprintf("<source>\n@type tail\npath %s\nread_from_head true\ntag %s\n<parse>\n@type json\ntime_key at\n</parse>\n</source>\n", path, tag)
}

// agent returns the agent a1 from keys with semicolons or line ends between them. They leave out the
// agent's name, and the kind before a component whose name starts with r (a source), c (a channel) or k (a sink).
func (k *kafkaBroker) agent(keys string) string {
	text, names := "", map[string][]string{}
	keys = strings.NewReplacer("@BROKER@", k.address, "@SOURCE@", "org.apache.flume.source.kafka.KafkaSource",
		"@CHANNEL@", "org.apache.flume.channel.kafka.KafkaChannel", "@SINK@", "org.apache.flume.sink.kafka.KafkaSink", "; ", "\n").Replace(keys)
	for line := range strings.Lines(keys) {
		line = strings.TrimSpace(line)
		if line != "" {
			name, _, _ := strings.Cut(line, ".")
			kind := map[byte]string{'r': "sources", 'c': "channels", 'k': "sinks"}[name[0]]
			text += "a1." + kind + "." + line + "\n"
			if !slices.Contains(names[kind], name) {
				names[kind] = append(names[kind], name)
			}
		}
	}
	for kind, members := range names {
		text += "a1." + kind + " = " + strings.Join(members, " ") + "\n"
	}
	return text
}

// taildirKeys are those of the source r1, which follows in.log in dir.
func taildirKeys(dir, channels string) string {
	return fmt.Sprintf("r1.type=TAILDIR; r1.channels=%s; r1.filegroups=f; r1.filegroups.f=%s/in.log; r1.positionFile=%[2]s/positions.json\n", channels, dir)
}
