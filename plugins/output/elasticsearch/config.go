package elasticsearch

import (
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Common holds the parameters that every output in this package has.
type Common struct {
	Connection
	Documents
	Templates
	Failures

	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=tag;timekey_use_utc=true" doc:"How events are gathered and retried."`
}

// Connection says where the servers are and how to talk to them.
type Connection struct {
	Host     string      `param:"host" default:"localhost" doc:"The server's name or address. Takes placeholders."`
	Port     int         `param:"port" default:"9200" doc:"The port of servers that name none."`
	Hosts    string      `param:"hosts,secret" doc:"Servers to use in turn instead of host, with commas: each a host, a host:port or a URL, which may hold user:password@. Takes placeholders."`
	Scheme   string      `param:"scheme" default:"http" enum:"http,https" doc:"The scheme of servers that name none."`
	Path     string      `param:"path" doc:"The path of the API on servers that name none."`
	User     string      `param:"user" doc:"The user for servers that name none."`
	Password string      `param:"password,secret" doc:"That user's password."`
	Headers  plugin.Hash `param:"custom_headers,secret" doc:"Headers to add to every request."`

	Verify        bool            `param:"ssl_verify" default:"true" doc:"Verify the server's certificate."`
	CAFile        string          `param:"ca_file" doc:"The authorities to trust, instead of the system's."`
	ClientCert    string          `param:"client_cert" doc:"The client's certificate."`
	ClientKey     string          `param:"client_key" doc:"The client's private key."`
	ClientKeyPass string          `param:"client_key_pass,secret" doc:"The passphrase of client_key."`
	MinVersion    tlsconf.Version `param:"ssl_min_version" doc:"The oldest version of TLS to use. The default is TLSv1_2."`
	MaxVersion    tlsconf.Version `param:"ssl_max_version" doc:"The newest version of TLS to use. The default is TLSv1_3."`

	Timeout        time.Duration `param:"request_timeout" default:"2m" doc:"How long to wait for an answer. A request that times out is sent again, and may double its documents."`
	ResurrectAfter time.Duration `param:"resurrect_after" default:"60s" doc:"How long a server that failed is passed over while others work."`
	Reconnect      bool          `param:"reconnect_on_error" doc:"Close all connections after a failed request."`
	LogRequests    bool          `param:"with_transporter_log" doc:"Log the server, path, duration and result of every request."`
	Compression    string        `param:"compression_level" default:"no_compression" enum:"no_compression,best_speed,best_compression,default_compression" doc:"How hard to gzip bulk requests."`
	SplitAbove     plugin.Size   `param:"bulk_message_request_threshold" default:"-1" doc:"Start another request once one has more bytes than this. If negative, a chunk is one request."`
	IndexInURL     bool          `param:"include_index_in_url" doc:"Name the index in the URL rather than in each action, which takes a request for each index."`

	_ plugin.Unneeded `param:"ssl_version" doc:"As in Fluentd, only ssl_min_version and ssl_max_version count."`
	_ plugin.Unneeded `param:"reload_connections" doc:"Only the configured servers are used; the cluster is never asked for others."`
	_ plugin.Unneeded `param:"reload_on_failure" doc:"Only the configured servers are used."`
	_ plugin.Unneeded `param:"reload_after" doc:"Only the configured servers are used."`
	_ plugin.Unneeded `param:"sniffer_class_name" doc:"Only the configured servers are used."`
	_ plugin.Unneeded `param:"selector_class_name" doc:"Servers are used in turn, passing over those that failed."`
	_ plugin.Unneeded `param:"http_backend" doc:"There is one HTTP client."`
	_ plugin.Unneeded `param:"http_backend_excon_nonblock" doc:"There is one HTTP client."`
	_ plugin.Unneeded `param:"validate_client_version" doc:"One client speaks to every version."`
	_ plugin.Unneeded `param:"prefer_oj_serializer" doc:"There is one JSON encoder."`
}

// Documents says what becomes of an event.
type Documents struct {
	IndexName       string `param:"index_name" default:"fluentd" doc:"The index, unless logstash_format is set. Takes placeholders."`
	Logstash        bool   `param:"logstash_format" doc:"Name the index after the event's date, and add @timestamp."`
	Prefix          string `param:"logstash_prefix" default:"logstash" doc:"What precedes the date. Takes placeholders."`
	PrefixSeparator string `param:"logstash_prefix_separator" default:"-" doc:"What stands between the prefix and the date."`
	DateFormat      string `param:"logstash_dateformat" default:"%Y.%m.%d" doc:"The format of the date. Takes placeholders."`
	UTCIndex        bool   `param:"utc_index" default:"true" doc:"Take the date in UTC, not in the time's own zone."`
	TargetIndexKey  string `param:"target_index_key" doc:"A field that names the index and is removed. Dots reach into objects."`
	Affinity        bool   `param:"target_index_affinity" doc:"With logstash_format, update or upsert a document in the index that already has its id."`

	IncludeTimestamp bool   `param:"include_timestamp" doc:"Add @timestamp also without logstash_format."`
	TimeKey          string `param:"time_key" doc:"A field that holds the time, used instead of the event's."`
	TimeKeyFormat    string `param:"time_key_format" doc:"The format of time_key and of an existing @timestamp. Without it, the usual forms are recognised."`
	ExcludeTimestamp bool   `param:"time_key_exclude_timestamp" doc:"Add no @timestamp to an event that has time_key."`
	TimePrecision    int    `param:"time_precision" default:"9" doc:"The digits in the fraction of @timestamp."`
	TimeErrorTag     string `param:"time_parse_error_tag" doc:"The tag of the notice that @ERROR gets about a time that cannot be read. The event is sent with its own time."`

	IncludeTag bool   `param:"include_tag_key" doc:"Add the tag."`
	TagKey     string `param:"tag_key" default:"tag" doc:"The field for the tag."`
	IDKey      string `param:"id_key" doc:"The field that holds the document's id. With one, a request that is sent twice doubles nothing."`
	ParentKey  string `param:"parent_key" doc:"The field that holds the parent's id."`
	RoutingKey string `param:"routing_key" doc:"The field that chooses the shard."`
	Pipeline   string `param:"pipeline" doc:"The ingest pipeline. Takes placeholders."`
	RemoveKeys string `param:"remove_keys" doc:"Fields to leave out, with commas."`

	Operation         string `param:"write_operation" default:"index" doc:"index, create, update or upsert. All but index need an id."`
	RemoveOnUpdate    string `param:"remove_keys_on_update" doc:"Fields, with commas, that an update leaves alone."`
	RemoveOnUpdateKey string `param:"remove_keys_on_update_key" doc:"A field that lists such fields for its own event, and is removed."`
	SuppressDocWrap   bool   `param:"suppress_doc_wrap" doc:"Send the record as the whole body of an update, as a scripted one needs."`
	SuppressType      bool   `param:"suppress_type_name" doc:"Name no type to Elasticsearch 7 and OpenSearch 1. Later versions never get one."`

	Flatten          bool   `param:"flatten_hashes" doc:"Turn nested objects into fields with joined names."`
	FlattenSeparator string `param:"flatten_hashes_separator" default:"_" doc:"What joins those names."`

	Metadata struct {
		IncludeChunkID bool      `param:"include_chunk_id" doc:"Add the id of the event's chunk."`
		ChunkIDKey     event.Key `param:"chunk_id_key" default:"chunk_id" doc:"The field for that id."`
	} `section:"metadata" doc:"What to add to each document about its chunk."`
}

// Templates says what to install before documents are sent.
type Templates struct {
	TemplateName     string         `param:"template_name" doc:"The name to install template_file under. Takes placeholders."`
	TemplateFile     string         `param:"template_file" doc:"A JSON file with an index template."`
	MoreTemplates    plugin.Hash    `param:"templates" doc:"More templates, as names with their files."`
	Overwrite        bool           `param:"template_overwrite" doc:"Replace a template that exists."`
	Customize        plugin.Hash    `param:"customize_template" doc:"Texts to replace in template_file. The replacements take placeholders and are lowercased."`
	Legacy           bool           `param:"use_legacy_template" default:"true" doc:"Install with _template rather than _index_template."`
	Application      string         `param:"application_name" default:"default" doc:"A part of the name of the first rollover index. Takes placeholders."`
	IndexDatePattern string         `param:"index_date_pattern" default:"now/d" doc:"The date math in that name. It may be empty."`
	IndexSeparator   string         `param:"index_separator" default:"-" doc:"What joins the parts of that name."`
	ForgetAfter      *time.Duration `param:"truncate_caches_interval" doc:"How often to check again that templates and aliases exist."`
	InsistOnSetup    bool           `param:"fail_on_putting_template_retry_exceed" default:"true" doc:"Keep events buffered for as long as the server refuses a template. If false, they are sent after max_retry_putting_template."`
	SetupRetries     int            `param:"max_retry_putting_template" default:"10" doc:"See fail_on_putting_template_retry_exceed."`

	_ plugin.Unneeded `param:"catch_transport_exception_on_retry" doc:"Every failure to set up is tried again."`
}

// Failures says what happens to events that the server does not take.
type Failures struct {
	FailMissingID bool     `param:"emit_error_for_missing_id" default:"true" doc:"Fail an event without the id that write_operation needs. If false, it is dropped."`
	RetryTag      string   `param:"retry_tag" doc:"Route documents that may be tried again anew, with this tag, instead of keeping them in the buffer."`
	NeverRetagged []string `param:"unrecoverable_error_types" default:"out_of_memory_error,es_rejected_execution_exception,rejected_execution_exception" doc:"Types of error whose documents stay in the buffer, to be tried again, even with retry_tag."`
	Ignore        []string `param:"ignore_exceptions" doc:"Ruby classes, such as Elastic::Transport::Transport::Errors::BadRequest, for the HTTP statuses that end a request's retries."`
	KeepIgnored   bool     `param:"exception_backup" default:"true" doc:"Keep the events of such a request as dead letters. If false, they are dropped."`
}

// Elastic holds the parameters that only the elasticsearch outputs have.
type Elastic struct {
	CloudID   string `param:"cloud_id" doc:"The id of a deployment on Elastic Cloud, instead of host."`
	CloudAuth string `param:"cloud_auth,secret" doc:"user:password for cloud_id."`
	APIKey    string `param:"api_key,secret" doc:"An API key, as id:key."`

	TypeName      string `param:"type_name" default:"fluentd" doc:"The type of documents on version 6 and older. Takes placeholders."`
	TargetTypeKey string `param:"target_type_key" doc:"A field that is removed, and before version 6 names the type."`

	AskVersion     bool `param:"verify_es_version_at_startup" default:"true" doc:"Ask the server for its version. This never delays the start."`
	VersionRetries int  `param:"max_retry_get_es_version" default:"15" doc:"How often to ask again a server that is up but fails to say. Events flow meanwhile."`
	Version        *int `param:"default_elasticsearch_version" doc:"The major version to assume if the server is not asked (by default 5) or does not say (by default 8). An assumption that the server refuses is corrected."`

	Rollover        bool        `param:"rollover_index" doc:"With a template, create a first index and an alias that writes to it."`
	DeflectorAlias  string      `param:"deflector_alias" doc:"That alias, if it is not the name of the index. Takes placeholders."`
	ILM             bool        `param:"enable_ilm" doc:"With a template, create a lifecycle policy, a first index and its alias."`
	PolicyID        string      `param:"ilm_policy_id" default:"logstash-policy" doc:"The name of the policy. Takes placeholders."`
	Policy          event.Value `param:"ilm_policy" doc:"The policy, as JSON. The default rolls over at 50 GB or 30 days."`
	Policies        plugin.Hash `param:"ilm_policies" doc:"Policies by name, instead of ilm_policy."`
	OverwritePolicy bool        `param:"ilm_policy_overwrite" doc:"Replace a policy that exists."`

	_ plugin.Unneeded    `param:"fail_on_detecting_es_version_retry_exceed" doc:"Not knowing the version is never fatal."`
	_ plugin.Unneeded    `param:"log_es_400_reason" doc:"A rejected event always carries the server's reason."`
	_ plugin.Unneeded    `param:"content_type" doc:"Bulk requests are application/x-ndjson, which every version takes."`
	_ plugin.Unsupported `param:"index_prefix" doc:"Fluentd refuses it too: use index_name or logstash_prefix."`
}

// Open holds the parameters that only the opensearch outputs have.
type Open struct {
	AskVersion     bool      `param:"verify_os_version_at_startup" default:"true" doc:"Ask the server for its version. This never delays the start."`
	VersionRetries int       `param:"max_retry_get_os_version" default:"15" doc:"How often to ask again a server that is up but fails to say. Events flow meanwhile."`
	Version        *int      `param:"default_opensearch_version" doc:"The major version to assume if the server is not asked (by default 1) or does not say (by default 2). An assumption that the server refuses is corrected."`
	Hopeless       []string  `param:"unrecoverable_record_types" default:"json_parse_exception" doc:"Types of error whose documents are never tried again."`
	KeepRejected   bool      `param:"emit_error_label_event" default:"true" doc:"Send rejected events to @ERROR or the dead letters. If false, they are dropped."`
	Endpoint       *Endpoint `section:"endpoint" doc:"A domain or collection of Amazon OpenSearch Service, in place of the hosts. Requests to it are signed."`

	_ plugin.Unneeded `param:"fail_on_detecting_os_version_retry_exceed" doc:"Not knowing the version is never fatal."`
	_ plugin.Unneeded `param:"log_os_400_reason" doc:"A rejected event always carries the server's reason."`
}

// Stream holds the parameters that both data stream outputs have.
type Stream struct {
	StreamName     string `param:"data_stream_name,required" doc:"The data stream. Takes placeholders."`
	StreamTemplate string `param:"data_stream_template_name" doc:"Its index template, by default the name with _template. Takes placeholders."`
}

// ElasticStream holds the parameters that only elasticsearch_data_stream has.
type ElasticStream struct {
	StreamPolicyID        string `param:"data_stream_ilm_name" doc:"Its lifecycle policy, by default the name with _policy. Takes placeholders."`
	StreamPolicy          string `param:"data_stream_ilm_policy" doc:"That policy, as JSON. The default rolls over at 50 GB or 30 days."`
	OverwriteStreamPolicy bool   `param:"data_stream_ilm_policy_overwrite" doc:"Replace a policy that exists."`
	Wildcard              bool   `param:"data_stream_template_use_index_patterns_wildcard" default:"true" doc:"Let the template cover all names that start with the stream's."`
}
