package plugin

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
)

// Buffering is the <buffer> section. A [BufferedOutput] declares it as
//
//	Buffer plugin.Buffering `section:"buffer" defaults:"@arg=tag"`
//
// and its constructor sets the Traits. Inside <secondary> it is a copy of the primary's.
type Buffering struct {
	Traits Traits
	// Secondary is set by the engine in the copy that an output inside <secondary> gets.
	Secondary bool

	Keys []string `param:"@arg" doc:"What the events of a chunk share: tag, time, and fields of the record."`
	Type string   `param:"@type" alias:"type" enum:"memory,file,file_single" doc:"memory answers network senders before their events are on disk; file and file_single keep the files in path. Without it, the buffer is durable and lives in the state folder."`
	Path string   `param:"path" doc:"The folder for the buffer's files, or a pattern with one *. Chunks that Fluentd left there are delivered."`

	PathSuffix string `param:"path_suffix" default:".log" doc:"The ending of the chunks that Fluentd left in path."`

	Timekey       time.Duration `param:"timekey" doc:"The length of a time slice."`
	TimekeyWait   time.Duration `param:"timekey_wait" default:"10m" doc:"How long after its end a slice waits for late events."`
	TimekeyUseUTC bool          `param:"timekey_use_utc" doc:"Cut and name slices in UTC."`
	TimekeyZone   timefmt.Zone  `param:"timekey_zone" doc:"The zone that slices are cut and named in. The default is the local zone."`

	ChunkLimitSize     *Size   `param:"chunk_limit_size" doc:"The most bytes in a chunk. If it is stated, a larger event fails. The default is 256m for files that users read, and else 2m."`
	ChunkLimitRecords  int     `param:"chunk_limit_records" doc:"The most events in a chunk."`
	ChunkFullThreshold float64 `param:"chunk_full_threshold" default:"0.95" doc:"The share of chunk_limit_size at which a chunk is flushed."`
	TotalLimitSize     *Size   `param:"total_limit_size" doc:"The most bytes in the buffer. The default is 8g, or 64g with a path. A buffer is also full when its disk nearly is."`
	QueueLimitLength   int     `param:"queue_limit_length" doc:"Sets total_limit_size to so many chunks."`
	OverflowAction     string  `param:"overflow_action" default:"block" enum:"throw_exception,block,drop_oldest_chunk" doc:"What a full buffer does: hold its sources back, fail new events, or discard the oldest."`
	Compress           string  `param:"compress" default:"text" enum:"text,gzip,zstd" doc:"How the buffer's files are compressed."`

	FlushMode        string        `param:"flush_mode" default:"default" enum:"default,lazy,interval,immediate" doc:"When a chunk is flushed: once its time slice is over, after flush_interval, or at once. The default is lazy with a time key, else interval."`
	FlushInterval    time.Duration `param:"flush_interval" default:"60s" doc:"The age at which a chunk is flushed."`
	FlushThreadCount int           `param:"flush_thread_count" default:"1" doc:"How many chunks are written at once. More than one gives up their order."`
	FlushAtShutdown  *bool         `param:"flush_at_shutdown" doc:"Try to deliver before stopping. The default is true, except with a path. What is not delivered stays on disk."`

	RetryType               string         `param:"retry_type" default:"exponential_backoff" enum:"exponential_backoff,periodic" doc:"How the pause between attempts develops."`
	RetryWait               time.Duration  `param:"retry_wait" default:"1s" doc:"The first pause."`
	RetryBackoffBase        float64        `param:"retry_exponential_backoff_base" default:"2" doc:"What each pause is multiplied by."`
	RetryMaxInterval        *time.Duration `param:"retry_max_interval" doc:"The longest pause. The default is 30s, unless retries are limited."`
	RetryRandomize          bool           `param:"retry_randomize" default:"true" doc:"Vary each pause by an eighth."`
	RetryTimeout            *time.Duration `param:"retry_timeout" doc:"Give up after failing for so long. Without a limit, retries go on for ever."`
	RetryMaxTimes           *int           `param:"retry_max_times" doc:"Give up after so many retries."`
	RetryForever            bool           `param:"retry_forever" doc:"Ignore retry_timeout and retry_max_times."`
	RetrySecondaryThreshold float64        `param:"retry_secondary_threshold" default:"0.8" doc:"The share of the retry limit (72h if none is stated) after which <secondary> takes over."`
	DisableChunkBackup      bool           `param:"disable_chunk_backup" doc:"Discard chunks that fail for good, rather than keep their events as dead letters."`

	_ Unneeded `param:"flush_thread_interval" doc:"A chunk is written the moment it is due."`
	_ Unneeded `param:"flush_thread_burst_interval" doc:"A chunk is written the moment it is due."`
	_ Unneeded `param:"queued_chunks_limit_size" doc:"A chunk that is due keeps filling while the queue is busy."`
	_ Unneeded `param:"delayed_commit_timeout" doc:"Each output has its own timeouts."`
	_ Unneeded `param:"decompression_size_limit" doc:"Buffer files state and bound their own sizes."`
	_ Unneeded `param:"file_permission" doc:"Buffer files are always private."`
	_ Unneeded `param:"dir_permission" doc:"Buffer folders are always private."`
	_ Unneeded `param:"calc_num_records" doc:"Buffer files always know their number of events."`
	_ Unneeded `param:"chunk_format" doc:"The output says how the chunks that Fluentd left are encoded."`

	// Set by Prepare, from Keys.
	ByTag, ByTime bool
	ByFields      []event.Path
}

// Traits are what the engine must know about an output in order to buffer for it.
type Traits struct {
	// Direct makes the engine write each batch as it comes, unless there is a <buffer> section.
	Direct bool
	// Formatted says that the encoding is a <format>'s. Fluentd's own chunks for such an output hold
	// these bytes, not MessagePack entries, and they pass unchanged to a <secondary> that is Formatted too.
	Formatted bool
	// Encoding, if set, spells out all the settings that Encode depends on. Outputs of one type that agree on it
	// write each other's chunks as they are.
	Encoding string
	// WholeChunks says that users see where chunks end, as when each becomes a file. They then keep Fluentd's sizes.
	WholeChunks bool
	// FluentdPath is where Fluentd keeps this output's chunks when the section names no path.
	FluentdPath string
	// Capacity, unless it is 0, is the number of events at which the buffer is full. An output that
	// keeps up may be given more at once, but their senders are not answered any sooner for that.
	Capacity int
	// Patience is how long [Flow.RouteIfRoom] waits for room.
	Patience time.Duration
}

// Location returns the zone of the time slices.
func (b *Buffering) Location() *time.Location {
	if b.TimekeyUseUTC {
		return time.UTC
	}
	return b.TimekeyZone.Location()
}

// Prepare checks the section and reads its keys.
func (b *Buffering) Prepare(env Env) error {
	var errs []error
	for _, key := range b.Keys {
		errs = append(errs, b.addKey(key))
	}
	if b.ByTime && b.Timekey < time.Second {
		errs = append(errs, Invalid("timekey", "the chunk key time needs a timekey of at least 1s, such as 1h"))
	}
	if b.FlushThreadCount < 1 {
		errs = append(errs, Invalid("flush_thread_count", "must be at least 1"))
	}
	if b.ChunkLimitSize != nil && *b.ChunkLimitSize < 1 {
		errs = append(errs, Invalid("chunk_limit_size", "must be at least 1"))
	}
	stated := b.FlushMode != "default"
	switch {
	case !stated && b.ByTime:
		b.FlushMode = "lazy"
	case !stated:
		b.FlushMode = "interval"
	}
	switch {
	case b.FlushMode == "interval" || !env.Given("flush_interval"):
	case stated:
		errs = append(errs, Invalid("flush_interval", "has no effect with flush_mode %s; remove one of the two", b.FlushMode))
	default:
		env.Warn("flush_interval", "has no effect with a time key, unless you add flush_mode interval")
	}
	return errors.Join(errs...)
}

func (b *Buffering) addKey(key string) error {
	const nameBytes = "-_.@abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	switch {
	case key == "tag":
		b.ByTag = true
	case key == "time":
		b.ByTime = true
	case !strings.HasPrefix(key, "$.") && (key == "" || strings.Trim(key, nameBytes) != ""):
		return Invalid("@arg", "%q is no chunk key: write a field's name, or a path such as $.a.b", key)
	case !slices.ContainsFunc(b.ByFields, func(p event.Path) bool { return p.String() == key }):
		path, err := event.ParsePath(key)
		if err != nil {
			return &ParamError{"@arg", err}
		}
		b.ByFields = append(b.ByFields, path)
	}
	return nil
}
