// Package tail reads log files as they grow.
package tail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
)

func init() {
	plugin.RegisterInput("tail", "Reads log files as they grow, through rotations, restarts and crashes.", New)
}

// shortestInterval stands in for an interval of 0.
const shortestInterval = 50 * time.Millisecond

type input struct {
	Config
	follow.Monitor
	env      plugin.Env
	finder   *finder
	posFile  *follow.PositionFile
	follower *follow.Follower // set by Open
}

// New returns the input.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	finder, err := newFinder(&c)
	if err != nil {
		return nil, err
	}
	return &input{Config: c, env: env, finder: finder}, nil
}

func (in *input) options() follow.Options {
	records := newReader(in.env, &in.Config)
	options := follow.Options{
		Finder:       in.finder,
		Scope:        fmt.Sprint(in.Path, in.PathDelimiter, in.GlobPolicy, in.ExcludePath, in.LimitRecentlyModified),
		FromHead:     in.ReadFromHead,
		NewConsumer:  records.consumer,
		Newline:      records.newline,
		BOM:          in.FromEncoding.encode("\uFEFF"),
		MaxLine:      records.maxLine,
		Joiner:       records.joiner(),
		Refresh:      max(in.RefreshInterval, shortestInterval),
		RotateWait:   in.RotateWait,
		NoWatch:      !in.EnableStatWatcher,
		NoPoll:       !in.EnableWatchTimer,
		CloseIdle:    in.OpenOnEveryUpdate,
		Log:          in.env.Log(),
		CountDropped: in.env.CountDropped,
	}
	if records.byFirstLine {
		options.FlushAfter = max(in.MultilineFlush, shortestInterval)
	}
	if in.BytesPerSecond > 0 || in.Group != nil {
		options.NewThrottle = in.newThrottle
	}
	return options
}

func (in *input) Open() error {
	options := in.options()
	var last *follow.State
	switch {
	case in.PosFile != "":
		var err error
		if in.posFile, last, err = follow.OpenPositionFile(in.env, in.PosFile, posFormat{in.FollowInodes}); err != nil {
			return fmt.Errorf("pos_file %s: %w", in.PosFile, err)
		}
		options.Store = in.posFile
	case !in.ReadFromHead:
		options.Store, last = in.openStateFile()
	}
	in.follower = follow.Open(options, last)
	in.Watch(in.follower)
	return nil
}

// openStateFile returns the store for an input without pos_file, or nil if there can be none.
func (in *input) openStateFile() (follow.Store, *follow.State) {
	dir, err := in.env.StateDir()
	if err == nil {
		store := &follow.StateFile{Path: filepath.Join(dir, follow.StateName(in.Path))}
		var last *follow.State
		if last, err = store.Load(in.env.Log()); err == nil {
			return store, last
		}
	}
	in.env.Log().Warn("positions are kept in memory only; set pos_file to keep them through a restart", "error", err)
	return nil, nil
}

func (in *input) Run(ctx context.Context, out plugin.Emitter) { in.follower.Run(ctx, out) }

func (in *input) Close() error {
	var err error
	if in.follower != nil {
		err = in.follower.Close()
	}
	if in.posFile != nil {
		err = errors.Join(err, in.posFile.Close())
	}
	return err
}

// Follows implements [plugin.Backfiller].
func (in *input) Follows(path string) bool { return in.spelling(path) != "" }

// spelling returns an absolute path as the input's patterns would find it, or "" if they would not.
func (in *input) spelling(path string) string {
	here, _ := os.Getwd() // without it, no relative pattern finds anything
	relative, _ := filepath.Rel(here, path)
	for _, spelt := range []string{path, relative, "./" + relative} {
		if in.finder.Matches(spelt) {
			return spelt
		}
	}
	return ""
}

// Backfill implements [plugin.Backfiller].
func (in *input) Backfill(ctx context.Context, out plugin.Emitter, path string, content io.Reader) error {
	return follow.ReadOnce(ctx, in.options(), out, cmp.Or(in.spelling(path), path), content)
}
