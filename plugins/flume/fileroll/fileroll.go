// Package fileroll is Flume's file_roll sink.
package fileroll

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/lib/avro"
	"github.com/runnel-log/runnel/lib/safefile"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/chunkfile"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/serializer"
)

func init() {
	plugin.RegisterBufferedOutput("flume_file_roll", "Flume's file_roll sink: writes events to local files, a new one at intervals. They leave the channel once they are synced to disk.", New)
}

// Config holds the parameters.
type Config struct {
	Directory string        `param:"sink.directory,required" doc:"The folder for the files. Until it exists, events stay in the channel."`
	Interval  flume.Seconds `param:"sink.rollInterval" default:"30" doc:"The seconds after which a new file is begun; 0 keeps to one."`
	Naming    Naming        `param:"sink.pathManager" default:"default" doc:"What a file is named after: default is the start of the sink, in milliseconds; rolltime is the file's own start, as yyyyMMddHHmmss."`
	Prefix    string        `param:"sink.pathManager.prefix" doc:"What the names start with."`
	Extension string        `param:"sink.pathManager.extension" doc:"What they end in, after a dot."`
	Serializer
	Buffer plugin.Buffering `section:"buffer"`

	_ plugin.Unneeded `param:"sink.batchSize" doc:"All that has arrived is written and synced together."`
}

// Serializer is [serializer.Options] under this sink's names.
type Serializer struct {
	Format        serializer.Format `param:"sink.serializer" default:"text" doc:"How events are written: text, header_and_text or avro_event."`
	AppendNewline flume.Bool        `param:"sink.serializer.appendNewline" default:"true" doc:"End each event with a line feed, except with avro_event."`
	Codec         avro.Codec        `param:"sink.serializer.compressionCodec" default:"null" enum:"null,deflate,snappy,bzip2,zstandard" doc:"How avro_event compresses its blocks."`
	BlockSize     int               `param:"sink.serializer.syncIntervalBytes" default:"2048000" doc:"The size at which avro_event ends a block."`
}

// Naming is a parameter that names a path manager, by its alias or its class.
type Naming struct{ byRollTime bool }

// UnmarshalText looks the name up.
func (n *Naming) UnmarshalText(text []byte) error {
	switch strings.TrimPrefix(strings.ToLower(string(text)), "org.apache.flume.formatter.output.") {
	case "default", "defaultpathmanager$builder":
		n.byRollTime = false
	case "rolltime", "rolltimepathmanager$builder":
		n.byRollTime = true
	default:
		return flume.NoSuchClass(text, "default or rolltime")
	}
	return nil
}

type sink struct {
	Config
	env        plugin.Env
	serializer serializer.Options
	journal    *safefile.Journal

	mu     sync.Mutex
	series string // the part of the name before its number
	number int
	path   string           // of the current file
	file   *serializer.File // nil until there is one
}

// New returns the sink.
func New(env plugin.Env, c Config) (plugin.BufferedOutput, error) {
	if c.Extension != "" {
		c.Extension = "." + c.Extension
	}
	c.Buffer.Traits.Encoding = fmt.Sprint(c.Format, c.AppendNewline)
	return &sink{Config: c, env: env, serializer: serializer.Options(c.Serializer)}, nil
}

func (s *sink) Buffering() *plugin.Buffering { return &s.Buffer }

func (s *sink) Open() error {
	s.series, s.journal = strconv.FormatInt(time.Now().UnixMilli(), 10), chunkfile.OpenJournal(s.env)
	return nil
}

func (s *sink) Close() error { return s.journal.Close() }

// Run begins a file for each interval, also for one without events, as Flume does.
func (s *sink) Run(ctx context.Context, _ plugin.Emitter) {
	var ticks <-chan time.Time
	if s.Interval > 0 {
		ticks = time.Tick(s.Interval.Duration())
	}
	for roll := false; ; roll = true {
		s.mu.Lock()
		if roll || s.file == nil {
			if err := s.begin(); err != nil {
				s.env.Log().Warn("events stay in the channel", "error", err)
			}
		}
		s.mu.Unlock()
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// begin makes the next file, under a name that none has.
func (s *sink) begin() error {
	s.file = nil
	if now := time.Now().Format("20060102150405"); s.Naming.byRollTime && now != s.series {
		s.series, s.number = now, 0
	}
	file := s.serializer.NewFile()
	for {
		s.path = filepath.Join(s.Directory, fmt.Sprintf("%s%s-%d%s", s.Prefix, s.series, s.number+1, s.Extension))
		err := safefile.Create(s.path, s.env.System().FilePermission, file.Start)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot begin a file in sink.directory: %w", err)
		}
		s.number++
		if err == nil {
			s.file = file
			return nil
		}
	}
}

func (s *sink) Encode(w *plugin.Encoder, e *event.Event) error {
	w.Bytes = s.serializer.Append(w.Bytes, e)
	return nil
}

func (s *sink) Write(ctx context.Context, c plugin.Chunk) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := os.Stat(s.path); s.file == nil || err != nil { // another program may have taken the file away
		if err := s.begin(); err != nil {
			return err
		}
	}
	size := c.Size()
	if s.Format == serializer.AvroEvent {
		size = safefile.UnknownSize
	}
	return s.journal.Append(ctx, s.path, s.env.System().FilePermission, size, func(w io.Writer) error { return s.file.AddChunk(w, c) })
}
