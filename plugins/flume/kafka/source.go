package kafka

import (
	"cmp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/kafka"
)

// Consuming holds the parameters that the source and the channel share.
type Consuming struct {
	flume.Source
	Consumer []plugin.Pair `param:"kafka.consumer.*,secret" doc:"Properties of Kafka's consumer, such as group.id, auto.offset.reset and security.protocol. The default group is flume."`
	OldGroup string        `param:"groupId" deprecated:"use kafka.consumer.group.id" doc:"The older name."`
}

func (c *Consuming) consumer(env plugin.Env, cluster *Cluster, start int64) (*kafka.Consumer, error) {
	in := &kafka.Consumer{Env: env, Start: start}
	in.Brokers = cluster.Brokers
	err := cluster.properties("kafka.consumer.", c.Consumer).Consumer(env, in)
	in.Group = cmp.Or(in.Group, c.OldGroup, "flume")
	return in, err
}

// SourceConfig holds the parameters of the source.
type SourceConfig struct {
	Cluster
	Consuming
	flume.Polling
	Topics         []string      `param:"kafka.topics" doc:"The topics, with commas between them."`
	Pattern        *regex.Java   `param:"kafka.topics.regex" doc:"What the whole name of a topic must match, in place of kafka.topics."`
	OldTopics      []string      `param:"topic" deprecated:"use kafka.topics" doc:"The older name."`
	WholeEvents    flume.Bool    `param:"useFlumeEventFormat" doc:"Read each message as an AvroFlumeEvent, with its headers."`
	SetTopicHeader flume.Bool    `param:"setTopicHeader" default:"true" doc:"Put the topic into a header. A Kafka sink then sends the event to that topic, unless its allowTopicOverride is false."`
	TopicHeader    event.Key     `param:"topicHeader" default:"topic" doc:"That header."`
	Headers        []plugin.Pair `param:"header.*" doc:"A header of the event, and the message's header that it is taken from."`

	_ plugin.Unneeded `param:"batchSize" doc:"Events go on as they are fetched."`
	_ plugin.Unneeded `param:"batchDurationMillis" doc:"Events go on as they are fetched."`
}

// ownHeaders are timestamp, topic, partition, offset and key.
const ownHeaders = 5

type source struct {
	SourceConfig
	key, partition, offset event.Key
	headerKeys             []event.Key // of Headers
}

// NewSource returns the source.
func NewSource(env plugin.Env, c SourceConfig) (plugin.Input, error) {
	in, err := c.consumer(env, &c.Cluster, kafka.Latest)
	if err != nil {
		return nil, err
	}
	s := &source{SourceConfig: c, key: event.NewKey(keyHeader), partition: event.NewKey("partition"), offset: event.NewKey("offset")}
	for _, h := range c.Headers {
		s.headerKeys = append(s.headerKeys, event.NewKey(h.Name))
	}
	in.Decode = s.decode
	if c.Pattern != nil {
		in.Matches = func(topic string) bool {
			matches, _ := c.Pattern.MatchWhole([]byte(topic)) // a name is too short to use up the matcher's budget
			return matches
		}
		return in, nil
	}
	in.Topics = c.Topics
	if len(in.Topics) == 0 {
		in.Topics = c.OldTopics
	}
	if len(in.Topics) == 0 {
		return nil, plugin.Invalid("kafka.topics", "name at least one topic, or set kafka.topics.regex")
	}
	for _, topic := range in.Topics {
		if err := kafka.CheckTopic(topic); err != nil {
			return nil, &plugin.ParamError{Param: "kafka.topics", Err: err}
		}
	}
	return in, nil
}

func (s *source) decode(b *event.Batch, records []*kafka.Record) {
	b.Tag = s.Tag
	a := b.Arena
	topic, partition := event.String(records[0].Topic), flume.Number(a, int64(records[0].Partition))
	for _, r := range records {
		headers, body, ok := unpack(b, r, bool(s.WholeEvents))
		if !ok {
			continue
		}
		headers = append(a.Record(len(headers)+len(s.Headers)+ownHeaders), headers...)
		offer := func(name event.Key, value event.Value) {
			if headers.Index(name) < 0 {
				headers = headers.Add(a, name, value)
			}
		}
		offer(flume.TimestampKey, flume.Number(a, r.Timestamp.UnixMilli()))
		for i, name := range s.headerKeys {
			for _, h := range r.Headers {
				if h.Key == s.Headers[i].Value {
					headers = headers.Set(a, name, event.Bytes(h.Value))
				}
			}
		}
		if s.SetTopicHeader {
			offer(s.TopicHeader, topic)
		}
		offer(s.partition, partition)
		offer(s.offset, flume.Number(a, r.Offset))
		if r.Key != nil {
			headers = headers.Set(a, s.key, event.Bytes(r.Key))
		}
		flume.NoteCopy(flume.Add(b, body, headers), len(headers))
	}
}

// unpack returns the event that a message holds. If that is malformed, it adds a dead letter to b instead.
func unpack(b *event.Batch, r *kafka.Record, whole bool) (headers event.Record, body []byte, ok bool) {
	if !whole {
		return nil, r.Value, true
	}
	headers, body, _, err := avro.ReadEvent(b.Arena, r.Value)
	if err != nil {
		b.AddUnparsed(r.Value, kafka.Blame(r, err))
	}
	return headers, body, err == nil
}
