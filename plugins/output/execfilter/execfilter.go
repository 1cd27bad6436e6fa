// Package execfilter pipes events through a command that keeps running, and emits what it prints.
package execfilter

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/child"
	"github.com/runnel-log/runnel/plugin/formatting"
	"github.com/runnel-log/runnel/plugin/inject"
)

func init() {
	plugin.RegisterBufferedOutput("exec_filter", "Pipes events through a shell command that keeps running, and emits what it prints.", New)
}

// Config holds the parameters of the exec_filter output.
type Config struct {
	Command      string   `param:"command,required" doc:"The command, for /bin/sh."`
	Children     int      `param:"num_children" default:"1" doc:"How many copies of the command take turns."`
	Respawns     respawns `param:"child_respawn" default:"none" doc:"How often in a row a command that has ended is started again: none, inf or a number."`
	RemovePrefix string   `param:"remove_prefix" deprecated:"route with @label instead" doc:"A first part to take off the tag that is injected."`
	AddPrefix    string   `param:"add_prefix" deprecated:"route with @label instead" doc:"A first part to put before the tag that is extracted."`

	_ plugin.Unneeded `param:"suppress_error_log_interval" doc:"Repeated messages are always limited."`

	Format plugin.Formatter `section:"format" defaults:"@type=tsv" doc:"How an event is written to the command."`
	Inject inject.Inject    `section:"inject" defaults:"time_type=unixtime" doc:"Fields to add to what is written. With time_format, the default time_type is string."`
	child.Events
	Buffer plugin.Buffering `section:"buffer" defaults:"flush_mode=interval;flush_interval=1s" doc:"Holds events until the command has read them."`
}

type respawns int

func (r *respawns) UnmarshalText(text []byte) error {
	switch n, err := strconv.Atoi(string(text)); {
	case string(text) == "none":
		*r = 0
	case string(text) == "inf", n == -1:
		*r = math.MaxInt
	case err == nil && n >= 0:
		*r = respawns(n)
	default:
		return fmt.Errorf("%q is not none, inf or a number", text)
	}
	return nil
}

const mostChildren = 1024

type output struct {
	Config
	log *slog.Logger
	// Children that are ready for a chunk wait here in line.
	jobs chan job
	gone chan struct{} // closed when no child is left or will be
}

// New returns an exec_filter output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	if c.Children < 1 || c.Children > mostChildren {
		return nil, plugin.Invalid("num_children", "must lie between 1 and %d", mostChildren)
	}
	if c.AddPrefix != "" {
		c.TagPrefix = c.AddPrefix + "."
	}
	if c.RemovePrefix != "" {
		c.RemovePrefix += "."
	}
	c.Format = formatting.Framed(c.Format)
	c.Buffer.Traits = plugin.Traits{Formatted: true}
	return &output{Config: c, log: env.Log(), jobs: make(chan job), gone: make(chan struct{})}, nil
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	if o.RemovePrefix != "" {
		e = formatting.Retagged(e, strings.TrimPrefix(e.Tag, o.RemovePrefix))
	}
	return o.Format.Format(w, e, o.Inject.Record(e))
}

// Run keeps the children going. Once ctx is cancelled it ends their input, and emits what they still print.
func (o *output) Run(ctx context.Context, out plugin.Emitter) {
	var children sync.WaitGroup
	for range o.Children {
		stream := out.Stream()
		children.Go(func() { o.supervise(ctx, stream) })
	}
	children.Wait()
	close(o.gone)
	<-ctx.Done()
}

// Hops implements [plugin.Rerouter].
func (o *output) Hops(string) (hops []plugin.Hop) {
	for _, tag := range o.Tags() {
		hops = append(hops, plugin.Hop{Tag: tag})
	}
	return hops
}
