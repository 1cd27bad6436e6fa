package buffer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// A Target is an output as the buffer sees it.
type Target struct {
	Output plugin.BufferedOutput
	// Encoding names the output's encoding. A chunk stored with another is encoded anew.
	Encoding string
	// Written counts the events that a buffer has delivered through this target.
	Written atomic.Int64

	loads sync.Pool

	failure atomic.Pointer[error]
}

func (t *Target) dialect() string {
	if n, ok := t.Output.(plugin.Negotiator); ok {
		return n.Dialect()
	}
	return ""
}

// Failure returns why the target's last write failed as a whole, or nil if it did not.
func (t *Target) Failure() error {
	if err := t.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (t *Target) noteOutcome(err error) {
	if _, partial := errors.AsType[plugin.Partial](err); err != nil && !partial {
		t.failure.Store(new(err))
	} else if t.failure.Load() != nil {
		t.failure.Store(nil)
	}
}

func write(ctx context.Context, t *Target, c plugin.Chunk) (err error) {
	defer func() {
		if crash := recover(); crash != nil {
			err = plugin.Permanent(fmt.Errorf("the output crashed: %v\n%s", crash, debug.Stack()))
		}
		t.noteOutcome(err)
	}()
	return t.Output.Write(ctx, c)
}

// WriteNow encodes and writes events with no buffer between. It marks with Fail those that it could not, and counts them.
func (t *Target) WriteNow(ctx context.Context, events []event.Event) (failed int) {
	load := t.NewLoad()
	defer load.Release()
	failed = load.Encode(events, false)
	for p := range load.parts() {
		if err := write(ctx, t, p); err != nil {
			for i := range events {
				events[i].Fail(cmp.Or(events[i].Err(), err))
			}
			return len(events)
		}
	}
	return failed
}
