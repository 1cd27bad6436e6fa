package kafka

import (
	"errors"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/kafka"
)

// RdkafkaConfig holds the parameters of rdkafka2.
type RdkafkaConfig struct {
	Common `defaults:"client_id=rdkafka;sasl_over_ssl=false;partition_key_key="`
	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=topic" doc:"How events are gathered."`

	Options              plugin.Hash   `param:"rdkafka_options,secret" doc:"Properties of librdkafka, which win over the other parameters."`
	MaxMessage           int           `param:"rdkafka_message_max_bytes" doc:"The size beyond which a message fails. Without it, the broker decides."`
	BytesPerSecond       plugin.Size   `param:"max_enqueue_bytes_per_second" doc:"The most bytes to send in a second."`
	DefaultIfNoPartition bool          `param:"use_default_for_unknown_partition_error" doc:"Send to default_topic what is meant for a partition that does not exist."`
	DiscardMatching      *regex.Regexp `param:"discard_kafka_delivery_failed_regex" doc:"Drop and count the events whose failure matches. The text tested ends in Kafka's name for the failure, in lower case and in brackets."`
	Unrecoverable        []string      `param:"unrecoverable_error_codes" default:"topic_authorization_failed,msg_size_too_large" doc:"The failures whose events become dead letters, rather than be tried again."`

	_ plugin.Unneeded    `param:"rdkafka_buffering_max_ms" doc:"Events wait in the buffer, not in the client."`
	_ plugin.Unneeded    `param:"rdkafka_buffering_max_messages" doc:"Events wait in the buffer, not in the client."`
	_ plugin.Unneeded    `param:"rdkafka_message_max_num" doc:"A request holds up to 4,096 messages."`
	_ plugin.Unneeded    `param:"rdkafka_delivery_handle_poll_timeout" doc:"The broker's answer is always awaited: see ack_timeout."`
	_ plugin.Unneeded    `param:"max_enqueue_retries" doc:"The client has no queue that could be full."`
	_ plugin.Unneeded    `param:"enqueue_retry_backoff" doc:"The client has no queue that could be full."`
	_ plugin.Unsupported `param:"output_data_type" doc:"Use a <format> section."`
	_ plugin.Unsupported `param:"output_include_tag" doc:"Use an <inject> section."`
	_ plugin.Unsupported `param:"output_include_time" doc:"Use an <inject> section."`
}

// NewRdkafka returns an rdkafka2 output.
func NewRdkafka(env plugin.Env, c RdkafkaConfig) (plugin.BufferedOutput, error) {
	o, err := newOutput(env, &c.Common, c.Buffer)
	if err != nil {
		return nil, err
	}
	if c.DefaultIfNoPartition && c.DefaultTopic == "" {
		return nil, plugin.Invalid("use_default_for_unknown_partition_error", "needs default_topic")
	}
	p := &o.producer
	p.MaxMessage, p.BytesPerSecond = max(c.MaxMessage, 0), int(max(c.BytesPerSecond, 0))
	p.Detour = func(err error) string {
		if c.DefaultIfNoPartition && errors.Is(err, kafka.ErrNoSuchPartition) {
			return c.DefaultTopic
		}
		return o.detour(err)
	}
	p.Judge = func(err error) error {
		code := codeOf(err)
		if c.DiscardMatching != nil {
			if matches, _ := c.DiscardMatching.Match([]byte(err.Error() + " (" + code + ")")); matches { // an undecided match keeps the event
				return o.drop(err)
			}
		}
		if !c.Discard && slices.Contains(c.Unrecoverable, code) {
			return plugin.Permanent(err)
		}
		return o.judge(err)
	}
	properties := kafka.Properties{Pairs: c.Options, Param: func(string) string { return "rdkafka_options" }}
	return o, properties.Producer(env, p)
}

// codeOf returns librdkafka's name for a failure.
func codeOf(err error) string {
	switch name := strings.ToLower(kafka.ErrorName(err)); {
	case errors.Is(err, kafka.ErrNoSuchPartition):
		return "unknown_partition"
	case name == "message_too_large":
		return "msg_size_too_large"
	case name == "unknown_topic_or_partition":
		return "unknown_topic_or_part"
	case name == "" && !plugin.IsPermanent(err):
		return "msg_timed_out"
	default:
		return name
	}
}
