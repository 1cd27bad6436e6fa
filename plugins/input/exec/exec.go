// Package exec runs a command and emits what it prints.
package exec

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/child"
)

func init() {
	plugin.RegisterInput("exec", "Runs a shell command, once or at intervals, and emits what it prints.", New)
}

// Config holds the parameters of the exec input.
type Config struct {
	Command     string          `param:"command,required" doc:"The command, for /bin/sh."`
	RunInterval time.Duration   `param:"run_interval" doc:"Run it each time this much has passed. Without it, the command runs once, at the start."`
	Timeout     time.Duration   `param:"command_timeout" doc:"How long a run may take before the command is ended. Without it, there is no limit."`
	ConnectMode string          `param:"connect_mode" default:"read" enum:"read,read_with_stderr" doc:"Whether standard error is read as output too, rather than logged at the debug level."`
	Encoding    charset.Charset `param:"encoding" doc:"The encoding of the output, which is converted to UTF-8. By default its bytes stay as they are."`
	child.Events
}

type input struct {
	Config
	log *slog.Logger
}

// New returns an exec input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	if env.Given("run_interval") && c.RunInterval <= 0 {
		return nil, plugin.Invalid("run_interval", "must be more than 0")
	}
	return &input{c, env.Log()}, nil
}

func (in *input) Run(ctx context.Context, out plugin.Emitter) {
	stream := out.Stream()
	if in.RunInterval == 0 {
		in.runOnce(ctx, stream)
		<-ctx.Done()
		return
	}
	ticker := time.NewTicker(in.RunInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		in.runOnce(ctx, stream)
		select {
		case <-ticker.C:
			in.log.Warn("skipped a run of the command, as the one before was still going", "run_interval", in.RunInterval)
		default:
		}
	}
}

func (in *input) runOnce(ctx context.Context, stream plugin.Stream) {
	if in.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, in.Timeout)
		defer cancel()
	}
	process, err := child.Command{
		Line: in.Command, Output: true, MergeStderr: in.ConnectMode == "read_with_stderr",
		Log: in.log, StderrLevel: slog.LevelDebug,
	}.Start()
	if err == nil {
		defer context.AfterFunc(ctx, process.Terminate)()
		in.Emit(stream, in.Encoding.Reader(process.Output()))
		err = process.Wait()
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		in.log.Warn("the command took too long and was ended", "command_timeout", in.Timeout)
	case err != nil && ctx.Err() == nil:
		in.log.Warn("the command failed", "error", err)
	}
}
