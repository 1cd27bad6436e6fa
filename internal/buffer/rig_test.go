package buffer

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// An output writes records as JSON lines, and keeps what it is given.
type output struct {
	section plugin.Buffering
	down    atomic.Bool

	mu    sync.Mutex
	lines []string
}

func (o *output) Buffering() *plugin.Buffering { return &o.section }

func (o *output) Encode(w *plugin.Encoder, e *event.Event) error {
	w.JSON(e.Record())
	return nil
}

func (o *output) Write(_ context.Context, c plugin.Chunk) error {
	if o.down.Load() {
		return context.DeadlineExceeded
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for e, err := range c.Entries() {
		if err != nil {
			return err
		}
		o.lines = append(o.lines, fmt.Sprintf("%s %d.%d %s", e.Tag, e.Time.Sec, e.Time.Nsec, e.Bytes))
	}
	return nil
}

func (o *output) written() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.lines)
}

// A rig is a running buffer whose output is down at first.
type rig struct {
	*Buffer
	*output
	target *Target
}

func openRig(tb testing.TB, pool *Pool, dir string) rig {
	o := &output{section: plugin.Buffering{
		ByTag: true, FlushMode: "interval", FlushInterval: time.Hour, FlushThreadCount: 1, ChunkFullThreshold: 1,
		OverflowAction: "block", RetryType: "periodic", RetryWait: time.Millisecond,
	}}
	o.down.Store(true)
	target := &Target{Output: o, Encoding: "test"}
	policy := &Policy{Primary: target, Log: slog.New(slog.DiscardHandler)}
	b, err := pool.Open(dir, policy, nil)
	must(tb, err)
	b.SetPolicy(policy)
	return rig{b, o, target}
}

// append adds one event for each text, and returns where their acknowledgement arrives.
func (r rig) append(texts ...string) <-chan error {
	batch, load, acked := event.NewBatch(), r.target.NewLoad(), make(chan error, 1)
	batch.Tag = "app"
	for _, text := range texts {
		batch.Add(event.Time{Sec: 7, Nsec: 5}, event.Record{{Key: event.NewKey("m"), Value: event.String(text)}})
	}
	load.Encode(batch.Events, false)
	receipt := NewReceipt(plugin.Ack{Source: plugin.Waiting, Done: func(err error) { acked <- err }})
	r.Append(load, receipt, impatient{})
	receipt.Release(nil)
	return acked
}

// drain delivers everything, closes the buffer and returns what was written.
func (r rig) drain(tb testing.TB) []string {
	r.down.Store(false)
	r.Drain(tb.Context(), true)
	r.close(tb)
	return r.written()
}

func (r rig) close(tb testing.TB) {
	r.Stop(tb.Context())
	must(tb, r.Close(tb.Context()))
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func expect(tb testing.TB, got []string, texts ...string) {
	tb.Helper()
	var want []string
	for _, text := range texts {
		want = append(want, `app 7.5 {"m":"`+text+`"}`)
	}
	if !slices.Equal(got, want) {
		tb.Fatalf("got  %.500s\nwant %.500s", fmt.Sprint(got), fmt.Sprint(want))
	}
}
