package kafka

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/escape"
	"github.com/runnel-log/runnel/plugin/kafka"
)

// Producing holds the parameters that the sink and the channel share.
type Producing struct {
	Topic            string        `param:"kafka.topic" doc:"The topic. The default is default-flume-topic for a sink, and flume-channel for a channel."`
	OldTopic         string        `param:"topic" deprecated:"use kafka.topic" doc:"The older name."`
	Producer         []plugin.Pair `param:"kafka.producer.*,secret" doc:"Properties of Kafka's producer, such as acks, compression.type and security.protocol. The default of acks is all."`
	DefaultPartition *int64        `param:"defaultPartitionId" doc:"The partition of all events. Without it, the key header chooses."`
	PartitionHeader  *event.Key    `param:"partitionIdHeader" doc:"The header that holds an event's partition, which wins over defaultPartitionId."`
}

func (p *Producing) topicOr(otherwise string) string { return cmp.Or(p.Topic, p.OldTopic, otherwise) }

// SinkConfig holds the parameters of the sink.
type SinkConfig struct {
	Cluster
	Producing
	AllowOverride   flume.Bool       `param:"allowTopicOverride" default:"true" doc:"Let a header name the topic, and expand the escapes in kafka.topic."`
	TopicHeader     event.Key        `param:"topicHeader" default:"topic" doc:"That header."`
	WholeEvents     flume.Bool       `param:"useFlumeEventFormat" doc:"Send the headers with the body, as an AvroFlumeEvent."`
	TimestampHeader *event.Key       `param:"timestampHeader" doc:"The header that holds the message's timestamp, in milliseconds."`
	Headers         []plugin.Pair    `param:"header.*" doc:"A header of the event, and the name that it has in the message."`
	Acks            kafka.Acks       `param:"requiredAcks" deprecated:"use kafka.producer.acks" doc:"The older name."`
	Buffer          plugin.Buffering `section:"buffer"`

	_ plugin.Unneeded `param:"flumeBatchSize" alias:"batchSize" doc:"All that has arrived is sent, up to 768 KB in a request."`
	_ plugin.Unneeded `param:"kafka.flumeBatchSize" doc:"All that has arrived is sent. Flume's guide shows this key, but Flume does not read it either."`
	_ plugin.Unneeded `param:"serializer.class" doc:"Flume has ignored it since 1.7."`
	_ plugin.Unneeded `param:"key.serializer.class" doc:"Flume has ignored it since 1.7."`
}

type sink struct {
	SinkConfig
	env        plugin.Env
	producer   kafka.Producer
	topic      string
	escapes    *escape.Template // nil if the topic has none
	key        event.Key
	headerKeys []event.Key // of Headers
}

// NewSink returns the sink.
func NewSink(env plugin.Env, c SinkConfig) (plugin.BufferedOutput, error) {
	s := &sink{SinkConfig: c, env: env, topic: c.topicOr("default-flume-topic"), key: event.NewKey(keyHeader)}
	s.producer.Brokers = c.Brokers
	s.producer.Acks = c.Acks
	s.producer.Hash = kafka.Murmur2
	for _, h := range c.Headers {
		s.headerKeys = append(s.headerKeys, event.NewKey(h.Name))
	}
	var err error
	if bool(c.AllowOverride) && strings.Contains(s.topic, "%") {
		s.escapes, err = escape.Compile(s.topic, escape.Clock{})
	} else {
		err = kafka.CheckTopic(s.topic)
	}
	if err != nil {
		return nil, &plugin.ParamError{Param: "kafka.topic", Err: err}
	}
	if c.DefaultPartition != nil {
		if _, err := kafka.AppendPartition(nil, *c.DefaultPartition); err != nil {
			return nil, &plugin.ParamError{Param: "defaultPartitionId", Err: err}
		}
	}
	s.Buffer.Traits.Encoding = s.encoding()
	return s, c.properties("kafka.producer.", c.Producer).Producer(env, &s.producer)
}

// encoding spells out what Encode depends on. A topic without escapes is left to Write.
func (s *sink) encoding() string {
	topic, partition := "", int64(-1)
	if s.escapes != nil {
		topic = s.topic
	}
	if s.DefaultPartition != nil {
		partition = *s.DefaultPartition
	}
	return fmt.Sprintln(topic, s.AllowOverride, s.TopicHeader, partition, s.PartitionHeader, s.TimestampHeader, s.Headers, s.WholeEvents)
}

func (s *sink) Buffering() *plugin.Buffering { return &s.Buffer }
func (s *sink) Open() error                  { return s.producer.Open(s.env.Log()) }
func (s *sink) Close() error                 { return s.producer.Close() }

func (s *sink) Write(ctx context.Context, c plugin.Chunk) error {
	return s.producer.Write(ctx, c, s.topic)
}

func (s *sink) Encode(w *plugin.Encoder, e *event.Event) (err error) {
	dst, headers := w.Bytes, flume.Headers(e)
	if s.AllowOverride {
		if dst, err = s.appendTopic(dst, e, headers); err != nil {
			return err
		}
	}
	if dst, err = s.appendPartition(dst, headers); err != nil {
		return err
	}
	if key, ok := headers.Get(s.key); ok {
		dst = kafka.AppendKey(dst, key.Bytes())
	}
	if s.TimestampHeader != nil {
		text, _ := headers.Get(*s.TimestampHeader)
		if millis, ok := flume.ParseLong(text.Bytes()); ok && millis >= 0 {
			dst = kafka.AppendTimestamp(dst, millis)
		}
	}
	for i, name := range s.headerKeys {
		if value, ok := headers.Get(name); ok {
			dst = kafka.AppendHeader(dst, s.Headers[i].Value, value.Bytes())
		}
	}
	switch r := e.Record(); {
	case bool(s.WholeEvents):
		w.Bytes = avro.AppendEvent(kafka.StartValue(dst), e.Arena(), headers, flume.Body(e))
	case len(r) > 0 && r[0].Key.Equal(flume.BodyKey) && r[0].Value.Kind() == event.KindString:
		w.Bytes = kafka.StartRecord(dst)
		w.MessagePack(r)
	default:
		w.Bytes = append(kafka.StartValue(dst), flume.Body(e)...)
	}
	return nil
}

func (s *sink) appendTopic(dst []byte, e *event.Event, headers event.Record) ([]byte, error) {
	if topic, ok := headers.Get(s.TopicHeader); ok {
		return kafka.AppendTopic(dst, topic.Bytes())
	}
	if s.escapes == nil {
		return dst, nil
	}
	topic := s.escapes.AppendIn(e.Arena(), e.Arena().Scratch(), flume.MillisOf(e.Time), func(name string) []byte {
		value, _ := headers.Get(event.NewKey(name))
		return value.Bytes()
	})
	defer e.Arena().Discard(topic)
	return kafka.AppendTopic(dst, topic)
}

func (s *sink) appendPartition(dst []byte, headers event.Record) ([]byte, error) {
	if s.PartitionHeader != nil {
		if text, ok := headers.Get(*s.PartitionHeader); ok {
			number, ok := flume.ParseLong(text.Bytes())
			if !ok {
				return dst, fmt.Errorf("the header %s is not the number of a partition", s.PartitionHeader)
			}
			return kafka.AppendPartition(dst, number)
		}
	}
	if s.DefaultPartition != nil {
		return kafka.AppendPartition(dst, *s.DefaultPartition)
	}
	return dst, nil
}
