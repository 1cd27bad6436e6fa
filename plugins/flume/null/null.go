// Package null is Flume's null sink.
package null

import (
	"context"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

func init() { plugin.RegisterBufferedOutput("flume_null", "Flume's null sink: discards events.", New) }

// Config holds the parameters.
type Config struct {
	Buffer plugin.Buffering `section:"buffer"`

	_ plugin.Unneeded `param:"batchSize" doc:"All that has arrived is discarded at once."`
	_ plugin.Unneeded `param:"logEveryNEvents" doc:"The count is among the sink's metrics."`
}

type sink struct{ Config }

// New returns the sink.
func New(_ plugin.Env, c Config) (plugin.BufferedOutput, error) { return &sink{c}, nil }

func (s *sink) Buffering() *plugin.Buffering { return &s.Buffer }

// Encode gives events their size, so that a channel's limits apply.
func (s *sink) Encode(w *plugin.Encoder, _ *event.Event) error {
	w.OwnMessagePack()
	return nil
}

func (s *sink) Write(context.Context, plugin.Chunk) error { return nil }
