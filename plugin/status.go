package plugin

import (
	"context"
	"math"
	"time"
)

// Status is what a plugin has done since the process started. The counts are of events.
type Status struct {
	ID     string // its @id, or else a name that lasts through restarts
	Kind   Kind   // empty for the router, which keeps the events that no <match> takes
	Type   string
	Params []Pair // with secrets masked
	// Plugin is the plugin itself, for monitors that look for an interface such as [FileReader].
	Plugin any
	// Takes reports whether the plugin is the output for a tag at the top level.
	Takes func(tag string) bool

	Emitted            int64 // brought in by the plugin
	Received           int64
	Batches            int64 // in which an output received them
	Delivered          int64
	Filtered           int64 // dropped on purpose
	Failed             int64 // sent to @ERROR, or made dead letters
	DeadLetters        int64
	DeadLettersEvicted int64 // to make room for newer ones
	HoldsDeadLetters   bool  // of this run or an earlier one
	Dropped            int64 // lost to a limit or an action that the configuration states

	Buffer   *BufferStatus // nil if it has none
	Measures []Measure

	// Troubles are what is wrong at present. LastError is the latest error that the plugin has logged. Secrets are masked in both.
	Troubles    []Trouble
	LastError   string
	LastErrorAt time.Time
}

// Entered returns how many events an input has brought in, or how many have reached any other plugin.
func (s *Status) Entered() int64 {
	switch s.Kind {
	case KindInput:
		return s.Emitted
	case "":
		return s.DeadLetters
	}
	return s.Received
}

// Passed returns how many events have left the plugin for the next step, or for the server.
func (s *Status) Passed() int64 {
	switch {
	case s.Kind == KindInput:
		return max(s.Emitted-s.Failed-s.Filtered, 0)
	case s.Buffer != nil || s.Delivered > 0:
		return s.Delivered
	case s.Kind == "":
		return 0
	}
	return max(s.Received-s.Filtered-s.Failed-s.Dropped, 0)
}

// A Troubled plugin can tell what hinders it.
type Troubled interface {
	// Troubles may be called from any goroutine at any time.
	Troubles() []Trouble
}

// A Prober is a [BufferedOutput] that can look for its server without sending events, so
// that runnel status names a dead one before the first chunk is due.
type Prober interface {
	// Probe may be called from any goroutine once the plugin is open.
	Probe(ctx context.Context) error
}

// A Trouble is something that an operator should put right. It is reported for as long as it lasts.
type Trouble struct {
	Text   string
	Effect Effect
}

// An Effect says what a [Trouble] means for the whole collector.
type Effect uint8

const (
	// Hindered work is tried again, and other events flow meanwhile.
	Hindered Effect = iota
	// Blocked means that new events cannot be taken, so the collector is not ready.
	Blocked
	// Halted work resumes only after a restart, so the collector is not healthy.
	Halted
)

// A FileReader is an input that follows files.
type FileReader interface {
	// Files may be called from any goroutine at any time.
	Files() []FileStatus
}

// FileStatus says how far a file has been read.
type FileStatus struct {
	Path     string
	Inode    uint64
	Position int64 // what lies before it is safe
}

// A Measurer is a plugin with figures of its own to show beside its [Status].
type Measurer interface {
	// Measures may be called from any goroutine at any time.
	Measures() []Measure
}

// A Measure is one such figure. Its name consists of small letters, digits and underscores.
type Measure struct {
	Name  string
	Value int64
}

// UnreadBytes names the [Measure] of what an input has yet to read.
const UnreadBytes = "unread_bytes"

// Measure returns the figure with the given name, if the plugin has it.
func (s *Status) Measure(name string) (int64, bool) {
	for _, m := range s.Measures {
		if m.Name == name {
			return m.Value, true
		}
	}
	return 0, false
}

// BufferStatus is the state of a buffer.
type BufferStatus struct {
	Events                   int64 // in chunks that have been counted: a recovered one is when its turn comes
	Recovered                int64 // events that were found on disk
	StagedChunks             int
	QueuedChunks             int
	StagedBytes, QueuedBytes int64
	Limit                    int64
	Capacity                 int64     // in events, or 0
	Timekeys                 []int64   // of the chunks, in order
	Oldest                   time.Time // when the oldest chunk was begun; zero if there is none
	NextFlush                time.Time // when the first staged chunk is due; zero if none is

	Writes       int64 // of chunks
	WriteTime    time.Duration
	Retries      int64
	FailingSince time.Time // zero if it is not
	NextRetry    time.Time
	RetryTimes   int // since then
	SlowWrites   int64
	WritingSince time.Time // of the longest write under way; zero if there is none

	// For the engine, which masks secrets in them and makes [Trouble]s of them.
	Failure, DiskFailure error
	Full                 bool // and not draining
}

// Bytes returns the size of the buffer.
func (s BufferStatus) Bytes() int64 { return s.StagedBytes + s.QueuedBytes }

// Age returns how long the oldest chunk has been in the buffer.
func (s BufferStatus) Age() time.Duration {
	if s.Oldest.IsZero() {
		return 0
	}
	return max(time.Since(s.Oldest), 0)
}

// PercentFree returns the share of the limit that is unused, rounded as Fluentd does.
func (s BufferStatus) PercentFree() float64 {
	return math.Round(1000*(1-float64(s.Bytes())/float64(max(s.Limit, 1)))) / 10
}

// Empty reports whether the buffer holds nothing.
func (s BufferStatus) Empty() bool { return s.StagedChunks+s.QueuedChunks == 0 }
