package flume

import (
	"cmp"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
	"github.com/runnel-log/runnel/lib/suggest"
)

// kind is a kind of component.
type kind string

const (
	source       kind = "source"
	interceptor  kind = "interceptor"
	selector     kind = "selector"
	channel      kind = "channel"
	sink         kind = "sink"
	sinkGroup    kind = "sink group"
	processor    kind = "sink processor"
	sinkSelector kind = "sink selector"
	configFilter kind = "config filter"
)

// lists are the keys of an agent that list its components.
var lists = []string{"sources", "channels", "sinks", "sinkgroups", "configfilters"}

const ownClasses = "org.apache.flume."

// A componentType is one that Flume ships.
type componentType struct {
	kind    kind
	alias   string
	class   string // after ownClasses
	instead string // what to use, if runnel lacks it
}

const (
	viaKafka = "send the events to Kafka or HDFS, and load them from there"
	viaAvro  = "use avro, at both ends"
)

var types = []componentType{
	{source, "avro", "source.AvroSource", ""},
	{source, "exec", "source.ExecSource", ""},
	{source, "http", "source.http.HTTPSource", ""},
	{source, "kafka", "source.kafka.KafkaSource", ""},
	{source, "multiport_syslogtcp", "source.MultiportSyslogTCPSource", ""},
	{source, "netcat", "source.NetcatSource", ""},
	{source, "netcatudp", "source.NetcatUdpSource", ""},
	{source, "seq", "source.SequenceGeneratorSource", ""},
	{source, "spooldir", "source.SpoolDirectorySource", ""},
	{source, "syslogtcp", "source.SyslogTcpSource", ""},
	{source, "syslogudp", "source.SyslogUDPSource", ""},
	{source, "taildir", "source.taildir.TaildirSource", ""},
	{source, "thrift", "source.ThriftSource", viaAvro},
	{source, "jms", "source.jms.JMSSource", "bridge the queue to Kafka, or read it with a program under an exec source"},
	{source, "scribe", "source.scribe.ScribeSource", "use an avro, http or syslogtcp source"},
	{source, "stress", "source.StressSource", "use a seq source"},

	{interceptor, "host", "interceptor.HostInterceptor$Builder", ""},
	{interceptor, "regex_extractor", "interceptor.RegexExtractorInterceptor$Builder", ""},
	{interceptor, "regex_filter", "interceptor.RegexFilteringInterceptor$Builder", ""},
	{interceptor, "remove_header", "interceptor.RemoveHeaderInterceptor$Builder", ""},
	{interceptor, "search_replace", "interceptor.SearchAndReplaceInterceptor$Builder", ""},
	{interceptor, "static", "interceptor.StaticInterceptor$Builder", ""},
	{interceptor, "timestamp", "interceptor.TimestampInterceptor$Builder", ""},
	{interceptor, "uuid", "sink.solr.morphline.UUIDInterceptor$Builder", ""},
	{interceptor, "morphline", "sink.solr.morphline.MorphlineInterceptor$Builder", substitutes[interceptor]},

	{selector, "replicating", "channel.ReplicatingChannelSelector", ""},
	{selector, "multiplexing", "channel.MultiplexingChannelSelector", ""},
	{selector, "load_balancing", "channel.LoadBalancingChannelSelector", ""},

	{channel, "memory", "channel.MemoryChannel", ""},
	{channel, "file", "channel.file.FileChannel", ""},
	{channel, "kafka", "channel.kafka.KafkaChannel", ""},
	{channel, "spillablememory", "channel.SpillableMemoryChannel", ""},
	{channel, "jdbc", "channel.jdbc.JdbcChannel", "use a file channel"},

	{sink, "avro", "sink.AvroSink", ""},
	{sink, "elasticsearch", "sink.elasticsearch.ElasticSearchSink", ""},
	{sink, "file_roll", "sink.RollingFileSink", ""},
	{sink, "hdfs", "sink.hdfs.HDFSEventSink", ""},
	{sink, "http", "sink.http.HttpSink", ""},
	{sink, "kafka", "sink.kafka.KafkaSink", ""},
	{sink, "logger", "sink.LoggerSink", ""},
	{sink, "null", "sink.NullSink", ""},
	{sink, "thrift", "sink.ThriftSink", viaAvro},
	{sink, "hive", "sink.hive.HiveSink", "use an hdfs sink that writes into the folders of an external table"},
	{sink, "hbase", "sink.hbase.HBaseSink", viaKafka},
	{sink, "hbase2", "sink.hbase2.HBase2Sink", viaKafka},
	{sink, "asynchbase", "sink.hbase.AsyncHBaseSink", viaKafka},
	{sink, "morphline_solr", "sink.solr.morphline.MorphlineSolrSink", viaKafka},
	{sink, "irc", "sink.irc.IRCSink", "use an http sink"},

	{processor, "default", "sink.DefaultSinkProcessor", ""},
	{processor, "failover", "sink.FailoverSinkProcessor", ""},
	{processor, "load_balance", "sink.LoadBalancingSinkProcessor", ""},

	{sinkSelector, "round_robin", "sink.LoadBalancingSinkProcessor$RoundRobinSinkSelector", ""},
	{sinkSelector, "random", "sink.LoadBalancingSinkProcessor$RandomOrderSinkSelector", ""},

	{configFilter, "env", "configfilter.EnvironmentVariableConfigFilter", ""},
	{configFilter, "external", "configfilter.ExternalProcessConfigFilter", substitutes[configFilter]},
	{configFilter, "hadoop", "configfilter.HadoopCredentialStoreConfigFilter", substitutes[configFilter]},
}

// substitutes say what can do the work of a custom class.
var substitutes = map[kind]string{
	source:       "run it as a program under an exec source, or keep it in a Flume agent that sends to an avro source here",
	interceptor:  "use regex_extractor, regex_filter, search_replace or static, or keep it in a Flume agent that sends to an avro source here",
	selector:     "set a header with regex_extractor, and use multiplexing",
	channel:      "use a memory, file or Kafka channel",
	sink:         "use an http or Kafka sink, or keep it in a Flume agent behind an avro sink",
	processor:    "use failover or load_balance",
	sinkSelector: "use round_robin or random",
	configFilter: "put the value into an environment variable, and write ${env:NAME}",
}

// aliasOf returns the lower-case alias of the type that a key names, or "" after reporting a problem.
func (t *translator) aliasOf(of kind, p *config.Param) string {
	var known []string
	for _, candidate := range types {
		if candidate.kind != of {
			continue
		}
		fits := strings.EqualFold(p.Value, candidate.alias) || p.Value == ownClasses+candidate.class
		switch {
		case fits && candidate.instead != "":
			t.report.Errorf(p.Pos, candidate.instead, "runnel has no %s %s", candidate.alias, of)
			return ""
		case fits:
			return candidate.alias
		case candidate.instead == "" && strings.Contains(p.Value, "."):
			known = append(known, ownClasses+candidate.class)
		case candidate.instead == "":
			known = append(known, candidate.alias)
		}
	}
	hint := suggest.Hint(strings.ToLower(p.Value), known)
	switch {
	case strings.Contains(p.Value, "#"):
		t.report.Errorf(p.Pos, "a comment needs a line of its own", "there is no %s type %q", of, p.Value)
	case strings.Contains(p.Value, "."):
		t.report.Errorf(p.Pos, cmp.Or(misspeltClass(p.Value, known), substitutes[of]), "the %s %s is a Java class, which runnel cannot load", of, p.Value)
	default:
		slices.Sort(known)
		t.report.Errorf(p.Pos, cmp.Or(hint, "the types are "+strings.Join(known, ", ")), "there is no %s type %q", of, p.Value)
	}
	return ""
}

// misspeltClass leaves the common package out of the comparison, since that would make all names look alike.
func misspeltClass(class string, known []string) string {
	for _, name := range known {
		if name == class+"$Builder" || suggest.Nearest(strings.TrimPrefix(class, ownClasses), []string{strings.TrimPrefix(name, ownClasses)}) != "" {
			return "did you mean " + name + "?"
		}
	}
	return ""
}
