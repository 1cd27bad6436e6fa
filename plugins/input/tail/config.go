package tail

import (
	"errors"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/timefmt"
	"github.com/runnel-log/runnel/plugin"
)

// Config is the input's parameters.
type Config struct {
	Path                  string        `param:"path,required" doc:"The files to read: names or patterns, which may hold strftime directives."`
	PathDelimiter         string        `param:"path_delimiter" default:"," doc:"What separates the entries of path."`
	GlobPolicy            string        `param:"glob_policy" enum:"backward_compatible,extended,always" default:"backward_compatible" doc:"What makes a path a pattern: only *; also ? and []; or also {}."`
	PathTimezone          timefmt.Zone  `param:"path_timezone" doc:"The zone for the strftime directives in path and exclude_path; by default the local one."`
	ExcludePath           []string      `param:"exclude_path" doc:"Names or patterns of files to leave out."`
	LimitRecentlyModified time.Duration `param:"limit_recently_modified" doc:"Leaves out the files that a pattern finds if they have not changed for this long."`

	Tag                string        `param:"tag,required" doc:"The events' tag, in which * stands for the file's path with dots for slashes."`
	PathKey            *event.Key    `param:"path_key" doc:"A field that gets the file's path, unless the record has it."`
	Parser             plugin.Parser `section:"parse,required" doc:"How lines become events."`
	EmitUnmatchedLines bool          `param:"emit_unmatched_lines" doc:"Emits a line that does not parse as an event with the field unmatched_line, rather than as a dead letter."`
	MultilineFlush     time.Duration `param:"multiline_flush_interval" default:"5" doc:"The silence after which a record that began with format_firstline counts as complete."`
	MaxLineSize        plugin.Size   `param:"max_line_size" default:"16m" doc:"A longer line, counted with its newline, is skipped and counted as dropped."`
	Encoding           fileCharset   `param:"encoding" doc:"The files' encoding, unless from_encoding is given; events are always UTF-8."`
	FromEncoding       fileCharset   `param:"from_encoding" doc:"The files' encoding; it needs encoding too."`

	PosFile      string `param:"pos_file" doc:"The file that keeps the positions, in Fluentd's format; without it they are kept in the state folder."`
	ReadFromHead bool   `param:"read_from_head" doc:"Reads the files that exist at the first start from their beginning rather than their end; without pos_file, at every start."`
	FollowInodes bool   `param:"follow_inodes" doc:"Lists rotated files in pos_file too while they are read; files are followed by identity either way."`

	RefreshInterval   time.Duration `param:"refresh_interval" default:"60" doc:"How often all patterns are searched again; where folders can be watched, new files are noticed at once."`
	RotateWait        time.Duration `param:"rotate_wait" default:"5" doc:"How long a rotated file must be silent, once read to its end, before it is closed."`
	EnableWatchTimer  bool          `param:"enable_watch_timer" default:"true" doc:"Polls files for changes even if they are watched."`
	EnableStatWatcher bool          `param:"enable_stat_watcher" default:"true" doc:"Has the kernel tell of changes."`
	OpenOnEveryUpdate bool          `param:"open_on_every_update" doc:"Closes a file whenever its end has been reached."`

	BytesPerSecond plugin.Size `param:"read_bytes_limit_per_second" default:"-1" doc:"How much is read from one file in a second: at least 8k, or -1 for no limit."`
	Group          *Group      `section:"group" doc:"Limits the lines that are read from groups of files."`

	_ plugin.Unneeded `param:"read_lines_limit" doc:"Files take turns by blocks of 256 KB."`
	_ plugin.Unneeded `param:"pos_file_compaction_interval" doc:"pos_file is always written without stale entries."`
	_ plugin.Unneeded `param:"skip_refresh_on_startup" doc:"The start never waits for files to be read."`
	_ plugin.Unneeded `param:"ignore_repeated_permission_error" doc:"An unreadable file is reported only once."`
}

// Prepare checks the parameters against each other.
func (c *Config) Prepare(env plugin.Env) error {
	var errs []error
	refuse := func(condition bool, param, why string) {
		if condition {
			errs = append(errs, plugin.Invalid(param, "%s", why))
		}
	}
	refuse(!c.EnableWatchTimer && !c.EnableStatWatcher, "enable_watch_timer", "it and enable_stat_watcher cannot both be false")
	refuse(!c.EnableWatchTimer && c.BytesPerSecond > 0, "read_bytes_limit_per_second", "it needs enable_watch_timer")
	refuse(c.FollowInodes && c.PosFile == "", "follow_inodes", "it needs pos_file")
	refuse(c.FromEncoding.Name != "" && c.Encoding.Name == "", "from_encoding", "it needs encoding, as in: encoding UTF-8")
	refuse(c.MaxLineSize <= 0, "max_line_size", "it must be more than 0")
	refuse(c.RefreshInterval < 0, "refresh_interval", "it cannot be negative")

	if c.BytesPerSecond >= 0 && c.BytesPerSecond < throttleStep {
		env.Warn("read_bytes_limit_per_second", "the least is %d, which is used instead", throttleStep)
		c.BytesPerSecond = throttleStep
	}
	if c.FromEncoding.Name == "" {
		c.FromEncoding = c.Encoding
	} else if c.Encoding.Codec != nil {
		env.Warn("encoding", "events are UTF-8, not %s", c.Encoding.Name)
	}
	return errors.Join(errs...)
}
