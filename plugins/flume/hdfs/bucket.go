package hdfs

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runnel-log/runnel/lib/hadoopio"
	"github.com/runnel-log/runnel/lib/hdfs"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume/serializer"
)

const (
	pieceSize = 256 << 10 // how much a file gathers before it compresses and sends
	mostHeld  = 4 << 20   // how much all files gather together

	mostAtOnce    = 32 // files that wait for their disks at once
	mostThinRolls = 30
)

// A bucket is the series of files with one expanded folder and prefix.
type bucket struct {
	key, folder, prefix string
	place               *list.Element

	number    int64 // of the last file
	thinRolls int   // files in a row that were closed for want of replicas
	file      *file // nil between files
	touched   bool
}

// A file is one that is open.
type file struct {
	handle
	record
	path     string
	stream   *serializer.File
	sequence *hadoopio.Sequence

	events, bodyBytes int64
	gathered          gatherer
	written           int64
	unsafe            []int // the events of the present chunk that are not yet synced
	thin              bool  // it has too few replicas

	opened, used time.Time
	timer        *time.Timer
}

type gatherer []byte

func (g *gatherer) Write(p []byte) (int, error) {
	*g = append(*g, p...)
	return len(p), nil
}

func (s *sink) newBucket(folder, prefix string) (*bucket, error) {
	b := &bucket{key: folder + "/" + prefix, folder: folder, prefix: prefix, number: time.Now().UnixMilli()}
	if err := cmp.Or(hdfs.CheckPath(s.stem(b, s.InUsePrefix)+s.Suffix+s.InUseSuffix), hdfs.CheckPath(s.stem(b, "")+s.Suffix)); err != nil {
		return nil, fmt.Errorf("%.200q: %w", b.key, err)
	}
	return b, nil
}

// stem returns the path of b's last file, up to its number.
func (s *sink) stem(b *bucket, inUsePrefix string) string {
	return b.folder + "/" + inUsePrefix + b.prefix + "." + strconv.FormatInt(b.number, 10)
}

func (s *sink) bucket(ctx context.Context, key []byte, folderSize int) (*bucket, error) {
	if b := s.buckets[string(key)]; b != nil {
		s.recent.MoveToFront(b.place)
		return b, nil
	}
	b, err := s.newBucket(string(key[:folderSize]), string(key[folderSize+1:]))
	if err != nil {
		return nil, err
	}
	if len(s.buckets) >= s.MaxOpenFiles {
		s.discard(ctx, s.recent.Back().Value.(*bucket))
	}
	s.buckets[b.key], b.place = b, s.recent.PushFront(b)
	return b, nil
}

// discard closes b's file. The next one is numbered from the clock again.
func (s *sink) discard(ctx context.Context, b *bucket) {
	s.finish(ctx, b)
	s.recent.Remove(b.place)
	delete(s.buckets, b.key)
}

// add puts one event into b's file, after a roll if that is full.
func (s *sink) add(ctx context.Context, b *bucket, index int, e *entry) error {
	if f := b.file; f != nil && (f.thin || s.RollCount > 0 && f.events >= s.RollCount || s.RollSize > 0 && f.bodyBytes >= s.RollSize) {
		s.finish(ctx, b)
	}
	if b.file == nil {
		if s.broken != nil {
			return s.broken // or this event would overtake those that failed
		}
		if err := s.begin(ctx, b); err != nil {
			return err
		}
	}
	if !b.touched {
		b.touched = true
		s.touched = append(s.touched, b)
	}
	f := b.file
	if last := len(s.spare) - 1; f.gathered == nil && last >= 0 {
		f.gathered, s.spare = s.spare[last], s.spare[:last]
	}
	before := len(f.gathered)
	s.gather(f, e)
	f.events++
	f.bodyBytes += int64(e.bodySize)
	f.unsafe = append(f.unsafe, index)
	s.held += len(f.gathered) - before
	if len(f.gathered) >= pieceSize || s.held > mostHeld {
		if err := s.send(ctx, f); err != nil {
			f.unsafe = f.unsafe[:len(f.unsafe)-1] // the caller fails this one
			s.retire(b, err)
			return err
		}
	}
	return nil
}

// begin opens b's next file. The journal has its name first.
func (s *sink) begin(ctx context.Context, b *bucket) error {
	const mostTaken = 1000
	for taken := 0; ; taken++ {
		b.number++
		f := &file{path: path.Clean(s.stem(b, s.InUsePrefix) + s.Suffix + s.InUseSuffix), record: record{Stem: path.Clean(s.stem(b, "")), Suffix: s.Suffix}}
		if _, ours := s.journal.Get(s.root + f.path); ours {
			continue // it is being recovered
		}
		s.journal.Set(s.root+f.path, f.record)
		err := s.journal.Sync()
		if err == nil {
			f.handle, err = s.files.create(ctx, f.path)
		}
		switch {
		case err == nil:
			b.file = f
			s.prepare(b, f)
			return nil
		case errors.Is(err, hdfs.ErrNoAnswer):
			s.leftovers.add(f.path)
		default:
			s.journal.Delete(s.root + f.path)
		}
		if inUse := errors.Is(err, fs.ErrExist) || errors.Is(err, hdfs.ErrLeased); !inUse || taken == mostTaken {
			return err
		}
	}
}

func (s *sink) prepare(b *bucket, f *file) {
	f.Created, f.opened = true, time.Now()
	s.journal.Set(s.root+f.path, f.record)
	if s.sequence {
		f.stream, f.sequence = new(serializer.File), hadoopio.NewSequence(s.textValues, s.Compression)
	} else {
		f.stream = s.NewFile()
		_ = f.stream.Start(&f.gathered)
		s.held += len(f.gathered)
	}
	f.timer = time.AfterFunc(time.Hour, func() { // rest sets it right
		s.mu.Lock()
		defer s.mu.Unlock()
		if b.file == f && s.due(f) <= 0 {
			s.discard(s.life, b)
		}
	})
}

// due returns how long f may stay open without another event.
func (s *sink) due(f *file) time.Duration {
	left := time.Duration(1<<63 - 1)
	if s.RollInterval > 0 {
		left = time.Until(f.opened.Add(s.RollInterval.Duration()))
	}
	if s.IdleTimeout > 0 {
		left = min(left, time.Until(f.used.Add(s.IdleTimeout.Duration())))
	}
	return left
}

// send frames and writes what f has gathered, as a piece that can be read without the next.
func (s *sink) send(ctx context.Context, f *file) error {
	data := []byte(f.gathered)
	defer s.reclaim(f)
	switch {
	case len(data) == 0:
	case f.sequence != nil:
		s.packed = s.packed[:0]
		if f.written == 0 {
			s.packed = f.sequence.AppendHeader(s.packed)
		}
		s.packed = f.sequence.AppendBlock(s.packed, data)
		data = s.packed
	case s.Compression.Append != nil:
		s.packed = s.Compression.Append(s.packed[:0], data)
		data = s.packed
	}
	f.written += int64(len(data))
	return f.Write(ctx, data)
}

func (s *sink) reclaim(f *file) {
	const mostSpare = 8
	if f.gathered != nil && len(s.spare) < mostSpare && cap(f.gathered) <= 2*pieceSize {
		s.spare = append(s.spare, f.gathered[:0])
	}
	s.held -= len(f.gathered)
	f.gathered = nil
}

// settle sends the rest of each bucket's events, and has them made safe by step, for several files at once.
// The files for which that fails are retired.
func (s *sink) settle(ctx context.Context, step func(handle, context.Context) error, buckets ...*bucket) {
	var steps errgroup.Group
	steps.SetLimit(mostAtOnce)
	errs := make([]error, len(buckets))
	for i, b := range buckets {
		if f := b.file; f != nil {
			before := len(f.gathered)
			_ = f.stream.Flush(&f.gathered)
			s.held += len(f.gathered) - before
			if errs[i] = s.send(ctx, f); errs[i] == nil {
				steps.Go(func() error {
					errs[i] = step(f.handle, ctx)
					return nil
				})
			}
		}
	}
	_ = steps.Wait() // the errors are in errs
	for i, b := range buckets {
		switch f := b.file; {
		case errs[i] != nil:
			s.retire(b, errs[i])
		case f != nil:
			f.Length, f.unsafe = f.written, f.unsafe[:0]
			s.journal.Set(s.root+f.path, f.record)
		}
	}
}

// rest ends a chunk for b: it sets the timer, and looks at the replicas.
func (s *sink) rest(b *bucket) {
	b.touched = false
	if b.file == nil {
		return
	}
	f := b.file
	f.used = time.Now()
	f.timer.Reset(s.due(f))
	switch have, want := f.Replicas(); {
	case have >= cmp.Or(s.MinReplicas, want):
		b.thinRolls = 0
	case b.thinRolls < mostThinRolls:
		f.thin = true
		b.thinRolls++
		s.log.Warn("the next event begins a new file, as this one has too few replicas", "path", f.path, "replicas", have)
	}
}

// finish closes and renames the files that the buckets have.
func (s *sink) finish(ctx context.Context, buckets ...*bucket) {
	s.settle(ctx, handle.Close, buckets...)
	for _, b := range buckets {
		if b.file == nil {
			continue
		}
		if err := s.publish(ctx, b.file.path, b.file.record); err != nil {
			s.retire(b, err)
		} else {
			b.file.timer.Stop()
			b.file = nil
		}
	}
}

// retire leaves b's file to recovery, and fails the events that are not safe in it.
func (s *sink) retire(b *bucket, err error) {
	f := b.file
	s.log.Warn("a file has failed and will be recovered; a new one takes its place", "path", f.path, "error", err)
	for _, index := range f.unsafe {
		s.failures = append(s.failures, plugin.Failure{Index: index, Err: err})
		s.broken = err
	}
	b.file = nil
	f.timer.Stop()
	f.Drop()
	s.reclaim(f)
	s.leftovers.add(f.path)
}
