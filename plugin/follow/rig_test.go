package follow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/glob"
	"github.com/runnel-log/runnel/plugin"
)

// A rig runs followers, one after the other, on a folder of its own. It stands in for the engine and the store.
type rig struct {
	*testing.T
	dir     string
	options Options
	dropped atomic.Int64

	follower *Follower
	cancel   context.CancelFunc
	stopped  chan struct{}

	mu       sync.Mutex
	changed  *sync.Cond
	log      bytes.Buffer
	saved    []byte
	saveErr  error
	records  []string // that were acknowledged, in that order
	held     []batch  // that were not yet
	holding  bool     // acknowledgements wait for answer
	stalled  func(tag string) bool
	crashed  bool
	stopping bool
}

type batch struct {
	records []string
	done    func(error)
}

func newRig(t *testing.T, patterns ...string) *rig {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{T: t, dir: dir}
	r.check(err)
	r.changed = sync.NewCond(&r.mu)
	var finder globs
	for _, pattern := range patterns {
		compiled, err := glob.Compile(r.path(pattern))
		r.check(err)
		finder = append(finder, compiled)
	}
	quick := defaultTuning()
	quick.poll = 20 * time.Millisecond
	quick.pace = time.Millisecond
	quick.recheck = 2 * time.Millisecond
	quick.retry, quick.save = time.Millisecond, time.Millisecond
	r.options = Options{
		Finder: finder, Scope: "test", FromHead: true, Store: r, RotateWait: 20 * time.Millisecond,
		NewConsumer: r.consumer, Log: slog.New(slog.NewTextHandler(r, nil)), tuning: quick,
		CountDropped: func(n int) { r.dropped.Add(int64(n)) },
	}
	t.Cleanup(func() {
		r.stop()
		if t.Failed() {
			log := r.logged()
			t.Logf("state:\n%s\nlog:\n%s", r.saved, log[max(0, len(log)-40000):])
		}
	})
	return r
}

type globs []*glob.Pattern

func (g globs) Find(watch func(string)) ([]string, error) {
	var paths []string
	for _, p := range g {
		found, err := p.Expand(watch)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	slices.Sort(paths)
	return paths, nil
}

func (g globs) Matches(path string) bool {
	return slices.ContainsFunc(g, func(p *glob.Pattern) bool { return p.Match(path) })
}

// indents joins a line that starts with a space to the one before.
type indents struct{}

func (indents) Complete(lines []byte, seen int) int {
	for i := len(lines) - 1; i >= max(seen, 1); i-- {
		if lines[i-1] == '\n' && lines[i] != ' ' {
			return i
		}
	}
	return 0
}

func (r *rig) joinIndented(flushAfter time.Duration) {
	r.options.Joiner, r.options.FlushAfter = indents{}, flushAfter
}

var textKey = event.NewKey("text")

// consumer makes an event of each record, with | for the newlines within it and ? after an unfinished one.
func (r *rig) consumer(path string) Consumer {
	return func(b *event.Batch, _ func(), c Chunk) {
		b.Tag = filepath.Base(path)
		text := strings.TrimSuffix(string(c.Data), "\n")
		if c.Unfinished {
			text += "?"
		}
		for record := range strings.SplitSeq(strings.ReplaceAll(text, "\n ", "|"), "\n") {
			b.Add(event.NoTime, event.Record{{Key: textKey, Value: event.String(record)}})
		}
	}
}

func (r *rig) Stream() plugin.Stream                { return r }
func (r *rig) To(plugin.Label) plugin.Emitter       { return r }
func (r *rig) Onward() plugin.Emitter               { return r }
func (r *rig) Has(plugin.Label) bool                { return false }
func (r *rig) Go(ack plugin.Ack, p plugin.Producer) { r.Emit(ack, p) }
func (r *rig) Wait()                                {}

func (r *rig) Emit(ack plugin.Ack, produce plugin.Producer) {
	b, sent := event.NewBatch(), batch{done: ack.Done}
	produce(b, func() {
		for i := range b.Events {
			sent.records = append(sent.records, b.Events[i].Record()[0].Value.String())
		}
		b.Reset()
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.stalled != nil && r.stalled(b.Tag) && !r.stopping {
		r.changed.Wait()
	}
	r.held = append(r.held, sent)
	if !r.holding {
		r.answer(len(r.held)-1, nil)
	}
}

var errRefused = errors.New("refused")

// answer settles one held batch. The caller has the lock.
func (r *rig) answer(i int, err error) {
	sent := r.held[i]
	r.held = slices.Delete(r.held, i, i+1)
	if r.crashed {
		return
	}
	if err == nil {
		r.records = append(r.records, sent.records...)
	}
	sent.done(err)
}

func (r *rig) Save(s *State) (err error) {
	r.locked(func() {
		if err = r.saveErr; err == nil && !r.crashed {
			r.saved, err = s.AppendText(nil)
		}
	})
	return err
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Broadcast()
}

func (r *rig) logged() (log string) {
	r.locked(func() { log = r.log.String() })
	return log
}

func (r *rig) stall()  { r.locked(func() { r.stalled = func(string) bool { return true } }) }
func (r *rig) resume() { r.locked(func() { r.stalled = nil }) }

func (r *rig) state() (s *State) {
	r.locked(func() {
		if r.saved != nil {
			s = new(State)
			_ = s.UnmarshalText(r.saved) // damage shows in s
		}
	})
	return s
}

func (r *rig) start() {
	r.crashed, r.stopping = false, false
	r.follower, r.stopped = Open(r.options, r.state()), make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	r.cancel = cancel
	go func() {
		defer close(r.stopped)
		r.follower.Run(ctx, r)
	}()
}

// stop ends the run as the engine does, with all acknowledgements before Close.
func (r *rig) stop() {
	if r.follower == nil {
		return
	}
	r.locked(func() { r.stopping = true })
	r.cancel()
	<-r.stopped
	r.locked(func() {
		for len(r.held) > 0 {
			r.answer(0, nil)
		}
	})
	r.check(r.follower.Close())
	r.follower = nil
}

// crash ends the run with nothing more delivered or saved.
func (r *rig) crash() {
	r.locked(func() { r.crashed = true })
	r.stop()
}

// inside runs look on the follower's goroutine.
func (r *rig) inside(look func(f *Follower)) {
	done := make(chan struct{})
	r.follower.inbox.post(func() {
		look(r.follower)
		close(done)
	})
	<-done
}

func (r *rig) eventually(what string, condition func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			got := r.got()
			r.Fatalf("timed out waiting for %s; %d records, the last: %.80q", what, len(got), got[max(0, len(got)-10):])
		}
	}
}

// until waits for a condition on the follower's state.
func (r *rig) until(what string, condition func(f *Follower) bool) {
	r.Helper()
	r.eventually(what, func() (ok bool) {
		r.inside(func(f *Follower) { ok = condition(f) })
		return ok
	})
}

// untilFiles waits until the trail of name has so many files, all of them found.
func (r *rig) untilFiles(name string, n int) {
	r.Helper()
	r.until(fmt.Sprint(n, " files for ", name), func(f *Follower) bool {
		t := f.trails[r.path(name)]
		return t != nil && len(t.files) == n && !t.hasMissing()
	})
}

func (r *rig) untilSaved(offset int64) {
	r.Helper()
	r.eventually(fmt.Sprint("a saved offset of ", offset), func() bool {
		return slices.ContainsFunc(r.state().Positions(), func(p Position) bool { return p.Offset == offset })
	})
}

func (r *rig) got() (records []string) {
	r.locked(func() { records = slices.Clone(r.records) })
	return records
}

func (r *rig) await(n int) {
	r.Helper()
	r.eventually(fmt.Sprint(n, " records"), func() (ok bool) {
		r.locked(func() { ok = len(r.records) >= n })
		return ok
	})
}

// expect waits for the records, given with spaces between them, and stops to be sure that no more come.
func (r *rig) expect(want string) {
	r.Helper()
	r.await(len(strings.Fields(want)))
	r.stop()
	if got := strings.Join(r.got(), " "); got != want {
		r.Fatalf("got  %.300q\nwant %.300q", got, want)
	}
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) append(name, text string) {
	r.check(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	file, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	r.check(err)
	defer file.Close()
	_, err = file.WriteString(text)
	r.check(err)
}

func (r *rig) writeAt(name string, offset int64, text string) {
	file, err := os.OpenFile(r.path(name), os.O_WRONLY, 0)
	r.check(err)
	defer file.Close()
	_, err = file.WriteAt([]byte(text), offset)
	r.check(err)
}

func (r *rig) copy(from, to string) {
	text, err := os.ReadFile(r.path(from))
	r.check(err)
	r.append(to, string(text))
}

func (r *rig) rename(from, to string) { r.check(os.Rename(r.path(from), r.path(to))) }
func (r *rig) remove(name string)     { r.check(os.Remove(r.path(name))) }
func (r *rig) truncate(name string)   { r.check(os.Truncate(r.path(name), 0)) }

// numbered returns the lines prefix1 to prefixN, and the same as expect takes them.
func numbered(prefix string, n int) (lines, records string) {
	var b strings.Builder
	for i := range n {
		fmt.Fprint(&b, prefix, i+1, "\n")
	}
	return b.String(), strings.Join(strings.Fields(b.String()), " ")
}
