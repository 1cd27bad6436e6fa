package engine

import (
	"time"

	"github.com/runnel-log/runnel/internal/logging"
	"github.com/runnel-log/runnel/plugin"
)

// System is the <system> section.
type System struct {
	Workers          int                `param:"workers" default:"1" doc:"How many <worker> scopes there are. runnel is one process and uses every core whatever this is."`
	RootDir          string             `param:"root_dir" doc:"The state folder is runnel/ in here."`
	ProcessName      string             `param:"process_name" doc:"Shown by ps, as worker:NAME."`
	RPCEndpoint      string             `param:"rpc_endpoint" doc:"The host and port of Fluentd's HTTP RPC."`
	EnableGetDump    bool               `param:"enable_get_dump" doc:"Serve /api/config.getDump, with secrets masked."`
	FilePermission   plugin.Permission  `param:"file_permission" default:"0644" doc:"The mode of new output files."`
	DirPermission    plugin.Permission  `param:"dir_permission" default:"0755" doc:"The mode of new output folders."`
	Umask            *plugin.Permission `param:"umask" doc:"The umask of the process and its commands, unless --umask is given. Without either, it is inherited."`
	ConfigIncludeDir string             `param:"config_include_dir" default:"/etc/fluent/conf.d" doc:"Files in here that end in .conf, .yaml or .yml are read too."`
	WithoutSource    bool               `param:"without_source" doc:"Start no input."`
	StrictValues     bool               `param:"strict_config_value" doc:"Refuse numbers such as 1.5h or 80x, which otherwise draw a warning."`
	BufferMemory     plugin.Size        `param:"buffer_memory" default:"8m" doc:"The memory that all buffers share before they use the disk. Fluentd has no such parameter."`

	LogLevel           logging.Level `param:"log_level" default:"info" doc:"trace, debug, info, warn, error or fatal."`
	SuppressConfigDump bool          `param:"suppress_config_dump" doc:"Do not log the configuration at the start."`
	IgnoreSameLog      time.Duration `param:"ignore_same_log_interval" doc:"Leave out a line that was logged within this time."`
	IgnoreRepeatedLog  time.Duration `param:"ignore_repeated_log_interval" doc:"The same as ignore_same_log_interval."`
	ErrorLogInterval   time.Duration `param:"emit_error_log_interval" default:"10s" doc:"The least time between two warnings about one plugin's failed events."`
	LogEventVerbose    bool          `param:"log_event_verbose" doc:"Make fluent.* events of the lines logged while starting and stopping too."`
	Log                LogSection    `section:"log" doc:"Where and how runnel's own log is written."`

	_ plugin.Unneeded    `param:"suppress_repeated_stacktrace" doc:"No stack traces are logged."`
	_ plugin.Unneeded    `param:"restart_worker_interval" doc:"There are no worker processes."`
	_ plugin.Unneeded    `param:"disable_shared_socket" doc:"There are no worker processes."`
	_ plugin.Unneeded    `param:"enable_jit" doc:"Ruby is compiled at load."`
	_ plugin.Unneeded    `param:"enable_msgpack_time_support" doc:"Times in records can always be encoded."`
	_ plugin.Unneeded    `param:"enable_input_metrics" doc:"Events are always counted."`
	_ plugin.Unneeded    `param:"enable_size_metrics" doc:"The sizes of buffers are always counted."`
	_ plugin.Unneeded    `section:"metrics" doc:"Counters are built in."`
	_ plugin.Unneeded    `section:"counter_server" doc:"No plugin needs counters that processes share."`
	_ plugin.Unneeded    `section:"counter_client" doc:"No plugin needs counters that processes share."`
	_ plugin.Unneeded    `section:"source_only_buffer" doc:"A reload keeps sources and buffers running."`
	_ plugin.Unsupported `param:"with_source_only" default:"false" doc:"Start as usual: buffers hold events while their outputs are down."`
}

// LogSection is <log> in <system>.
type LogSection struct {
	Path       string      `param:"path" doc:"The log file. Without one, the log goes to standard output."`
	Format     string      `param:"format" default:"text" enum:"text,json" doc:"The format of a line."`
	TimeFormat string      `param:"time_format" default:"%Y-%m-%d %H:%M:%S %z" doc:"The format of a line's time."`
	RotateAge  logging.Age `param:"rotate_age" doc:"How many files to keep, or daily, weekly or monthly."`
	RotateSize plugin.Size `param:"rotate_size" doc:"The size at which the file is rotated."`

	_ plugin.Unneeded `param:"forced_stacktrace_level" doc:"No stack traces are logged."`
}

// MostWorkers bounds the workers setting, since the configuration is read once for each.
const MostWorkers = 1024

// Prepare checks the section.
func (s *System) Prepare(plugin.Env) error {
	if s.Workers < 1 || s.Workers > MostWorkers {
		return plugin.Invalid("workers", "must be from 1 to %d", MostWorkers)
	}
	return nil
}
