// Package follow reads files as they grow, through rotations, restarts and crashes.
//
// Each path that is followed has a trail: the file that is now at the path, and the
// earlier ones that are still being finished, oldest first. A file is known by its
// device, its inode and checksums of its head and of the bytes before its position.
// So it has one reader whatever its name, and when it is renamed, or copied and
// truncated, it is found again beside the path, even after a restart.
//
// A position moves only over bytes whose events were acknowledged, and always lies between records.
//
// One goroutine owns all state, finds files and reads them, a block a turn. Others
// carry the blocks to the engine, so that back-pressure never holds up discovery.
package follow

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// DefaultMaxSize is the default limit on a line, and the limit on a record of several lines.
const DefaultMaxSize = 16 << 20

// Options configure a [Follower]. Finder, NewConsumer, Log and CountDropped are required.
type Options struct {
	Finder Finder
	// Scope describes the Finder's settings. If the last run had the same,
	// a file that it did not know has appeared since, and is read from its head.
	Scope string
	// FromHead reads the other unknown files that exist at the start from their heads, not their ends.
	FromHead bool
	// Store keeps the positions. Without one they last as long as the Follower.
	Store Store

	// NewConsumer is called once for each path that has something to read.
	NewConsumer func(path string) Consumer
	// NewThrottle, if set, is called once for each path. It may return nil.
	NewThrottle func(path string) Throttle

	// Newline and BOM are those of the files' encoding; by default, of UTF-8.
	Newline Newline
	BOM     []byte
	// MaxLine bounds memory: a line that is longer, and also longer than a block, is skipped and counted.
	MaxLine int
	// Joiner, if set, groups lines into records.
	Joiner Joiner
	// FlushAfter is the silence after which an open record counts as complete, as it
	// also does at a stop. If it is zero, the record stays open as long as its file is followed.
	FlushAfter time.Duration
	// EndLineAfter, if set, is the silence after which a last line without a newline is handed over as [Chunk.Unfinished].
	EndLineAfter time.Duration

	// Refresh is the time between two calls of [Finder.Find]; by default a minute.
	Refresh time.Duration
	// RotateWait is how long a file that has left its path must be silent before it is let go.
	RotateWait time.Duration
	// NoWatch does without the kernel's notices of change, and NoPoll without polling where those are to be had.
	NoWatch, NoPoll bool
	// CloseIdle closes each file after every look at it.
	CloseIdle bool

	Log *slog.Logger
	// CountDropped is told of each line that was skipped, and of each stretch of a file that went out of reach.
	CountDropped func(events int)

	tuning tuning
}

// A Finder says which paths to follow.
type Finder interface {
	// Find lists the paths, sorted. It calls watch with each folder in which others may appear, before reading it.
	Find(watch func(dir string)) ([]string, error)
	// Matches reports whether Find would list path if it existed.
	Matches(path string) bool
}

// A Consumer adds the events that c holds to b, as a [plugin.Producer] does. The events may
// borrow from c.Data, which it may also change. It is called from many goroutines at once.
type Consumer func(b *event.Batch, pass func(), c Chunk)

// A Chunk is a run of whole records, with their newlines.
type Chunk struct {
	Data []byte
	// Offset is where Data starts in its file.
	Offset int64
	// Unfinished marks the last line of a file that was given up before the newline came.
	Unfinished bool
}

// A Joiner tells where records of several lines end. It is called from one goroutine.
type Joiner interface {
	// Complete returns the length of the complete records that lines starts with.
	// The first seen bytes are the open record that the last call left, so the result is 0 or at least seen.
	Complete(lines []byte, seen int) int
}

// A Throttle limits how fast one path is read. All throttles are called from one goroutine.
type Throttle interface {
	// Allow returns how many bytes may be read now or, if none, how long to wait.
	Allow(now time.Time) (bytes int, wait time.Duration)
	// Spend is told what was read.
	Spend(lines []byte)
	// Release is called when the path has no file left to read.
	Release()
}

// Stats describes a [Follower] as of its last poll.
type Stats struct {
	Tracked                            int64 // files being followed
	Opened, Closed, Rotated, Throttled int64 // how often each has happened
	DeletedBytes                       int64 // disk space that deleted files take while they are read
	LostBytes                          int64 // known to have gone out of reach unread
	UnreadBytes                        int64
	Unreadable                         int64 // paths
	Troubles                           []plugin.Trouble
}

// tuning holds the sizes and times that only tests change.
type tuning struct {
	block       int           // bytes read in one turn
	maxRecord   int           // size at which an open record is cut
	descriptors int64         // how many all followers together may keep open
	maxDeleted  int64         // disk space that deleted files may take while reading is stalled
	stall       time.Duration // time without progress that makes a stall
	linger      time.Duration // how long a path without a file is remembered
	poll        time.Duration
	pace        time.Duration // least time between two rounds of notices
	recheck     time.Duration // time between two searches of a folder
	retry       time.Duration // wait before a failed block is sent again
	save        time.Duration // average time between two saves
}

func (o *Options) fillDefaults() {
	if o.Newline == nil {
		o.Newline, o.BOM = Newline("\n"), []byte("\uFEFF")
	}
	o.MaxLine = cmp.Or(o.MaxLine, DefaultMaxSize)
	o.Refresh = cmp.Or(o.Refresh, time.Minute)
	o.tuning = cmp.Or(o.tuning, defaultTuning())
}

func defaultTuning() tuning {
	return tuning{
		block:       blockSize,
		maxRecord:   DefaultMaxSize,
		descriptors: descriptorLimit() / 2,
		maxDeleted:  1 << 30,
		stall:       30 * time.Second,
		linger:      time.Minute,
		poll:        time.Second,
		pace:        50 * time.Millisecond,
		recheck:     50 * time.Millisecond,
		retry:       time.Second,
		save:        500 * time.Millisecond,
	}
}
