package kafka

import (
	"cmp"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/timeopt"
)

// Older holds the parameters of the spellings from Fluentd v0.12.
type Older struct {
	Common
	IncludeTag   bool   `param:"output_include_tag" doc:"Add the field tag."`
	IncludeTime  bool   `param:"output_include_time" doc:"Add the field time."`
	TimeFormat   string `param:"time_format" doc:"How that time is spelled. Without it, it is in seconds since 1970."`
	AckTimeoutMS int    `param:"ack_timeout_ms" deprecated:"use ack_timeout, in seconds" doc:"ack_timeout in milliseconds."`

	_ plugin.Unneeded    `param:"output_data_type" doc:"Stands for a <format> section: json, ltsv, msgpack, another formatter, or attr:a,b for the values of some fields with tabs between them."`
	_ plugin.Unneeded    `param:"kafka_agg_max_bytes" doc:"A request holds up to 768 KB."`
	_ plugin.Unneeded    `param:"kafka_agg_max_messages" doc:"A request holds up to 4,096 messages."`
	_ plugin.Unneeded    `param:"max_buffer_size" doc:"Events wait in the buffer, not in the client."`
	_ plugin.Unneeded    `param:"max_buffer_bytesize" doc:"Events wait in the buffer, not in the client."`
	_ plugin.Unneeded    `param:"zookeeper_path" doc:"ZooKeeper is not used."`
	_ plugin.Unsupported `param:"zookeeper" doc:"Name some of the brokers in brokers."`
	_ plugin.Unsupported `param:"monitoring_list" default:"[]" doc:"Use monitor_agent or the Prometheus inputs for this output's counters."`
}

// BufferedConfig holds the parameters of kafka_buffered.
type BufferedConfig struct {
	Older
	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=tag" doc:"How events are gathered."`
}

// ImmediateConfig holds the parameters of kafka.
type ImmediateConfig struct {
	Older
	Buffer plugin.Buffering `section:"buffer" doc:"How events are gathered. Without it, they are sent as they come."`
}

// NewBuffered returns a kafka_buffered output.
func NewBuffered(env plugin.Env, c BufferedConfig) (plugin.BufferedOutput, error) {
	return newOlder(env, &c.Older, c.Buffer)
}

// NewImmediate returns a kafka output.
func NewImmediate(env plugin.Env, c ImmediateConfig) (plugin.BufferedOutput, error) {
	if !env.Given("buffer") {
		c.Buffer.FlushMode = "immediate"
	}
	return newOlder(env, &c.Older, c.Buffer)
}

func newOlder(env plugin.Env, c *Older, buffer plugin.Buffering) (plugin.BufferedOutput, error) {
	c.AckTimeout = cmp.Or(time.Duration(c.AckTimeoutMS)*time.Millisecond, c.AckTimeout)
	o, err := newOutput(env, &c.Common, buffer)
	if err != nil {
		return nil, err
	}
	o.bare, o.topicInRecord = true, c.Topic == ""
	if c.IncludeTag || c.IncludeTime {
		o.stamp = c.stamper()
	}
	return o, nil
}

func (c *Older) stamper() func(*event.Event, event.Record) event.Record {
	timeKey, tagKey := event.NewKey("time"), event.NewKey("tag")
	times := (&timeopt.Options{TimeFormat: c.TimeFormat}).NewFormatter(timeopt.String)
	return func(e *event.Event, r event.Record) event.Record {
		a := e.Arena()
		if c.IncludeTime && c.TimeFormat != "" {
			r = r.With(a, timeKey, times.Value(a, e.Time))
		} else if c.IncludeTime {
			r = r.With(a, timeKey, event.Timestamp(e.Time))
		}
		if c.IncludeTag {
			r = r.With(a, tagKey, event.String(e.Tag))
		}
		return r
	}
}
