// Package null discards events.
package null

import (
	"context"
	"errors"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() { plugin.RegisterBufferedOutput("null", "Discards events.", New) }

// Config holds the parameters.
type Config struct {
	NeverFlush bool             `param:"never_flush" doc:"Fail every write, in order to try out a buffer."`
	Buffer     plugin.Buffering `section:"buffer" defaults:"@arg=tag;flush_at_shutdown=true" doc:"Without it, events are discarded as they come."`
}

// New returns the output.
func New(_ plugin.Env, c Config) (plugin.BufferedOutput, error) {
	c.Buffer.Traits.Direct = true
	return &output{c}, nil
}

type output struct{ Config }

func (o *output) Buffering() *plugin.Buffering { return &o.Buffer }

// Encode gives events their size, so that a buffer's limits apply.
func (o *output) Encode(w *plugin.Encoder, _ *event.Event) error {
	w.OwnMessagePack()
	return nil
}

func (o *output) Write(context.Context, plugin.Chunk) error {
	if o.NeverFlush {
		return errors.New("never_flush is set")
	}
	return nil
}
