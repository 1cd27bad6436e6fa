// Package stdout prints events.
package stdout

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/formatting"
	"github.com/runnel-log/runnel/plugin/inject"
)

func init() {
	plugin.RegisterBufferedOutput("stdout", "Prints events, at once unless it has a <buffer>.", New)
}

// Config holds the parameters of the stdout output.
type Config struct {
	UseLogger bool             `param:"use_logger" default:"true" doc:"Print into the log file, if there is one."`
	Format    plugin.Formatter `section:"format" defaults:"@type=stdout" doc:"How an event is printed."`
	Inject    inject.Inject    `section:"inject" doc:"Fields to add to what is printed."`
	Buffer    plugin.Buffering `section:"buffer" defaults:"@arg=tag;flush_at_shutdown=true" doc:"Collects events before they are printed."`
}

type output struct {
	Config
	out io.Writer
}

// New returns a stdout output.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	c.Buffer.Traits = plugin.Traits{Direct: true, Formatted: true}
	if c.UseLogger {
		return &output{c, env.System().LogOutput}, nil
	}
	return &output{c, os.Stdout}, nil
}

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	return formatting.AsLine(o.Format, w, e, o.Inject.Record(e))
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Write makes one write of a chunk, so that no other output's lines land inside it.
func (o *output) Write(_ context.Context, c plugin.Chunk) error {
	text := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(text)
	text.Reset()
	if _, err := io.Copy(text, c.Reader()); err != nil {
		return err
	}
	_, err := text.WriteTo(o.out)
	return err
}
