// Package taildir is Flume's TAILDIR source.
package taildir

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/follow"
)

func init() {
	plugin.RegisterInput("flume_taildir", "Flume's TAILDIR source: reads the lines of files as they grow, through renames, restarts and crashes.", New)
}

// Config holds the parameters.
type Config struct {
	flume.Source
	flume.Polling
	Groups  flume.Names   `param:"filegroups,required" doc:"The names of the groups of files, with blanks between them."`
	Paths   []plugin.Pair `param:"filegroups.*" doc:"A group's folder, and after the last slash a regular expression for the whole of its files' names."`
	Headers []plugin.Pair `param:"headers.*" doc:"headers.GROUP.NAME is a header for the events of a group."`

	PositionFile string       `param:"positionFile" doc:"The file that keeps the positions, in Flume's format. The default is ~/.flume/taildir_position.json."`
	SkipToEnd    flume.Bool   `param:"skipToEnd" doc:"Read the files that exist at the first start, and have no position, from their ends."`
	IdleTimeout  flume.Millis `param:"idleTimeout" default:"120000" doc:"The milliseconds of silence after which a last line without a line feed counts as complete."`

	OffsetHeader  flume.Bool `param:"byteOffsetHeader" doc:"Add the header byteoffset: where the line starts in its file."`
	FileHeader    flume.Bool `param:"fileHeader" doc:"Add a header with the file's path."`
	FileHeaderKey event.Key  `param:"fileHeaderKey" default:"file" doc:"The name of that header."`

	_ plugin.Unneeded `param:"batchSize" doc:"Files take turns by blocks of 256 KB."`
	_ plugin.Unneeded `param:"maxBatchCount" doc:"Files take turns by blocks of 256 KB."`
	_ plugin.Unneeded `param:"writePosInterval" doc:"Positions are saved as soon as they move."`
	_ plugin.Unneeded `param:"cachePatternMatching" doc:"Folders are watched for new files."`
}

const (
	// refresh is for folders that cannot be watched. Flume looks as often, once it is idle.
	refresh    = 5 * time.Second
	rotateWait = 5 * time.Second
	// shortestIdle keeps a line whole that is written in pieces. Flume looks for idle files only every 5s.
	shortestIdle = time.Second
)

type source struct {
	Config
	follow.Monitor
	env       plugin.Env
	groups    groups
	offsetKey event.Key
	positions *follow.PositionFile
	follower  *follow.Follower
}

// New returns the source.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	if c.PositionFile == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, plugin.Invalid("positionFile", "must be given, as %w", err)
		}
		c.PositionFile = filepath.Join(home, ".flume", "taildir_position.json")
	}
	groups, err := newGroups(env, &c)
	return &source{Config: c, env: env, groups: groups, offsetKey: event.NewKey("byteoffset")}, err
}

func (s *source) Open() error {
	positions, last, err := follow.OpenPositionFile(s.env, s.PositionFile, positionFormat{})
	if err != nil {
		return fmt.Errorf("positionFile %s: %w", s.PositionFile, err)
	}
	s.positions, s.follower = positions, follow.Open(follow.Options{
		Finder:       s.groups,
		Scope:        fmt.Sprint(s.Groups, s.Paths),
		FromHead:     !bool(s.SkipToEnd),
		Store:        positions,
		NewConsumer:  s.consumer,
		EndLineAfter: max(s.IdleTimeout.Duration(), shortestIdle),
		Refresh:      refresh,
		RotateWait:   rotateWait,
		Log:          s.env.Log(),
		CountDropped: s.env.CountDropped,
	}, last)
	s.Watch(s.follower)
	return nil
}

func (s *source) Run(ctx context.Context, out plugin.Emitter) { s.follower.Run(ctx, out) }

func (s *source) Close() error {
	if s.follower == nil {
		return nil
	}
	return errors.Join(s.follower.Close(), s.positions.Close())
}

// Follows implements [plugin.Backfiller].
func (s *source) Follows(path string) bool { return s.groups.Matches(path) }

// Backfill implements [plugin.Backfiller].
func (s *source) Backfill(ctx context.Context, out plugin.Emitter, path string, content io.Reader) error {
	return follow.ReadOnce(ctx, follow.Options{NewConsumer: s.consumer, Log: s.env.Log(), CountDropped: s.env.CountDropped}, out, path, content)
}

func (s *source) consumer(path string) follow.Consumer { return s.consumerIn(s.groups.of(path), path) }

func (s *source) consumerIn(g *group, path string) follow.Consumer {
	var lasting event.Arena
	var shared event.Record
	if g != nil {
		shared = g.headers.Clone(&lasting)
	}
	if s.FileHeader {
		shared = shared.Set(&lasting, s.FileHeaderKey, event.String(path))
	}
	return func(b *event.Batch, pass func(), c follow.Chunk) {
		b.Tag = s.Tag
		for line := range bytes.Lines(c.Data) {
			headers := shared
			if s.OffsetHeader {
				headers = shared.Clone(b.Arena).Set(b.Arena, s.offsetKey, flume.Number(b.Arena, c.Offset))
				c.Offset += int64(len(line))
			}
			flume.Add(b, chomp(line), headers)
			if len(b.Events) >= plugin.EventsPerPass {
				pass()
			}
		}
		pass()
	}
}

func chomp(line []byte) []byte {
	if line, whole := bytes.CutSuffix(line, []byte("\n")); whole {
		return bytes.TrimSuffix(line, []byte("\r"))
	}
	return line
}
