// Package channel is Flume's memory and file channels: a buffer, and the sinks that take from it.
package channel

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
)

func init() {
	plugin.RegisterBufferedOutput("flume_memory", "Flume's memory channel. What is undelivered at a clean stop is saved in the state folder.", NewMemory)
	plugin.RegisterBufferedOutput("flume_file", "Flume's file channel. Its files have runnel's format, and lie in a subfolder of Flume's.", NewFile)
	plugin.RegisterBufferedOutput("flume_spillablememory", "Flume's spillable memory channel. It is a file channel, since that too sends from memory.", NewSpillable)
}

// Common holds what every channel has.
type Common struct {
	Groups []Group          `section:"group" doc:"A sink group, or a lone sink. Groups compete for the events."`
	Buffer plugin.Buffering `section:"buffer" defaults:"flush_mode=interval;flush_interval=0.02;retry_forever=true;retry_max_interval=5s"`

	_ plugin.Unneeded `param:"transactionCapacity" doc:"A sink takes whatever has gathered, and a source's batch may be of any size."`
}

// MemoryConfig holds the parameters of the memory channel. As in Flume, a bad number means the default.
type MemoryConfig struct {
	Common
	Capacity     string `param:"capacity" doc:"The number of events at which sources are held back. The default is 100."`
	ByteCapacity string `param:"byteCapacity" doc:"The number of encoded bytes at which sources are held back. The default, or 0, is 8 GB."`
	KeepAlive    string `param:"keep-alive" doc:"How many seconds a source for which the channel is optional waits for room. The default is 3."`

	_ plugin.Unneeded `param:"byteCapacityBufferPercentage" doc:"What exceeds the memory budget goes to the state folder."`
}

// NewMemory returns a memory channel.
func NewMemory(env plugin.Env, c MemoryConfig) (plugin.BufferedOutput, error) {
	number := func(param, text string, otherwise, least int) int {
		n, err := strconv.Atoi(text)
		if err == nil && n >= least {
			return n
		}
		if text != "" {
			env.Warn(param, "%q is not a whole number of at least %d, so the default of %d applies, as in Flume", text, least, otherwise)
		}
		return otherwise
	}
	c.Buffer.Type = "memory"
	if bytes := plugin.Size(number("byteCapacity", c.ByteCapacity, 0, 0)); bytes > 0 {
		c.Buffer.TotalLimitSize = &bytes
	}
	return newChannel(env, c.Common, number("capacity", c.Capacity, 100, 1), time.Duration(number("keep-alive", c.KeepAlive, 3, 0))*time.Second), nil
}

// FileConfig holds the parameters of the file channel.
type FileConfig struct {
	Common
	DataDirs  []string      `param:"dataDirs" doc:"The files go into runnel/ in the first of these folders. The default is ~/.flume/file-channel/data."`
	Capacity  int           `param:"capacity" default:"1000000" doc:"The number of events at which sources are held back."`
	KeepAlive flume.Seconds `param:"keep-alive" default:"3" doc:"How many seconds a source for which the channel is optional waits for room."`

	_ plugin.Unneeded    `param:"checkpointDir" doc:"The files describe themselves, so there is no checkpoint."`
	_ plugin.Unneeded    `param:"backupCheckpointDir" doc:"There is no checkpoint."`
	_ plugin.Unneeded    `param:"useDualCheckpoints" doc:"There is no checkpoint."`
	_ plugin.Unneeded    `param:"compressBackupCheckpoint" doc:"There is no checkpoint."`
	_ plugin.Unneeded    `param:"checkpointInterval" doc:"There is no checkpoint."`
	_ plugin.Unneeded    `param:"checkpointOnClose" doc:"There is no checkpoint."`
	_ plugin.Unneeded    `param:"use-log-replay-v1" doc:"There is no log to replay."`
	_ plugin.Unneeded    `param:"use-fast-replay" doc:"There is no log to replay."`
	_ plugin.Unneeded    `param:"maxFileSize" doc:"A file holds one chunk, and goes once that is delivered."`
	_ plugin.Unneeded    `param:"minimumRequiredSpace" doc:"Sources are held back when less than 128 MB, or 2% of a small disk, is free."`
	_ plugin.Unneeded    `param:"fsyncPerTransaction" doc:"A sender is always answered after the sync, and syncs are grouped."`
	_ plugin.Unneeded    `param:"fsyncInterval" doc:"Everything is synced within a second."`
	_ plugin.Unsupported `param:"encryption.*,secret" doc:"Put dataDirs on an encrypted file system, and remove these keys."`
}

// NewFile returns a file channel.
func NewFile(env plugin.Env, c FileConfig) (plugin.BufferedOutput, error) {
	if len(c.DataDirs) == 0 {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, plugin.Invalid("dataDirs", "must be set, since there is no home folder")
		}
		c.DataDirs = []string{filepath.Join(home, ".flume", "file-channel", "data")}
	}
	for _, dir := range c.DataDirs {
		if holdsFlumesLogs(dir) {
			env.Warn("dataDirs", "%s holds Flume's own files, which runnel neither reads nor changes; let Flume deliver what is in them, then remove them", dir)
		}
	}
	if c.Capacity < 1 {
		env.Warn("capacity", "must be at least 1, so the default applies, as in Flume")
		c.Capacity = 1_000_000
	}
	c.Buffer.Type, c.Buffer.Path = "file", c.DataDirs[0]
	c.Buffer.FlushAtShutdown = cmp.Or(c.Buffer.FlushAtShutdown, new(true)) // events with no sink to wait for need not wait for a restart
	return newChannel(env, c.Common, c.Capacity, c.KeepAlive.Duration()), nil
}

// SpillableConfig holds the parameters of the spillable memory channel.
type SpillableConfig struct {
	FileConfig
	MemoryCapacity   int `param:"memoryCapacity" default:"10000" doc:"With overflowCapacity, this adds up to the number of events at which sources are held back. It replaces capacity."`
	OverflowCapacity int `param:"overflowCapacity" default:"100000000" doc:"See memoryCapacity."`

	_ plugin.Unneeded `param:"overflowTimeout" doc:"Events go to disk as in a file channel."`
	_ plugin.Unneeded `param:"overflowDeactivationThreshold" doc:"Events go to disk as in a file channel."`
	_ plugin.Unneeded `param:"avgEventSize" doc:"Memory is bounded by the budget that all buffers share."`
	_ plugin.Unneeded `param:"byteCapacity" doc:"Memory is bounded by the budget that all buffers share."`
	_ plugin.Unneeded `param:"byteCapacityBufferPercentage" doc:"Memory is bounded by the budget that all buffers share."`
}

// NewSpillable returns a file channel with the capacity of both parts.
func NewSpillable(env plugin.Env, c SpillableConfig) (plugin.BufferedOutput, error) {
	c.Capacity = max(c.MemoryCapacity, 0) + max(c.OverflowCapacity, 0)
	if c.Capacity < 1 {
		return nil, plugin.Invalid("memoryCapacity", "it or overflowCapacity must be at least 1")
	}
	return NewFile(env, c.FileConfig)
}

func holdsFlumesLogs(dir string) bool {
	entries, _ := os.ReadDir(dir) // the folder need not exist
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Size() > 0 && strings.HasPrefix(entry.Name(), "log-") {
			return true
		}
	}
	return false
}

// A channel is a [plugin.Dispatcher].
type channel struct {
	buffer plugin.Buffering
	*competition
}

func newChannel(env plugin.Env, c Common, capacity int, patience time.Duration) *channel {
	c.Buffer.Traits = plugin.Traits{Capacity: capacity, Patience: patience}
	c.Buffer.FlushThreadCount = max(len(c.Groups), 1)
	return &channel{c.Buffer, newCompetition(env.Log(), c.Groups)}
}

func (c *channel) Buffering() *plugin.Buffering { return &c.buffer }

func (*channel) Encode(w *plugin.Encoder, _ *event.Event) error {
	w.OwnMessagePack()
	return nil
}

func (*channel) Write(context.Context, plugin.Chunk) error {
	return errors.New("only a channel's sinks can write its events")
}

// Audit implements [plugin.Auditor].
func (c *channel) Audit() []plugin.Finding {
	if c.buffer.Type != "memory" {
		return nil
	}
	return []plugin.Finding{{
		Cause: "can lose data: a memory channel answers network senders at once, and a crash loses what it holds", Hint: "a file channel loses nothing", Note: true,
	}}
}
