// Package exec hands each chunk, as a file, to a command.
package exec

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/child"
	"github.com/runnel-log/runnel/plugin/formatting"
	"github.com/runnel-log/runnel/plugin/inject"
)

func init() {
	plugin.RegisterBufferedOutput("exec", "Runs a shell command for each chunk, with a file of its events as the last argument.", New)
}

// Config holds the parameters of the exec output.
type Config struct {
	Command string        `param:"command,required" doc:"The command, for /bin/sh. Unless it exits with 0, the chunk is tried again."`
	Timeout time.Duration `param:"command_timeout" default:"270s" doc:"How long the command may take before it is killed."`

	Format plugin.Formatter `section:"format" defaults:"@type=tsv" doc:"How an event is written to the file."`
	Inject inject.Inject    `section:"inject" defaults:"time_type=string;localtime=false" doc:"Fields to add to what is written."`
	Buffer plugin.Buffering `section:"buffer" doc:"Which events share a file, and when the command gets it."`
}

type output struct {
	Config
	log *slog.Logger
}

// New returns an exec output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	if c.Timeout <= 0 {
		return nil, plugin.Invalid("command_timeout", "must be more than 0")
	}
	c.Buffer.Traits = plugin.Traits{Formatted: true, WholeChunks: true}
	c.Format = formatting.Framed(c.Format)
	return &output{c, env.Log()}, nil
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	return o.Format.Format(w, e, o.Inject.Record(e))
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	file, err := os.CreateTemp("", "runnel-exec-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(safefile.From(c.Reader()).Into(file), file.Close()); err != nil {
		return err
	}
	return o.run(ctx, o.Command+" "+child.Quote(file.Name()))
}

func (o *output) run(ctx context.Context, line string) error {
	process, err := child.Command{Line: line, Log: o.log, StderrLevel: slog.LevelWarn}.Start()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, process.Terminate)()
	timeout := time.AfterFunc(o.Timeout, process.Kill)
	err = process.Wait()
	switch inTime := timeout.Stop(); {
	case err != nil && !inTime:
		return fmt.Errorf("the command was killed after the command_timeout of %v", o.Timeout)
	case err != nil:
		return fmt.Errorf("the command failed: %w", err)
	}
	return ctx.Err() // a command that was told to stop may exit with 0 though its work is not done
}
