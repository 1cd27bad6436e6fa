// Package kafka sends events to Kafka, under each name that Fluentd's Kafka gem has for that.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/inject"
	"github.com/runnel-log/runnel/plugin/kafka"
	"github.com/runnel-log/runnel/plugin/placeholder"
)

func init() {
	plugin.RegisterBufferedOutput("kafka2", "Sends each event to a Kafka topic as one message.", New)
	plugin.RegisterBufferedOutput("rdkafka2", "kafka2, with the parameters of the librdkafka-based output as well.", NewRdkafka)
	plugin.RegisterBufferedOutput("kafka_buffered", "kafka2 in its older spelling: any record may name its topic, and the format is chosen by output_data_type.", NewBuffered)
	plugin.RegisterBufferedOutput("kafka", "kafka_buffered, but events are sent at once.", NewImmediate)
}

// Common holds the parameters of all the spellings.
type Common struct {
	kafka.Params

	Topic           string    `param:"topic" doc:"The topic, which may hold placeholders. It wins over topic_key and default_topic."`
	TopicKey        event.Key `param:"topic_key" default:"topic" doc:"The field that names an event's topic. For kafka2 and rdkafka2 it must be a chunk key."`
	DefaultTopic    string    `param:"default_topic" doc:"The topic of events without that field. Without it, the tag is used."`
	DefaultIfAbsent bool      `param:"use_default_for_unknown_topic" doc:"Send to default_topic what is meant for a topic that does not exist."`

	MessageKeyKey       event.Key  `param:"message_key_key" default:"message_key" doc:"The field that holds the message's key."`
	DefaultMessageKey   *string    `param:"default_message_key" doc:"The key of events without that field."`
	PartitionKeyKey     *event.Key `param:"partition_key_key" default:"partition_key" doc:"The field whose hash chooses the partition, in place of the message's key."`
	DefaultPartitionKey *string    `param:"default_partition_key" doc:"What is hashed for events without that field."`
	PartitionField      event.Key  `param:"partition_key" default:"partition" doc:"The field that holds the partition's number, which wins over any hash."`
	DefaultPartition    *int64     `param:"default_partition" doc:"The partition of events without that field."`
	Hash                string     `param:"partitioner_hash_function" default:"crc32" enum:"crc32,murmur2" doc:"The hash of keys. murmur2 is that of Kafka's Java client."`

	ExcludeTopic        bool         `param:"exclude_topic_key" doc:"Leave the topic's field out of the message."`
	ExcludeMessageKey   bool         `param:"exclude_message_key" doc:"Leave the key's field out of the message."`
	ExcludePartitionKey bool         `param:"exclude_partition_key" doc:"Leave the field of partition_key_key out of the message."`
	ExcludePartition    bool         `param:"exclude_partition" doc:"Leave the field of partition_key out of the message."`
	ExcludeFields       []event.Path `param:"exclude_fields" doc:"Further fields to leave out."`
	RecordKey           *event.Path  `param:"record_key" doc:"The one field to send, in place of the record."`
	Headers             plugin.Hash  `param:"headers" doc:"Headers for every message."`
	HeadersFromRecord   plugin.Hash  `param:"headers_from_record" doc:"Headers, each with the field that holds its value."`
	EventTime           bool         `param:"use_event_time" doc:"Stamp a message with its event's time, rather than with that of sending."`

	Acks        kafka.Acks        `param:"required_acks" default:"-1" doc:"Who must have a message before it counts as delivered: -1 is all replicas in sync, 1 the leader, 0 nobody."`
	AckTimeout  time.Duration     `param:"ack_timeout" default:"30" doc:"How long the leader may wait for the replicas."`
	Idempotent  bool              `param:"idempotent" doc:"Let the brokers recognise a batch that the client sends twice."`
	Compression kafka.Compression `param:"compression_codec" doc:"none, gzip, snappy, lz4 or zstd."`
	MaxSend     plugin.Size       `param:"max_send_limit_bytes" doc:"The size beyond which a message fails."`

	Discard          bool     `param:"discard_kafka_delivery_failed" doc:"Drop and count the events that cannot be delivered, even in an outage, rather than try again."`
	IgnoreExceptions []string `param:"ignore_exceptions" doc:"The failures not to try again, by the gem's names, such as Kafka::UnknownTopicOrPartition."`
	ExceptionBackup  bool     `param:"exception_backup" default:"true" doc:"Keep the events of those failures as dead letters, rather than drop them."`

	Format plugin.Formatter `section:"format" defaults:"@type=json" doc:"How a record becomes a message."`
	Inject inject.Inject    `section:"inject" doc:"Fields to add to each record."`

	_ plugin.Unneeded    `param:"max_send_retries" doc:"The client tries a few times to find the leader, and then the buffer retries."`
	_ plugin.Unneeded    `param:"share_producer" doc:"All flush threads share one client."`
	_ plugin.Unsupported `param:"active_support_notification_regex" doc:"Use monitor_agent or the Prometheus inputs for this output's counters."`
}

// Config holds the parameters of kafka2.
type Config struct {
	Common `defaults:"client_id=fluentd"`
	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=topic" doc:"How events are gathered."`
}

type output struct {
	*encoder
	env      plugin.Env
	buffer   plugin.Buffering
	topic    *placeholder.Template // nil unless the parameter is given
	producer kafka.Producer
}

// New returns a kafka2 output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	o, err := newOutput(env, &c.Common, c.Buffer)
	if err != nil {
		return nil, err
	}
	o.bare = true
	return o, nil
}

func newOutput(env plugin.Env, c *Common, buffer plugin.Buffering) (*output, error) {
	enc, err := newEncoder(c)
	o := &output{encoder: enc, env: env, buffer: buffer, producer: kafka.Producer{
		Connection: c.Connection(), Acks: c.Acks, AckTimeout: c.AckTimeout, Idempotent: c.Idempotent,
		Compression: c.Compression, Hash: kafka.Hash(c.Hash), EventTime: c.EventTime,
	}}
	o.producer.Judge, o.producer.Detour = o.judge, o.detour
	errs := []error{err, blame("idempotent", o.producer.Check())}
	if c.Topic != "" {
		o.topic = placeholder.Compile(c.Topic, &o.buffer, placeholder.Text)
		err := o.topic.CheckFilled()
		if err == nil && o.topic.IsConstant() {
			err = kafka.CheckTopic(c.Topic)
		}
		errs = append(errs, blame("topic", err))
	}
	if c.DefaultTopic != "" && c.Topic == "" {
		errs = append(errs, blame("default_topic", kafka.CheckTopic(c.DefaultTopic)))
	}
	if c.DefaultIfAbsent && c.DefaultTopic == "" {
		errs = append(errs, plugin.Invalid("use_default_for_unknown_topic", "needs default_topic"))
	}
	return o, errors.Join(errs...)
}

func blame(param string, err error) error {
	if err == nil {
		return nil
	}
	return &plugin.ParamError{Param: param, Err: err}
}

func (o *output) Buffering() *plugin.Buffering { return &o.buffer }
func (o *output) Open() error                  { return o.producer.Open(o.env.Log()) }
func (o *output) Close() error                 { return o.producer.Close() }

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	topic, err := o.topicOf(c)
	if err == nil && topic != "" {
		err = kafka.CheckTopic(topic)
	}
	if err != nil && o.DefaultIfAbsent {
		topic = o.DefaultTopic
	} else if err != nil {
		return plugin.Permanent(err)
	}
	return o.producer.Write(ctx, c, topic)
}

// topicOf returns the topic of a chunk, or "" if that is each event's tag.
func (o *output) topicOf(c plugin.Chunk) (string, error) {
	if o.topic != nil {
		topic, err := o.topic.Expand(c.Key(), c.ID())
		return topic, cmp.Or(err, kafka.CheckTopic(topic))
	}
	for _, field := range c.Key().Fields {
		if field.Name == string(o.TopicKey.Bytes()) && field.Value != "" {
			return field.Value, nil
		}
	}
	return o.DefaultTopic, nil
}

func (o *output) detour(err error) string {
	if o.DefaultIfAbsent && kafka.ErrorName(err) == "UNKNOWN_TOPIC_OR_PARTITION" {
		return o.DefaultTopic
	}
	return ""
}

func (o *output) judge(err error) error {
	ignored := slices.ContainsFunc(o.IgnoreExceptions, func(class string) bool { return isException(err, class) })
	switch {
	case ignored && !o.ExceptionBackup, o.Discard && !plugin.IsPermanent(err):
		return o.drop(err)
	case ignored:
		return plugin.Permanent(err)
	}
	return err
}

func (o *output) drop(err error) error {
	o.env.Log().Warn("events are dropped, as the configuration says", "error", err)
	return fmt.Errorf("%w: %w", event.ErrDropped, err)
}

// isException reports whether the gem would raise the given class for err.
func isException(err error, class string) bool {
	class = strings.TrimPrefix(class, "Kafka::")
	switch class {
	case "DeliveryFailed":
		return !plugin.IsPermanent(err)
	case "ConnectionError":
		return !plugin.IsPermanent(err) && kafka.ErrorName(err) == ""
	case "MessageSizeTooLarge":
		class = "MessageTooLarge"
	}
	return strings.EqualFold(class, strings.ReplaceAll(kafka.ErrorName(err), "_", ""))
}

// Probe implements [plugin.Prober].
func (o *output) Probe(ctx context.Context) error { return o.producer.Probe(ctx) }
