// Package spooldir is Flume's spooling directory source.
//
// One goroutine reads the files, one after another and without waiting for their events to be
// safe. Another takes the acknowledgements in the same order, saves the position and retires each file.
package spooldir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

func init() {
	plugin.RegisterInput("flume_spooldir", "Flume's spooldir source: reads the files that are put into a folder, and renames or deletes each once its events are safe.", New)
}

const (
	// quiet is how long a file must be unchanged, in case it is being copied into the folder.
	quiet = time.Second
	// maxUnsettled is how many blocks may await their acknowledgement.
	maxUnsettled  = 4096
	shortestDelay = 10 * time.Millisecond
)

type source struct {
	Config
	env     plugin.Env
	root    string // Dir, absolute
	tracker tracker

	unsettled chan *receipt
	settling  sync.WaitGroup

	mu    sync.Mutex
	known map[string]progress // of the files that were begun and are still there, by their paths within root
}

// A file is one version of what lies at a path within the folder.
type file struct {
	name string
	identity
}

type progress struct {
	identity
	offset int64 // up to which the events are safe
	stage  stage
}

type stage uint8

const (
	interrupted stage = iota // to be read from its offset
	underWay                 // being read, or awaiting acknowledgements
	setAside                 // it cannot be decoded
	stuck                    // its events are safe, but it could not be retired
)

// New returns the source.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	root, err := filepath.Abs(c.Dir)
	if !filepath.IsAbs(c.TrackerDir) {
		c.TrackerDir = filepath.Join(root, c.TrackerDir)
	}
	return &source{
		Config: c, env: env, root: root, known: map[string]progress{},
		tracker: tracker{dir: c.TrackerDir, spoolDir: c.Dir, system: env.System()},
	}, err
}

func (s *source) Run(ctx context.Context, out plugin.Emitter) {
	if f, offset, err := s.tracker.load(); err != nil {
		s.env.Log().Warn("the saved position cannot be read, so its file is read from the start", "error", err)
	} else if offset > 0 {
		s.known[f.name] = progress{identity: f.identity, offset: offset}
	}
	s.unsettled = make(chan *receipt, maxUnsettled)
	s.settling.Go(s.settle)
	defer close(s.unsettled)
	stream := out.Stream()
	defer stream.Wait()
	for ctx.Err() == nil {
		if finished := s.round(ctx, stream); finished {
			pause(ctx, max(s.PollDelay.Duration(), shortestDelay))
		}
	}
}

func (s *source) Close() error {
	s.settling.Wait()
	return nil
}

func pause(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
}

// round reads the files that are there now. It breaks off if younger ones may have come, which are to go first.
func (s *source) round(ctx context.Context, stream plugin.Stream) (finished bool) {
	began := time.Now()
	files := s.list()
	listed := time.Now()
	stale := quiet + max(s.PollDelay.Duration(), 10*listed.Sub(began))
	for _, f := range files {
		if s.Order == "youngest" && time.Since(listed) > stale {
			return false
		}
		unchangedFor := max(time.Since(time.Unix(0, f.modified)), time.Since(listed)) // a file's time may lie in the future
		pause(ctx, quiet-unchangedFor)
		if ctx.Err() != nil {
			break
		}
		if err := s.read(ctx, stream, f); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errChanged) {
			s.env.Log().Error("cannot read a file; it stays where it is", "path", s.path(f), "error", err)
		}
	}
	return true
}

func (s *source) path(f file) string { return filepath.Join(s.root, f.name) }

var errChanged = errors.New("the file has changed")

// read emits the events of f that are not yet safe.
func (s *source) read(ctx context.Context, stream plugin.Stream, f file) error {
	from := s.progressOf(f)
	if from.stage == stuck {
		s.retire(f)
		return nil
	}
	handle, err := os.Open(s.path(f))
	if err != nil {
		return err
	}
	defer handle.Close()
	if info, err := handle.Stat(); err != nil || identify(info) != f.identity {
		return errors.Join(err, errChanged)
	}
	if from.offset > 0 && from.offset >= f.size {
		s.retire(f)
		return nil
	}
	d, err := s.deserializerFor(ctx, handle, f.size, from.offset)
	switch _, transient := errors.AsType[*fs.PathError](err); {
	case ctx.Err() != nil:
		return nil
	case transient:
		return err
	case err != nil:
		s.note(f, setAside, 0)
		return fmt.Errorf("it is set aside until it changes: %w", err)
	}
	s.note(f, underWay, from.offset)
	return s.emit(ctx, stream, &reading{file: f, safe: from.offset}, d)
}

// emit sends the blocks of a file on their way, with a receipt for each and then one that ends the reading.
func (s *source) emit(ctx context.Context, stream plugin.Stream, r *reading, d deserializer) error {
	end := &receipt{reading: r}
	defer func() { s.unsettled <- end }()
	headers := s.headers(r.file, d)
	for offset := r.safe; !end.complete && ctx.Err() == nil; {
		blk := newBlock()
		var err error
		if offset, err = d.read(blk, offset); err != nil {
			return err
		}
		sent := &receipt{reading: r, offset: offset, result: make(chan error, 1)}
		if !s.awaitRoom(ctx) {
			return nil
		}
		s.unsettled <- sent
		ack := plugin.Ack{Source: plugin.Rereadable, Done: func(err error) { sent.result <- err }}
		stream.Go(ack, func(b *event.Batch, pass func()) {
			defer blk.recycle()
			b.Tag = s.Tag
			d.split(b, blk, func(body []byte) {
				flume.Add(b, body, headers)
				if len(b.Events) >= plugin.EventsPerPass {
					pass()
				}
			})
			pass()
		})
		end.complete = offset >= r.size
	}
	return nil
}

// awaitRoom leaves room for the receipt that ends a reading, so that a stop never waits for a sink.
func (s *source) awaitRoom(ctx context.Context) bool {
	for len(s.unsettled) >= maxUnsettled-2 && ctx.Err() == nil {
		pause(ctx, 5*shortestDelay)
	}
	return ctx.Err() == nil
}

func (s *source) headers(f file, d deserializer) event.Record {
	headers := d.headers()
	if s.FileHeader {
		headers = append(headers, event.Field{Key: s.FileHeaderKey, Value: event.String(s.path(f))})
	}
	if s.BasenameHeader {
		headers = append(headers, event.Field{Key: s.BasenameKey, Value: event.String(filepath.Base(f.name))})
	}
	return headers.Dedupe()
}

// progressOf returns how far this version of a file has come.
func (s *source) progressOf(f file) progress {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.known[f.name]; p.identity == f.identity {
		return p
	}
	return progress{}
}

func (s *source) note(f file, at stage, offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known[f.name] = progress{f.identity, offset, at}
}

func (s *source) forget(f file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.known, f.name)
}

// Troubles implements [plugin.Troubled].
func (s *source) Troubles() (troubles []plugin.Trouble) {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := map[stage]int{}
	for _, p := range s.known {
		count[p.stage]++
	}
	if n := count[setAside]; n > 0 {
		troubles = append(troubles, plugin.Trouble{Text: fmt.Sprintf("files in spoolDir that cannot be decoded, and are left unread: %d", n)})
	}
	if n := count[stuck]; n > 0 {
		troubles = append(troubles, plugin.Trouble{Text: fmt.Sprintf("files in spoolDir that have been read, but cannot be marked: %d", n)})
	}
	return troubles
}
