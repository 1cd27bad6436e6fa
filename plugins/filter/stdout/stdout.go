// Package stdout prints events as they pass.
package stdout

import (
	"io"
	"log/slog"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/inject"
)

func init() { plugin.RegisterFilter("stdout", "Prints events, and passes them on unchanged.", New) }

// Config holds the parameters of the stdout filter.
type Config struct {
	Format plugin.Formatter `section:"format" defaults:"@type=stdout" doc:"How an event is printed."`
	Inject inject.Inject    `section:"inject" doc:"Fields to add to what is printed."`
}

type filter struct {
	Config
	out     io.Writer
	log     *slog.Logger
	encoder event.Local[plugin.Encoder]
}

// New returns a stdout filter.
func New(env plugin.Env, c Config) (plugin.Filter, error) {
	return &filter{Config: c, out: env.System().LogOutput, log: env.Log()}, nil
}

func (f *filter) Filter(flow plugin.Flow, b *event.Batch) {
	w := f.encoder.In(b.Arena)
	w.Bytes = b.Arena.Scratch()
	for i := range b.Events {
		e, start := &b.Events[i], len(w.Bytes)
		w.Begin(e)
		if err := f.Format.Format(w, e, f.Inject.Record(e)); err != nil {
			w.Bytes = w.Bytes[:start]
			flow.Reject(e, err)
		}
	}
	flow.InOrder()
	if _, err := f.out.Write(w.Bytes); err != nil {
		f.log.Warn("cannot print events; they go on all the same", "error", err)
	}
	b.Arena.Discard(w.Bytes)
	*w = plugin.Encoder{}
}
