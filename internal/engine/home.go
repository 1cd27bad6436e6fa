package engine

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/state"
)

// A home is what a plugin keeps through a reload: its folder, its dead letters and its counters.
type home struct {
	state.Folder
	lock *os.File // nil if the folder cannot be used

	received atomic.Int64
	batches  atomic.Int64 // in which an output received them
	emitted  atomic.Int64 // events that the plugin brought in
	written  atomic.Int64 // without a buffer
	filtered atomic.Int64
	failed   atomic.Int64
	dropped  atomic.Int64

	mu       sync.Mutex
	dead     atomic.Pointer[buffer.Buffer] // opened with the first dead letter
	warnedAt atomic.Int64
}

// dir returns a folder within h, or "" if there is none to use.
func (h *home) dir(name string) string {
	if h.lock == nil {
		return ""
	}
	return filepath.Join(h.Path, name)
}

func (h *home) close(ctx context.Context) (err error) {
	if dead := h.dead.Load(); dead != nil {
		dead.Stop(ctx)
		err = dead.Close(ctx)
	}
	if h.lock != nil {
		h.lock.Close()
	}
	return err
}
