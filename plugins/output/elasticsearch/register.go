// Package elasticsearch indexes events in Elasticsearch 6 to 9 and OpenSearch.
// Its six outputs are one implementation with different parameters.
package elasticsearch

import (
	"cmp"
	"strings"

	"github.com/runnel-log/runnel/plugin"
)

func init() {
	plugin.RegisterBufferedOutput("elasticsearch", "Indexes events in Elasticsearch or OpenSearch.", newElastic)
	plugin.RegisterBufferedOutput("elasticsearch_dynamic", "Is elasticsearch with ${...} as Ruby, evaluated for each event, in "+dynamicParams+".", newDynamic)
	plugin.RegisterBufferedOutput("elasticsearch_data_stream", "Appends events to a data stream in Elasticsearch, which it creates with a template and a lifecycle policy.", newElasticStream)
	plugin.RegisterBufferedOutput("opensearch", "Indexes events in OpenSearch.", newOpen)
	plugin.RegisterBufferedOutput("opensearch_data_stream", "Appends events to a data stream in OpenSearch, for which it creates a template.", newOpenStream)
}

type elasticConfig struct {
	Common `defaults:"time_parse_error_tag=Fluent::ElasticsearchOutput::TimeParser.error"`
	Elastic
}

type dynamicConfig struct {
	Common `defaults:"time_parse_error_tag=Fluent::ElasticsearchOutput::TimeParser.error"`
	Elastic
	Delimiter string `param:"delimiter" default:"." doc:"What splits the tag into tag_parts."`
}

type elasticStreamConfig struct {
	Common `defaults:"use_legacy_template=false"`
	Elastic
	Stream
	ElasticStream
}

type openConfig struct {
	Common `defaults:"time_parse_error_tag=opensearch_plugin.output.time.error"`
	Open
}

type openStreamConfig struct {
	Common `defaults:"time_parse_error_tag=opensearch_plugin.output.time.error;use_legacy_template=false"`
	Open
	Stream
}

// A config is the union of all the outputs' parameters.
type config struct {
	Common
	Elastic
	Stream
	ElasticStream

	endpoint     *Endpoint
	openSearch   bool
	hopeless     []string
	keepRejected bool
	dynamic      bool
	delimiter    string
}

func (c *config) isStream() bool { return c.StreamName != "" }

func forElastic(common Common, elastic Elastic) *config {
	return &config{Common: common, Elastic: elastic, hopeless: []string{"json_parse_exception"}, keepRejected: true}
}

func forOpen(common Common, open Open) *config {
	return &config{
		Common:       common,
		Elastic:      Elastic{AskVersion: open.AskVersion, VersionRetries: open.VersionRetries, Version: open.Version},
		endpoint:     open.Endpoint,
		openSearch:   true,
		hopeless:     open.Hopeless,
		keepRejected: open.KeepRejected,
	}
}

func newElastic(env plugin.Env, c elasticConfig) (plugin.BufferedOutput, error) {
	return newOutput(env, forElastic(c.Common, c.Elastic))
}

func newOpen(env plugin.Env, c openConfig) (plugin.BufferedOutput, error) {
	return newOutput(env, forOpen(c.Common, c.Open))
}

func newDynamic(env plugin.Env, c dynamicConfig) (plugin.BufferedOutput, error) {
	all := forElastic(c.Common, c.Elastic)
	all.dynamic, all.delimiter = true, c.Delimiter
	warnUnused(env, "elasticsearch_dynamic", "pipeline", "target_index_key", "target_type_key", "time_key_format", "target_index_affinity")
	all.Pipeline = ""
	all.TargetIndexKey = ""
	all.TargetTypeKey = ""
	all.TimeKeyFormat = ""
	all.Affinity = false
	if strings.Contains(all.hosts(), "${") {
		warnUnused(env, "elasticsearch_dynamic with Ruby in its hosts", "template_name", "templates")
		all.TemplateName, all.TemplateFile, all.MoreTemplates = "", "", nil
	}
	if all.Logstash || strings.Contains(all.IndexName, "${") {
		warnUnused(env, "elasticsearch_dynamic with more than one index", "enable_ilm", "rollover_index")
		all.ILM, all.Rollover = false, false
	}
	return newOutput(env, all)
}

func newElasticStream(env plugin.Env, c elasticStreamConfig) (plugin.BufferedOutput, error) {
	all := forElastic(c.Common, c.Elastic)
	all.ElasticStream = c.ElasticStream
	all.StreamPolicyID = cmp.Or(c.StreamPolicyID, c.StreamName+"_policy")
	warnUnused(env, "elasticsearch_data_stream", "time_key", "time_key_format")
	return newStream(env, all, c.Stream)
}

func newOpenStream(env plugin.Env, c openStreamConfig) (plugin.BufferedOutput, error) {
	return newStream(env, forOpen(c.Common, c.Open), c.Stream)
}

// newStream makes an output whose actions are all a bare create, sent to the stream's URL.
func newStream(env plugin.Env, c *config, s Stream) (plugin.BufferedOutput, error) {
	if s.StreamName == "" {
		return nil, plugin.Invalid("data_stream_name", "must not be empty")
	}
	c.Stream = Stream{s.StreamName, cmp.Or(s.StreamTemplate, s.StreamName+"_template")}
	warnUnused(env, "a data stream", "index_name", "logstash_format", "logstash_prefix", "logstash_dateformat", "target_index_key",
		"type_name", "target_type_key", "write_operation", "parent_key", "routing_key", "pipeline", "flatten_hashes",
		"time_key_exclude_timestamp", "include_index_in_url", "target_index_affinity", "metadata")
	d := c.Documents
	c.Documents = Documents{
		IndexName: s.StreamName, Operation: opCreate, IDKey: d.IDKey, RemoveKeys: d.RemoveKeys, IncludeTag: d.IncludeTag, TagKey: d.TagKey,
		TimeKey: d.TimeKey, TimeKeyFormat: d.TimeKeyFormat, TimePrecision: d.TimePrecision, TimeErrorTag: d.TimeErrorTag,
	}
	c.TargetTypeKey, c.IndexInURL, c.AskVersion = "", false, false
	return newOutput(env, c)
}

func warnUnused(env plugin.Env, where string, params ...string) {
	for _, param := range params {
		if env.Given(param) {
			env.Warn(param, "has no effect in %s", where)
		}
	}
}
