package plugin

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"net"
)

// An Opener is a plugin that acquires files or sockets before events flow.
// An error stops the start, so Open must not depend on any other host.
//
// A plugin that is an [io.Closer] is closed last, when every event that it
// emitted has been acknowledged and nothing will call it again.
type Opener interface {
	Open() error
}

// A Runner is a plugin with work of its own: every [Input], and any filter or
// output that emits events later or needs a background task.
type Runner interface {
	// Run works until ctx is cancelled, hands over what it holds, and returns.
	// It outlasts all failures, and does not wait for acknowledgements that no sender awaits.
	Run(ctx context.Context, out Emitter)
}

// ErrReload is the [context.Cause] of a [Runner]'s context when another configuration is about to take over.
var ErrReload = errors.New("the configuration is being reloaded")

// Version is runnel's.
const Version = "0.1.0"

// LevelTrace and LevelFatal complete Fluentd's six log levels.
const (
	LevelTrace = slog.LevelDebug - 4
	LevelFatal = slog.LevelError + 4
)

// Env is what the engine offers one instance of a plugin.
type Env interface {
	// Log returns the plugin's logger. It limits how often one message is
	// repeated, and cuts and escapes attributes, so put all input in those.
	Log() *slog.Logger
	// ID returns the plugin's @id, or "" if it has none.
	ID() string
	// Given reports whether the plugin's own section sets the parameter or has the subsection.
	Given(name string) bool
	// Warn reports, from a constructor, a doubtful parameter. The warning names its file and line.
	Warn(param, format string, args ...any)
	// System returns the settings of the whole process.
	System() System
	// Shared returns, to a constructor, what the plugins of one configuration keep in common. See [Shared].
	Shared() map[any]any

	// The rest is for Open and later.

	// StateDir returns a private folder that this plugin finds again after a restart or a reload.
	StateDir() (string, error)
	// Listen is [net.Listen], but the socket stays open through a reload.
	Listen(network, address string) (net.Listener, error)
	// ListenPacket is [net.ListenPacket], but the socket stays open through a reload.
	ListenPacket(network, address string) (net.PacketConn, error)
	// CountDropped records the loss of input that never became an event, such as a line over a stated limit.
	CountDropped(events int)
	// Plugins returns the counters of every plugin. Call it from Run.
	Plugins() []Status
}

// System holds what <system> and the command line set for all plugins.
type System struct {
	Hostname       string
	WorkerID       int
	Workers        int
	FilePermission fs.FileMode // for files that users read; state is always private
	DirPermission  fs.FileMode
	LogOutput      io.Writer // standard output, or the log file if there is one
}
