package kafka

import (
	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/kafka"
)

const channelTopic = "flume-channel"

// ChannelConfig holds the parameters of both sides of the channel.
type ChannelConfig struct {
	Cluster
	Producing
	Consuming
	WholeEvents flume.Bool `param:"parseAsFlumeEvent" default:"true" doc:"Each message is an AvroFlumeEvent, with the headers. Otherwise it is the body alone."`
	FromOldest  flume.Bool `param:"readSmallestOffset" default:"true" deprecated:"use kafka.consumer.auto.offset.reset" doc:"Where the group has no offset yet, begin with the oldest message."`

	_ plugin.Unneeded `param:"kafka.pollTimeout" alias:"pollTimeout" doc:"Events go on as they are fetched."`
	_ plugin.Unneeded `param:"capacity" doc:"The topic's retention is the limit, as in Flume."`
	_ plugin.Unneeded `param:"transactionCapacity" doc:"A batch may be of any size, as in Flume."`
}

// ChannelOutputConfig holds the parameters of the channel's output.
type ChannelOutputConfig struct {
	ChannelConfig
	Buffer plugin.Buffering `section:"buffer"`
}

// NewChannelOutput returns the side of the channel that sources put events into: a sink that headers cannot redirect.
func NewChannelOutput(env plugin.Env, c ChannelOutputConfig) (plugin.BufferedOutput, error) {
	c.Topic = c.topicOr(channelTopic)
	return NewSink(env, SinkConfig{Cluster: c.Cluster, Producing: c.Producing, WholeEvents: c.WholeEvents, Buffer: c.Buffer})
}

// NewChannelInput returns the side of the channel that sinks take events from.
func NewChannelInput(env plugin.Env, c ChannelConfig) (plugin.Input, error) {
	var start int64 = kafka.Latest
	if c.FromOldest {
		start = kafka.Earliest
	}
	in, err := c.consumer(env, &c.Cluster, start)
	if err != nil {
		return nil, err
	}
	in.Topics = []string{c.topicOr(channelTopic)}
	if err := kafka.CheckTopic(in.Topics[0]); err != nil {
		return nil, &plugin.ParamError{Param: "kafka.topic", Err: err}
	}
	key := event.NewKey(keyHeader)
	in.Decode = func(b *event.Batch, records []*kafka.Record) {
		b.Tag = c.Tag
		for _, r := range records {
			headers, body, ok := unpack(b, r, bool(c.WholeEvents))
			if !ok {
				continue
			}
			copied := len(headers) // Flume adds the key afterwards
			if r.Key != nil {
				headers = headers.With(b.Arena, key, event.Bytes(r.Key))
			}
			flume.NoteCopy(flume.Add(b, body, headers), copied)
		}
	}
	return in, nil
}
