package follow

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// At a stop, reading goes on for a moment; and for longer in deleted files, which cannot be read afterwards.
const (
	lastReads        = 250 * time.Millisecond
	lastReadsDeleted = 5 * time.Second
)

// A Follower follows files. Call Run once, and then Close.
type Follower struct {
	Options
	out   plugin.Emitter
	inbox inbox
	stats atomic.Pointer[Stats]

	trails  map[string]*trail   // by path
	byPlace map[string][]*trail // by link and by target
	byInode map[uint64][]*file
	scratch scratch
	counts  Stats

	watcher     *watcher
	realDirs    map[string]string   // until the next scan
	listings    map[string]*listing // until the end of the round
	lastSerial  int
	ticks       int
	scanned     time.Time
	scanCost    time.Duration
	scanPlanned bool
	scanFailure error

	lastRun time.Time // while opening: when a run with the same scope last saved
	started time.Time
	stopped time.Time

	ready        []*trail
	senders      map[*trail]time.Time
	sendingBytes int
	width        int

	dirty       bool  // the state has changed since it was last saved
	unsaved     int64 // bytes that have been acknowledged since then
	littleSaves int
	savePlanned bool
	saving      bool
	saveFailure error
	saveTurn    time.Time // from when the next save keeps to the average rate
}

// Open finds the files and settles where each is to be read from. last is what o.Store holds, or nil.
func Open(o Options, last *State) *Follower {
	o.fillDefaults()
	f := &Follower{
		Options:  o,
		inbox:    inbox{signal: make(chan struct{}, 1)},
		trails:   map[string]*trail{},
		byPlace:  map[string][]*trail{},
		byInode:  map[uint64][]*file{},
		realDirs: map[string]string{},
		listings: map[string]*listing{},
		senders:  map[*trail]time.Time{},
	}
	if !o.NoWatch {
		f.watcher = newWatcher(o.Log)
	}
	if last != nil {
		f.restore(last)
	}
	f.scan()
	f.lastRun, f.started = time.Time{}, time.Now()
	f.widen()
	f.publish()
	if f.Store != nil {
		f.noteSave(f.Store.Save(f.snapshot()))
	}
	return f
}

// Run reads until ctx is cancelled. It then reads what little is left, and hands over the open records.
func (f *Follower) Run(ctx context.Context, out plugin.Emitter) {
	f.out = out
	if f.watcher != nil {
		go f.watcher.relay(f.tuning.pace, func(c changes) {
			handled := make(chan struct{})
			f.inbox.post(func() {
				f.notice(c)
				close(handled)
			})
			select {
			case <-handled:
			case <-ctx.Done():
			}
		})
	}
	poll, refresh := time.NewTicker(f.tuning.poll), time.NewTicker(f.Refresh)
	defer poll.Stop()
	defer refresh.Stop()
	for ctx.Err() == nil {
		f.round()
		f.planSave()
		select {
		case <-f.inbox.signal:
		case <-poll.C:
			f.tick()
		case <-refresh.C:
			f.scan()
		case <-ctx.Done():
		}
	}
	f.drain()
}

func (f *Follower) round() {
	clear(f.listings)
	f.inbox.run()
	f.takeTurns()
	clear(f.listings)
}

func (f *Follower) drain() {
	f.scan()
	for _, t := range f.trails {
		if !f.pollTrail(t) && (len(t.files) > 1 || t.live == nil || len(t.open.spans) > 0) {
			f.inspect(t)
		}
	}
	f.stopped = time.Now()
	for f.round(); len(f.ready) > 0 || len(f.senders) > 0 || f.saving; f.round() {
		<-f.inbox.signal
	}
	for _, t := range f.trails {
		if t.stream != nil {
			t.stream.Wait()
		}
	}
}

func (f *Follower) isStopping() bool { return !f.stopped.IsZero() }

// isTooLate reports whether the rest of x is left for the next run.
func (f *Follower) isTooLate(x *file, now time.Time) bool {
	grace := lastReads
	if x.handle != nil && x.handle.deleted {
		grace = lastReadsDeleted
	}
	return f.isStopping() && now.Sub(f.stopped) > grace
}

// Close takes the last acknowledgements, saves the positions and closes all files.
func (f *Follower) Close() error {
	f.stopped = time.Now()
	f.inbox.run()
	f.watcher.close()
	for _, t := range f.trails {
		if t.timer != nil {
			t.timer.Stop()
		}
		for _, x := range t.files {
			f.closeFile(x)
		}
	}
	if f.Store == nil {
		return nil
	}
	return f.Store.Save(f.snapshot())
}

// after runs task on the Follower's goroutine after a delay, unless it is stopping by then.
func (f *Follower) after(delay time.Duration, task func()) *time.Timer {
	return time.AfterFunc(delay, func() {
		f.inbox.post(func() {
			if !f.isStopping() {
				task()
			}
		})
	})
}

// An inbox carries tasks to the Follower's goroutine. Posting never blocks.
type inbox struct {
	mu     sync.Mutex
	tasks  []func()
	signal chan struct{}
}

func (in *inbox) post(task func()) {
	in.mu.Lock()
	in.tasks = append(in.tasks, task)
	in.mu.Unlock()
	select {
	case in.signal <- struct{}{}:
	default:
	}
}

func (in *inbox) run() {
	in.mu.Lock()
	tasks := in.tasks
	in.tasks = nil
	in.mu.Unlock()
	for _, task := range tasks {
		task()
	}
}
