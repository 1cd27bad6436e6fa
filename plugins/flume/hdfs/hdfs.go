// Package hdfs is Flume's HDFS sink.
//
// Events leave the channel once their files are synced and a local journal has the synced lengths.
// A file that fails, or that a crash leaves open, is recovered, cut to its journalled length and
// renamed, while the events that were not yet safe in it go into a new one.
package hdfs

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/hdfs"
	"github.com/runnel-log/runnel/lib/ledger"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume/escape"
)

func init() {
	plugin.RegisterBufferedOutput("flume_hdfs", "Flume's hdfs sink: writes events to files in HDFS or on the local disk, named after their time and headers. They leave the channel once every replica has synced them.", New)
}

type sink struct {
	Config
	env            plugin.Env
	log            *slog.Logger
	files          fileSystem
	root           string // names files in the journal
	folder, prefix *escape.Template
	headerKeys     map[string]event.Key
	untimed        atomic.Int64

	journal   *ledger.Ledger[record]
	leftovers *leftovers
	life      context.Context // of the closing of files, which outlasts Write
	abandon   context.CancelFunc

	mu      sync.Mutex
	buckets map[string]*bucket
	recent  list.List // of *bucket, the last used in front
	// The rest serves the Write under way.
	touched  []*bucket
	held     int // bytes that wait in their files' buffers
	failures plugin.Partial
	broken   error // why a file failed with events in it
	spare    [][]byte
	packed   []byte
}

// New returns the sink.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	s := &sink{Config: c, env: env, log: env.Log(), buckets: map[string]*bucket{}, headerKeys: map[string]event.Key{}}
	var folder string
	var err error
	if s.files, s.root, folder, err = c.locate(env); err == nil {
		s.folder, err = escape.Compile(folder, c.clock)
	}
	if err != nil {
		return nil, &plugin.ParamError{Param: "hdfs.path", Err: err}
	}
	if s.prefix, err = escape.Compile(c.Prefix, c.clock); err != nil {
		return nil, &plugin.ParamError{Param: "hdfs.filePrefix", Err: err}
	}
	sample := func(name string) []byte { // it is asked for every header that the names need
		s.headerKeys[name] = event.NewKey(name)
		return []byte("header")
	}
	if _, err := s.newBucket(string(s.folder.Append(nil, 0, sample)), string(s.prefix.Append(nil, 0, sample))); err != nil {
		return nil, &plugin.ParamError{Param: "hdfs.path", Err: err}
	}
	return s, nil
}

func (s *sink) Buffering() *plugin.Buffering { return &s.Buffer }

func (s *sink) Measures() []plugin.Measure {
	return []plugin.Measure{{Name: "events_without_timestamp", Value: s.untimed.Load()}}
}

func (s *sink) Open() (err error) {
	var path string
	if dir, err := s.env.StateDir(); err == nil {
		path = filepath.Join(dir, "open-files")
	} else {
		s.log.Warn("files that a crash leaves open will not be recovered", "error", err)
	}
	if s.journal, err = ledger.Open[record](path); err != nil {
		return fmt.Errorf("reading the journal of open files: %w", err)
	}
	s.life, s.abandon = context.WithCancel(context.Background())
	s.leftovers = startRecovery(s)
	return nil
}

// closeTime is how long a stop waits for all files to close. The next start recovers the rest.
const closeTime = 20 * time.Second

func (s *sink) Close() error {
	defer s.abandon()
	defer time.AfterFunc(closeTime, s.abandon).Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finish(s.life, slices.Collect(maps.Values(s.buckets))...)
	s.leftovers.stop()
	s.files.Close()
	return s.journal.Close()
}

// Write fails only the events that are not safe in a file, so that a retry repeats none that are.
func (s *sink) Write(ctx context.Context, c plugin.Chunk) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next, err := s.addAll(ctx, c)
	for ; next < c.Len(); next++ {
		s.failures = append(s.failures, plugin.Failure{Index: next, Err: err})
	}
	s.settle(ctx, handle.Sync, s.touched...)
	for _, b := range s.touched {
		s.rest(b)
	}
	failures := s.failures
	clear(s.touched)
	s.touched, s.failures, s.broken = s.touched[:0], nil, nil
	if err := s.journal.Sync(); err != nil {
		return fmt.Errorf("writing the journal of open files: %w", err)
	}
	switch {
	case len(failures) == 0:
		return nil
	case len(failures) == c.Len() && !slices.ContainsFunc(failures, func(f plugin.Failure) bool { return plugin.IsPermanent(f.Err) }):
		return failures[0].Err
	}
	slices.SortFunc(failures, func(a, b plugin.Failure) int { return cmp.Compare(a.Index, b.Index) })
	return failures
}

// addAll hands the events to their files until one cannot be opened. It returns how many it has dealt with.
func (s *sink) addAll(ctx context.Context, c plugin.Chunk) (int, error) {
	var b *bucket
	index := 0
	for stored, err := range c.Entries() {
		if err != nil {
			return index, err
		}
		e := readEntry(stored.Bytes)
		if b == nil || b.key != string(e.key) {
			b, err = s.bucket(ctx, e.key, e.folderSize)
		}
		if err == nil {
			err = s.add(ctx, b, index, &e)
		}
		if err != nil {
			if !errors.Is(err, hdfs.ErrBadName) || !s.folder.UsesHeaders() && !s.prefix.UsesHeaders() {
				return index, err
			}
			s.failures = append(s.failures, plugin.Failure{Index: index, Err: plugin.Permanent(err)})
		}
		index++
	}
	return index, nil
}
