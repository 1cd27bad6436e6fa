// Package kafka reads Kafka topics: chosen partitions alone, or a share of them as the member of a group.
package kafka

import (
	"cmp"
	"errors"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/kafka"
)

func init() {
	plugin.RegisterInput("kafka_group", "Reads Kafka topics as a member of a consumer group. An offset is committed once the events before it are safe.", NewGroup)
	plugin.RegisterInput("kafka", "Reads chosen partitions of Kafka topics, without a group.", New)
}

// Common holds the parameters of both inputs.
type Common struct {
	kafka.Params
	Decoding

	MaxBytes  int           `param:"max_bytes" default:"1048576" doc:"The most bytes to fetch from a partition at once. A larger batch is fetched all the same."`
	MinBytes  int           `param:"min_bytes" default:"1" doc:"The bytes that a broker waits for before it answers."`
	MaxWait   time.Duration `param:"max_wait_time" default:"1" doc:"How long it waits for them."`
	MaxWaitMS int           `param:"max_wait_ms" deprecated:"use max_wait_time, in seconds" doc:"max_wait_time in milliseconds."`
}

func (c *Common) consumer(env plugin.Env) *kafka.Consumer {
	return &kafka.Consumer{
		Connection: c.Connection(), Env: env, Decode: c.decode, MaxPartitionBytes: c.MaxBytes, MinBytes: c.MinBytes,
		MaxWait: cmp.Or(time.Duration(c.MaxWaitMS)*time.Millisecond, c.MaxWait),
	}
}

// GroupConfig holds the parameters of kafka_group.
type GroupConfig struct {
	Common
	Group           string        `param:"consumer_group,required" doc:"The group. Its members share the partitions among them."`
	Topics          string        `param:"topics,required" doc:"The topics, with commas between them. One between slashes is a pattern."`
	FromBeginning   bool          `param:"start_from_beginning" default:"true" doc:"Where the group has no offset yet, begin with the oldest message, rather than with the next new one."`
	AddHeaders      bool          `param:"add_headers" doc:"Add a message's headers to its record."`
	SessionTimeout  time.Duration `param:"session_timeout" default:"30" doc:"How long after a member has fallen silent its partitions go to the others."`
	CommitInterval  time.Duration `param:"offset_commit_interval" default:"1" doc:"How often offsets are committed."`
	CommitThreshold int           `param:"offset_commit_threshold" doc:"Commit sooner, once so many more messages are safe."`
	RefreshTopics   time.Duration `param:"refresh_topic_interval" default:"60" doc:"How often to look for new partitions, and for new topics that match a pattern."`

	_ plugin.Unneeded `param:"retry_emit_limit" doc:"Reading pauses for as long as a buffer is full."`
	_ plugin.Unneeded `param:"retry_wait_seconds" doc:"Connecting is tried again within seconds."`
	_ plugin.Unneeded `param:"retry_limit" doc:"Connecting is tried for ever."`
	_ plugin.Unneeded `param:"disable_retry_limit" doc:"Connecting is tried for ever."`
	_ plugin.Unneeded `param:"fetcher_max_queue_size" doc:"One fetch from each broker is held ready."`
}

// NewGroup returns a kafka_group input.
func NewGroup(env plugin.Env, c GroupConfig) (plugin.Input, error) {
	c.addHeaders = c.AddHeaders
	in := c.consumer(env)
	in.Group = c.Group
	in.SessionTimeout = c.SessionTimeout
	in.MetadataAge = c.RefreshTopics
	in.CommitInterval, in.CommitThreshold = c.CommitInterval, c.CommitThreshold
	in.Start = kafka.Latest
	if c.FromBeginning {
		in.Start = kafka.Earliest
	}
	if c.Group == "" {
		return nil, plugin.Invalid("consumer_group", "must not be empty")
	}
	names, patterns, err := parseTopics(c.Topics)
	if err != nil {
		return nil, &plugin.ParamError{Param: "topics", Err: err}
	}
	in.Topics = names
	if patterns != nil {
		in.Matches = func(topic string) bool {
			return slices.ContainsFunc(patterns, func(p *regex.Regexp) bool {
				matches, _ := p.Match([]byte(topic)) // a name is too short to use up the matcher's budget
				return matches
			})
		}
	}
	return in, nil
}

// parseTopics reads a list with commas, in which an item between slashes is a pattern.
func parseTopics(list string) (names []string, patterns []*regex.Regexp, err error) {
	for item := range strings.SplitSeq(strings.TrimRight(list, ", "), ",") {
		item = strings.TrimSpace(item)
		if len(item) > len("//") && strings.HasPrefix(item, "/") && strings.HasSuffix(item, "/") {
			pattern, err := regex.Compile(item[1:len(item)-1], 0)
			if err != nil {
				return nil, nil, err
			}
			patterns = append(patterns, pattern)
			continue
		}
		if err := kafka.CheckTopic(item); err != nil {
			return nil, nil, err
		}
		names = append(names, item)
	}
	return names, patterns, nil
}

// Position is where to read.
type Position struct {
	Partition int   `param:"partition" doc:"The number of the partition."`
	Offset    int64 `param:"offset" default:"-1" doc:"Where to begin at each start: an offset, or -2 for the oldest message. -1 is where the last run stopped, or at first the next new message."`
}

// Prepare checks the numbers.
func (p *Position) Prepare(plugin.Env) error {
	if p.Partition < 0 || p.Partition > math.MaxInt32 {
		return plugin.Invalid("partition", "no topic has a partition %d", p.Partition)
	}
	if p.Offset < kafka.Earliest {
		return plugin.Invalid("offset", "must be -2 (the oldest message), -1 (the next new one) or an offset")
	}
	return nil
}

// Topic is one partition to read.
type Topic struct {
	Name string `param:"topic,required" doc:"The topic."`
	Position
}

// Config holds the parameters of kafka.
type Config struct {
	Common
	Topics []string `param:"topics" doc:"The topics, of which one partition each is read."`
	Position
	Sections  []Topic `section:"topic" doc:"Without topics, a partition to read."`
	AddOffset bool    `param:"add_offset_in_record" doc:"Add the fields kafka_topic, kafka_partition and kafka_offset."`
	Host      string  `param:"host" doc:"The one broker, in place of brokers."`
	Port      int     `param:"port" doc:"Its port."`

	_ plugin.Unneeded    `param:"interval" doc:"A fetch waits at the broker, and the next follows at once."`
	_ plugin.Unneeded    `param:"offset_zk_root_node" doc:"ZooKeeper is not used."`
	_ plugin.Unsupported `param:"offset_zookeeper" doc:"Remove it: offsets are kept in the state folder. To go on from ZooKeeper's, set offset for one run."`
}

// New returns a kafka input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	c.addOffset = c.AddOffset
	if c.Host != "" || c.Port != 0 {
		c.Brokers = make([]kafka.Broker, 1)
		if err := c.Brokers[0].UnmarshalText([]byte(net.JoinHostPort(cmp.Or(c.Host, "localhost"), strconv.Itoa(cmp.Or(c.Port, 9092))))); err != nil {
			return nil, &plugin.ParamError{Param: "host", Err: err}
		}
	}
	param := "topic"
	if len(c.Topics) > 0 {
		if len(c.Sections) > 0 {
			env.Warn("topics", "wins, so the <topic> sections have no effect")
		}
		param, c.Sections = "topics", nil
		for _, name := range c.Topics {
			c.Sections = append(c.Sections, Topic{name, c.Position})
		}
	}
	if len(c.Sections) == 0 {
		return nil, errors.New("the kafka input needs the parameter \"topics\" or a <topic> section")
	}
	in := c.consumer(env)
	in.Partitions = map[kafka.Partition]int64{}
	for _, t := range c.Sections {
		if err := kafka.CheckTopic(t.Name); err != nil {
			return nil, &plugin.ParamError{Param: param, Err: err}
		}
		in.Partitions[kafka.Partition{Topic: t.Name, Number: int32(t.Partition)}] = t.Offset
	}
	return in, nil
}
