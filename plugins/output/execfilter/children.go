package execfilter

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/child"
)

// A job has a child read one chunk, and reports whether it did.
type job func(*child.Process) bool

const (
	shortestPause = 200 * time.Millisecond
	longestPause  = 30 * time.Second
	// A child that has lasted this long was healthy, so its end starts a new count of respawns.
	healthyAge = time.Minute
)

var errNoChild = errors.New("the command has ended and is not started again; see child_respawn")

// Write counts a chunk as delivered once a child has read it. It never waits for the answers, which may be none.
func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	result := make(chan error)
	write := func(p *child.Process) bool {
		err := p.Feed(ctx, c.Reader())
		result <- err
		return err == nil
	}
	select {
	case o.jobs <- write:
		return <-result
	case <-o.gone:
		return errNoChild
	case <-ctx.Done():
		return ctx.Err()
	}
}

// supervise runs one child after another.
func (o *output) supervise(ctx context.Context, stream plugin.Stream) {
	left, pause := o.Respawns, shortestPause
	for {
		started := time.Now()
		err := o.runChild(ctx, stream)
		if ctx.Err() != nil {
			return
		}
		if err == nil {
			err = errors.New("exit status 0")
		}
		if time.Since(started) > healthyAge {
			left, pause = o.Respawns, shortestPause
		}
		if left == 0 {
			o.log.Error(errNoChild.Error(), "error", err)
			return
		}
		o.log.Warn("the command has ended and is started again", "error", err, "pause", pause)
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		left--
		pause = min(2*pause, longestPause)
	}
}

func (o *output) runChild(ctx context.Context, stream plugin.Stream) error {
	p, err := child.Command{Line: o.Command, Input: true, Output: true, Log: o.log, StderrLevel: slog.LevelDebug}.Start()
	if err != nil {
		return err
	}
	go o.feed(ctx, p)
	o.Emit(stream, p.Output())
	return p.Wait()
}

// feed gives p chunks until it can take no more, and then sees that it ends.
func (o *output) feed(ctx context.Context, p *child.Process) {
	for usable := true; usable; {
		select {
		case write := <-o.jobs:
			usable = write(p)
		case <-p.Exited():
			usable = false
		case <-ctx.Done():
			usable = false
		}
	}
	p.Finish()
}
