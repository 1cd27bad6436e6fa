// Package exec is Flume's exec source.
package exec

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/charset"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/child"
	"github.com/runnel-log/runnel/plugin/flume"
)

func init() {
	plugin.RegisterInput("flume_exec", "Flume's exec source: runs a command and takes each line that it prints. A full channel holds the command back.", New)
}

// Config holds the parameters.
type Config struct {
	flume.Source
	Command   string          `param:"command,required" doc:"The command. Without shell it is split at blanks, and knows no quotes, patterns or pipes."`
	Shell     flume.Names     `param:"shell" doc:"A program with its options, such as /bin/sh -c, that gets the command as one argument."`
	Restart   flume.Bool      `param:"restart" doc:"Run the command again when it ends."`
	Throttle  flume.Millis    `param:"restartThrottle" default:"10000" doc:"The milliseconds before it is run again."`
	LogStderr flume.Bool      `param:"logStdErr" default:"true" doc:"Log what the command writes to standard error."`
	Charset   charset.Charset `param:"charset" doc:"The encoding of the output, which the events keep. The default is UTF-8."`

	_ plugin.Unneeded `param:"batchSize" doc:"Lines are passed on as they come."`
	_ plugin.Unneeded `param:"batchTimeout" doc:"Lines are passed on as they come."`
}

// shortestThrottle keeps a command that fails at once from taking a whole core.
const shortestThrottle = 10 * time.Millisecond

type source struct {
	Config
	log     *slog.Logger
	command child.Command
	events  child.Events
	running atomic.Int64
	death   atomic.Pointer[plugin.Trouble]
}

// New returns the source.
func New(env plugin.Env, c Config) (plugin.Input, error) {
	words := strings.Fields(c.Command)
	if len(words) == 0 {
		return nil, plugin.Invalid("command", "must not be empty")
	}
	if len(c.Shell) > 0 {
		words = append(slices.Clone(c.Shell), c.Command)
	}
	s := &source{Config: c, log: env.Log(), command: child.Command{Line: "exec", Output: true, Log: env.Log(), StderrLevel: slog.LevelDebug}}
	for _, word := range words {
		s.command.Line += " " + child.Quote(word)
	}
	if c.LogStderr {
		s.command.StderrLevel = slog.LevelInfo
	}
	s.events = child.Events{Tag: c.Tag, Parser: s}
	return s, s.events.Prepare(env)
}

// Parse takes a line that has been decoded.
func (s *source) Parse(b *event.Batch, line []byte) error {
	flume.Add(b, flume.Recode(b.Arena, line, flume.UTF8, s.Charset), nil)
	return nil
}

func (s *source) Run(ctx context.Context, out plugin.Emitter) {
	for stream := out.Stream(); ; {
		err := s.runOnce(ctx, stream)
		var again <-chan time.Time
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			s.log.Error("the command failed", "error", err, "restart", bool(s.Restart))
		case !bool(s.Restart):
			s.log.Warn("the command has ended, and restart is not set: this source brings no more events")
		}
		if s.Restart {
			again = time.After(max(s.Throttle.Duration(), shortestThrottle))
		} else if err != nil {
			s.death.Store(&plugin.Trouble{Text: "the command failed, and restart is not set: " + err.Error(), Effect: plugin.Halted})
		}
		select {
		case <-ctx.Done():
			return
		case <-again:
		}
	}
}

func (s *source) runOnce(ctx context.Context, stream plugin.Stream) error {
	process, err := s.command.Start()
	if err != nil {
		return err
	}
	s.running.Store(1)
	defer s.running.Store(0)
	defer context.AfterFunc(ctx, process.Terminate)()
	s.events.Emit(stream, &lineFeeds{from: s.Charset.Reader(process.Output())})
	return process.Wait()
}

// Measures implements [plugin.Measurer].
func (s *source) Measures() []plugin.Measure {
	return []plugin.Measure{{Name: "command_running", Value: s.running.Load()}}
}

// Troubles implements [plugin.Troubled].
func (s *source) Troubles() []plugin.Trouble {
	if death := s.death.Load(); death != nil {
		return []plugin.Trouble{*death}
	}
	return nil
}

// lineFeeds turns CR and CRLF into LF, since Java ends a line at each of the three.
type lineFeeds struct {
	from    io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(p []byte) (int, error) {
	n, err := l.from.Read(p)
	if !l.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, c := range p[:n] {
		switch {
		case c == '\r':
			kept = append(kept, '\n')
		case c != '\n' || !l.afterCR:
			kept = append(kept, c)
		}
		l.afterCR = c == '\r'
	}
	return len(kept), err
}
